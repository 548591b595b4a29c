"""Forces against the solver and closed forms; the physics losses."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from flogen.airfoil.database import open_database
from flogen.airfoil.forces import ForceIntegrator
from flogen.airfoil.layout import Layout
from flogen.airfoil.losses import force_losses, mass_loss, mass_residual
from flogen.errors import UserError
from tests.support import ellipse_mesh, external, trainer_for


def arrays(database):
    values = database.read_fields(np.arange(len(database))), database.read_mesh(database.series), database.conditions
    fields, mesh, conditions = map(torch.from_numpy, values)
    return fields, mesh, conditions.float()


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", ["surface", "field", "whole field"])
def test_forces_match_the_solver_on_every_case(name, reverse):
    database = open_database(external("airfoils/field.h5") if " " in name else f"package://flogen/examples/{name}.h5")
    fields, mesh, conditions = arrays(database)
    if reverse:  # both walls lie symmetrically along i, so their node numbers stay
        fields, mesh = fields.flip(2), mesh.flip(2)
        fields[:, 1] *= -1 if name == "surface" else 1
    for key, values in ForceIntegrator(database.layout)(fields, mesh, conditions).items():
        assert np.abs(values.numpy() - database.coefficients[key]).max() < (3e-5 if key.startswith("cd") else 1e-4)


@given(st.floats(-10, 10), st.floats(-1, 1), st.booleans())
def test_a_linear_pressure_gives_the_buoyancy_of_an_ellipse(aoa, uniform, at_nodes):
    mesh = torch.from_numpy(ellipse_mesh([801], 0.2))[None]
    y = mesh[:, 1:] if at_nodes else (mesh[:, 1:, 1:] + mesh[:, 1:, :-1]) / 2
    layout = Layout(["cp"], ["aoa"], [y.shape[2]], [801], {})
    found = ForceIntegrator(layout)(uniform - y, mesh, torch.tensor([[aoa]], dtype=torch.float64))
    area, angle = np.pi * 0.5 * 0.1, np.radians(aoa)
    expected = {"cl": area * np.cos(angle), "cd_pressure": area * np.sin(angle), "cm": -0.25 * area}
    assert {name: value.item() for name, value in found.items()} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("at_nodes", [False, True])
def test_couette_flow_gives_its_friction(at_nodes):
    x, y = torch.meshgrid(torch.linspace(0, 1, 5), torch.tensor([0, 0.01, 0.03]), indexing="ij")
    height = y if at_nodes else (y[1:, 1:] + y[1:, :-1]) / 2
    fields = torch.stack([height * 0 + 1, height * 0 + 1, 7 * height, height * 0])[None]
    gas = {"gamma": 1.4, "reynolds": 100.0, "t_inf": 300.0, "mach": 0.5, "wall_start": 0, "wall_stop": 4}
    layout = Layout(["p", "T", "u", "v"], ["aoa"], list(height.shape), [5, 3], gas)
    found = ForceIntegrator(layout)(fields, torch.stack([x + 0.5 * y, y])[None], torch.zeros(1, 1))
    assert found["cd_friction"].item() == pytest.approx(2 * 7 / 100)


@given(st.integers(0, 1000), st.booleans())
def test_mass_residual_on_a_skewed_mesh(seed, at_nodes):
    torch.manual_seed(seed)
    regular = torch.stack(torch.meshgrid(torch.arange(8.0), torch.arange(6.0), indexing="ij")).double()
    grid = [8, 6] if at_nodes else [7, 5]
    layout = Layout(["p", "T", "u", "v"], [], grid, [8, 6], {})
    uniform = (0.5 + torch.rand(1, 4, 1, 1).double()).expand(1, 4, *grid)
    assert mass_residual(uniform, (regular + 0.3 * torch.rand_like(regular))[None], layout) < 1e-12
    # Sheared cells keep an area of one, and u = x has a divergence of one.
    sheared = torch.stack([regular[0] + 0.4 * regular[1], regular[1]])
    source = torch.ones(1, 4, *grid).double()
    source[0, 2] = sheared[0] if at_nodes else (sheared[0, 1:, 1:] + sheared[0, :-1, :-1]) / 2
    assert mass_residual(source, sheared[None], layout).item() == pytest.approx(35 if at_nodes else 15)


def test_physics_losses_pass_gradcheck(flowfields):
    database = open_database(flowfields)
    true, mesh, conditions = (values[:1].double() for values in arrays(database))
    forces = ForceIntegrator(database.layout)

    def both(predicted):
        lift_and_drag = force_losses(forces, predicted, true, forces.wall(mesh), conditions, (0.1, 0.005))
        return *lift_and_drag, mass_loss(predicted, true, mesh, database.layout)

    noisy = (true + 0.2 * torch.randn(true.shape, generator=torch.manual_seed(0))).requires_grad_()
    assert min(both(noisy)) > 0
    assert torch.autograd.gradcheck(both, noisy, fast_mode=True)
    assert max(both(true)) == 0


def test_the_aero_loss_is_finite_at_zero_lift():
    mesh = torch.from_numpy(ellipse_mesh([801], 0.2))[None]
    forces = ForceIntegrator(Layout(["cp"], ["aoa"], [801], [801], {}))
    predicted = (-mesh[:, 1:]).requires_grad_()
    _, loss = force_losses(forces, predicted, 0 * mesh[:, 1:], forces.wall(mesh), torch.zeros(1, 1), (0.1, 0.005))
    assert loss.item() == pytest.approx(np.pi * 0.5 * 0.1 / 0.1, rel=1e-4)
    assert torch.autograd.grad(loss, predicted)[0].isfinite().all()


def test_data_that_cannot_support_a_term_is_refused(profiles, flowfields):
    with pytest.raises(UserError, match=r"mass loss needs a 2-D field.*loss.mass.weight=0"):
        trainer_for(profiles, "loss=physics")
    with pytest.raises(UserError, match="aero loss needs the channel p"):
        trainer_for(flowfields, "loss=aero", "data.outputs=[u,v]")
    with pytest.raises(UserError, match="a mesh, the attribute gamma"):
        ForceIntegrator(replace(open_database(flowfields).layout, nodes=None, attributes={}))
