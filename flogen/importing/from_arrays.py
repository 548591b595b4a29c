"""Building a database from floGen's pair of arrays, data.npy and index.npy."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flogen.airfoil.database import create_database
from flogen.errors import UserError, require
from flogen.formats.zone import require_sane_shape
from flogen.importing.conforming import sample_of
from flogen.importing.field import FIELD_CHANNELS, STANDARD_AIR
from flogen.importing.flow import as_labels
from flogen.importing.surface import signed_along_contour
from flogen.importing.variables import require_finite
from flogen.importing.wall import Wall, find_wall, given_wall, signed_area

log = logging.getLogger(__name__)

_USUAL_SPELLINGS = {name.lower(): name for name in (*FIELD_CHANNELS, "cp", "cf")}
_LEADING_COLUMNS = 3
"""Of the index: the airfoil, the case's number within its series, and the number of the series' prior."""


@dataclass(frozen=True)
class ArrayPair:
    data: Path
    index: Path
    channels: list[str] | None
    conditions: list[str]
    x: Path | None = None
    """The stations of profiles, whose data holds y alone."""
    wall: list[int] | None = None


def import_arrays(pair: ArrayPair, output: Path, constants: dict[str, float]) -> None:
    shape = _map_array(pair.data).shape
    require(
        len(shape) in (3, 4) and min(shape) > 0 and min(shape[2:]) > 1,
        f"{pair.data} has shape {shape}. Save it as (cases, channels, i) or (cases, channels, i, j).",
    )
    require_sane_shape(pair.data, shape[2:], shape[1])
    series, is_prior, conditions, airfoils = _read_index(pair, shape[0])
    cutter = _Cutter(pair, shape)
    attributes = (STANDARD_AIR if len(shape) == 4 else {}) | constants
    samples: dict[int, tuple[int, np.ndarray]] = {}
    with create_database(output, {"fields": cutter.names, "conditions": pair.conditions}, attributes) as append:
        for row, number in enumerate(series.tolist()):
            values, nodes = cutter.cut(row)
            append(fields=values[None].astype(np.float32))
            if nodes is None:
                continue
            first, sample = samples.setdefault(number, (row, sample_of(nodes)))
            if first == row:
                append(mesh=nodes[None])
            require(
                np.allclose(sample_of(nodes), sample, rtol=1e-5, atol=1e-5),
                f"{pair.data}: rows {first} and {row} are one airfoil but differ in their leading channels. "
                "Put the geometry first, and give each shape its own number in the index.",
            )
        append(series=series, is_prior=is_prior, conditions=conditions, series_names=airfoils)
        attributes |= cutter.wall_attributes()


def _map_array(path: Path) -> np.ndarray:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, OSError) as error:
        raise UserError(f"{path} is truncated, or is no .npy array of numbers. Save it with numpy.save.") from error
    is_numeric = isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
    require(is_numeric, f"{path} is not one array of real numbers. Save it with numpy.save.")
    return array


def _read_index(pair: ArrayPair, cases: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Series numbered by first appearance, the priors, the conditions, and the series' own numbers."""
    index, width = _map_array(pair.index), _LEADING_COLUMNS + len(pair.conditions)
    require(
        index.ndim == 2 and len(index) == cases and index.shape[1] >= width,
        f"{pair.index} has shape {index.shape}, but needs {cases} rows, as {pair.data} has, "
        f"and {width} columns or "
        f"more: airfoil, case number, the prior's case number, {', '.join(pair.conditions)}.",
    )
    if index.shape[1] > width:
        log.info("Columns %d on of %s, counted from 0, are not used.", width, pair.index)
    index = np.array(index[:, :width], np.float64)
    require_finite(index, f"{pair.index}: a value")
    for row in np.flatnonzero((index[:, :_LEADING_COLUMNS] % 1).any(axis=1))[:1]:
        raise UserError(f"{pair.index}, row {row}: the first three columns must be whole numbers. Check their order.")
    airfoils, first_rows, place = np.unique(index[:, 0], return_index=True, return_inverse=True)
    is_prior = index[:, 1] == index[:, 2]
    for wrong in np.flatnonzero(np.bincount(place, is_prior) != 1)[:1]:
        rows = np.flatnonzero(is_prior & (place == wrong)).tolist()
        cause = f"{len(rows)} priors, in rows {rows}" if rows else "no prior"
        raise UserError(
            f"{pair.index}, row {first_rows[wrong]}: airfoil {airfoils[wrong]:g} has {cause}. "
            "Its second and third column must be equal on exactly one row."
        )
    order = first_rows.argsort()
    labels = as_labels([f"{airfoil:.0f}" for airfoil in airfoils[order]])
    return order.argsort()[place].astype(np.int32), is_prior, index[:, _LEADING_COLUMNS:], labels


