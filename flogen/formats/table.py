"""Tables as people save them: CSV with any separator, whitespace columns, and Parquet."""

import io
import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flogen.config import suggest
from flogen.errors import UserError, require
from flogen.files import locate
from flogen.formats.dialect import (
    COMMENT,
    WHITESPACE,
    Dialect,
    find_dialect,
    name_key,
    shows_decimal_commas,
    split_cells,
    split_unit,
)
from flogen.formats.source import MAX_FILE_BYTES, read_bytes, read_start, read_text

log = logging.getLogger(__name__)

MAX_COLUMNS = 1000
PARQUET_SIGNATURE = b"PAR1"
_COMMENT_LINE = re.compile(rf"\n[ \t]*{COMMENT}[^\n]*")
_BLANK_LINE = re.compile(r"\n[ \t]+(?=\n|\Z)")


@dataclass
class Table:
    """Columns by name. Letter case, spaces, underscores and a unit in brackets do not matter in a look-up."""

    path: Path
    names: list[str]
    """As the file spells them; "1", "2", ... where it has no header."""
    _frame: Any = field(repr=False)
    """A data frame whose columns are positions and whose index is the line number."""
    _read_cells: Callable[[int], Any] = field(repr=False)
    """One column as it was typed."""
    has_header: bool = True
    preamble: str = ""
    """Everything above the first row."""
    _units: Sequence[str] = ()
    _decimal: str = "."
    _place: str = "line"

    def __len__(self) -> int:
        return len(self._frame)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, *names: str) -> str | None:
        """The file's spelling of the first of `names` that it has."""
        return next((self.names[found[0]] for name in names if (found := self._matches(name))), None)

    def where(self, row: int) -> str:
        """The file and line of a row counted from 0, to begin a message with."""
        return f"{self.path}, {self._place} {self._frame.index[row]}"

    def unit(self, name: str) -> str:
        """From `name [unit]` or from a row of units; empty if the file gives none."""
        column = self._position(name)
        below = self._units[column].strip("()[]") if column < len(self._units) else ""
        return split_unit(self.names[column])[1] or below

    def text(self, name: str) -> list[str]:
        """A column as it was typed, without surrounding spaces. An empty cell is ""."""
        return list(self._cells(self._position(name)))

    def numbers(self, name: str, allow_empty: bool = False) -> np.ndarray:
        """A column of finite float64 values. With `allow_empty`, an empty cell gives NaN."""
        column = self._position(name)
        parsed = self._frame[column]
        if parsed.dtype.kind in "iuf":
            values = parsed.to_numpy(np.float64, na_value=np.nan, copy=True)
            if np.isfinite(values).all():
                return values
        cells = self._cells(column)
        values = self._to_numbers(cells)
        bad = ~np.isfinite(values) & ((cells != "").to_numpy(bool) | (not allow_empty))
        if bad.any():
            row = int(bad.argmax())
            raise UserError(f"{self.where(row)}: {self.names[column]} {_fault(cells.iloc[row])}")
        return values

    def holds_numbers(self, name: str) -> bool:
        """Whether at least half of a column's filled cells are numbers."""
        cells = self._cells(self._position(name))
        count = int((~np.isnan(self._to_numbers(cells))).sum())
        return count > 0 and 2 * count >= int((cells != "").sum())

    def _cells(self, column: int) -> Any:
        return self._read_cells(column).loc[self._frame.index].fillna("").str.strip()

    def _to_numbers(self, cells: Any) -> np.ndarray:
        if self._decimal == "," or shows_decimal_commas(cells[cells.str.contains(r"[.,]")]):
            # Beside decimal commas, a point that is left may still group thousands, so it is not read.
            cells = _ungrouped(cells, ".", ",").str.replace(".", "?").str.replace(",", ".")
        else:
            cells = _ungrouped(cells, ",", ".")
        cells = cells.str.replace("\u2212", "-").str.replace(r"([\d.])[dD]([-+]?\d)", r"\1e\2", regex=True)
        return np.array(pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan))

    def _matches(self, name: str) -> list[int]:
        spellings: list[Callable[[str], str]] = [str, name_key, lambda own: name_key(split_unit(own)[0])]
        for spell, wanted in zip(spellings, [name, name_key(name), name_key(name)], strict=True):
            if found := [column for column, own in enumerate(self.names) if own and spell(own) == wanted]:
                return found
        return []

    def _position(self, name: str) -> int:
        found = self._matches(name)
        if not found:
            hint = suggest(name, filter(None, self.names)) if self.has_header else "Add a line of column names."
            raise UserError(f"{self.path} has no column {name}. {hint}")
        require(len(found) == 1, f"{self.path} has {len(found)} columns named {name}. Rename all but one.")
        return found[0]


def read_table(path: str | Path, expect: Collection[str] = ()) -> Table:
    """Read a table of at least one row. Column names in `expect` help to tell the header from titles."""
    path = locate(path)
    is_parquet = read_start(path, 4) == PARQUET_SIGNATURE
    table = _read_parquet(path) if is_parquet else _read_delimited(path, expect)
    require(len(table), f"{path} has no rows of data. Export it again.")
    return table


