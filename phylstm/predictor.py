"""A trained model, or an ensemble of them, ready for use."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from flogen.config import parse
from flogen.errors import UserError, require
from flogen.training.checkpoint import Checkpoint
from phylstm.fitting import build_physics
from phylstm.model import EddyMode, PhyLSTM, build_model
from phylstm.reading import read_input_records, read_training_records, require_units
from phylstm.records import Record
from phylstm.settings import Settings, Units
from phylstm.signals import CHUNK, column
from phylstm.splits import fingerprint, split_records
from phylstm.stream import Prediction, Stream

log = logging.getLogger(__name__)

RANGE_MARGIN = 0.02
STEP_MARGIN = 1.5


class Predictor:
    """Takes and returns the units of the training data. `models` are the torch modules."""

    def __init__(self, checkpoints: Sequence[Checkpoint], device: torch.device) -> None:
        first = checkpoints[0]
        self._data_settings = [parse(Settings, checkpoint.config).data for checkpoint in checkpoints]
        self._fingerprints = {checkpoint.description["data"] for checkpoint in checkpoints}
        self.data, self.description = self._data_settings[0], first.description
        self.units = Units(*self.description["units"])
        for other in checkpoints[1:]:
            same = other.description["units"] == self.description["units"]
            same &= other.config["data"]["covariates"] == self.data.covariates
            require(same, f"{other.path} and {first.path} differ in units or covariates. Use them apart.")
        self.models = [_rebuild(checkpoint).to(device) for checkpoint in checkpoints]
        self.time_step = float(self.models[0].physics.typical_step)

    def stream(self) -> Stream:
        """A magnet with no past, to be fed piece by piece. Streams are independent of each other."""
        return Stream(self.models, self.data.covariates)

    def predict(
        self,
        current: ArrayLike,
        time: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
        measured: ArrayLike = (),
    ) -> Prediction:
        """One whole record. The arguments are those of `Stream.feed`."""
        return self.stream().feed(current, time, covariates, measured)

    def eddy_modes(self) -> list[EddyMode]:
        """Of the first model, from the fastest to the slowest."""
        return self.models[0].eddy_modes()

    def calibration(self, current: np.ndarray) -> np.ndarray:
        """The first model's field without hysteresis and eddy currents."""
        return self._along(self.models[0].physics.refined_calibration, current)

    def baselines(self, current: np.ndarray) -> dict[str, np.ndarray]:
        """The field by the best straight line alone, and by the best curve alone."""
        physics = self.models[0].physics
        return {"line": self._along(physics.line_field, current), "curve": self._along(physics.curve_field, current)}

    def read(self, paths: Any, field_samples: int | None) -> list[Record]:
        """The records in `paths`, or with None the run's own held-out ones. Warns of any unlike the training's."""
        if paths is None:
            return self._held_out()
        records = read_input_records(paths, self.data, self.time_step, field_samples)
        require_units(records, self.description["units"], "the model was trained in")
        for warning in self._warnings(records):
            log.warning(warning)
        return records

    def _along(self, function: Callable[[Tensor], Tensor], current: np.ndarray) -> np.ndarray:
        physics = self.models[0].physics
        parts = physics.scale(column(current).to(physics.line.device)).split(CHUNK, dim=1)
        return torch.cat([function(x)[0, :, 0] for x in parts]).cpu().numpy()

    def _held_out(self) -> list[Record]:
        try:
            records = read_training_records(self.data)
        except UserError as error:
            raise UserError(f"The run's own data cannot be read; name records with input=. {error}") from error
        unchanged = fingerprint(records) == self.description["data"]
        require(unchanged, f"{self.data.path} has changed since training. Name records with input=.")
        splits = (split_records(records, data) for data in self._data_settings)
        held_out = [own["test"] or own["val"] for own in splits]
        samples = {tuple((record.name, record.split, record.lead, len(record)) for record in own) for own in held_out}
        require(
            len(self._fingerprints) == len(samples) == 1,
            "These runs held out different samples, so they have no test split in common. Name records with input=.",
        )
        return held_out[0]

    def _warnings(self, records: Sequence[Record]) -> list[str]:
        found = []
        for index, (name, (low, high)) in enumerate(self.description["ranges"].items()):
            margin = RANGE_MARGIN * (high - low)
            values = [record.covariates[:, index - 1] if index else record.current for record in records]
            found += [
                f"Record {record.name}: {name} spans {own.min():.4g} to {own.max():.4g}, and training "
                f"{low:.4g} to {high:.4g}. The field outside that is extrapolated."
                for record, own in zip(records, values, strict=True)
                if own.min() < low - margin or own.max() > high + margin
            ][:1]
        return (
            found
            + [
                f"Record {record.name} has a time step of {record.step:.4g}, and training {self.time_step:.4g} "
                f"{self.units.time}. Check the unit of time; the LSTM is best at the step that it learnt."
                for record in records
                if abs(np.log(record.step / self.time_step)) > np.log(STEP_MARGIN)
            ][:1]
        )


def _rebuild(checkpoint: Checkpoint) -> PhyLSTM:
    settings, sizes = parse(Settings, checkpoint.config), checkpoint.description
    physics = build_physics(settings.model, sizes["nodes"], sizes["lags"], len(settings.data.covariates))
    with torch.random.fork_rng(devices=[]):
        model = build_model(physics, settings)
    model.load_state_dict(checkpoint.weights)
    return model.eval()
