"""A sweep's bookkeeping: each run's outcome, then one ranked table. Imports no torch until a run starts."""

import gc
import json
import logging
import math
import statistics
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from flogen.errors import UserError
from flogen.files import write_text
from flogen.report.metrics import METRICS, read_metrics
from flogen.report.tables import format_table, write_csv

OUTCOME = "outcome.json"
TABLE, SUMMARY = "sweep.csv", "summary.csv"
REPEATS = ("seed", "data.fold")
"""Runs that differ in these alone are repeats of one setting."""


def run_member(train: Callable[[], float], folder: Path, job: Any) -> float:
    """Run one member and record how it ended. A failure must not stop the others."""
    logging.basicConfig(format="%(message)s", stream=sys.stdout)  # a launcher's worker starts without
    logging.getLogger("flogen").setLevel(logging.INFO)
    error, failure = math.inf, None
    try:
        error = train()
    except Exception as cause:
        failure = str(cause) if isinstance(cause, UserError) else f"{type(cause).__name__}: {cause}"
        write_text(folder / "error.txt", traceback.format_exc())
        print(f"Run {folder.name} failed: {failure}", file=sys.stderr)
    gc.collect()
    overrides = dict(override.partition("=")[::2] for override in job.overrides.task)
    outcome = {"overrides": overrides, "val_error": None if failure else error, "failure": failure}
    write_text(folder / OUTCOME, json.dumps(outcome, indent=1))
    return error


class Ranking(Callback):
    """Hydra only warns of a callback's exceptions, so these end the process with SystemExit."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.folder = Path(config.hydra.sweep.dir)
        if (self.folder / "multirun.yaml").exists():
            raise SystemExit(f"flogen: {self.folder} already holds a sweep. Choose another hydra.sweep.dir.")

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        rows, varied = _ranked(self.folder)
        if not rows:
            return
        _publish(rows, self.folder / TABLE, "Runs, best validation error first")
        if set(varied) & set(REPEATS):
            _publish(_summarised(rows, varied), self.folder / SUMMARY, "Mean and standard deviation over repeats")
        failed = sum("failure" in row for row in rows)
        if failed:
            raise SystemExit(f"flogen: {failed} of {len(rows)} runs failed.")


def _publish(rows: list[dict[str, Any]], path: Path, title: str) -> None:
    write_csv(path, rows)
    print(f"\n{title} ({path}):\n{format_table(rows)}")


def _ranked(folder: Path) -> tuple[list[dict[str, Any]], list[str]]:
    outcomes = {path.parent: json.loads(path.read_text("utf-8")) for path in sorted(folder.rglob(OUTCOME))}
    settings = [outcome["overrides"] for outcome in outcomes.values()]
    keys = dict.fromkeys(key for overrides in settings for key in overrides)
    varied = [key for key in keys if len({overrides.get(key) for overrides in settings}) > 1]
    rows = []
    for run, outcome in outcomes.items():
        row = {"run": run.name, **{key: outcome["overrides"].get(key, "").strip("'") for key in varied}}
        if outcome["failure"]:
            row["failure"] = outcome["failure"]
        else:
            row |= {"val_error": outcome["val_error"], **_headlines(run)}
        rows.append(row)
    return sorted(rows, key=lambda row: row.get("val_error", math.inf)), varied


def _headlines(run: Path) -> dict[str, float]:
    """The first three figures of a run's model; experiments put the main ones first."""
    metrics = (
        [metric for metric in read_metrics(run) if metric.predictor == "model"] if (run / METRICS).exists() else []
    )
    return {f"{m.split} {m.channel} {m.name}{f' ({m.unit})' if m.unit else ''}": m.value for m in metrics[:3]}


def _summarised(rows: list[dict[str, Any]], varied: list[str]) -> list[dict[str, Any]]:
    keys = [key for key in varied if key not in REPEATS]
    groups = defaultdict(list)
    for row in rows:
        if "failure" not in row:
            groups[tuple(row[key] for key in keys)].append(row)
    summary = []
    for setting, runs in groups.items():
        line: dict[str, Any] = {**dict(zip(keys, setting, strict=True)), "runs": len(runs)}
        for column in (column for column, value in runs[0].items() if isinstance(value, float)):
            values = [run[column] for run in runs if column in run]
            line[column] = statistics.fmean(values)
            line[f"sd of {column}"] = statistics.stdev(values) if len(values) > 1 else None
        summary.append(line)
    return sorted(summary, key=lambda line: line["val_error"])
