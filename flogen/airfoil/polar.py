"""Answers from a lift curve: the angle for a given lift, and buffet onset."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from flogen.airfoil.database import Database

SCAN_STEP_DEG = 0.5
REFINEMENTS = 12
LIFT_TOLERANCE = 2e-5
BUFFET_SHIFT_DEG = 0.1
LINEAR_SPAN_DEG = 1.5
FEWEST_POLAR_POINTS = 5


def solve_for_lift(lift: Callable[[Tensor], Tensor], target: Tensor, least: float, greatest: float) -> Tensor:
    """The lowest angle in the range at which `lift`, batch to batch, meets `target`. NaN where none does.

    Lowest, because past the stall the same lift comes again, and nobody means that.
    """
    angles = torch.linspace(least, greatest, max(3, round((greatest - least) / SCAN_STEP_DEG) + 1)).to(target)
    misses = torch.stack([lift(angle.expand_as(target)) - target for angle in angles])
    crosses = misses[:-1] * misses[1:] <= 0
    first = crosses.int().argmax(0)
    old, new = angles[first], angles[first + 1]
    old_miss, new_miss = misses.gather(0, torch.stack([first, first + 1]))
    reachable = crosses.any(0)
    for _ in range(REFINEMENTS):  # regula falsi, in its Illinois form
        moving = reachable & (new_miss.abs() > LIFT_TOLERANCE)
        if not moving.any():
            break
        guess = torch.where(moving, new - new_miss * (new - old) / (new_miss - old_miss), new)
        miss = lift(guess) - target
        flipped = miss * new_miss < 0
        old, old_miss = torch.where(flipped, new, old), torch.where(flipped, new_miss, old_miss / 2)
        new, new_miss = guess, miss
    return torch.where(reachable, new, torch.nan)


def buffet_onset(aoa: np.ndarray, cl: np.ndarray) -> float | None:
    """The angle at which the lift curve meets its linear part shifted by 0.1 degree. None if it does not.

    The linear part is the least-squares line through the steepest 1.5 degrees, the stretch before the break.
    """
    from scipy.interpolate import PchipInterpolator

    aoa, distinct = np.unique(aoa, return_index=True)
    if not can_break(aoa):
        return None
    step = 0.01
    angles = np.arange(aoa[0], aoa[-1], step)
    curve = PchipInterpolator(aoa, cl[distinct])(angles)
    window = round(LINEAR_SPAN_DEG / step)
    offsets = (np.arange(window) - (window - 1) / 2) * step
    slopes = np.correlate(curve, offsets) / (offsets @ offsets)
    start = int(slopes.argmax())
    stretch = slice(start, start + window)
    margin = curve - curve[stretch].mean() - slopes[start] * (angles - angles[stretch].mean() - BUFFET_SHIFT_DEG)
    for after in (i for i in range(start + window // 2, len(angles)) if margin[i] < 0 <= margin[i - 1]):
        return float(angles[after] + step * margin[after] / (margin[after - 1] - margin[after]))
    return None


def can_break(aoa: np.ndarray) -> bool:
    """Whether these angles make enough of a polar to look for a break in it."""
    return len(np.unique(aoa)) == len(aoa) >= FEWEST_POLAR_POINTS and np.ptp(aoa) > LINEAR_SPAN_DEG


def polars_of(database: Database, rows: np.ndarray) -> list[np.ndarray]:
    """Places in `rows`, grouped so that only the angle of attack varies within a group, and by rising angle."""
    if "aoa" not in database.condition_names:
        return []
    column, conditions = database.condition_names.index("aoa"), database.conditions[rows]
    keys = np.column_stack([database.series[rows], np.delete(conditions, column, 1).round(6)])
    group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((conditions[:, column], group))
    return np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
