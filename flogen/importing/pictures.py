"""The panels that `flogen inspect` draws."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flogen.airfoil.layout import midpoints
from flogen.files import atomic_path
from flogen.report.page import BASELINE, TRUTH

_MAX_GRID_LINES = 120


def save(figure: Figure, picture: Path) -> None:
    with atomic_path(picture) as scratch:
        figure.savefig(scratch)
    print(f"\nPicture: {picture}")


def draw_outline(axes: Axes, points: np.ndarray, style: str = ".-", color: str = TRUTH) -> None:
    axes.plot(*points, style, color=color, ms=2.5, lw=0.7)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x", ylabel="y")


def draw_profile(axes: Axes, name: str, values: np.ndarray, x: np.ndarray | None, label: str = "") -> None:
    """Against `x`, which may be the nodes around cell values, or else against the index."""
    along = np.arange(len(values)) if x is None else x if len(x) == len(values) else midpoints(x)
    axes.plot(along, values, lw=1, label=label)
    axes.set(xlabel="i" if x is None else "x", ylabel=name)
    axes.yaxis.set_inverted(name == "cp")


def draw_field(axes: Axes, name: str, values: np.ndarray, nodes: np.ndarray | None) -> None:
    if nodes is None:
        picture = axes.pcolormesh(values.T, rasterized=True)
        axes.set(xlabel="i", ylabel="j")
    else:
        at_nodes = values.shape == nodes.shape[1:]
        picture = axes.pcolormesh(*nodes, values, shading="gouraud" if at_nodes else "flat", rasterized=True)
        axes.set(xlabel="x", ylabel="y", aspect="equal")
    axes.figure.colorbar(picture, label=name, shrink=0.8)


def draw_grid(axes: Axes, nodes: np.ndarray) -> None:
    for lines in (nodes, nodes.swapaxes(1, 2)):
        step = -(-lines.shape[2] // _MAX_GRID_LINES)
        axes.plot(*lines[:, :, ::step], color=BASELINE, lw=0.3)
    axes.set(xlabel="x", ylabel="y", aspect="equal")


def zoom_on(axes: Axes, wall: np.ndarray) -> None:
    (x, y), reach = (wall.min(axis=1) + wall.max(axis=1)) / 2, np.ptp(wall[0])
    axes.plot(*wall, color=TRUTH, lw=1)
    axes.set(xlim=(x - 0.8 * reach, x + 0.8 * reach), ylim=(y - 0.55 * reach, y + 0.65 * reach))
