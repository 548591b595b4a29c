"""`flogen inspect` for a solver's file: what is in it, and what `flogen import` would make of it."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from flogen.errors import UserError, require
from flogen.formats.detect import read_zones
from flogen.formats.zone import Zone, format_shape
from flogen.importing import pictures
from flogen.importing.cases import Case, is_cases_table, standard_name
from flogen.importing.contour import contour_order
from flogen.importing.flow import Flow
from flogen.importing.loads import coefficients_of_flow, extract_surface
from flogen.importing.reader import CaseReader
from flogen.importing.variables import GEOMETRY, Plane, meaning, to_plane
from flogen.importing.wall import find_wall
from flogen.report.page import new_figure
from flogen.report.tables import format_table

_MAX_DRAWN = 4


def inspect(path: Path, picture: Path, grid: Path | None, conditions: dict[str, float]) -> None:
    require(
        not is_cases_table(path),
        f"{path} is a cases table. Import it, then inspect the database: flogen import cases={path} output=db.h5",
    )
    zones, reader = read_zones(path, may_be_coordinates=grid is None), CaseReader()
    stated = {standard_name(name): value for name, value in conditions.items()}
    figure = new_figure(12, 4 * min(len(zones), _MAX_DRAWN))
    panels = figure.subplots(min(len(zones), _MAX_DRAWN), 2, squeeze=False)
    for number, zone in enumerate(zones):
        case = Case("", path, grid, str(number + 1), stated=stated)
        lender = reader.grid_of(case)
        plane = to_plane(zone, lender if lender and len(lender.shape) > 1 else None)
        _list_contents(zone)
        is_geometry = {meaning(name) for name in plane.spellings} <= GEOMETRY
        flow = None if is_geometry else _read_case(reader, case, zone)
        wall = _report_wall(plane) if is_geometry or (flow and flow.is_field) else None
        if number < _MAX_DRAWN:
            panels[number, 0].set_title(zone.name or Path(zone.source).name)
            if flow:
                _draw_flow(flow, *panels[number])
            else:
                _draw_raw(zone, plane, wall, *panels[number])
    pictures.save(figure, picture)


def _list_contents(zone: Zone) -> None:
    title = f' "{zone.name}"' if zone.name else ""
    print(f"\n{zone.source}{title}: {format_shape(zone.shape)} points, {len(zone.variables)} variables")
    if zone.facts:
        print("The file states: " + ", ".join(f"{name} {value:.7g}" for name, value in zone.facts.items()))
    rows = [
        {
            "variable": name,
            "least": f"{values.min():.7g}",
            "greatest": f"{values.max():.7g}",
            "at": "nodes" if values.shape == zone.shape else "cells",
            "read as": meaning(name),
        }
        for name, values in zone.variables.items()
    ]
    print("\n".join([format_table(rows), *zone.faults.values()]))


def _read_case(reader: CaseReader, case: Case, zone: Zone) -> Flow | None:
    """The listing is of use even where the file is no airfoil case, so a refusal is part of the report."""
    try:
        flow = reader.interpret(case, zone)
    except UserError as error:
        print(f"Not ready to import: {error}")
        return None
    if "aoa" in flow.facts:
        forces = coefficients_of_flow(flow)
        print("Our forces: " + ", ".join(f"{name} {value:.6g}" for name, value in forces.items()))
    else:
        print("Forces need the angle of attack. Add conditions.aoa=DEGREES.")
    return flow


def _report_wall(plane: Plane) -> np.ndarray | None:
    if not plane.has("x", "y"):
        return None
    nodes = np.stack([plane.take("x"), plane.take("y")])
    if nodes.ndim == 2:
        outline = nodes[:, contour_order(nodes, plane.source)]
        print(f"An airfoil's outline, of chord {np.ptp(outline[0]):.4g}.")
        return outline
    wall = find_wall(nodes)
    if wall is None:
        print("The grid is no closed C- or O-grid.")
        return None
    print(f"{'C' if wall.start else 'O'}-grid; wall nodes {wall.start}..{wall.stop}, counted from 0")
    return wall.points(wall.turn(nodes))


def _draw_flow(flow: Flow, left: Axes, right: Axes) -> None:
    if flow.is_field:
        pictures.draw_field(left, flow.names[0], flow.values[0], flow.nodes)
        pictures.zoom_on(left, flow.wall_points)
        flow = extract_surface(flow)
    else:
        pictures.draw_outline(left, flow.nodes)
    pictures.draw_profile(right, "cp", flow.values[0], flow.nodes[0])


def _draw_raw(zone: Zone, plane: Plane, wall: np.ndarray | None, left: Axes, right: Axes) -> None:
    """The first two variables that are no coordinates, or else the grid."""
    known = plane.variables
    has_nodes = "x" in known and "y" in known and np.isfinite([known["x"], known["y"]]).all()
    nodes = np.stack([known["x"], known["y"]]) if has_nodes else None
    shown = [name for name in zone.variables if meaning(name) not in GEOMETRY]
    panels = [left, right]
    if not shown and nodes is not None and nodes.ndim == 2:
        pictures.draw_outline(panels.pop(0), nodes)
    elif not shown and nodes is not None:
        pictures.draw_grid(panels.pop(0), nodes)
        if wall is not None:
            pictures.draw_grid(panels.pop(0), nodes)
            pictures.zoom_on(right, wall)
    for name in shown[:2]:
        values = zone.variables[name]
        while values.ndim > len(plane.shape):
            values = values.take(0, int(np.argmin(values.shape)))
        if values.ndim == 2:
            pictures.draw_field(panels.pop(0), name, values, nodes)
        else:
            pictures.draw_profile(panels.pop(0), meaning(name) or name, values, known.get("x"))
    for unused in panels:
        unused.set_visible(False)
