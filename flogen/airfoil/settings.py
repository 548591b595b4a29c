"""The schema of conf/experiment/airfoil.yaml and its groups."""

from dataclasses import dataclass, fields
from typing import Any

from flogen.config import LossTerm, RunSettings, require_choice, require_positive
from flogen.errors import require
from flogen.experiment import open_experiment
from flogen.files import portable
from flogen.models.concatenator import ConcatMode
from flogen.models.layers import require_widths


@dataclass
class DataSettings:
    path: str
    inputs: list[str] | None
    outputs: list[str] | None
    pairs: str
    val_fraction: float
    test_fraction: float
    split_seed: int
    folds: int
    fold: int | None
    storage: str
    warp: float = 0.0
    unwarped_steps: int = 0

    def __post_init__(self) -> None:
        require_choice("data.pairs", self.pairs, ["all", "design"])
        require_choice("data.storage", self.storage, ["auto", "device", "host", "file"])
        require(
            self.val_fraction > 0 and self.test_fraction >= 0 and self.val_fraction + self.test_fraction < 1,
            "data.val_fraction must be above 0, data.test_fraction 0 or more, and their sum below 1.",
        )
        require(0 <= self.warp <= 0.05, f"data.warp={self.warp} would fold the flow over itself. Give 0 to 0.05.")
        require(0 <= self.split_seed < 2**32, "data.split_seed is out of range. Give 0 to 4294967295.")
        require(
            self.fold is None or (self.folds > 1 and 0 <= self.fold < self.folds),
            f"data.fold={self.fold} is not one of data.folds={self.folds}. Give 2 or more folds, and count from 0.",
        )


@dataclass
class LossSettings:
    norm: str
    reconstruction: LossTerm
    code: LossTerm
    index: LossTerm
    force: LossTerm
    aero: LossTerm
    mass: LossTerm
    cl_floor: float
    cd_floor: float

    def __post_init__(self) -> None:
        require_choice("loss.norm", self.norm, ["rms", "mse"])
        require_positive("loss.", self, "cl_floor", "cd_floor")


@dataclass
class CodeLayer:
    widths: list[int]

    def __post_init__(self) -> None:
        require_widths(self.widths, "code_layer", least=0)


@dataclass
class DecoderInputLayer:
    widths: list[int]
    linear: bool | None

    def __post_init__(self) -> None:
        require_widths(self.widths, "decoder_input_layer.widths", least=0)


@dataclass
class Finetuning:
    checkpoint: str | None
    freeze_encoder: bool

    def __post_init__(self) -> None:
        valid = self.checkpoint or not self.freeze_encoder
        require(valid, "finetune.freeze_encoder needs a trained encoder. Add finetune.checkpoint=DIR.")


@dataclass
class Architecture:
    """All that shapes the network. A fine-tuned run takes these from its checkpoint."""

    encoder: dict[str, Any]
    decoder: dict[str, Any]
    concat: ConcatMode
    code_layer: CodeLayer
    decoder_input_layer: DecoderInputLayer
    latent_dim: int
    residual: bool
    gate: bool
    geometry: bool


def architecture_of(config: dict[str, Any]) -> dict[str, Any]:
    return {field.name: config[field.name] for field in fields(Architecture)}


@dataclass
class Settings(RunSettings, Architecture):
    data: DataSettings
    loss: LossSettings
    finetune: Finetuning

    @classmethod
    def complete(cls, config: dict[str, Any]) -> dict[str, Any]:
        source = config["finetune"]["checkpoint"]
        if source is None:
            return config
        _, checkpoints = open_experiment(source, config["trust"])
        base = checkpoints[0]
        valid = len(checkpoints) == 1 and base.config["experiment"] == config["experiment"]
        require(valid, f"finetune.checkpoint={source} is not one airfoil model. Give one run folder.")
        return (
            config
            | architecture_of(base.config)
            | {
                "data": config["data"] | {key: base.config["data"][key] for key in ("inputs", "outputs")},
                "loss": config["loss"] | {key: base.config["loss"][key] for key in ("code", "index")},
                "finetune": config["finetune"] | {"checkpoint": portable(base.path)},
            }
        )
