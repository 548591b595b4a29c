"""What the commands need from an experiment. The config's `experiment` key names the module."""

import importlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, cast

import torch

from flogen.config import EvaluateRequest, PredictRequest, RunSettings
from flogen.errors import UserError, require
from flogen.report.metrics import Metric
from flogen.targets import require_trusted
from flogen.training.checkpoint import Checkpoint, read_checkpoints
from flogen.training.task import Task

log = logging.getLogger(__name__)


class Experiment(Protocol):
    """A module with these names. More than one checkpoint means an ensemble."""

    Settings: type[RunSettings]
    """The schema of the whole training config."""

    def create_task(self, settings: Any, device: torch.device) -> Task:
        """Read and check the data, and build the model. `settings` is an instance of `Settings`."""

    def load(self, checkpoints: Sequence[Checkpoint], device: torch.device) -> Any:
        """The predictor that `flogen.load` returns."""

    def predict(self, checkpoints: Sequence[Checkpoint], request: PredictRequest, output: Path) -> None:
        """Write the prediction to the file `output`, and print a summary."""

    def evaluate(self, checkpoints: Sequence[Checkpoint], request: EvaluateRequest, output: Path) -> list[Metric]:
        """Write report.html and errors.csv into the folder `output`. The caller saves and prints the figures."""

    def export(self, checkpoints: Sequence[Checkpoint], output: Path) -> None:
        """Write the model as one ONNX file."""


def find_experiment(config: dict[str, Any]) -> Experiment:
    try:
        return cast(Experiment, importlib.import_module(config["experiment"]))
    except ModuleNotFoundError as error:
        raise UserError(f"The experiment {config['experiment']} cannot be imported: {error}.") from error


def open_experiment(paths: Any, trust: bool) -> tuple[Experiment, list[Checkpoint]]:
    """Read checkpoints and import their experiment. Unless trusted, they may name only our own code."""
    checkpoints = read_checkpoints(paths)
    first = checkpoints[0]
    for checkpoint in checkpoints:
        if not trust:
            require_trusted(checkpoint.config, checkpoint.path)
        require(
            checkpoint.config["experiment"] == first.config["experiment"],
            f"{checkpoint.path} and {first.path} belong to different experiments. Use one at a time.",
        )
    if len(checkpoints) > 1:
        log.info(f"An ensemble of {len(checkpoints)} models")
    return find_experiment(first.config), checkpoints
