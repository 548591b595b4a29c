"""One self-contained HTML page of tables and pictures."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib import resources
from pathlib import Path

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from flogen.files import write_text
from flogen.report.tables import Rows, columns_of, show

REPORT = "report.html"
TRUTH, MODEL, BASELINE = "#222222", "#d1495b", "#8d99ae"

# Users' names may hold dollar signs, which must not be read as formulas.
matplotlib.rcParams["text.parse_math"] = False
matplotlib.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})


@dataclass
class Section:
    title: str
    text: str
    parts: Sequence[Figure | Rows]


def new_figure(width: float, height: float) -> Figure:
    """A figure, in inches, that needs no screen and is freed like any other object."""
    return Figure(figsize=(width, height), dpi=100, layout="constrained")


def plain_log_axis(axis: Axis) -> None:
    """Label a logarithmic axis without formulas."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def learning_curves(history: Sequence[Mapping[str, float]]) -> Section:
    figure = new_figure(11, 3.4)
    panels = {"train_": "Training loss terms", "val_": "Validation error"}
    for axes, (prefix, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for column in columns_of(history):
            points = [(row["epoch"], row[column]) for row in history if row.get(column, 0) > 0]
            if column.startswith(prefix) and points:
                axes.semilogy(*zip(*points, strict=True), ".-", ms=3, label=column.removeprefix(prefix))
        plain_log_axis(axes.yaxis)
        axes.set(title=title, xlabel="epoch")
        if axes.lines:
            axes.legend()
    return Section("Learning curves", "Up to the epoch whose weights are evaluated here.", [figure])


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    style = (resources.files(__package__) / "page.css").read_text("utf-8")
    body = "\n".join(
        f"<section><h2>{escape(section.title)}</h2><p>{escape(section.text)}</p>"
        + "".join(_picture(part, section.title) if isinstance(part, Figure) else _table(part) for part in section.parts)
        + "</section>"
        for section in sections
    )
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    write_text(
        path,
        f'<!doctype html>\n<html lang="en"><head>{head}<style>{style}</style></head>\n'
        f"<body><h1>{escape(title)}</h1>\n{body}\n</body></html>\n",
    )


def _picture(figure: Figure, label: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return f'<img alt="{escape(label)}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'


def _table(rows: Rows) -> str:
    columns = columns_of(rows)
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    lines = ("".join(f"<td>{escape(show(row.get(column)))}</td>" for column in columns) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
