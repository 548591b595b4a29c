"""`flogen export`: a checkpoint as one ONNX file."""

from pathlib import Path
from typing import Any

from flogen.commands.outputs import checkpoint_folder, fresh_path, protect_inputs
from flogen.config import CheckpointRequest, parse
from flogen.experiment import open_experiment


def run(config: dict[str, Any]) -> None:
    request = parse(CheckpointRequest, config | {"device": "cpu"})
    experiment, checkpoints = open_experiment(request.checkpoint, request.trust)
    output = Path(request.output or fresh_path(checkpoint_folder(checkpoints) / "model.onnx")).expanduser()
    protect_inputs(output, checkpoints)
    experiment.export(checkpoints, output)
    print(f"Wrote {output}")
