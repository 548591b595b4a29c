"""Drawing records, however long they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flogen.files import atomic_path
from flogen.report.page import new_figure
from phylstm.records import Record
from phylstm.settings import Units

MOST_POINTS = 20_000
MOST_RECORDS = 3


def draw(axes: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    """A line through each short stretch's lowest and highest point, so that thinning hides no spike."""
    width = 2 * len(y) // MOST_POINTS
    if width > 2:
        stretches = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
        extremes = np.stack([stretches.argmin(1), stretches.argmax(1)]) + width * np.arange(len(stretches))
        rows = np.unique(extremes.clip(max=len(y) - 1))
        x, y = x[rows], y[rows]
    axes.plot(x, y, **{"linewidth": 0.8, **style})


def label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def overview(records: Sequence[Record], fields: Sequence[np.ndarray], units: Units) -> Figure:
    """Current and field against time, and against each other, for the first few records."""
    figure = new_figure(11, 5)
    panels = figure.subplot_mosaic([["current", "loop"], ["field", "loop"]], width_ratios=[2, 1])
    for record, field in zip(records[:MOST_RECORDS], fields, strict=False):
        draw(panels["current"], record.time, record.current)
        draw(panels["field"], record.time, field)
        draw(panels["loop"], record.current, field, label=record.name[-30:])
    panels["current"].set(ylabel=label("current", units.current))
    panels["field"].set(xlabel=label("time", units.time), ylabel=label("field", units.field))
    panels["loop"].set(xlabel=label("current", units.current), ylabel=label("field", units.field))
    panels["loop"].legend(loc="upper left")
    return figure


def save(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
