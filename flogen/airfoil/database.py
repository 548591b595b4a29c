"""The series database: reading, checking and writing its HDF5 layout."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flogen.airfoil.layout import ATTRIBUTES, Layout, show_size
from flogen.errors import UserError, require
from flogen.files import atomic_path, locate

REMEDY = "docs/database.md describes the layout, and `flogen import` writes it."
RESULT_COLUMNS = {"case", "row", "series", "cl", "cd", "cd_pressure", "cd_friction", "cm"}


@dataclass
class Database:
    """Cases grouped into series, one series an airfoil. `fields` and `mesh` may be left on disk."""

    path: Path
    fields: Any
    """(cases, channels, *grid), an array or an HDF5 dataset."""
    channels: list[str]
    series: np.ndarray
    is_prior: np.ndarray
    conditions: np.ndarray
    condition_names: list[str]
    mesh: Any = None
    """(airfoils, 2, *nodes), indexed by `series`; an array or an HDF5 dataset."""
    coefficients: dict[str, np.ndarray] = field(default_factory=dict)
    attributes: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_shapes()
        self._check_series()
        self.series, self.is_prior = self.series.astype(np.int64), self.is_prior.astype(bool)
        _require_finite(self, self.conditions, np.arange(len(self)), "conditions", self.condition_names)

    def __len__(self) -> int:
        return len(self.fields)

    @cached_property
    def layout(self) -> Layout:
        layout = Layout(self.channels, self.condition_names, list(self.fields.shape[2:]), None, self.attributes)
        if self.mesh is not None:
            layout.nodes = list(self.mesh.shape[2:])
            layout.outline = self.read_mesh(self.series[:1]).reshape(2, layout.nodes[0], -1)[..., 0].tolist()
        return layout

    @cached_property
    def rows_of(self) -> dict[int, np.ndarray]:
        """Each series' rows, by rising series number."""
        order = np.argsort(self.series, kind="stable")
        numbers, starts = np.unique(self.series[order], return_index=True)
        return dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=True))

    @cached_property
    def prior_row(self) -> np.ndarray:
        """For each row, the row of its series' prior."""
        priors = np.flatnonzero(self.is_prior)
        priors = priors[np.argsort(self.series[priors])]
        return priors[np.searchsorted(self.series[priors], self.series)]

    def read_fields(self, rows: np.ndarray, channels: Sequence[str] | None = None) -> np.ndarray:
        """The given rows, in any order, as float32. NaN and infinity are refused."""
        names = self.channels if channels is None else list(channels)
        values = self._read(self.fields, rows, np.float32)
        if names != self.channels:
            values = values[:, [self.channels.index(name) for name in names]]
        return _require_finite(self, values, rows, "fields", names)

    def read_mesh(self, series: np.ndarray) -> np.ndarray:
        return _require_finite(self, self._read(self.mesh, series, np.float64), series, "mesh", ["x", "y"])

    def read_conditions(self, names: Sequence[str]) -> np.ndarray:
        return self.conditions[:, [self.condition_names.index(name) for name in names]]

    def label(self, row: int) -> dict[str, float]:
        """A case's series and conditions, under names that cannot be taken for a table's other columns."""
        names = (f"condition {name}" if name in RESULT_COLUMNS else name for name in self.condition_names)
        return {"series": self.series[row].item(), **dict(zip(names, self.conditions[row].tolist(), strict=True))}

    def _read(self, source: Any, rows: np.ndarray, dtype: type) -> np.ndarray:
        values: np.ndarray = np.empty((len(rows), *source.shape[1:]), dtype)
        first_place: dict[int, int] = {}
        try:
            # Row by row: HDF5 reads a list of rows far more slowly, and only in rising order.
            for place, row in enumerate(rows.tolist()):
                first = first_place.setdefault(row, place)
                values[place] = source[row] if first == place else values[first]
        except OSError as error:
            raise UserError(f"{self.path}: row {row} is damaged. Copy or import the file again.") from error
        return values

    def _require(self, condition: object, cause: str) -> None:
        require(condition, f"{self.path}: {cause}. {REMEDY}")

    def _check_shapes(self) -> None:
        shape = self.fields.shape
        valid = len(shape) in (3, 4) and min(shape) > 0 and min(shape[2:]) > 1
        self._require(valid, f"fields has shape {shape}, not (cases, channels, i) or (cases, channels, i, j)")
        for name, axes in {"series": 1, "is_prior": 1, "conditions": 2}.items():
            found = getattr(self, name).shape
            valid = len(found) == axes and found[0] == shape[0] and min(found) > 0
            self._require(valid, f"{name} has shape {found}, but needs one row for each of {shape[0]} cases")
        for name, names in {"fields": self.channels, "conditions": self.condition_names}.items():
            count = getattr(self, name).shape[1]
            valid = len(names) == len(set(names)) == count
            self._require(valid, f"{name} needs {count} distinct names, but has {names}")
        if self.mesh is not None:
            fitting = [(2, *(size + extra for size in shape[2:])) for extra in (0, 1)]
            cause = f"mesh has shape {self.mesh.shape}, which does not fit values on {show_size(shape[2:])}"
            self._require(self.mesh.shape[1:] in fitting, cause)

    def _check_series(self) -> None:
        limit = np.inf if self.mesh is None else len(self.mesh)
        wrong = np.flatnonzero(~((self.series >= 0) & (self.series < limit) & (self.series % 1 == 0)))
        for row in wrong[:1]:
            self._require(False, f"series is {self.series[row]} in row {row}, which is no row of the mesh")
        self._require(np.isin(self.is_prior, (0, 1)).all(), "is_prior holds values other than 0 and 1")
        numbers, index = np.unique(self.series, return_inverse=True)
        for place in np.flatnonzero(np.bincount(index, self.is_prior) != 1)[:1]:
            rows = np.flatnonzero((index == place) & (self.is_prior == 1)).tolist()
            cause = f"{len(rows)} priors, in rows {rows}" if rows else "no prior"
            raise UserError(f"{self.path}: series {numbers[place]} has {cause}. Set is_prior on one of its rows.")


