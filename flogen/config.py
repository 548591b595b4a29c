"""Typed schemas for the YAML that every experiment shares. The defaults live in conf/, not here."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, cast

from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from flogen.errors import UserError, require

Schema = TypeVar("Schema")


def parse(schema: type[Schema], node: Mapping[str, Any], prefix: str = "") -> Schema:
    """Check the keys and types of a config node against a dataclass, and return an instance of it."""
    try:
        return cast(Schema, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), dict(node))))
    except MissingMandatoryValue as error:
        raise UserError(f"{prefix}{error.full_key} is missing. Add {prefix}{error.full_key}=...") from error
    except ConfigKeyError as error:
        owner = error.object_type
        known = [field.name for field in fields(owner)] if is_dataclass(owner) else []
        hint = suggest(str(error.key), known)
        raise UserError(f"There is no option {prefix}{error.full_key}. {hint}") from error
    except OmegaConfBaseException as error:
        cause = str(error).splitlines()[0].rstrip(".")
        name = f"{prefix}{error.full_key or ''}".rstrip(".") or "An option"
        cause = "write a list in brackets, as key=[a,b]" if "ListConfig" in cause else cause
        raise UserError(f"{name} has a value of the wrong type: {cause}.") from error


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The remedy for a mistyped name: the nearest known one, or else all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(wrong, names, n=1, cutoff=0.7)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(names)}."


def require_choice(option: str, value: str, choices: Iterable[str]) -> None:
    names = list(choices)
    if value not in names:
        raise UserError(f"{option}={value} is not known. {suggest(str(value), names)}")


def require_positive(prefix: str, settings: object, *names: str) -> None:
    """Refuse the named attributes unless they are above zero or unset."""
    for name in names:
        value = getattr(settings, name)
        require(value is None or value > 0, f"{prefix}{name}={value} is not possible. Give a value above 0.")


@dataclass
class LossTerm:
    weight: float
    start_epoch: int = 0

    def __post_init__(self) -> None:
        require(self.weight >= 0, f"A loss weight of {self.weight} would reward error. Give 0 or more.")


@dataclass
class TrainerSettings:
    epochs: int | None
    steps: int
    max_epochs: int
    batch_size: int
    clip: float | None
    patience: int | None
    device: str
    precision: str
    cuda_graph: bool
    compile: bool | None

    def __post_init__(self) -> None:
        require_positive("trainer.", self, "epochs", "steps", "max_epochs", "batch_size", "clip", "patience")
        require_choice("trainer.precision", self.precision, ["auto", "float32", "bf16"])


@dataclass
class OptimizerSettings:
    name: str
    lr: float
    weight_decay: float
    betas: list[float]
    momentum: float = 0.95

    def __post_init__(self) -> None:
        require_choice("optimizer.name", self.name, ["muon", "adamw", "adam"])
        require_positive("optimizer.", self, "lr")
        require(self.weight_decay >= 0, "optimizer.weight_decay is negative. Give 0 or more.")
        valid = len(self.betas) == 2 and all(0 <= beta < 1 for beta in self.betas)
        require(valid, f"optimizer.betas={self.betas} is not possible. Give two numbers from 0 to below 1.")
        require(0 <= self.momentum < 1, f"optimizer.momentum={self.momentum} is not possible. Give 0 to below 1.")


@dataclass
class SchedulerSettings:
    shape: str
    warmup: float
    decay: float
    final: float

    def __post_init__(self) -> None:
        require_choice("scheduler.shape", self.shape, ["linear", "cosine", "exponential"])
        for name in ("warmup", "decay", "final"):
            require(0 <= getattr(self, name) <= 1, f"scheduler.{name} is a fraction. Give 0 to 1.")
        valid = self.final > 0 or self.shape != "exponential"
        require(valid, "An exponential decay never reaches 0. Give scheduler.final above 0.")


@dataclass
class RunSettings:
    """The keys of conf/train.yaml. Each experiment's schema extends it."""

    experiment: str
    seed: int
    resume: str | None
    trust: bool
    trainer: TrainerSettings
    optimizer: OptimizerSettings
    scheduler: SchedulerSettings

    def __post_init__(self) -> None:
        require(self.seed >= 0, f"seed={self.seed} is negative. Give 0 or more.")

    @classmethod
    def complete(cls, config: dict[str, Any]) -> dict[str, Any]:
        """Fill in, before a new run's config is saved, whatever the experiment takes from elsewhere."""
        return config


@dataclass
class CheckpointRequest:
    """What every command that opens a checkpoint is told."""

    checkpoint: Any
    output: str | None
    device: str
    trust: bool

    def __post_init__(self) -> None:
        require(self.checkpoint, "checkpoint is missing. Add checkpoint=DIR, a run folder.")


@dataclass
class EvaluateRequest(CheckpointRequest):
    input: Any
    warmup: int
    score_from: int | None


@dataclass
class PredictRequest(CheckpointRequest):
    input: Any
    grid: str | None
    prior: dict[str, float]
    conditions: dict[str, Any]
    target_cl: Any
    samples: int
    seed: int
    plot: bool
    warmup: int
