"""Penalised least squares, with the penalty chosen by cross-validation."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

FOLDS = 5
JITTER = 1e-12


class Rows(NamedTuple):
    """How each row of a problem counts."""

    weight: Tensor
    fold: Tensor
    """Folds are long stretches of time: neighbouring samples are too alike to test each other."""
    judged: Tensor
    """The rows whose held-out error chooses the penalty."""


class Solution(NamedTuple):
    weights: Tensor
    penalty: Tensor
    fold_errors: Tensor
    """Each fold's part of the held-out mean square error, under the best penalty."""

    def error_over(self, other: "Solution") -> float:
        """The ratio of held-out RMS errors in the median fold, so that one odd stretch decides nothing."""
        return float((self.fold_errors / other.fold_errors).nanmedian().sqrt())


def solve(gram: Tensor, right: Tensor, penalty: Tensor) -> Tensor:
    return torch.linalg.solve(gram + penalty + JITTER * torch.eye(len(penalty), dtype=gram.dtype), right)


def cross_validate(
    columns: Tensor, target: Tensor, rows: Rows, penalties: Iterable[Tensor], slack: float = 0
) -> Solution:
    """Minimise mean(weight (columns w - target)^2) + w P w, for the P that predicts held-out folds best.

    Of those within the fraction `slack` of the best RMS error, the one with the smallest weights is taken.
    """
    table = torch.cat([columns, target], dim=1) * (rows.weight / rows.weight.sum()).sqrt()[:, None]
    held_out = _grams(table[rows.judged], rows.fold[rows.judged])
    folds = held_out + _grams(table[~rows.judged], rows.fold[~rows.judged])
    whole = folds.sum(0)
    others = whole - folds
    share = rows.weight[rows.judged].sum() / rows.weight.sum()

    def attempt(penalty: Tensor) -> Solution:
        weights = solve(others[:, :-1, :-1], others[:, :-1, -1:], penalty)
        misfit = torch.cat([weights, -weights.new_ones(FOLDS, 1, 1)], dim=1)
        errors = (misfit.mT @ held_out @ misfit).flatten().abs() / share
        return Solution(solve(whole[:-1, :-1], whole[:-1, -1], penalty), penalty, errors)

    solutions = list(map(attempt, penalties))
    best = min((solution.fold_errors for solution in solutions), key=lambda errors: float(errors.sum()))
    good = (solution for solution in solutions if solution.fold_errors.sum() <= (1 + slack) ** 2 * best.sum())
    return min(good, key=lambda solution: float(solution.weights.norm()))._replace(fold_errors=best)


def _grams(table: Tensor, fold: Tensor) -> Tensor:
    return torch.stack([part.T @ part for part in (table[fold == index] for index in range(FOLDS))])
