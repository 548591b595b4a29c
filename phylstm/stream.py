"""Feed a model its current piece by piece, as a control system would."""

import hashlib
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from flogen.errors import UserError, require
from flogen.files import atomic_path, locate
from phylstm.model import PhyLSTM
from phylstm.records import Record, time_faults, value_faults
from phylstm.signals import CHUNK, Drive, State


class Prediction(NamedTuple):
    """One value a sample, in the units of the training data."""

    field: np.ndarray
    field_rate: np.ndarray
    eddy_field: np.ndarray


class Snapshot(NamedTuple):
    """All that a stream remembers. It is never changed in place, so it can be returned to at any time."""

    states: tuple[State, ...]
    time: float | None
    """Of the latest sample; None before the first."""


class Stream:
    """A magnet's state, and the models that advance it. Several models predict their mean."""

    def __init__(self, models: Sequence[PhyLSTM], covariates: Sequence[str]) -> None:
        self.models, self.covariates = list(models), list(covariates)
        self.time_step = float(models[0].physics.typical_step)
        self.reset()

    def reset(self) -> None:
        """Forget the past: the next sample begins a record."""
        self.state = Snapshot(tuple(model.initial_state() for model in self.models), None)

    def feed(
        self,
        current: ArrayLike,
        time: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
        measured: ArrayLike = (),
    ) -> Prediction:
        """The field for the next samples of current.

        Without `time` they follow at `time_step`. A covariate is one number or one a sample. `measured` is
        the measured field for the first of these samples, as many as there are. Bad input leaves the
        state as it was.
        """
        current, measured = _series("current", current), _series("measured", measured)
        count = len(current)
        require(len(measured) <= count, f"measured has {len(measured)} values for {count} samples. Give fewer.")
        steps, end = self._steps(time, count)
        others = self._covariates(covariates or {}, count)
        result, states = np.zeros((3, count)), list(self.state.states)
        for start in range(0, count, CHUNK):
            rows = slice(start, start + CHUNK)
            signals = [current[rows, None], steps[rows, None], others[rows]]
            for index, model in enumerate(self.models):
                fields, states[index] = _advance(model, signals, measured[rows], states[index])
                result[:, rows] += fields / len(self.models)
        self.state = Snapshot(tuple(states), end)
        return Prediction(*result)

    def save(self, path: str | Path) -> None:
        """Write the state as a NumPy archive, for `restore` in this or another process."""
        states, time = self.state
        arrays = {f"{i}.{name}": part.cpu().numpy() for i, state in enumerate(states) for name, part in state.items()}
        arrays |= {"models": np.array(self._identity()), "time": np.array(np.nan if time is None else time)}
        with atomic_path(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def restore(self, path: str | Path) -> None:
        path = locate(path)
        try:
            with path.open("rb") as file, np.load(file) as archive:
                saved = dict(archive)
            identity, time = str(saved["models"]), float(saved["time"])
        except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} is damaged, or is not a stream's state. Save it again.") from error
        require(identity == self._identity(), f"{path} was saved by another model. Restore it with that one.")
        states = tuple(
            {name: torch.from_numpy(saved[f"{index}.{name}"]).to(part.device) for name, part in state.items()}
            for index, state in enumerate(self.state.states)
        )
        self.state = Snapshot(states, None if np.isnan(time) else time)

    def _identity(self) -> str:
        weights = (part.cpu().numpy().tobytes() for model in self.models for part in model.state_dict().values())
        return hashlib.sha256(b"".join(weights)).hexdigest()

    def _steps(self, time: ArrayLike | None, count: int) -> tuple[np.ndarray, float | None]:
        """The time before each sample, and the time of the last."""
        last = self.state.time
        if time is None:
            end = (count - 1) * self.time_step if last is None else last + count * self.time_step
            return np.full(count, self.time_step), end if count else last
        time = _series("time", time)
        require(len(time) == count, f"time has {len(time)} values and current has {count}. Give one a sample.")
        if not count:
            return time, last
        for fault in time_faults(time, "Sample {}".format):
            raise UserError(fault)
        follows = last is None or time[0] > last
        require(follows, f"time starts at {time[0]}, but the stream is at {last}. Go on from there, or reset().")
        return np.diff(time, prepend=time[0] if last is None else last), float(time[-1])

    def _covariates(self, given: Mapping[str, ArrayLike], count: int) -> np.ndarray:
        matches = set(given) == set(self.covariates)
        require(matches, f"The model takes the covariates {self.covariates}, not {list(given)}. Give those.")
        columns = np.empty((count, len(self.covariates)))
        for index, name in enumerate(self.covariates):
            values = _series(name, given[name])
            require(len(values) in (1, count), f"{name} has {len(values)} values. Give one, or {count}.")
            columns[:, index] = values
        return columns


def _series(name: str, values: ArrayLike) -> np.ndarray:
    series = np.atleast_1d(np.asarray(values, dtype=np.float64))
    require(series.ndim == 1, f"{name} has shape {series.shape}. Give one value a sample.")
    for fault in value_faults({name: series}, "Sample {}".format):
        raise UserError(fault)
    return series


@torch.inference_mode()
def _advance(model: PhyLSTM, signals: list[np.ndarray], known: np.ndarray, state: State) -> tuple[np.ndarray, State]:
    field = np.full_like(signals[0], np.nan)
    field[: len(known), 0] = known
    device = model.residual_std.device
    *drive, measured = (torch.from_numpy(values.copy())[None].to(device) for values in (*signals, field))
    fields, state = model(Drive(*drive), measured, ~measured.isnan(), state)
    return torch.stack(fields)[:, 0, :, 0].cpu().numpy(), {name: part.clone() for name, part in state.items()}


def predict_record(stream: Stream, record: Record, warmup: int) -> Prediction:
    """A record's own samples, from a fresh state and the first `warmup` of their measured field."""
    stream.reset()
    for part, known in ((record[: record.lead], 0), (record.own_samples(), warmup)):
        covariates = dict(zip(stream.covariates, part.covariates.T, strict=True))
        prediction = stream.feed(part.current, part.time, covariates, part.field[:known])
    return prediction
