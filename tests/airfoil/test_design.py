"""The Python predictor: gradients, target lift, buffet onset, intervals and novelty."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import flogen
from flogen.airfoil.polar import buffet_onset, solve_for_lift
from flogen.airfoil.uncertainty import Calibration
from flogen.errors import UserError


@pytest.fixture(scope="module")
def model(run):
    return flogen.load(run)


def test_a_batch_equals_its_cases_one_by_one(model, profiles):
    priors, angles = model.read(profiles)[:3], [0.0, 1.0, 2.0]
    singly = torch.cat([model(priors[index], aoa=angle).fields for index, angle in enumerate(angles)])
    assert_close(model(priors, aoa=angles).fields, singly)
    assert_close(model(priors[0], aoa=angles).fields[0], singly[0])
    with pytest.raises(UserError, match=r"batches of \[2, 3\]"):
        model(priors, aoa=[0, 1])
    with pytest.raises(UserError, match="Did you mean mach"):
        model(priors, mac=0.7)


def test_gradients_agree_with_finite_differences(run):
    model = flogen.load(run).to(torch.float64)
    prior = model.read()[0]

    def forces(aoa, fields, mesh):
        found = model(
            replace(prior, fields=fields, conditions=prior.conditions.double(), mesh=mesh), aoa=aoa
        ).coefficients
        return found["cl"], found["cd"]

    inputs = [values.double().requires_grad_() for values in (torch.tensor([1.5]), prior.fields, prior.mesh)]
    assert torch.autograd.gradcheck(forces, inputs, eps=1e-7, atol=1e-6, fast_mode=True)


def test_solved_angles_give_the_target_lift(model, profiles):
    priors = model.read(profiles)
    aoa = model.solve_aoa(priors, 0.4)
    assert (model(priors, aoa=aoa).coefficients["cl"] - 0.4).abs().max() < 1e-4
    # The made-up flow has cl = 0.05 pi (aoa + 1).
    assert (aoa - (0.4 / (0.05 * np.pi) - 1)).abs().max() < 0.3
    assert model.solve_aoa(priors[0], [0.4, 5.0]).isnan().tolist() == [False, True]


def test_the_solved_angle_is_differentiable(model):
    prior, target = model.read()[0], torch.tensor([0.4], requires_grad=True)
    (slope,) = torch.autograd.grad(model.solve_aoa(prior, target).sum(), target)
    assert_close(slope, (model.solve_aoa(prior, 0.42) - model.solve_aoa(prior, 0.38)) / 0.04, rtol=0.02, atol=0)


@given(st.floats(0.01, 0.98))
def test_the_solver_takes_the_angle_before_the_stall(target):
    found = solve_for_lift(torch.sin, torch.tensor([target]), 0.0, 3.0)
    assert found.item() == pytest.approx(np.arcsin(target), abs=1e-3)


@given(st.floats(1.0, 2.5), st.floats(0.01, 0.1))
def test_buffet_onset_of_a_parabolic_break(start, bend):
    aoa = np.linspace(-2, 5, 71)
    cl = 0.15 * aoa - bend * np.maximum(aoa - start, 0) ** 2
    assert buffet_onset(aoa, cl) == pytest.approx(start + np.sqrt(0.015 / bend), abs=0.01)


def test_a_straight_polar_has_no_onset():
    assert buffet_onset(np.arange(6.0), 0.1 * np.arange(6.0)) is None


@pytest.mark.parametrize("members", [1, 5])
def test_intervals_cover_nine_in_ten_new_cases(members):
    torch.manual_seed(0)
    difficulty = torch.rand(8000, 1) + 0.1
    errors = difficulty * (2 * torch.randn(8000, 1) + torch.randn(members, 8000, 1))
    _, width = Calibration(errors[:, :4000]).describe(errors[:, None, 4000:].expand(-1, 2, -1, -1))
    assert (errors[:, 4000:].mean(0).abs() <= width).float().mean() == pytest.approx(0.9, abs=0.02)


def test_latent_samples_scatter_round_the_mean_prediction(model):
    prior = model.read()[0]
    sampled = model.predict(prior, prior.conditions, samples=16, generator=torch.manual_seed(0))
    assert sampled.spread["cl"] > 0
    assert (sampled.coefficients["cl"] - model(prior).coefficients["cl"]).abs() < 2 * sampled.spread["cl"] + 1e-3


def test_an_unlike_prior_is_flagged(model, profiles):
    priors = model.read(profiles)
    assert model.novelty(priors).median() < 1
    assert model.novelty(replace(priors, mesh=priors.mesh * torch.tensor([1, 3])[:, None])).min() > 1
