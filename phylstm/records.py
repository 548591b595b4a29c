"""One run of a magnet, and the checks that it must pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

SPLITS = ("train", "val", "test")
QUANTITIES = ("time", "current", "field")
EARLY_WEIGHT = 0.1
"""What a record's burn-in counts for in a fit: its field depends on a past that nobody recorded."""


@dataclass(frozen=True)
class Record:
    """Arrays are float64 and of one length."""

    name: str
    time: np.ndarray
    current: np.ndarray
    field: np.ndarray
    """NaN where it was not read."""
    covariates: np.ndarray
    """(samples, covariates)"""
    split: str | None = None
    lead: int = 0
    """How many leading samples belong to an earlier split. They set the magnet's state and are not scored."""
    units: tuple[str, ...] = ("", "", "")
    """Of time, current and field; empty where the file states none."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Record":
        time, current, field = self.time[rows], self.current[rows], self.field[rows]
        return replace(self, time=time, current=current, field=field, covariates=self.covariates[rows])

    def own_samples(self) -> "Record":
        return replace(self[self.lead :], lead=0)

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.time))) if len(self) > 1 else np.nan


def burn_in_of(length: int, burn_in: int) -> int:
    """A short record cannot spare a whole burn-in."""
    return min(burn_in, length // 10)


def sample_weights(records: Sequence[Record], burn_in: int) -> np.ndarray:
    """What each sample of the records, laid end to end, counts for in a fit."""
    early = np.concatenate([np.arange(len(record)) < burn_in_of(len(record), burn_in) for record in records])
    return np.where(early, EARLY_WEIGHT, 1.0)


Place = Callable[[int], str]
"""Names a sample's place in its file, for messages."""


def value_faults(columns: dict[str, np.ndarray], place: Place) -> list[str]:
    faults = []
    for name, values in columns.items():
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            faults.append(f"{place(bad[0])}: {name} is {values[bad[0]]}{_more(bad)}. Fill in or remove such rows.")
    return faults


def time_faults(time: np.ndarray, place: Place) -> list[str]:
    bad = np.flatnonzero(np.diff(time) <= 0) + 1
    if not len(bad):
        return []
    before, now = time[bad[0] - 1], time[bad[0]]
    cause = f"runs backwards, from {before:.12g} to {now:.12g}" if now < before else f"repeats {now:.12g}"
    return [f"{place(bad[0])}: time {cause}{_more(bad)}. Give each run its own record, in order of time."]


def find_gaps(time: np.ndarray, max_gap: float | None) -> np.ndarray:
    """The rows that follow a gap. A long step is measured against the usual long ones, as steps may vary."""
    steps = np.diff(time)
    if max_gap is None or not len(steps):
        return np.zeros(0, dtype=int)
    return np.flatnonzero(steps > max_gap * np.quantile(steps, 0.95, method="lower")) + 1


def describe_gaps(time: np.ndarray, gaps: np.ndarray, place: Place) -> str:
    row = gaps[0]
    return f"{place(row)}: time has a gap, from {time[row - 1]:.12g} to {time[row]:.12g}{_more(gaps)}."


def _more(rows: np.ndarray) -> str:
    return f" (the first of {len(rows)})" if len(rows) > 1 else ""
