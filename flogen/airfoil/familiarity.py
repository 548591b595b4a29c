"""What a model saw in training, so that a prediction can say when it is asked for something else."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from flogen.airfoil.cases import Cases
from flogen.airfoil.model import FlowModel

SIGNATURE_BINS = 16
MOST_SIGNATURES = 1024
NOVELTY_MARGIN = 1.5


def signature(model: FlowModel, fields: Tensor, shape: Tensor | None) -> Tensor:
    """A coarse picture of a scaled prior and its shape, (batch, features)."""
    bins = (SIGNATURE_BINS, 2) if model.is_field else (1, SIGNATURE_BINS)
    return F.adaptive_avg_pool2d(model.network_input(fields, shape), bins).flatten(1)


def remember_priors(model: FlowModel, cases: Cases, rows: np.ndarray) -> None:
    """Keep signatures of training cases in the model's tables. A fine-tuned model adds to those it has."""
    rows = rows[:: math.ceil(len(rows) / MOST_SIGNATURES)]
    signatures = torch.cat([signature(model, piece.fields, piece.shape) for piece in cases.in_pieces(rows)])
    if hasattr(model.tables, "signatures"):
        model.tables["signatures"] = torch.cat([model.tables["signatures"], signatures])
        return
    airfoil = cases.airfoil[rows]
    nearest = torch.cdist(signatures, signatures).masked_fill(airfoil[:, None] == airfoil, torch.inf).amin(1)
    model.tables["signatures"] = signatures
    # A single training airfoil has no neighbours, and so nothing else counts as familiar.
    model.tables["familiar_distance"] = NOVELTY_MARGIN * nearest.nan_to_num(posinf=0.01).quantile(0.99)


def novelty(model: FlowModel, fields: Tensor, shape: Tensor | None) -> Tensor:
    """The distance to the nearest training case, over a margin beyond how far training airfoils lie apart."""
    nearest = torch.cdist(signature(model, fields, shape), model.tables["signatures"]).amin(1)
    return nearest / model.tables["familiar_distance"]


def training_ranges(conditions: np.ndarray, series: np.ndarray, names: list[str]) -> dict[str, list[float]]:
    """For each condition: its least value, its greatest, and its largest change within a series."""
    change = np.max([np.ptp(conditions[series == number], axis=0) for number in np.unique(series)], axis=0)
    bounds = np.stack([conditions.min(0), conditions.max(0), change], 1)
    return dict(zip(names, bounds.tolist(), strict=True))


def merge_ranges(first: dict[str, list[float]], second: dict[str, list[float]]) -> dict[str, list[float]]:
    return {name: [min(a[0], second[name][0]), *map(max, a[1:], second[name][1:])] for name, a in first.items()}


def outside_ranges(ranges: dict[str, list[float]], conditions: np.ndarray, prior_conditions: np.ndarray) -> list[str]:
    """A sentence for each way in which the cases go beyond training."""
    notes = []
    for column, (name, (least, greatest, change)) in enumerate(ranges.items()):
        slack = 1e-6 * max(abs(least), abs(greatest))
        values = np.stack([conditions[:, column], prior_conditions[:, column]])
        excess = np.maximum(least - values, values - greatest)
        beyond = (excess > slack).any(0)
        if beyond.any():
            notes.append(
                f"{beyond.sum()} of {len(conditions)} cases have {name} outside the training range, "
                f"{least:.4g} to {greatest:.4g} (as far as {values.flat[excess.argmax()]:.4g})."
            )
        moved = (np.abs(values[0] - values[1]) > change + slack) & ~beyond
        if moved.any():
            seen = f"by at most {change:.4g}" if change > slack else "never"
            notes.append(
                f"{moved.sum()} of {len(conditions)} cases change {name} from the prior's "
                f"further than in training, where it changed {seen}."
            )
    return notes
