"""PhyLSTM as the trainer sees it."""

import logging
from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from torch import Tensor

from flogen.training.task import Batch, Task
from phylstm.evaluation import root_mean_square
from phylstm.fitting import fit_physics
from phylstm.losses import bouc_wen_losses, term_names
from phylstm.model import PhyLSTM, build_model
from phylstm.reading import read_training_records, units_of
from phylstm.records import Record, burn_in_of
from phylstm.settings import Settings
from phylstm.splits import fingerprint, split_records
from phylstm.stream import Stream, predict_record
from phylstm.windows import Windows

log = logging.getLogger(__name__)


class HysteresisTask(Task):
    model: PhyLSTM
    tolerates_bf16 = False  # the rate terms are differences of neighbouring outputs

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.data, self.device = settings.data, device
        self.records = read_training_records(self.data)
        self.splits = split_records(self.records, self.data)
        train = self.splits["train"]
        counts = (f"{name} {sum(len(r) - r.lead for r in self.splits[name]):,}" for name in ("train", "val", "test"))
        log.info("Samples: %s.", ", ".join(counts))
        fit = fit_physics(train, settings)
        for name, gain in zip(self.data.covariates, fit.physics.covariate_gain, strict=True):
            if gain == 0:
                log.warning("%s never changes in the training records, so the model ignores it.", name)
        self.model = build_model(fit.physics, settings)
        self.windows = Windows(self.model, fit.records, self.data.window, self.data.burn_in, device)
        self.model.to(device)
        self.windows_per_epoch = self.windows.count(sum(map(len, train)))
        self.terms = {name: getattr(settings.loss, name) for name in term_names(self.model)}

    def draw(self, generator: torch.Generator, steps_left: int = 0) -> Batch:
        return self.windows.draw(self.windows_per_epoch, generator)

    def losses(self, batch: Batch, terms: Collection[str]) -> dict[str, Tensor]:
        window = self.windows.cut(*batch)
        state = self.model.network.initial_state(len(window.anchor)) | {"anchor": window.anchor}
        outputs, _ = self.model.network(window.inputs, state)
        return bouc_wen_losses(self.model, outputs, window, terms)

    def validate(self) -> dict[str, float]:
        """One model serves with and without a warm-up, so both choose it."""
        alone, warmed = (self._rmse(self.splits["val"], warm) for warm in (False, True))
        return {"error": (alone + warmed) / 2, "rmse": alone, "rmse_with_warmup": warmed}

    def describe(self) -> dict[str, Any]:
        physics, train = self.model.physics, self.splits["train"]
        values = np.concatenate([np.column_stack([record.current, record.covariates]) for record in train])
        names = ["current", *self.data.covariates]
        return {
            "data": fingerprint(self.records),
            "nodes": physics.spline.count,
            "lags": len(physics.time_constants),
            "units": list(units_of(self.records, self.data)),
            "ranges": {name: [float(own.min()), float(own.max())] for name, own in zip(names, values.T, strict=True)},
        }

    def _rmse(self, records: list[Record], warm: bool) -> float:
        stream, errors = Stream([self.model], self.data.covariates), []
        for record in records:
            skipped = burn_in_of(len(record) - record.lead, self.data.burn_in)
            prediction = predict_record(stream, record, skipped * warm)
            errors.append((prediction.field - record.field[record.lead :])[skipped:])
        return root_mean_square(np.concatenate(errors))
