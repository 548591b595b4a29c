"""What the commands need from an experiment. The config's `experiment` key names the module."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from flogen.config import EvaluateRequest, PredictRequest, RunSettings
from flogen.targets import require_trusted

if TYPE_CHECKING:
    import torch

    from flogen.report.metrics import Metric
    from flogen.training.checkpoint import Checkpoint
    from flogen.training.task import Task


class Experiment(Protocol):
    """A module with these names. More than one checkpoint means an ensemble."""

    Settings: type[RunSettings]
    """The schema of the whole training config."""

    def create_task(self, settings: Any, device: "torch.device") -> "Task":
        """Read and check the data, and build the model. `settings` is an instance of `Settings`."""

    def load(self, checkpoints: Sequence["Checkpoint"], device: "torch.device") -> Any:
        """The predictor that `flogen.load` returns."""

    def predict(self, checkpoints: Sequence["Checkpoint"], request: PredictRequest, output: Path) -> None:
        """Write the prediction to the file `output`, and print a summary."""

    def evaluate(
        self, checkpoints: Sequence["Checkpoint"], request: EvaluateRequest, output: Path
    ) -> list["Metric"]:
        """Write report.html and cases.csv into the folder `output`. The caller saves and prints the figures."""

    def export(self, checkpoints: Sequence["Checkpoint"], output: Path) -> None:
        """Write the model as one ONNX file."""


def find_experiment(config: dict[str, Any], source: Path | None = None, trust: bool = False) -> Experiment:
    """Import a config's experiment. One read from a file, `source`, may name only our own code."""
    if source is not None and not trust:
        require_trusted(config, source)
    return cast(Experiment, importlib.import_module(config["experiment"]))
