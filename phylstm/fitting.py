"""The least-squares start: everything in `Physics`, from the training records alone."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from flogen.errors import require
from phylstm.physics import Memory, Physics
from phylstm.records import Record, sample_weights
from phylstm.ridge import FOLDS, Rows, Solution, cross_validate
from phylstm.scan import change
from phylstm.settings import DataSettings, ModelSettings, Settings
from phylstm.signals import Drive, join, rms
from phylstm.time_constants import Projection, is_credible, lags_of, trial_time_constants

log = logging.getLogger(__name__)

MAX_ROWS = 100_000
MAX_SAMPLES_WITH_COPIES = 1_000_000
RESTARTS = 5
REWEIGHTINGS, STRETCH = 3, 100
ROUGHNESS = (1e-12, 1e-8, 1e-6, 1e-4, 1e-2)
RIDGE = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e1)
GAIN_RIDGE = (10, 1e3)
"""How much harder than a constant weight one that varies with the current is held back."""
SLACK = 0.03
"""Held-out error that is given up for smaller weights. Large ones cancel only on paths like the training's."""
ACCEPTED = {"time_constant": 0.97, "taper": 1.02, "mirror": 1.15, "restarts": 1.05}
"""The ratio of held-out error, after to before, up to which each addition is kept. The last three may
raise it a little: they help beyond the training range or help the LSTM, and this error sees neither."""


class Fit(NamedTuple):
    physics: Physics
    records: list[Record]
    """The training records, and the copies of them that were fitted too."""
    solution: Solution


def build_physics(model: ModelSettings, nodes: int, lags: int, covariates: int) -> Physics:
    sizes = (nodes, min(model.gain_nodes, nodes), model.stops, model.bouc_wen_states, lags, covariates)
    return Physics(model.calibration, *sizes)


def fit_physics(records: Sequence[Record], settings: Settings) -> Fit:
    """Find the time constants, then let the held-out error decide on the taper and on each kind of copy."""
    problem = _Problem(records, [], settings, tapered=False)
    time_constants = problem.find_time_constants(settings.eddy.time_constants)
    best = problem.fit(time_constants)
    trial = _Problem(records, [], settings, tapered=True).fit(time_constants)
    tapered = settings.model.calibration == "curve" and _accepts("taper", trial.solution, best.solution)
    best = trial if tapered else best
    for option, make_copies in (("mirror", _mirrored), ("restarts", _restarted)):
        wanted = getattr(settings.data, option)
        copies = [] if wanted is False else make_copies(best.records, settings.data)
        if copies and (wanted or sum(map(len, [*best.records, *copies])) <= MAX_SAMPLES_WITH_COPIES):
            trial = _Problem(records, [*best.records[len(records) :], *copies], settings, tapered).fit(time_constants)
            if wanted or _accepts(option, trial.solution, best.solution):
                log.info("Adding training copies, as with data.%s=true.", option)
                best = trial
    return best


def _accepts(addition: str, after: Solution, before: Solution) -> bool:
    ratio = after.error_over(before)
    log.debug("%s: held-out error x %.3f", addition, ratio)
    return ratio <= ACCEPTED[addition]


def _mirrored(records: Sequence[Record], data: DataSettings) -> list[Record]:
    """Iron is odd: the opposite current gives the opposite field, unless a sensor or a magnet adds an offset."""
    low, high = min(r.current.min() for r in records), max(r.current.max() for r in records)
    bipolar = min(-low, high) > 0.1 * (high - low)
    if not (bipolar or data.mirror):
        return []
    return [replace(r, current=-r.current, field=-r.field) for r in records]


