"""`flogen evaluate`: a checkpoint's errors, as figures, a table of cases and a report."""

from pathlib import Path
from typing import Any

from flogen.commands.outputs import checkpoint_folder, fresh_path, protect_inputs
from flogen.config import EvaluateRequest, parse
from flogen.errors import require
from flogen.experiment import open_experiment
from flogen.report.metrics import CASE_ERRORS, METRICS, metric_rows, write_metrics
from flogen.report.page import REPORT
from flogen.report.tables import format_table


def run(config: dict[str, Any]) -> None:
    evaluate(parse(EvaluateRequest, config))


def evaluate(request: EvaluateRequest, quiet: bool = False) -> None:
    experiment, checkpoints = open_experiment(request.checkpoint, request.trust)
    folder = Path(request.output or fresh_path(checkpoint_folder(checkpoints) / "evaluation")).expanduser()
    require(not folder.is_file(), f"{folder} is a file. Give a folder as output=.")
    for name in (METRICS, REPORT, CASE_ERRORS):
        protect_inputs(folder / name, checkpoints, request.input)
    metrics = experiment.evaluate(checkpoints, request, folder)
    write_metrics(folder, metrics)
    if not quiet:
        print(f"\n{format_table(metric_rows(metrics))}\n\nReport: {folder / REPORT}")
