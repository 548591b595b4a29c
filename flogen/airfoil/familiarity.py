"""What a model saw in training, so that a prediction can say when it is asked for something else."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from flogen.airfoil.layout import Layout

SIGNATURE_BINS = 16
MOST_SIGNATURES = 1024
NOVELTY_MARGIN = 1.5


def signature(network_input: Tensor, is_field: bool) -> Tensor:
    """A coarse picture of a scaled prior and its shape, (batch, features)."""
    bins = (SIGNATURE_BINS, 2) if is_field else (1, SIGNATURE_BINS)
    return F.adaptive_avg_pool2d(network_input, bins).flatten(1)


def familiar_distance(signatures: Tensor, series: Tensor) -> Tensor:
    """A margin beyond how far nearly all training cases are from the nearest case of another airfoil."""
    distances = torch.cdist(signatures, signatures).masked_fill(series[:, None] == series, torch.inf).amin(1)
    # A single training airfoil has no neighbours, and so nothing counts as familiar.
    return NOVELTY_MARGIN * distances.nan_to_num(posinf=1e-3).quantile(0.99)


def training_ranges(conditions: np.ndarray, series: np.ndarray, layout: Layout) -> dict[str, list[float]]:
    """For each condition: its least value, its greatest, and its largest change within a series."""
    change = np.max([np.ptp(conditions[series == number], axis=0) for number in np.unique(series)], axis=0)
    bounds = np.stack([conditions.min(0), conditions.max(0), change], 1)
    return dict(zip(layout.conditions, bounds.tolist(), strict=True))


def merge_ranges(first: dict[str, list[float]], second: dict[str, list[float]]) -> dict[str, list[float]]:
    return {name: [min(a[0], second[name][0]), *map(max, a[1:], second[name][1:])] for name, a in first.items()}


def outside_ranges(ranges: dict[str, list[float]], conditions: np.ndarray, prior_conditions: np.ndarray) -> list[str]:
    """A sentence for each way in which the cases go beyond training."""
    notes = []
    for column, (name, (least, greatest, change)) in enumerate(ranges.items()):
        slack = 1e-6 * max(abs(least), abs(greatest))
        values = np.stack([conditions[:, column], prior_conditions[:, column]])
        beyond = (values < least - slack) | (values > greatest + slack)
        if beyond.any():
            notes.append(
                f"{beyond.any(0).sum()} of {len(conditions)} cases have {name} outside the training range, "
                f"{least:.4g} to {greatest:.4g} (as far as {values.flat[np.abs(values - least / 2 - greatest / 2).argmax()]:.4g})."
            )
        moved = np.abs(values[0] - values[1]) > change + slack
        if (moved & ~beyond.any(0)).any():
            seen = f"by at most {change:.4g}" if change > slack else "never"
            notes.append(
                f"{moved.sum()} cases change {name} from the prior's further than in training, where it changed {seen}."
            )
    return notes
