"""Eddy time constants by variable projection: for given time constants, all else is linear least squares."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import least_squares
from torch import Tensor

from phylstm.physics import Memory, lag_coefficients
from phylstm.ridge import solve
from phylstm.scan import linear_recurrence

SHORTEST = 0.5
"""In typical steps. Anything faster acts within one sample, and cannot be told from this."""


def trial_time_constants(duration: float) -> Tensor:
    """From the shortest that the sampling resolves to the longest that a record of `duration` steps shows."""
    return torch.logspace(math.log10(SHORTEST), math.log10(max(duration / 5, 2)), 10, dtype=torch.float64)


def is_credible(time_constants: Tensor, gains: Tensor, trials: Tensor) -> bool:
    """Eddy currents all oppose the change of field, so their gains share a sign. Modes that do not, that
    nearly coincide, or that are as slow as allowed imitate something else, such as a drift."""
    distinct = (time_constants[1:] > 1.5 * time_constants[:-1]).all()
    return bool(distinct and (gains * gains[0] > 0).all() and time_constants[-1] < 0.99 * trials[-1])


def lags_of(memory: Memory, first: Tensor, time_constants: Tensor) -> Tensor:
    keep, add = lag_coefficients(memory.rate, memory.step, time_constants)
    return linear_recurrence(keep * ~first, add, torch.zeros_like(add[:, :1]))


class Projection:
    """The misfit that is left for given time constants, once `columns` and the lags have their best weights."""

    def __init__(
        self, columns: Tensor, target: Tensor, weight: Tensor, penalty: Tensor, lags: Callable[[Tensor], Tensor]
    ) -> None:
        self.root = (weight / weight.sum()).sqrt()[:, None]
        self.columns, self.lags = columns * self.root, lags
        self.inverse = solve(self.columns.T @ self.columns, torch.eye(len(penalty), dtype=penalty.dtype), penalty)
        target = target * self.root
        self.target = self._unexplained(target / target.norm().clamp_min(1e-300))

    def add_one(self, found: Tensor, trials: Tensor) -> Tensor:
        """Start from `found` and the best of `trials`, and refine them all together."""
        starts = (torch.cat([found, trial[None]]).log().numpy() for trial in trials)
        start = min(starts, key=lambda logs: np.square(self._misfit(logs)).sum())
        bounds = math.log(trials[0]) - 1e-6, math.log(trials[-1]) + 1e-6
        result = least_squares(self._misfit, start, bounds=bounds, diff_step=1e-5, ftol=1e-5, gtol=None, max_nfev=15)
        return torch.from_numpy(result.x).exp().sort().values

    def _unexplained(self, values: Tensor) -> Tensor:
        return values - self.columns @ (self.inverse @ (self.columns.T @ values))

    def _misfit(self, log_time_constants: np.ndarray) -> np.ndarray:
        lags = self._unexplained(self.lags(torch.from_numpy(log_time_constants).exp()) * self.root)
        gains = solve(lags.T @ lags, lags.T @ self.target, lags.new_zeros(lags.shape[1], lags.shape[1]))
        return (self.target - lags @ gains)[:, 0].numpy()
