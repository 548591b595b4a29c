"""What the trainer needs from an experiment."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from flogen.config import LossTerm

Batch = tuple[Tensor, ...]


class Task(ABC):
    """A model, its data and its losses. The trainer owns the loop, the optimiser and the checkpoints."""

    model: nn.Module
    """Everything that is trained or changes in training. Its state dict goes into the checkpoints."""

    terms: dict[str, LossTerm]
    """Weight and start epoch of each loss term that `losses` can compute."""

    device: torch.device

    tolerates_bf16: bool = True

    @abstractmethod
    def draw(self, generator: torch.Generator, steps_left: int = 0) -> Batch:
        """One epoch's samples in training order: small host tensors of equal, unchanging length.

        All randomness (rows, offsets, noise) is drawn here and none in `losses`. That is what makes a
        resumed run, a captured step and a run over several processes equal to the plain one.
        `steps_left` counts from the start of this epoch to the end of the run.
        """

    def feed(self, samples: Batch) -> Iterator[Batch]:
        """Turn drawn samples, now shaped (steps, batch, ...), into each step's tensors on the device."""
        return zip(*(column.to(self.device) for column in samples), strict=True)

    @abstractmethod
    def losses(self, batch: Batch, terms: Collection[str]) -> dict[str, Tensor]:
        """The unweighted value of each of `terms`: a scalar that is a mean over the batch.

        This may be captured as a CUDA graph, so it must not wait for the device or change shapes, and
        the state it reads must be updated in place.
        """

    def refresh(self) -> None:  # noqa: B027
        """Update state that follows from the weights. Runs in eval mode before and after every epoch."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Errors on held-out data, in eval mode. The key "error" is the headline, which ranks a sweep's runs."""

    def score(self, errors: dict[str, float]) -> float:
        """The epoch whose validation errors score least is kept as the best."""
        return errors["error"]

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Plain values (numbers, strings, lists, dicts) that rebuild the model without the data.

        A resumed run must describe itself as before, which is how a changed data file is noticed.
        """
