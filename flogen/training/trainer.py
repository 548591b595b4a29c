"""The training loop: epochs, validation, checkpoints, early stopping and resume."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from flogen.config import RunSettings
from flogen.errors import UserError, require
from flogen.report.tables import write_csv
from flogen.training import distributed
from flogen.training.checkpoint import BEST, LAST, Checkpoint
from flogen.training.hardware import gains_from_bf16
from flogen.training.optimizers import Optimizer
from flogen.training.schedule import rate_factor
from flogen.training.step import GraphedStep, Step
from flogen.training.task import Batch, Task

log = logging.getLogger(__name__)

HISTORY = "history.csv"
# On a GPU, compiling takes up to a minute and saves about a millisecond of each large step.
STEPS_THAT_REPAY_COMPILING = 100_000


class Trainer:
    def __init__(self, task: Task, settings: RunSettings) -> None:
        self.task, self.settings = task, settings
        options, processes = settings.trainer, distributed.world_size()
        require(
            options.batch_size % processes == 0,
            f"trainer.batch_size={options.batch_size} is shared by {processes} processes. Give a multiple of that.",
        )
        distributed.share_batch_norm(task.model)
        self.optimizer = Optimizer(task.model, settings.optimizer)
        self.steps_per_epoch = math.ceil(len(task.draw(torch.Generator())[0]) / options.batch_size)
        self.epochs = options.epochs or min(options.max_epochs, math.ceil(options.steps / self.steps_per_epoch))
        self.history: list[dict[str, float]] = []
        self._weights: dict[str, float] = {}
        require(self._weights_in(0), "No loss term is on in epoch 0. Give one a weight and start_epoch=0.")

    def restore(self, checkpoint: Checkpoint) -> None:
        require(
            checkpoint.description == self.task.describe(),
            f"{checkpoint.path} was trained on other data than the data file now holds. "
            "Give the original with data.path=, or start a new run.",
        )
        self.task.model.load_state_dict(checkpoint.weights)
        self.optimizer.restore(checkpoint.optimizers)
        self.history = checkpoint.history

    def fit(self, folder: Path, config: dict[str, Any]) -> None:
        """Train the remaining epochs. `config` is stored in the checkpoints."""
        writes = distributed.rank() == 0
        weights = sum(parameter.numel() for parameter in self.optimizer.parameters)
        log.info(
            f"Training {weights:,} weights on {self.task.device}: {self.epochs} epochs of {self.steps_per_epoch} steps"
        )
        self.refresh()
        first = len(self.history)
        # disable=None draws the bar only on a terminal.
        bar = tqdm(total=self.epochs, initial=first, unit="epoch", leave=False, disable=None if writes else True)
        with bar, logging_redirect_tqdm():
            for epoch in range(first, self.epochs):
                if self._has_stalled():
                    log.info(f"Stopping early: no better for {self.settings.trainer.patience} epochs")
                    break
                self.history.append(self._run_epoch(epoch))
                if writes:
                    self._save(folder, config)
                progress = f"validation error {self.history[-1]['val_error']:.4g}"
                bar.set_postfix_str(progress, refresh=False)
                bar.update()
                if bar.disable and (epoch + 1) % math.ceil(self.epochs / 10) == 0:
                    log.info(f"Epoch {epoch + 1}/{self.epochs}: {progress}")

    def train_epoch(self, epoch: int) -> dict[str, float]:
        """Take one epoch's steps and return the mean of each loss term."""
        step = self._step_for(epoch)
        names = [*(f"loss term '{term}'" for term in self._weights), "gradient"]
        record = torch.empty(self.steps_per_epoch, len(names), device=self.task.device)
        self.task.model.train()
        for number, batch in enumerate(self.task.feed(self._samples(epoch))):
            self.optimizer.lr.fill_(self._rate(epoch * self.steps_per_epoch + number))
            record[number] = step(batch)
        record = record.cpu()
        for number, column in (~record.isfinite()).nonzero()[:1].tolist():
            raise _diverged(f"The {names[column]}", f"step {number} of epoch {epoch}")
        self.refresh()
        return dict(zip(self._weights, record.mean(0).tolist(), strict=False))

    @torch.no_grad()
    def refresh(self) -> None:
        self.task.model.eval()
        self.task.refresh()

    @property
    def best_epoch(self) -> int:
        errors = ({name.removeprefix("val_"): value for name, value in row.items()} for row in self.history)
        return int(np.argmin([self.task.score(epoch) for epoch in errors]))

    def _run_epoch(self, epoch: int) -> dict[str, float]:
        started = time.perf_counter()
        losses = self.train_epoch(epoch)
        with torch.no_grad():
            errors = distributed.from_first_rank(self.task.validate())
        if not math.isfinite(errors["error"]):
            raise _diverged("The validation error", f"epoch {epoch}")
        return {
            "epoch": epoch,
            "lr": self._rate((epoch + 1) * self.steps_per_epoch - 1),
            **{f"train_{name}": value for name, value in losses.items()},
            **{f"val_{name}": float(value) for name, value in errors.items()},
            "seconds": time.perf_counter() - started,
        }

    def _samples(self, epoch: int) -> Batch:
        """This process's share of the epoch, as (steps, batch, ...). It depends on the seed and epoch alone."""
        seed = np.random.SeedSequence([self.settings.seed, epoch]).generate_state(1)[0]
        drawn = self.task.draw(torch.Generator().manual_seed(int(seed)), (self.epochs - epoch) * self.steps_per_epoch)
        # Wrapping round fills the last batch, so every step has one shape and batch norm never sees one sample.
        places = torch.arange(self.steps_per_epoch * self.settings.trainer.batch_size) % len(drawn[0])
        places = places.view(self.steps_per_epoch, distributed.world_size(), -1)[:, distributed.rank()]
        return tuple(column[places] for column in drawn)

    def _rate(self, step: int) -> float:
        return self.settings.optimizer.lr * rate_factor(
            self.settings.scheduler, step, self.epochs * self.steps_per_epoch
        )

    def _weights_in(self, epoch: int) -> dict[str, float]:
        return {
            name: term.weight for name, term in self.task.terms.items() if term.weight and term.start_epoch <= epoch
        }

    def _step_for(self, epoch: int) -> Callable[[Batch], Tensor]:
        """The step is built, and so captured, anew whenever a loss term starts."""
        weights = self._weights_in(epoch)
        if weights != self._weights:
            options, device = self.settings.trainer, self.task.device
            on_gpu = device.type == "cuda"
            automatic_bf16 = options.precision == "auto" and self.task.tolerates_bf16 and gains_from_bf16(device)
            long_run = on_gpu and self.epochs * self.steps_per_epoch >= STEPS_THAT_REPAY_COMPILING
            compile = long_run if options.compile is None else options.compile
            step = Step(
                self.task,
                self.optimizer,
                weights,
                options.clip,
                automatic_bf16 or options.precision == "bf16",
                compile,
            )
            captured = on_gpu and options.cuda_graph and distributed.world_size() == 1
            self._step: Callable[[Batch], Tensor] = GraphedStep(step) if captured else step
            self._weights = weights
        return self._step

    def _has_stalled(self) -> bool:
        patience = self.settings.trainer.patience
        return patience is not None and bool(self.history) and len(self.history) - 1 - self.best_epoch >= patience

    def _save(self, folder: Path, config: dict[str, Any]) -> None:
        """last.pt goes last: until it is replaced, a resumed run repeats this epoch and writes the others again."""
        best = Checkpoint(folder / BEST, config, self.task.describe(), self.task.model.state_dict(), self.history)
        if self.best_epoch == len(self.history) - 1:
            best.save()
        write_csv(folder / HISTORY, self.history)
        replace(best, path=folder / LAST, optimizers=self.optimizer.state()).save()


def _diverged(what: str, when: str) -> UserError:
    return UserError(
        f"{what} became NaN or infinite in {when}. Training stopped, and earlier checkpoints are unchanged. "
        "Start a new run with a lower optimizer.lr or loss weight."
    )
