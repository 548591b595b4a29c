"""`flogen inspect` for a series database."""

from pathlib import Path

import h5py
import numpy as np

from flogen.airfoil.database import Database, open_database
from flogen.airfoil.layout import show_size
from flogen.importing.survey import Survey, suspicious_cases, take_survey
from flogen.report.tables import Rows, format_table

_MAX_LISTED = 20
_MAX_DRAWN = 40
_LEGEND_ABOVE = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}


def recognises(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    try:
        with h5py.File(path, "r") as file:
            return any(isinstance(file.get(name), h5py.Dataset) for name in ("fields", "series", "is_prior"))
    except OSError:
        return path.suffix.lower() != ".cgns"  # open_database says what is wrong with it.


def summary(database: Database) -> str:
    layout = database.layout
    places = "points" if layout.nodes is None else "nodes" if layout.at_nodes else "cells"
    return (
        f"{len(database)} cases of {len(database.rows_of)} airfoils; {', '.join(layout.channels)} on "
        f"{show_size(layout.grid)} {places}; conditions {', '.join(layout.conditions)}"
    )


def inspect(path: Path, picture: Path) -> None:
    database = open_database(path)
    survey = take_survey(database)
    counts = [len(rows) for rows in database.rows_of.values()]
    print(f"{path}: {summary(database)}")
    print(f"Cases an airfoil: {min(counts)} to {max(counts)}")
    print(", ".join(f"{name} {value:g}" for name, value in database.attributes.items()) or "No attributes.")
    print(f"\n{format_table(_ranges(database, survey))}")
    comparison = _force_errors(database, survey)
    without = survey.why_no_forces or "The database has no solver's coefficients to compare our forces with."
    print(f"\n{format_table(comparison) if comparison else without}")
    findings = suspicious_cases(database, survey)
    print(f"\nSuspicious cases: {len({row for row, _ in findings}) or 'none'}")
    if findings:
        labels = _series_labels(database)
        listed = [{"row": row, "series": labels[database.series[row]], "why": why} for row, why in findings]
        print(format_table(listed[:_MAX_LISTED]))
        print(f"{len(listed[:_MAX_LISTED])} of {len(listed)} findings are listed. Rows count from 0.")
    _draw(database, survey, sorted({row for row, _ in findings}), picture)


def _series_labels(database: Database) -> dict[int, str]:
    """The names that the series had in the cases table, where the database keeps them."""
    names = database.fields.file.get("series_names")
    known = names.asstr()[()] if names is not None and h5py.check_string_dtype(names.dtype) else []
    return {number: known[number] if number < len(known) else str(number) for number in database.rows_of}


def _ranges(database: Database, survey: Survey) -> Rows:
    both = np.concatenate([survey.least, survey.greatest])
    groups = {
        "channel": dict(zip(database.channels, both.T, strict=True)),
        "condition": dict(zip(database.condition_names, database.conditions.T, strict=True)),
        "our force": survey.forces,
    }
    rows = []
    for kind, columns in groups.items():
        for name, values in columns.items():
            finite = values[np.isfinite(values)] if np.isfinite(values).any() else values
            least, greatest = float(finite.min()), float(finite.max())
            remark = "constant" if least == greatest else ""
            rows.append({"kind": kind, "name": name, "least": least, "greatest": greatest, "": remark})
    return rows


def _force_errors(database: Database, survey: Survey) -> Rows:
    rows = []
    for name in (name for name in survey.forces if name in database.coefficients):
        errors = survey.forces[name] - database.coefficients[name]
        if np.isfinite(errors).any():
            worst = int(np.nanargmax(np.abs(errors)))
            mean, largest = float(np.nanmean(errors)), float(errors[worst])
            rows.append({"ours minus solver's": name, "mean": mean, "largest": largest, "in row": worst})
    return rows


def _draw(database: Database, survey: Survey, suspects: list[int], picture: Path) -> None:
    from flogen.airfoil.pictures import draw_contours
    from flogen.importing import pictures
    from flogen.report.page import BASELINE, MODEL, new_figure

    figure = new_figure(12, 7.5)
    shapes, sample, polar, errors = figure.subplots(2, 2).ravel()
    drawn, layout = list(database.rows_of)[:_MAX_DRAWN], database.layout
    wall = slice(int(layout.attributes.get("wall_start", 0)), int(layout.attributes.get("wall_stop", 1e9)) + 1)
    meshes = [None if layout.nodes is None else database.read_mesh(np.array([own]))[0] for own in drawn]
    walls = [mesh.reshape(2, mesh.shape[1], -1)[:, wall, 0] for mesh in meshes if mesh is not None]
    for outline in walls:
        pictures.draw_outline(shapes, outline, "-", BASELINE)
    shapes.set_title(f"{len(walls)} of {len(database.rows_of)} airfoils" if walls else "No mesh")

    channel = next((name for name in ("cp", "p") if name in database.channels), database.channels[0])
    rows, column = database.rows_of[drawn[0]], database.channels.index(channel)
    if len(layout.grid) == 2:
        prior = database.prior_row[rows[0]]
        draw_contours(sample, database, prior, database.fields[prior, column], f"The first airfoil's prior: {channel}")
    else:
        for row in rows[:_MAX_DRAWN]:
            x = None if meshes[0] is None else meshes[0][0]
            pictures.draw_profile(sample, channel, database.fields[row, column], x)
        sample.set_title("The first airfoil's cases")

    along, lift = database.conditions[:, 0], survey.forces.get("cl", survey.least[:, column])
    polar.plot(along, lift, ".", color=BASELINE, label="case")
    polar.plot(along[database.is_prior], lift[database.is_prior], "k.", label="prior")
    polar.plot(along[suspects], lift[suspects], "o", color=MODEL, fillstyle="none", label="suspicious")
    polar.set(xlabel=database.condition_names[0], ylabel="cl" if survey.forces else f"least {channel}")
    polar.legend(**_LEGEND_ABOVE)
    compared = [name for name in ("cl", "cd", "cm") if name in survey.forces and name in database.coefficients]
    for name in compared:
        errors.plot(survey.forces[name] - database.coefficients[name], ".", label=name)
    errors.set(xlabel="row", ylabel="our force minus the solver's", visible=bool(compared))
    if compared:
        errors.legend(**_LEGEND_ABOVE)
    pictures.save(figure, picture)