def _restarted(records: Sequence[Record], data: DataSettings) -> list[Record]:
    """The same records begun later, which teaches the model to start from an unknown state."""
    return [r[len(r) * part // (RESTARTS + 2) :] for r in records for part in range(1, RESTARTS + 1)]


class _Problem:
    """The columns, target and rows of one set of records."""

    def __init__(self, records: Sequence[Record], copies: Sequence[Record], settings: Settings, tapered: bool) -> None:
        self.records, self.model = [*records, *copies], settings.model
        self.drive, field = join(self.records)
        samples = sum(map(len, records))
        self.nodes = min(self.model.nodes, max(4, round(samples**0.5 / 1.5)))
        self.physics = build_physics(self.model, self.nodes, 0, records[0].covariates.shape[1])
        _fit_scaling(self.physics, self.drive, field)
        self.memory, _ = self.physics.remember(self.drive, self.physics.initial_state())
        self.picked = _pick(field.shape[1])
        self.rows = Rows(*(part[self.picked] for part in _rows(records, copies, settings.data.burn_in)))
        memory = Memory(*(part[0, self.picked] for part in self.memory))
        self._fit_curve(memory.x, field[0, self.picked])
        self.target = field[0, self.picked] - self.physics.calibration(memory.x)
        self.physics.open_slope.copy_(self.physics.slope(memory.x).median() * tapered)
        self.columns = self.physics.design(memory, self.physics.opening(memory.x))

    def fit(self, time_constants: Tensor) -> Fit:
        solution = self._solve(time_constants, self.rows, SLACK)
        physics = build_physics(self.model, self.nodes, len(time_constants), self.drive.covariates.shape[-1])
        weights, gains = solution.weights.split([self.columns.shape[1], len(time_constants)])
        fitted = {"weights": weights, "time_constants": time_constants, "eddy_gains": gains}
        physics.load_state_dict({**self.physics.state_dict(), **fitted})
        return Fit(physics, self.records, solution)

    def find_time_constants(self, most: int) -> Tensor:
        """Add one at a time, for as long as the held-out error clearly falls."""
        found = torch.zeros(0, dtype=torch.float64)
        if not most:
            return found
        trials = trial_time_constants(
            max(record.time[-1] - record.time[0] for record in self.records) / float(self.physics.typical_step)
        )
        width = self.columns.shape[1]
        rows, penalty = self._steady_rows(trials)
        projection = Projection(self.columns, self.target, rows.weight, penalty[:width, :width], self._lags)
        before = self._solve(found, rows)
        for _ in range(most):
            longer = projection.add_one(found, trials)
            after = self._solve(longer, rows)
            credible = is_credible(longer, after.weights[width:], trials)
            if not (credible and _accepts("time_constant", after, before)):
                break
            found, before = longer, after
        return found

    def _steady_rows(self, trials: Tensor) -> tuple[Rows, Tensor]:
        """Discount the stretches that fit badly, and return the penalty that suits what is left.

        They follow a start in an unknown magnetic state, whose slow fading would pass for an eddy current.
        """
        rows, columns = self.rows, torch.cat([self.columns, self._lags(trials)], dim=1)
        for _ in range(REWEIGHTINGS):
            solution = self._solve(trials, rows)
            misfit = (columns @ solution.weights - self.target[:, 0]).square().numpy()
            local = uniform_filter1d(misfit, STRETCH).clip(1e-300)
            discount = torch.from_numpy(np.minimum(np.median(local) / local, 1))
            rows = rows._replace(weight=self.rows.weight * discount)
        return rows, solution.penalty

    def _lags(self, time_constants: Tensor) -> Tensor:
        return lags_of(self.memory, self.drive.time_step == 0, time_constants)[0, self.picked]

    def _solve(self, time_constants: Tensor, rows: Rows, slack: float = 0) -> Solution:
        columns = torch.cat([self.columns, self._lags(time_constants)], dim=1)
        return cross_validate(columns, self.target, rows, self._penalties(len(time_constants)), slack)

    def _penalties(self, lags: int) -> Iterator[Tensor]:
        curve, constant, varying = self.physics.block_widths
        roughness = self.physics.spline.roughness()[:curve, :curve]
        for smooth, ridge, harder in product(ROUGHNESS[::2], RIDGE, GAIN_RIDGE):
            diagonal = [ridge / 10] * curve + [ridge] * constant + [ridge * harder] * varying + [ridge / 100] * lags
            penalty = torch.tensor(diagonal, dtype=torch.float64).diag()
            penalty[:curve, :curve] += smooth * roughness
            yield penalty

    def _fit_curve(self, x: Tensor, field: Tensor) -> None:
        physics = self.physics
        penalties = (weight * physics.spline.roughness() for weight in ROUGHNESS)
        bend = cross_validate(physics.spline(x), field - physics.line_field(x), self.rows, penalties)
        physics.set_curve(physics.line_field(physics.spline.nodes) + bend.weights)


def _fit_scaling(physics: Physics, drive: Drive, field: Tensor) -> None:
    later = drive.time_step > 0
    moved = change(drive.current, drive.current[:, :1]) * later
    require(moved.any(), "The current never changes in the training records. Check data.current and the split.")
    require(field.max() > field.min(), "The field never changes in the training records. Check data.field.")
    physics.current_mean.copy_(drive.current.mean())
    physics.current_std.copy_(drive.current.std(correction=0))
    physics.field_std.copy_(field.std(correction=0))
    physics.typical_step.copy_(drive.time_step[later].median())
    rate = moved[later] / physics.current_std / (drive.time_step[later] / physics.typical_step)
    physics.rate_rms.copy_(rms(rate))
    x = physics.scale(drive.current)
    physics.line.copy_(torch.stack([field.mean(), (x * (field - field.mean())).mean()]))
    for spline in (physics.spline, physics.gain_spline):
        spline.place(x, moved.abs())
    for index, values in enumerate(drive.covariates[0].T):
        physics.covariate_mean[index] = values.mean()
        physics.covariate_gain[index] = 1 / values.std(correction=0) if values.max() > values.min() else 0


def _pick(samples: int) -> Tensor:
    """The rows to fit. A regular stride could fall in step with the magnet's cycle."""
    return torch.randperm(samples, generator=torch.Generator().manual_seed(0))[:MAX_ROWS].sort().values


def _rows(records: Sequence[Record], copies: Sequence[Record], burn_in: int) -> Rows:
    """A copy ends where its original does, and each of its samples shares the original's fold."""
    ends = dict(zip((record.name for record in records), np.cumsum([len(r) for r in records]), strict=True))
    samples = sum(map(len, records))
    every = [*records, *copies]
    place = np.concatenate([np.arange(ends[r.name] - len(r), ends[r.name]) for r in every])
    parts = sample_weights(every, burn_in), place * FOLDS // samples, np.arange(len(place)) < samples
    return Rows(*map(torch.from_numpy, parts))
