"""Fields come out the same however the solver indexed and scaled them."""

import itertools

import numpy as np
import pytest

from flogen.errors import UserError
from flogen.importing.cases import Case
from flogen.importing.loads import coefficients_of_flow
from flogen.importing.reader import CaseReader
from tests.formats.writers import write_cgns, write_plot3d, write_tecplot
from tests.importing.joukowski import EXAMPLE, GAMMA, MACH, Joukowski

FOIL = Joukowski()


def read_plot3d(folder, nodes, conserved, aoa=4.0, wall=None, **stated):
    grid = write_plot3d(folder / "grid.xyz", [nodes])
    solution = write_plot3d(folder / "flow.q", [conserved], [MACH, aoa, 1e6, 0])
    return CaseReader(wall).read(Case("", solution, grid, stated=stated))


def read_tecplot(folder, names, arrays, **stated):
    path = write_tecplot(folder / "flow.dat", dict(zip(["X", "Y", *names], [*FOIL.nodes, *arrays], strict=True)))
    return CaseReader().read(Case("", path, stated={"mach": MACH, "aoa": 4} | stated))


def assert_is_the_foil(flow, tolerance=1e-6):
    np.testing.assert_allclose(flow.nodes, FOIL.nodes, atol=1e-9)
    np.testing.assert_allclose(flow.values, FOIL.fields, atol=tolerance)


def test_lift_is_the_closed_form(tmp_path):
    forces = coefficients_of_flow(read_plot3d(tmp_path, FOIL.nodes, FOIL.conserved()))
    assert forces["cl"] == pytest.approx(FOIL.cl, abs=2e-3)


@pytest.mark.parametrize(("i", "j", "swap", "seam"), list(itertools.product((1, -1), (1, -1), (0, 1), (0, 47))))
def test_any_indexing_of_an_o_grid(tmp_path, i, j, swap, seam):
    def reindex(array):
        array = array[:, (np.arange(121) + seam) % 120][:, ::i, ::j]
        return array.swapaxes(1, 2) if swap else array

    assert_is_the_foil(read_plot3d(tmp_path, reindex(FOIL.nodes), reindex(FOIL.conserved())))


def test_two_planes_with_z_upward(tmp_path):
    def extrude(array):
        return np.stack([np.insert(array, 2 if len(array) == 4 else 1, 0, axis=0)] * 2, axis=1)

    nodes = extrude(FOIL.nodes)
    nodes[1, 1] = -1
    assert_is_the_foil(read_plot3d(tmp_path, nodes, extrude(FOIL.conserved())))


def test_a_solution_at_the_centres_of_the_grids_cells(tmp_path):
    flow = read_plot3d(tmp_path, FOIL.nodes[:, ::-1], FOIL.conserved()[:, :0:-1, 1:])
    np.testing.assert_allclose(flow.values, FOIL.fields[:, 1:, 1:])


def test_millimetres_become_chords(tmp_path):
    flow = read_plot3d(tmp_path, 250 * FOIL.nodes - 100, FOIL.conserved())
    np.testing.assert_allclose(flow.wall_points, FOIL.nodes[:, :, 0], atol=5e-3)


@pytest.mark.parametrize(("gauge", "stated"), [(0, {}), (0, {"p_inf": 8e4, "t_inf": 250}), (8e4, {"p_inf": 8e4})])
def test_si_units(tmp_path, gauge, stated):
    p, temperature, u, v = FOIL.fields
    speed = MACH * np.sqrt(GAMMA * 287.05 * 250)
    arrays = [8e4 * p - gauge, 250 * temperature, speed * u, speed * v]
    flow = read_tecplot(tmp_path, ["Pressure [Pa]", "Temperature", "x-velocity", "y-velocity"], arrays, **stated)
    assert_is_the_foil(flow, 1e-6 if "t_inf" in stated else 1e-4)


@pytest.mark.parametrize("speed", [1, MACH, MACH * GAMMA**0.5])
def test_variables_over_their_free_stream_values(tmp_path, speed):
    p, temperature, u, v = FOIL.fields
    assert_is_the_foil(read_tecplot(tmp_path, ["p", "rho", "u", "v"], [p, p / temperature, speed * u, speed * v]))


