"""`flogen predict`: run a checkpoint on an input."""

from pathlib import Path
from typing import Any

from flogen.commands.outputs import checkpoint_folder, fresh_path, protect_inputs
from flogen.config import PredictRequest, parse
from flogen.experiment import open_experiment


def run(config: dict[str, Any]) -> None:
    request = parse(PredictRequest, config)
    experiment, checkpoints = open_experiment(request.checkpoint, request.trust)
    output = Path(request.output or fresh_path(checkpoint_folder(checkpoints) / "prediction.h5")).expanduser()
    protect_inputs(output, checkpoints, request.input, request.grid)
    experiment.predict(checkpoints, request, output)
