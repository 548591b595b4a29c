"""How a text table is laid out: its separator, its header, and where its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

WHITESPACE = " "
# A spreadsheet's #N/A or #DIV/0! in the first column is a bad value, not a comment.
COMMENT = r"(?:#(?!N/A|[A-Z/0]+[!?]|#+[,;\t])|%|!|//|```)"

_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
_SAMPLE_LINES = 500
_VOTING_LINES = 30
_LINE = re.compile(r"[^\n]*\n?")
_COMMENT_MARK = re.compile(rf"\s*{COMMENT}+")
_NUMBER = re.compile(r"[-+\u2212]?(?:\d[\d.,\u00a0\u202f]*(?<![,])|[.,]\d+)(?:[eEdD][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+\u2212]?(?![1-9]\d{0,2},\d{3}$)[\d.\s]*,\d+(?:[eE][-+]?\d+)?")
_WORD = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^\s\d()\[\]][^\s()\[\]]*[)\]])?)')
_UNIT = re.compile(r"[(\[].*[)\]]|-|%|°.?|(?i:deg|rad|sec|amp|tesla|unit)\w*|[kmunµ]?(?:s|m|A|T|V|Pa|K|G|Hz)(?:/\w+)?")
_NAME_AND_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str
    names: list[str] | None
    """None where the table has no header."""
    units: list[str]
    width: int
    first_line: int
    """Of the data, counted from 1."""
    offset: int
    """Where that line begins in the text."""


@dataclass(frozen=True)
class _Line:
    number: int
    offset: int
    text: str
    is_comment: bool


def split_unit(name: str) -> tuple[str, str]:
    """`("time", "s")` for `time [s]`."""
    match = _NAME_AND_UNIT.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def name_key(name: str) -> str:
    """What is left of a name without letter case, spaces, underscores and hyphens. `-Cp` keeps its sign."""
    return re.sub(r"[\s_]|(?<=\w)-", "", name.casefold())


def split_cells(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def shows_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether commas are the decimal mark. `1,234` alone proves nothing."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    points = sum("." in cell and "," not in cell for cell in numbers)
    return sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in numbers) > points


def find_dialect(text: str, expect: Collection[str] = ()) -> Dialect | None:
    """Judge from the first lines; None if there are none. A line with a name in `expect` is the header."""
    lines = list(islice(_filled_lines(text), _SAMPLE_LINES))
    if all(line.is_comment for line in lines):
        return None
    expected = {name_key(name) for name in expect}
    present = [mark for mark in _SEPARATORS if mark == WHITESPACE or any(mark in line.text for line in lines)]
    readings = [_Reading(lines, separator, expected) for separator in present]
    return max(readings, key=_Reading.plausibility).dialect()


def _filled_lines(text: str) -> Iterable[_Line]:
    for number, match in enumerate(_LINE.finditer(text), start=1):
        mark = _COMMENT_MARK.match(match[0])
        content = match[0][mark.end() if mark else 0 : csv.field_size_limit()].rstrip("\n")
        if content.strip(' \t;,|"'):
            yield _Line(number, match.start(), content, mark is not None)


def _shape(cells: list[str]) -> tuple[int, int]:
    """How many cells are numbers, and how many there are up to the last filled one."""
    width = max((column + 1 for column, cell in enumerate(cells) if cell), default=0)
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells), width


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return not _shape(cells)[0] and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) > len(filled)


class _Reading:
    """The first lines as one separator would split them."""

    def __init__(self, lines: list[_Line], separator: str, expected: set[str]) -> None:
        self.lines, self.separator, self.expected = lines, separator, expected
        self.plain = [index for index, line in enumerate(lines) if not line.is_comment]
        # The sample's last lines are the likeliest to be data.
        self.rows = [self.cells(index) for index in self.plain[-_VOTING_LINES:]]
        shapes = Counter(map(_shape, self.rows))
        self.numbers, self.width = max(shapes, key=lambda shape: (shape[0] * shapes[shape], shape[1]))
        self.typical = next(i for i in self.plain if _shape(self.cells(i)) == (self.numbers, self.width))
        self.header = self._header()

    def cells(self, index: int) -> list[str]:
        return split_cells(self.lines[index].text, self.separator)

    def _has_expected_name(self, index: int) -> bool:
        return any(name_key(split_unit(cell)[0]) in self.expected for cell in self.cells(index))

    def _header(self) -> int | None:
        above = range(self.typical + (self.numbers == 0))
        return max(filter(self._could_be_header, reversed(above)), key=self._header_rank, default=None)

    def _could_be_header(self, index: int) -> bool:
        cells = self.cells(index)
        numbers, width = _shape(cells)
        if self.lines[index].is_comment and width != self.width:
            return False
        return 2 * sum(map(bool, cells)) > self.width and (not numbers or self._has_expected_name(index))

    def _header_rank(self, index: int) -> tuple[bool, ...]:
        cells = self.cells(index)
        fits = len(cells) >= self.width
        return fits, self._has_expected_name(index), not _are_units(cells), not self.lines[index].is_comment

    def _first_row(self) -> int | None:
        """A damaged first row is still a row. Skipping it as a title would hide the damage."""
        for index in self.plain:
            cells = self.cells(index)
            if self.header is not None:
                is_rule = not any(map(str.isalnum, "".join(cells)))
                if index > self.header and not is_rule and not _are_units(cells):
                    return index
            elif index == self.typical or 2 * _shape(cells)[0] > len(cells) or _NUMBER.fullmatch(cells[0]):
                return index
        return None

    def plausibility(self) -> tuple[bool, bool, bool, float]:
        names = [] if self.header is None else self.cells(self.header)
        fits = _shape(names)[1] == self.width or len(names) == len(self.rows[-1])
        known = self.header is not None and self._has_expected_name(self.header)
        share = self.numbers / max(self.width, 1)
        return self.width > 1 and (known or share > 0), known, fits and self.width > 1, share

    def dialect(self) -> Dialect | None:
        start = self._first_row()
        if start is None:
            return None
        names = None if self.header is None else self.cells(self.header)
        below = [] if self.header is None else map(self.cells, range(self.header + 1, start))
        return Dialect(
            self.separator,
            "," if shows_decimal_commas(cell for row in self.rows for cell in row) else ".",
            names,
            next(filter(_are_units, below), []),
            self.width if names is None else len(names),
            self.lines[start].number,
            self.lines[start].offset,
        )
