"""Muon against torch's own, and the schedules against their formulas."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from flogen.config import SchedulerSettings
from flogen.training.optimizers import Muon, orthogonalise
from flogen.training.schedule import rate_factor


@given(st.integers(2, 20), st.integers(2, 60), st.integers(1, 20))
def test_orthogonalising_acts_on_singular_values_alone(rows, columns, rank):
    torch.manual_seed(0)
    matrix = torch.randn(rows, rank) @ torch.randn(rank, columns)
    left, values, right = torch.linalg.svd(matrix.double(), full_matrices=False)
    values = values / values.norm()
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    alone, beside_another = orthogonalise([matrix[None]]), orthogonalise([matrix[None], torch.randn(2, 9, 30)])
    for found in (alone, beside_another):
        assert_close(found[0][0].double(), left * values @ right, atol=2e-3, rtol=0)


def test_muon_on_a_kernel_matches_torch_on_the_flattened_matrix():
    torch.manual_seed(0)
    kernel = torch.randn(8, 4, 3, 3).contiguous(memory_format=torch.channels_last).requires_grad_()
    matrix, start = kernel.detach().flatten(1).clone().requires_grad_(), kernel.detach().flatten(1).clone()
    ours = Muon([kernel], torch.tensor(0.01), 0.1)
    theirs = torch.optim.Muon([matrix], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        kernel.grad = torch.randn_like(kernel)
        matrix.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    # torch's iteration runs in bfloat16.
    assert torch.dist(kernel.flatten(1), matrix) < 0.03 * torch.dist(start, matrix)


@pytest.mark.parametrize(("shape", "halfway"), [("linear", 0.505), ("cosine", 0.505), ("exponential", 0.1)])
def test_schedules(shape, halfway):
    factors = [rate_factor(SchedulerSettings(shape, 0.1, 0.6, 0.01), step, 100) for step in (0, 4, 9, 40, 70, 100)]
    assert factors == pytest.approx([0.1, 0.5, 1, 1, halfway, 0.01])