class _Cutter:
    """Splits each row of the data into its mesh and its values, turned to the orientation of a database."""

    def __init__(self, pair: ArrayPair, shape: tuple[int, ...]) -> None:
        self.pair, self.is_field = pair, len(shape) == 4
        names = self._all_names(shape[1])
        self.x = None if pair.x is None else self._read_x(pair.x, shape)
        has_mesh = self.x is not None or names[:2] == ["x", "y"]
        self.geometry = names.index("y") + 1 if has_mesh else 0
        self.names = names[self.geometry :]
        require(self.names, f"{pair.data} holds geometry alone. Add the flow as further channels.")
        self.wall: Wall | None = None
        if not has_mesh:
            log.warning("Note: without x= there is no mesh, so y stays a channel and there are no forces.")

    def _all_names(self, count: int) -> list[str]:
        geometry = ["x", "y"] if self.is_field else ["y"]
        given = self.pair.channels or [f"channel{number}" for number in range(count - len(geometry))]
        if not self.pair.channels:
            log.warning("Note: forces need named channels, such as channels=[p,T,u,v] or channels=[cp].")
        leading = [name.lower() for name in given[:2]]
        geometry = ["x", "y"] if leading == ["x", "y"] else geometry
        names = geometry + (given[len(geometry) :] if leading[: len(geometry)] == geometry else given)
        require(
            len(names) == len(set(names)) == count,
            f"{self.pair.data} has {count} channels, which cannot be {', '.join(names)}. "
            f"Give channels= one distinct name for each channel after {' and '.join(geometry)}.",
        )
        return [_USUAL_SPELLINGS.get(name.lower(), name) for name in names]

    def _read_x(self, path: Path, shape: tuple[int, ...]) -> np.ndarray:
        x = _map_array(path)
        require(
            x.shape == shape[2:] and not self.is_field,
            f"x= is for profiles, with {shape[2]} values. Check {path}.",
        )
        require_finite(x, f"{path}: x")
        return np.array(x, np.float64)

    def cut(self, row: int) -> tuple[np.ndarray, np.ndarray | None]:
        # Mapping anew for each row lets go of the pages that earlier rows touched.
        case = np.array(_map_array(self.pair.data)[row], np.float64)
        source = f"{self.pair.data}, row {row}"
        require_finite(case, f"{source}: a value")
        values, nodes = case[self.geometry :], case[: self.geometry]
        if not self.geometry:
            return values, None
        if self.is_field:
            return self._turn_field(values, nodes, row, source)
        nodes = nodes if self.x is None else np.stack([self.x, nodes[-1]])
        if signed_area(nodes) > 0:
            values, nodes = values[:, ::-1], nodes[:, ::-1]
        if {"cp", "cf"} <= set(self.names):
            cp, cf = self.names.index("cp"), self.names.index("cf")
            values[cf] = signed_along_contour(values[cf], values[cp], nodes[0])
        return values, nodes

    def _turn_field(
        self, values: np.ndarray, nodes: np.ndarray, row: int, source: str
    ) -> tuple[np.ndarray, np.ndarray]:
        wall = given_wall(nodes, self.pair.wall, source) if self.pair.wall else find_wall(nodes)
        if row == 0:
            self.wall = wall
            if wall is None:
                log.warning("Note: no airfoil was found in the mesh, so there are no forces. wall= names it.")
        if self.wall is None:
            return values, nodes
        if wall is None or (wall.start, wall.stop, wall.swap) != (
            self.wall.start,
            self.wall.stop,
            self.wall.swap,
        ):
            raise UserError(f"{source} does not have its wall where row 0 has. Name it: wall=[first,last].")
        return wall.turn(values), wall.turn(nodes)

    def wall_attributes(self) -> dict[str, float]:
        return {"wall_start": self.wall.start, "wall_stop": self.wall.stop} if self.wall else {}