def _require_finite(
    database: Database, values: np.ndarray, rows: np.ndarray, name: str, columns: Sequence[str]
) -> np.ndarray:
    if not np.isfinite(values).all():
        place, column = np.argwhere(~np.isfinite(values))[0][:2]
        raise UserError(
            f"{database.path}: {name} row {rows[place]} has NaN or infinity in {columns[column]}. "
            "Recompute that case or leave it out."
        )
    return values


def open_database(path: str | Path) -> Database:
    """Open and check a database. The fields stay on disk, and their values are checked as they are read."""
    path = locate(path)
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        cause = "is truncated or damaged" if h5py.is_hdf5(path) else "is not an HDF5 file"
        raise UserError(f"{path} {cause}. {REMEDY}") from error

    def dataset(name: str) -> Any:
        found = file.get(name)
        require(isinstance(found, h5py.Dataset), f"{path} has no dataset '{name}'. {REMEDY}")
        require(found.dtype.kind in "biuf" and found.shape, f"{path}: {name} is not an array of numbers. {REMEDY}")
        return found

    def names(name: str) -> list[str]:
        require("names" in dataset(name).attrs, f"{path}: {name} has no attribute 'names'. {REMEDY}")
        return [
            label.decode(errors="replace") if isinstance(label, bytes) else str(label)
            for label in np.atleast_1d(file[name].attrs["names"])
        ]

    coefficients = {}
    if "coefficients" in file:
        shape = (len(dataset("fields")), len(names("coefficients")))
        require(file["coefficients"].shape == shape, f"{path}: coefficients needs shape {shape}. {REMEDY}")
        coefficients = dict(zip(names("coefficients"), file["coefficients"][()].T, strict=True))
    try:
        attributes = {name: float(np.asarray(file.attrs[name]).item()) for name in ATTRIBUTES if name in file.attrs}
    except ValueError as error:
        raise UserError(f"{path}: each of {', '.join(ATTRIBUTES)} must be one number. {REMEDY}") from error
    return Database(
        path=path,
        fields=dataset("fields"),
        channels=names("fields"),
        series=dataset("series")[()],
        is_prior=dataset("is_prior")[()],
        conditions=dataset("conditions")[()].astype(np.float64),
        condition_names=names("conditions"),
        mesh=dataset("mesh") if "mesh" in file else None,
        coefficients=coefficients,
        attributes=attributes,
    )


@contextmanager
def create_database(
    path: Path, names: Mapping[str, Sequence[str]], attributes: Mapping[str, Any]
) -> Iterator[Callable[..., None]]:
    """Write a database piece by piece, atomically.

    Yields `append(fields=..., series=..., mesh=...)`, which adds rows to whichever datasets it is given.
    `names` maps a dataset to its channel or column names. Both mappings are read when the block ends.
    """
    with atomic_path(path) as scratch, h5py.File(scratch, "w") as file:

        def append(**arrays: np.ndarray) -> None:
            for name, rows in arrays.items():
                if name not in file:
                    row = rows.shape[1:]
                    chunk = (1 if len(row) > 1 else 256, *row)
                    file.create_dataset(name, (0, *row), rows.dtype, maxshape=(None, *row), chunks=chunk)
                dataset = file[name]
                start = len(dataset)
                dataset.resize(start + len(rows), axis=0)
                dataset[start:] = rows

        yield append
        for name in names.keys() & file.keys():
            file[name].attrs["names"] = list(names[name])
        file.attrs.update({k: int(v) if k.startswith("wall_") else v for k, v in attributes.items()})
