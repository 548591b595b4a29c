"""The recurrences and the spline, against loops, closed forms and SciPy."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

from phylstm.physics import Physics
from phylstm.scan import clip_recurrence, linear_recurrence
from phylstm.signals import Drive, column
from phylstm.spline import Spline


def remember(current, time, time_constants=()):
    physics = Physics("curve", 4, 2, stops=3, bouc_wen=2, lags=len(time_constants), covariates=0)
    physics.time_constants.copy_(torch.tensor(time_constants, dtype=torch.float64))
    drive = Drive(column(current), column(np.diff(time, prepend=time[0])), torch.zeros(1, len(time), 0))
    return physics, physics.remember(drive, physics.initial_state())[0]


@given(length=st.integers(1, 70), seed=st.integers(0, 99))
def test_scans_equal_their_loops(length, seed):
    a, b = torch.randn(2, 2, length, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    start = torch.full((2, 1, 3), 0.3, dtype=torch.float64)
    linear, clipped = [start[:, 0]], [start[:, 0]]
    for n in range(length):
        linear.append(a[:, n] * linear[-1] + b[:, n])
        clipped.append(clipped[-1].clamp(a[:, n], a[:, n] + b[:, n].abs()))
    assert_allclose(linear_recurrence(a, b, start), torch.stack(linear[1:], 1), atol=1e-12)
    assert_allclose(clip_recurrence(a, a + b.abs(), start), torch.stack(clipped[1:], 1))


def test_stop_operators_follow_their_definition():
    x = np.cumsum(np.random.default_rng(0).normal(0, 0.2, 300))
    physics, memory = remember(x, np.arange(300.0))
    radii, stops = physics.stop_radii.numpy(), np.zeros((300, 3))
    for n in range(1, 300):
        stops[n] = np.clip(stops[n - 1] + x[n] - x[n - 1], -radii, radii)
    assert_allclose(memory.operators[0, :, :3], stops / radii, atol=1e-10)
    assert_allclose(memory.extremes[0, :, 0], np.maximum.accumulate(x) - x, atol=1e-10)


def test_bouc_wen_states_saturate_exponentially_in_travel():
    x = np.linspace(0, 1.5, 40) ** 2
    physics, memory = remember(x, np.arange(40.0))
    assert_allclose(memory.operators[0, :, 3:], 1 - np.exp(-x[:, None] / physics.bouc_wen_radii.numpy()))


@given(seed=st.integers(0, 99), time_constant=st.floats(1e-3, 1e3))
def test_eddy_filter_matches_the_closed_form_for_a_ramp_and_a_plateau(seed, time_constant):
    time = np.cumsum(np.random.default_rng(seed).uniform(0.01, 2, 60))
    time -= time[0]
    ramping = np.minimum(time, time[35])
    _, memory = remember(3 * ramping, time, [time_constant])
    expected = 3 * -np.expm1(-ramping / time_constant) * np.exp(-(time - ramping) / time_constant)
    assert_allclose(memory.lags[0, :, 0], expected, atol=1e-10)


@pytest.mark.parametrize("count", [2, 3, 4, 9])
def test_spline_is_scipys_inside_and_straight_outside(count):
    spline, x = Spline(count), torch.linspace(-1, 2, 50, dtype=torch.float64)
    spline.place(x, x.abs())
    values = np.random.default_rng(0).normal(size=count)
    reference = CubicSpline(spline.nodes.numpy(), values)
    assert_allclose(spline(x[:, None]).numpy() @ values, reference(x), atol=1e-9)
    beyond = spline(torch.tensor([[-4.0], [5.0]], dtype=torch.float64)).numpy() @ values
    chords = np.diff(values) / np.diff(spline.nodes)
    assert_allclose(beyond, values[[0, -1]] + chords[[0, -1]] * [-3, 3])
