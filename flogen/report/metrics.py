"""Figures of merit, as metrics.json and as a table."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from flogen.files import write_text

METRICS, CASE_ERRORS = "metrics.json", "errors.csv"


@dataclass(frozen=True)
class Metric:
    name: str
    channel: str
    value: float
    unit: str
    split: str
    count: int
    """How many cases or samples the figure covers."""
    predictor: str = "model"
    """ "model", or the name of a baseline that stands beside it."""


def write_metrics(folder: Path, metrics: Sequence[Metric]) -> None:
    write_text(folder / METRICS, json.dumps({"metrics": [asdict(m) for m in metrics]}, indent=1) + "\n")


def read_metrics(folder: Path) -> list[Metric]:
    return [Metric(**entry) for entry in json.loads((folder / METRICS).read_text("utf-8"))["metrics"]]


def metric_rows(metrics: Sequence[Metric]) -> list[dict[str, object]]:
    """One row a figure, with the model and its baselines side by side."""
    rows: dict[tuple[str, str, str], dict[str, object]] = {}
    for metric in metrics:
        labels = {"figure": metric.name, "channel": metric.channel, "unit": metric.unit}
        start = {**labels, "split": metric.split, "count": metric.count}
        rows.setdefault((metric.name, metric.channel, metric.split), start)[metric.predictor] = metric.value
    return list(rows.values())
