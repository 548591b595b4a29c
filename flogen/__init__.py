"""Train and use physics surrogates."""

from pathlib import Path
from typing import Any


def load(path: str | Path | list[str] | list[Path], device: str = "cpu", trust: bool = False) -> Any:
    """The predictor in a checkpoint or run folder. A sweep folder or a list gives an ensemble.

    `trust` allows a checkpoint to build classes that are not flogen's own.
    """
    # Imported here so that `flogen --help` does not wait for torch.
    from flogen.experiment import open_experiment
    from flogen.training.hardware import choose_device

    experiment, checkpoints = open_experiment(path, trust)
    return experiment.load(checkpoints, choose_device(device))
