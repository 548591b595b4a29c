"""Typed schemas for this experiment's YAML. The defaults live in conf/, not here."""

from dataclasses import dataclass
from typing import Any

from flogen.config import LossTerm, RunSettings, require_choice, require_positive
from flogen.errors import require


def _require_not_negative(prefix: str, settings: object, *names: str) -> None:
    for name in names:
        require(getattr(settings, name) >= 0, f"{prefix}{name} is negative. Give 0 or more.")


@dataclass
class Units:
    time: str
    current: str
    field: str


@dataclass
class DataSettings:
    path: Any
    time: str
    current: str
    field: str
    covariates: list[str]
    time_step: float | None
    units: Units
    downsample: int
    max_gap: float | None
    split_at_gaps: bool
    val_fraction: float
    test_fraction: float
    window: int
    burn_in: int
    mirror: bool | None
    restarts: bool | None

    def __post_init__(self) -> None:
        require_positive("data.", self, "time_step", "downsample", "val_fraction")
        _require_not_negative("data.", self, "test_fraction", "burn_in")
        require(self.max_gap is None or self.max_gap > 1, "data.max_gap is a multiple of a step. Give more than 1.")
        held_out = self.val_fraction + self.test_fraction
        require(held_out < 1, "data.val_fraction and data.test_fraction leave nothing to train on. Lower them.")
        fits = self.window >= self.burn_in + 4
        require(fits, f"data.window={self.window} is all burn-in. Raise it, or lower data.burn_in={self.burn_in}.")
        names = [name.casefold() for name in (self.time, self.current, self.field, *self.covariates)]
        distinct = len(set(names)) == len(names)
        require(distinct, "data.time, data.current, data.field and data.covariates must all name different columns.")


@dataclass
class ModelSettings:
    depth: int
    hidden: int
    layers: int
    auxiliary_hidden: int
    calibration: str
    nodes: int
    gain_nodes: int
    stops: int
    bouc_wen_states: int

    def __post_init__(self) -> None:
        require(self.depth in (1, 2, 3), f"model.depth={self.depth} is not known. Choose from: 1, 2, 3.")
        require_positive("model.", self, "hidden", "layers", "auxiliary_hidden", "gain_nodes")
        _require_not_negative("model.", self, "stops", "bouc_wen_states")
        require_choice("model.calibration", self.calibration, ["curve", "line"])
        require(self.nodes >= 2, f"model.nodes={self.nodes} cannot carry a curve. Give 2 or more.")


@dataclass
class EddySettings:
    head: bool
    time_constants: int

    def __post_init__(self) -> None:
        _require_not_negative("eddy.", self, "time_constants")


@dataclass
class LossSettings:
    field: LossTerm
    rate: LossTerm
    consistency: LossTerm
    dynamics: LossTerm
    hysteresis: LossTerm
    eddy_consistency: LossTerm
    eddy_equation: LossTerm


@dataclass
class Settings(RunSettings):
    data: DataSettings
    model: ModelSettings
    eddy: EddySettings
    loss: LossSettings
