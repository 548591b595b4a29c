"""Intervals from an ensemble's spread, calibrated on the errors that its members made on validation airfoils."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from flogen.airfoil.model import FlowModel
from flogen.training.checkpoint import Checkpoint

COVERAGE = 0.9


class Calibration:
    """Split-conformal: an interval reaches factor x (the members' spread + floor) either side of their mean."""

    def __init__(self, errors: Tensor) -> None:
        """`errors` is (members, validation cases, quantities)."""
        self.uses_spread = len(errors) > 1
        spread = errors.std(0) if self.uses_spread else torch.zeros_like(errors[0])
        # Members can agree by chance. The floor keeps such a case from getting no interval at all.
        self.floor = spread.median(0).values.clamp_min(1e-12)
        level = min(COVERAGE * (1 + 1 / errors.shape[1]), 1.0)
        self.factor = (errors.mean(0).abs() / (spread + self.floor)).quantile(level, 0)

    def describe(self, draws: Tensor) -> tuple[Tensor, Tensor]:
        """The spread and the interval's half-width, from (members, samples, batch, quantities, ...).

        Latent samples count towards the spread alone: they say next to nothing about the error.
        """
        spread = draws.flatten(0, 1).std(0)
        between = draws.mean(1).std(0) if self.uses_spread else torch.zeros_like(spread)
        shape = (-1, *[1] * (spread.ndim - 2))
        return spread, self.factor.view(shape) * (between + self.floor.view(shape))


class Calibrations(NamedTuple):
    fields: Calibration
    coefficients: dict[str, Calibration]


def calibrate_members(
    members: Sequence[FlowModel], checkpoints: Sequence[Checkpoint], names: list[str]
) -> Calibrations:
    """Members that validated on different airfoils get the constant width of a single model, which is wider."""
    splits = [(c.description["fingerprints"]["val"], c.description["cases"]) for c in checkpoints]

    def errors(table: str) -> Tensor:
        each = [member.tables[table] for member in members]
        return torch.stack(each) if all(split == splits[0] for split in splits) else torch.cat(each)[None]

    coefficients = {name: Calibration(errors("force_errors")[..., [column]]) for column, name in enumerate(names)}
    return Calibrations(Calibration(errors("field_errors")), coefficients)
