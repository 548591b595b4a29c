"""Named columns of numbers, from an HDF5 group or a table. A source holds one record."""

import glob
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from flogen.config import suggest
from flogen.errors import UserError, require
from flogen.files import locate
from flogen.formats.dialect import shows_decimal_commas
from flogen.formats.table import read_table

HDF5_SUFFIXES = (".h5", ".hdf5")
SUFFIXES = (*HDF5_SUFFIXES, ".csv", ".tsv", ".parquet")


class Source(ABC):
    name: str
    label: str
    """The file and record, to begin a message with."""
    names: list[str]

    @abstractmethod
    def has(self, column: str) -> bool: ...

    @abstractmethod
    def numbers(self, column: str) -> np.ndarray:
        """In float64. One that is constant over the record may come as a scalar."""

    @abstractmethod
    def unit(self, column: str, quantity: str) -> str: ...

    @abstractmethod
    def place(self, row: int) -> str: ...

    def times(self, column: str) -> np.ndarray:
        return self.numbers(column)

    def numbers_or_nan(self, column: str) -> np.ndarray:
        return self.numbers(column)


def find_files(paths: Any) -> list[Path]:
    """The files named by a path, a folder, a pattern with *, or a list of these."""
    files: list[Path] = []
    for entry in paths if isinstance(paths, list | tuple) else [paths]:
        path = Path(str(entry)).expanduser()
        if path.is_dir():
            found = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in SUFFIXES]
        elif "*" in str(path) and not path.exists():
            found = [Path(name) for name in sorted(glob.glob(str(path)))]  # noqa: PTH207
        else:
            found = [locate(str(entry))]
        require(found, f"{entry} holds no record files ({', '.join(SUFFIXES)}). Check the path.")
        files += found
    require(files, "The list of record files is empty. Name at least one.")
    for index, file in enumerate(resolved := [file.resolve() for file in files]):
        require(file not in resolved[:index], f"{file} is named twice. Name it once.")
    return files


def existing_files(*inputs: Any) -> Iterator[Path]:
    """The files that no output may replace."""
    for paths in filter(None, inputs):
        with suppress(UserError):
            yield from find_files(paths)


def open_sources(path: Path, columns: Sequence[str]) -> Iterator[Source]:
    """Each record of a file. `columns` are the names that mark an HDF5 group as a record."""
    if not h5py.is_hdf5(path) and path.suffix.lower() not in HDF5_SUFFIXES:
        yield _TableSource(path, columns)
        return
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise UserError(f"{path} is damaged, still being written, or not HDF5. Copy it again.") from error
    with file:
        groups = [file]
        file.visititems(lambda _, item: groups.append(item) if isinstance(item, h5py.Group) else None)
        sources = [_GroupSource(path, group) for group in groups]
        records = [source for source in sources if any(map(source.has_dataset, columns))]
        found = ", ".join(next((source.names for source in sources if source.names), ["nothing"]))
        require(
            records,
            f"{path} has no group with the datasets {', '.join(columns)}; it has {found}. "
            "Name yours with data.time, data.current and data.field.",
        )
        yield from records


class _GroupSource(Source):
    def __init__(self, path: Path, group: Any) -> None:
        self.group = group
        self.name = group.name.strip("/") or path.stem
        self.label = f"{path}, record {self.name}"
        self.names = [name for name in group if isinstance(group.get(name), h5py.Dataset)]

    def has_dataset(self, column: str) -> bool:
        return self._dataset(column) is not None

    def has(self, column: str) -> bool:
        return self.has_dataset(column) or column in self.group.attrs

    def numbers(self, column: str) -> np.ndarray:
        dataset = self._dataset(column)
        require(self.has(column), f"{self.label} has no {column}. {suggest(column, self.names)}")
        try:
            values = np.asarray(self.group.attrs[column] if dataset is None else dataset[()])
        except OSError as error:
            raise UserError(f"{self.label}: {column} is damaged. Copy the file again.") from error
        require(values.dtype.kind in "iuf", f"{self.label}: {column} is not numeric. Store real numbers.")
        flat = sum(size > 1 for size in values.shape) <= 1
        require(flat, f"{self.label}: {column} has shape {values.shape}. Store one value a sample.")
        return values.astype(np.float64).reshape(-1 if values.ndim else ())

    def unit(self, column: str, quantity: str) -> str:
        dataset = self._dataset(column)
        stated = [] if dataset is None else [dataset.attrs.get(key) for key in ("unit", "units")]
        stated += [owner.attrs.get(f"{quantity}_unit") for owner in (self.group, self.group.file)]
        unit = next((unit for unit in stated if isinstance(unit, str | bytes)), "")
        return unit.decode(errors="replace") if isinstance(unit, bytes) else unit

    def place(self, row: int) -> str:
        return f"{self.label}, row {row}"

    def _dataset(self, column: str) -> Any:
        alike = [name for name in self.names if name.casefold() == column.casefold()]
        return self.group[column if column in alike else alike[0]] if alike else None


class _TableSource(Source):
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.table = read_table(path, columns)
        self.name, self.label, self.names = path.stem, str(path), self.table.names

    def has(self, column: str) -> bool:
        return column in self.table

    def numbers(self, column: str) -> np.ndarray:
        return self.table.numbers(column)

    def numbers_or_nan(self, column: str) -> np.ndarray:
        try:
            return self.table.numbers(column, allow_empty=True)
        except UserError:
            cells = pd.Series(self.table.text(column))
        if shows_decimal_commas(cells[cells.str.contains(r"[.,]")]):
            cells = cells.mask(cells.str.contains(".", regex=False), "").str.replace(",", ".")
        return np.array(pd.to_numeric(cells, errors="coerce"), dtype=np.float64)

    def times(self, column: str) -> np.ndarray:
        """Numbers as they are, or ISO 8601 dates as seconds since the first."""
        try:
            return self.numbers(column)
        except UserError:
            if self.table.holds_numbers(column):
                raise
        cells = self.table.text(column)
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        row = int(dates.isna().argmax())
        require(
            not dates.hasnans,
            f"{self.place(row)}: {column} is {cells[row][:40]!r}. Give numbers, or dates as 2024-01-31T12:00:00.02.",
        )
        return np.array((dates - dates[0]) / pd.Timedelta(seconds=1), dtype=np.float64)

    def unit(self, column: str, quantity: str) -> str:
        return self.table.unit(column) if self.has(column) else ""

    def place(self, row: int) -> str:
        return self.table.where(row)
