"""Panels of profiles, polars and fields, for the report and for `flogen predict`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from flogen.airfoil.database import Database
from flogen.airfoil.forces import COUNT, drag_of, find_integrator
from flogen.airfoil.polar import polars_of
from flogen.files import atomic_path
from flogen.report.page import TRUTH, new_figure
from flogen.report.tables import show

MOST_CURVES = 9
MOST_POLARS = 20


def wall_profile(
    database: Database, row: int, values: np.ndarray, channels: list[str]
) -> tuple[str, np.ndarray, np.ndarray]:
    """Name, abscissa and values of the curve that best shows a case: cp against x, where the data has them."""
    forces = find_integrator(replace(database.layout, channels=channels))
    if forces is not None:
        mesh = torch.from_numpy(database.read_mesh(database.series[[row]]))
        wall, conditions = forces.wall(mesh), torch.from_numpy(database.conditions[[row]])
        cp, _ = forces.surface(torch.from_numpy(values)[None].double(), wall, conditions)
        return "cp", forces.face_x(wall)[0].numpy(), cp[0].numpy()
    name = "cp" if "cp" in channels else channels[0]
    line = values[channels.index(name)].reshape(values.shape[1], -1)[:, 0]
    return name, np.linspace(0, 1, len(line)), line


def draw_profile(axes: Axes, profile: tuple[str, np.ndarray, np.ndarray], has_forces: bool, **style: Any) -> None:
    name, along, values = profile
    axes.plot(along, values, **style)
    axes.set(xlabel="x" if has_forces else "position along i", ylabel=name)
    axes.yaxis.set_inverted(name == "cp")


def draw_polars(
    lift_axes: Axes, drag_axes: Axes, aoa: np.ndarray, coefficients: dict[str, np.ndarray], **style: Any
) -> None:
    drag = drag_of(coefficients)
    cl, counts = coefficients["cl"], coefficients[drag] / COUNT
    lift_axes.plot(aoa, cl, **style)
    drag_axes.plot(counts, cl, **style)
    if "cl_interval" in coefficients:
        band: dict[str, Any] = {"color": style.get("color"), "alpha": 0.2, "lw": 0}
        lift_width, drag_width = coefficients["cl_interval"], coefficients[f"{drag}_interval"] / COUNT
        lift_axes.fill_between(aoa, cl - lift_width, cl + lift_width, **band)
        drag_axes.fill_betweenx(cl, counts - drag_width, counts + drag_width, **band)
    lift_axes.set(xlabel="angle of attack (deg)", ylabel="cl")
    drag_axes.set(xlabel=f"{drag} (counts)", ylabel="cl")


def draw_contours(
    axes: Axes, database: Database, row: int, values: np.ndarray, title: str, key: bool = True, **style: Any
) -> None:
    """One channel on the case's own mesh, near the airfoil where the wall is known. `key` adds a colour bar."""
    if database.mesh is None:
        picture = axes.pcolormesh(values.T, rasterized=True, **style)
    else:
        nodes = database.read_mesh(database.series[[row]])[0]
        shading = "gouraud" if nodes.shape[1:] == values.shape else "flat"
        picture = axes.pcolormesh(*nodes, values, shading=shading, rasterized=True, **style)  # type: ignore[arg-type]
        axes.set_aspect("equal")
        if "wall_stop" in database.attributes:
            x, y = nodes[
                :, int(database.attributes.get("wall_start", 0)) : int(database.attributes["wall_stop"]) + 1, 0
            ]
            chord = np.ptp(x)
            axes.plot(x, y, color=TRUTH, lw=0.8)
            axes.set_axis_off()  # the airfoil gives the scale, and laying out ticks is most of a picture's time
            axes.set(
                xlim=(x.min() - 0.3 * chord, x.max() + 0.4 * chord),
                ylim=(y.mean() - 0.45 * chord, y.mean() + 0.75 * chord),
            )
    axes.set_title(title, fontsize=10, y=1)
    if key:
        axes.figure.colorbar(picture, shrink=0.8, ticks=MaxNLocator(4))


def label_case(database: Database, row: int) -> str:
    return ", ".join(f"{name} {show(value)}" for name, value in database.label(row).items())


def draw_prediction(result: Database, path: Path) -> None:
    """The first airfoil's profiles and field, and the polars of the first few."""
    has_polars = "cl" in result.coefficients and "aoa" in result.condition_names
    is_field = result.fields.ndim == 4
    count = 1 + 2 * has_polars + is_field
    figure = new_figure(4.4 * count, 3.9)
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    rows = next(iter(result.rows_of.values()))
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, MOST_CURVES).round().astype(int))]
    varying = int((np.ptp(result.conditions[rows], axis=0) > 0).argmax())
    for row, values, shade in zip(rows, result.read_fields(rows), np.linspace(0, 0.9, len(rows)), strict=True):
        label = f"{result.condition_names[varying]} {result.conditions[row, varying]:.3g}"
        profile = wall_profile(result, row, values, result.channels)
        draw_profile(
            panels[0], profile, "cl" in result.coefficients, color=colormaps["viridis"](shade), lw=1.2, label=label
        )
    panels[0].legend(fontsize=7)
    panels[0].set_title(f"series {result.series[rows[0]]}", fontsize=10)
    for number, cases in enumerate(polars_of(result, np.arange(len(result)))[: MOST_POLARS * has_polars]):
        coefficients = {name: values[cases] for name, values in result.coefficients.items()}
        aoa = result.read_conditions(["aoa"])[cases, 0]
        style = {"color": colormaps["tab20"](number), "label": str(result.series[cases[0]])}
        draw_polars(panels[1], panels[2], aoa, coefficients, marker=".", lw=1, **style)
    if has_polars and len(panels[2].lines) > 1:
        panels[2].legend(title="series", fontsize=7, title_fontsize=7, ncols=2, loc="lower right")
    if is_field:
        title = f"{result.channels[0]}: {label_case(result, rows[-1])}"
        draw_contours(panels[-1], result, rows[-1], result.read_fields(rows[-1:])[0, 0], title)
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
