"""A database as CSV for spreadsheets, or as .vts for ParaView. One case is in memory at a time."""

import csv
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from flogen.airfoil.database import Database
from flogen.airfoil.layout import midpoints
from flogen.errors import require
from flogen.files import atomic_path, refuse_overwriting
from flogen.formats.vts import write_collection, write_vts
from flogen.importing.cases import is_cases_table, read_cases
from flogen.report.tables import as_text, write_csv

log = logging.getLogger(__name__)


def write_as(database: Database, output: Path, inputs: Sequence[Path] = ()) -> None:
    """Write `output` and the files that go with it, never over `inputs` or what a cases table lists.

    `polar.csv` has one row a case, and `polar_points.csv` one row a point of each case.
    Several cases make `flow_000.vts`, `flow_001.vts`, ... and the collection `flow.pvd`.
    """
    suffix = output.suffix.lower()
    require(suffix in (".csv", ".vts"), f"{output} must end in .h5, .csv or .vts.")
    write = _write_tables if suffix == ".csv" else _write_grids
    kept = [database.path, *inputs]
    tables = [read_cases(path, []) for path in kept if path.is_file() and is_cases_table(path)]
    write(database, output, [*kept, *(path for table in tables for path in table.files())])


def _cases(database: Database) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    for row in np.arange(len(database))[:, None]:
        nodes = None if database.mesh is None else database.read_mesh(database.series[row])[0]
        yield database.read_fields(row)[0], nodes


def _numbers_of(database: Database, row: int) -> dict[str, float]:
    return database.label(row) | {name: float(values[row]) for name, values in database.coefficients.items()}


def _write_tables(database: Database, output: Path, inputs: list[Path]) -> None:
    points = output.with_stem(f"{output.stem}_points")
    for path in (output, points):
        refuse_overwriting(path, inputs)
    grid = database.fields.shape[2:]
    indices = np.indices(grid).reshape(len(grid), -1)
    coordinates = [] if database.mesh is None else ["x", "y"]
    header = [
        "case",
        "series",
        *database.condition_names,
        *"ij"[: len(grid)],
        *coordinates,
        *database.channels,
    ]
    with atomic_path(points) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerow(map(as_text, header))
        for row, (values, nodes) in enumerate(_cases(database)):
            start = ",".join(f"{value:.9g}" for value in (row, database.series[row], *database.conditions[row]))
            columns = np.concatenate([indices, _places(nodes, grid), values.reshape(len(values), -1)])
            np.savetxt(file, columns.T, fmt=start + ",%.9g" * len(columns))
    write_csv(output, [{"case": row} | _numbers_of(database, row) for row in range(len(database))])
    log.info("%s has one row a case, and %s the values at every point.", output, points)


def _places(nodes: np.ndarray | None, grid: tuple[int, ...]) -> np.ndarray:
    """x and y of each value: the nodes, or the centres of the cells."""
    if nodes is None:
        return np.empty((0, int(np.prod(grid))))
    if nodes.shape[1:] != grid:
        for axis in range(1, nodes.ndim):
            nodes = midpoints(nodes, axis)
    return nodes.reshape(2, -1)


def _write_grids(database: Database, output: Path, inputs: list[Path]) -> None:
    count, collection = len(database), output.with_suffix(".pvd")
    digits = max(len(str(count - 1)), 3)
    numbered = [output.with_stem(f"{output.stem}_{row:0{digits}}") for row in range(count)]
    paths = [output] if count == 1 else [*numbered, collection]
    for path in paths:
        refuse_overwriting(path, inputs)
    for row, (values, nodes) in enumerate(_cases(database)):
        arrays = {name: channel[None] for name, channel in zip(database.channels, values, strict=True)}
        if {"u", "v"} <= arrays.keys():
            arrays.setdefault("velocity", np.concatenate([arrays["u"], arrays["v"]]))
        if nodes is None:
            nodes = np.indices((*values.shape[1:], 1)[:2], float).reshape(2, *values.shape[1:])
        notes = database.attributes | _numbers_of(database, row)
        with atomic_path(paths[row]) as scratch:
            write_vts(scratch, nodes, arrays, notes)
    if count > 1:
        with atomic_path(collection) as scratch:
            write_collection(scratch, [path.name for path in numbered])
        log.info("Open %s in ParaView. It steps through %s to %s.", collection, numbered[0].name, numbered[-1].name)