def test_cgns_gives_its_own_conditions(tmp_path):
    names = ["Density", "MomentumX", "MomentumY", "EnergyStagnationDensity"]
    state = {"Mach": MACH, "VelocityX": np.cos(np.radians(4)), "VelocityY": np.sin(np.radians(4))}
    path = write_cgns(tmp_path / "a.cgns", FOIL.nodes, dict(zip(names, FOIL.conserved(), strict=True)), 1, state)
    flow = CaseReader().read(Case("", path))
    assert_is_the_foil(flow)
    assert flow.facts["aoa"] == 4


def test_a_c_grid_has_its_wall_between_the_wake_cuts():
    flow = CaseReader().read(Case("", EXAMPLE.with_name("foil0_case0.q"), EXAMPLE.with_name("foil0_case0.xyz")))
    assert flow.wall == (24, 168)
    assert (flow.values[2:, 25:168, 0] == 0).all()


def test_an_open_grid_needs_its_wall_named(tmp_path):
    arrays = FOIL.nodes[:, :-1], FOIL.conserved()[:, :-1]
    with pytest.raises(UserError, match=r"wall=\[first,last\]"):
        read_plot3d(tmp_path, *arrays)
    assert read_plot3d(tmp_path, *arrays, wall=[0, 119]).wall == (0, 119)


def test_wrong_inputs_are_refused(tmp_path):
    conserved = FOIL.conserved()
    with pytest.raises(UserError, match=r"far field flows at (3\.9|4\.0)"):
        read_plot3d(tmp_path, FOIL.nodes, conserved, aoa=0)
    with pytest.raises(UserError, match=r"far field is at Mach 0\.3"):
        read_tecplot(tmp_path, ["rho", "rhou", "rhov", "rhoE"], conserved, mach=0.5)
    with pytest.raises(UserError, match=r"121x12 points but its grid .* has 121x11"):
        read_plot3d(tmp_path, FOIL.nodes[..., 1:], conserved)
    conserved[3, 5, 2] = np.nan
    with pytest.raises(UserError, match=r"energy is nan at index \(5, 2\)"):
        read_plot3d(tmp_path, FOIL.nodes, conserved)


@pytest.mark.parametrize("rho_inf", [1.02, 1.38])
def test_an_si_density_is_not_taken_for_a_dimensionless_one(tmp_path, rho_inf):
    p, temperature, u, v = FOIL.fields
    speed = MACH * np.sqrt(GAMMA * 8e4 / rho_inf)
    arrays = [8e4 * p, rho_inf * p / temperature, speed * u, speed * v]
    assert_is_the_foil(read_tecplot(tmp_path, ["p", "rho", "u", "v"], arrays), 1e-4)


def test_the_temperature_of_training_does_not_scale_a_prior(tmp_path):
    p, temperature, u, v = FOIL.fields
    speed = MACH * np.sqrt(GAMMA * 287.05 * 295)
    read_tecplot(tmp_path, ["p", "T", "u", "v"], [8e4 * p, 295 * temperature, speed * u, speed * v])
    flow = CaseReader(None, {"t_inf": 288.15}).read(Case("", tmp_path / "flow.dat", stated={"mach": MACH}))
    assert_is_the_foil(flow, 1e-4)


@pytest.mark.parametrize(
    ("stated", "message"),
    [({"reynolds": 6.5}, "in full"), ({"t_inf": 15}, "kelvin")],
)
def test_constants_in_other_units_are_refused(tmp_path, stated, message):
    with pytest.raises(UserError, match=message):
        read_tecplot(tmp_path, ["rho", "rhou", "rhov", "rhoE"], FOIL.conserved(), **stated)


def test_a_chord_in_metres_does_not_scale_a_mesh_in_chords(tmp_path):
    assert_is_the_foil(read_plot3d(tmp_path, FOIL.nodes, FOIL.conserved(), chord=0.3))


def test_fortran_columns_without_a_space_between_them(tmp_path):
    numbers = np.concatenate([FOIL.nodes[0].ravel("F"), FOIL.nodes[1].ravel("F")])
    np.savetxt(tmp_path / "grid.xyz", numbers.reshape(-1, 4), "%19.12E", "", header="121 12", comments="")
    solution = write_plot3d(tmp_path / "flow.q", [FOIL.conserved()], [MACH, 4, 1e6, 0])
    assert_is_the_foil(CaseReader().read(Case("", solution, tmp_path / "grid.xyz")))