def _ungrouped(cells: Any, mark: str, decimal: str) -> Any:
    """Drop thousands separators, once a cell such as 1,234.5 has shown that they are that."""
    separator = f"[{mark}\u00a0\u202f]"
    whole = f"[-+\u2212]?[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"
    if not cells.str.fullmatch(f"{whole}[{decimal}][0-9]+").any():
        return cells
    is_grouped = cells.str.fullmatch(f"{whole}(?:[{decimal}][0-9]+)?")
    return cells.mask(is_grouped, cells.str.replace(separator, "", regex=True))


def _fault(cell: str) -> str:
    if not cell:
        return "is empty. Fill in the value, or delete the row."
    if re.fullmatch(r"[-+]?\d[\d\s]*[.,\s][\d.,\s]+", cell):
        return f"is {cell!r}, which is ambiguous. Use one decimal mark throughout and no thousands separators."
    return f"is {cell[:40]!r}, which is not a finite number. Correct the value, or delete the row."


def _read_delimited(path: Path, expect: Collection[str]) -> Table:
    text = read_text(path)
    dialect = find_dialect(text, expect)
    if dialect is None:
        raise UserError(f"{path} has no rows of data. Export it again.")
    require(dialect.width <= MAX_COLUMNS, f"{path} has over {MAX_COLUMNS} columns. Write one sample a row.")
    body = _Body(path, dialect, text)
    frame = body.parse(decimal=dialect.decimal).dropna(how="all")
    body.check_widths(frame)
    names = dialect.names or [str(column + 1) for column in range(dialect.width)]
    return Table(
        path,
        names,
        frame,
        lambda column: body.parse(usecols=[column], dtype=str)[column],
        has_header=dialect.names is not None,
        preamble=text[: dialect.offset],
        _units=dialect.units,
        _decimal=dialect.decimal,
    )


class _Body:
    """The lines below the header. Comments are blanked, not removed, so that rows keep their line numbers."""

    _SPARE_COLUMNS = 2

    def __init__(self, path: Path, dialect: Dialect, text: str) -> None:
        self.path, self.dialect = path, dialect
        rows, comments = _COMMENT_LINE.subn("\n", "\n" + text[dialect.offset :])
        rows = _BLANK_LINE.sub("\n", rows)
        if comments:
            log.info("%s: skipped %d comment lines among the rows.", path, comments)
        first = split_cells(rows[1:65536].partition("\n")[0], dialect.separator)
        self.columns = min(max(dialect.width, len(first)), MAX_COLUMNS) + self._SPARE_COLUMNS
        # A full first row keeps pandas from taking surplus cells for an index.
        self.content = (dialect.separator.join("0" * self.columns) + rows).encode()

    def parse(self, **options: Any) -> Any:
        separator = r"\s+" if self.dialect.separator == WHITESPACE else self.dialect.separator
        try:
            frame = pd.read_csv(
                io.BytesIO(self.content),
                sep=separator,
                header=None,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError as error:
            if surplus := re.search(r"line (\d+), saw (\d+)", str(error)):
                raise self._wrong_width(int(surplus[1]) + self.dialect.first_line - 2, int(surplus[2])) from error
            raise UserError(f"{self.path} has a quotation mark that is never closed. Remove it.") from error
        frame.index += self.dialect.first_line - 1
        return frame.iloc[1:]

    def check_widths(self, frame: Any) -> None:
        """A row with a cell too many or too few would put values under the wrong names."""
        width, names = self.dialect.width, self.dialect.names
        needed = max(column + 1 for column, name in enumerate(names) if name) if names else width
        suspects = frame.index[frame[needed - 1].isna() | frame.iloc[:, width:].notna().any(axis=1)]
        lines = self.content.split(b"\n") if len(suspects) else []
        for number in suspects:
            line = lines[number - self.dialect.first_line + 1].decode()
            cells = split_cells(line[:65536], self.dialect.separator)
            if len(cells) < needed or any(cells[width:]):
                raise self._wrong_width(number, len(cells))

    def _wrong_width(self, line: int, cells: int) -> UserError:
        return UserError(
            f"{self.path}, line {line}: {cells} cells where the table has {self.dialect.width} columns. "
            "Correct or delete the line; if the file was cut short, copy it again."
        )


def _read_parquet(path: Path) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise UserError(f"{path} is a Parquet file. To read it: pip install 'flogen[parquet]'") from error
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path)))
        values = file.metadata.num_rows * file.metadata.num_columns
        require(8 * values <= MAX_FILE_BYTES, f"{path} holds {values:,} values, which is too many. Split it.")
        content = file.read()
        frame = content.to_pandas(ignore_metadata=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{path} is a truncated or damaged Parquet file. Write it again.") from error
    frame.columns = range(content.num_columns)
    frame.index += 1
    names = [name.strip() for name in content.column_names]
    return Table(path, names, frame, lambda column: frame[column].astype("string"), _place="row")
