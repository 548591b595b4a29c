"""Recurrences in time, solved exactly without a loop over time. Tensors are (batch, time, channels)."""

from collections.abc import Callable

import torch
from torch import Tensor

Step = tuple[Tensor, Tensor]
"""The two coefficients of the map that takes a state from one sample to the next."""


def linear_recurrence(keep: Tensor, add: Tensor, start: Tensor) -> Tensor:
    """y[n] = keep[n] y[n-1] + add[n], where y[-1] is `start`, of shape (batch, 1, channels)."""

    def apply(step: Step, state: Tensor) -> Tensor:
        return step[0] * state + step[1]

    def compose(first: Step, second: Step) -> Step:
        return first[0] * second[0], apply(second, first[1])

    return _scan((keep, add), start, apply, compose)


def clip_recurrence(low: Tensor, high: Tensor, start: Tensor) -> Tensor:
    """y[n] = clip(y[n-1], low[n], high[n]), where y[-1] is `start`."""

    def apply(step: Step, state: Tensor) -> Tensor:
        return torch.minimum(torch.maximum(state, step[0]), step[1])

    def compose(first: Step, second: Step) -> Step:
        return apply(second, first[0]), apply(second, first[1])

    return _scan((low, high), start, apply, compose)


def _scan(
    steps: Step, start: Tensor, apply: Callable[[Step, Tensor], Tensor], compose: Callable[[Step, Step], Step]
) -> Tensor:
    """Merge neighbouring steps, solve the half as long problem, and fill in the samples between.

    Two steps of either recurrence make one of the same form, so the work is linear in the length and the
    depth logarithmic. Nothing is divided, so a state that decays to nothing cannot overflow.
    """
    length = steps[0].shape[1]
    if length == 1:
        return apply(steps, start)

    def part(span: slice) -> Step:
        return steps[0][:, span], steps[1][:, span]

    odd = _scan(compose(part(slice(0, length - 1, 2)), part(slice(1, None, 2))), start, apply, compose)
    before_even = torch.cat([start, odd[:, : (length - 1) // 2]], dim=1)
    states = odd.new_empty(odd.shape[0], length, odd.shape[2])
    states[:, 0::2] = apply(part(slice(0, None, 2)), before_even)
    states[:, 1::2] = odd
    return states


def change(values: Tensor, before: Tensor) -> Tensor:
    """Each sample less the one before it; `before` precedes the first."""
    return values - torch.cat([before, values], dim=1)[:, :-1]
