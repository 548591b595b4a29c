"""Tecplot ASCII: ordered zones in POINT or BLOCK packing, and line-segment zones."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flogen.errors import UserError, require
from flogen.formats.numbers import parse_numbers
from flogen.formats.source import read_text
from flogen.formats.zone import Zone, facts_in_text, format_shape, require_sane_shape

_COMMENT = re.compile(r"\n[ \t]*#[^\n]*")
_HEADER_LINES = re.compile(r"(?:\n[ \t]*(?!(?:nan|inf|infinity)\b)[a-z\"'(,][^\n]*(?:\s*(?=\n))?)+", re.I)
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_KEYWORD = re.compile(
    rf"{_QUOTED}|\b(title|variables|filetype)\s*=|\b(zone|text|geometry|datasetauxdata|varauxdata|customlabels)\b",
    re.I,
)
_SETTING = re.compile(rf"([\w.]+)\s*=\s*({_QUOTED}|\([^)]*\)|[^\s,]+)")
_NAME = re.compile(rf"({_QUOTED}|'[^'\n]*')|([^\s,]+)")
_VARIABLE_SET = re.compile(r"\[([\d\s,-]+)\](?:\s*=\s*(\w+))?")


@dataclass
class _Record:
    keyword: str
    header: str
    line: int
    data: str = ""
    data_line: int = 0


def is_tecplot(start: str) -> bool:
    return bool(re.search(r"^\s*(variables\s*=|zone\b[^\n]*=)", start, re.I | re.M))


def read_tecplot(path: Path) -> list[Zone]:
    text = "\n" + read_text(path)
    records = list(_records(_COMMENT.sub("\n", text), path))
    names = next((_names(record.header) for record in records if record.keyword == "variables"), [])
    require(names, f'{path} does not name its columns. Add a line such as VARIABLES = "x", "y", "cp".')
    require(len(set(names)) == len(names), f"{path} names a variable twice. Rename one in VARIABLES.")
    notes = [record.header for record in records if record.keyword in ("title", "datasetauxdata")]
    shared_facts = facts_in_text("\n".join([*_COMMENT.findall(text), *notes]))
    zones: list[Zone] = []
    for record in records:
        if record.keyword == "zone" or (record.data.strip() and record.keyword != "geometry"):
            zone = _ZoneReader(path, record, names, zones).read()
            zone.facts = shared_facts | zone.facts
            zones.append(zone)
    require(zones, f"{path} has no data. If it was cut short, copy it again.")
    return zones


def _records(text: str, path: Path) -> Iterator[_Record]:
    """Split at keywords. The numbers that follow a run of header lines belong to its last record."""
    headers = list(_HEADER_LINES.finditer(text))
    line, counted = 0, 0
    for header, following in itertools.zip_longest(headers, headers[1:]):
        line += text.count("\n", counted, header.start())
        counted, words = header.start(), header[0]
        keywords = [match for match in _KEYWORD.finditer(words) if match.lastindex]
        stray = words.strip().partition("\n")[0][:60]
        require(keywords, f"{path}, line {line + 1}: {stray!r} is not a row of numbers. Correct the line.")
        for keyword, after in itertools.zip_longest(keywords, keywords[1:]):
            record = _Record(
                (keyword[1] or keyword[2]).lower(),
                words[keyword.end() : after.start() if after else None],
                line + words.count("\n", 0, keyword.start()),
            )
            if after is None:
                record.data = text[header.end() : following.start() + 1 if following else None]
                record.data_line = line + words.count("\n")
            yield record


def _names(header: str) -> list[str]:
    return [quoted[1:-1].strip() or bare for quoted, bare in _NAME.findall(header)]


class _ZoneReader:
    def __init__(self, path: Path, record: _Record, names: list[str], earlier: list[Zone]) -> None:
        self.path, self.record, self.names, self.earlier = path, record, names, earlier
        self.where = f"{path}, line {record.line}"
        self.header = record.header if record.keyword == "zone" else ""
        self.settings = {key.upper(): value.strip('"') for key, value in _SETTING.findall(self.header)}
        self.kind = " ".join(self.settings.get(key, "") for key in ("ZONETYPE", "F", "ET")).upper()
        locations = self._variable_sets("VARLOCATION")
        self.centred = {name for name, place in locations.items() if place.upper() == "CELLCENTERED"}
        self.shared = self._variable_sets("VARSHARELIST")
        passive = self._variable_sets("PASSIVEVARLIST")
        self.stored = [name for name in names if name not in self.shared and name not in passive]

    def read(self) -> Zone:
        require(
            "FE" not in self.kind or "LINESEG" in self.kind,
            f"{self.where}: the zone is unstructured. Export a structured (ordered) zone, or the wall alone.",
        )
        values = parse_numbers(self.record.data, self.path, self.record.data_line)
        shape = self._shape(len(values))
        cells = tuple(max(size - 1, 1) for size in shape)
        shapes = [cells if name in self.centred else shape for name in self.stored]
        counts = [math.prod(own) for own in shapes]
        links = 2 * self._size("ELEMENTS", "E") if "LINESEG" in self.kind else 0
        require(
            len(values) == sum(counts) + links,
            f"{self.where}: {format_shape(shape)} points of {len(counts)} variables need "
            f"{sum(counts) + links:,} "
            f"numbers, but the zone has {len(values):,}. It is truncated, or its header is wrong: "
            "write it again.",
        )
        values = values[: sum(counts)]
        columns = np.split(values, np.cumsum(counts)[:-1]) if self._is_block() else values.reshape(-1, len(counts)).T
        arrays = zip(self.stored, columns, shapes, strict=True)
        found = {name: column.reshape(own, order="F") for name, column, own in arrays}
        found |= {name: self._borrow(name, zone, shape) for name, zone in self.shared.items()}
        variables = {name: found[name] for name in self.names if name in found}
        return Zone(str(self.path), shape, variables, self.settings.get("T", ""), facts_in_text(self.header))

    def _size(self, *keys: str) -> int:
        size = next((self.settings[key] for key in keys if key in self.settings), "1")
        require(re.fullmatch(r"[0-9]{1,30}", size), f"{self.where}: {keys[0]}={size} is no size. Correct it.")
        return int(size)

    def _shape(self, values: int) -> tuple[int, ...]:
        require(self.stored and values, f"{self.where}: the zone has no data. Write the file again.")
        if self.settings.keys() & {"I", "J", "K", "N", "NODES"}:
            shape = [self._size("I", "NODES", "N"), self._size("J"), self._size("K")]
        else:
            self._require_whole_rows()
            shape = [math.ceil(values / len(self.stored))]
        while len(shape) > 1 and shape[-1] == 1:
            shape.pop()
        require_sane_shape(self.where, shape, len(self.stored))
        return tuple(shape)

    def _require_whole_rows(self) -> None:
        """With no size to check against, a missing value would shift every column after it."""
        rows = [len(line.replace(",", " ").split()) for line in self.record.data.split("\n")]
        for number, (count, total) in enumerate(zip(rows, itertools.accumulate(rows), strict=True)):
            require(
                (total - 1) // len(self.stored) <= (total - count) // len(self.stored),
                f"{self.path}, line {self.record.data_line + number}: the rows up to here do not have "
                f"{len(self.stored)} values each. Correct them, or give the zone's I= and DATAPACKING=.",
            )

    def _is_block(self) -> bool:
        packing = self.settings.get("DATAPACKING", self.settings.get("F", "")).upper()
        if not packing and not self.centred and "LINESEG" not in self.kind:
            self._require_whole_rows()
        return "BLOCK" in packing or bool(self.centred)

    def _variable_sets(self, key: str) -> dict[str, str]:
        """Each variable that `([1,3-5]=word, ...)` lists, with its word."""
        setting = re.search(rf"{key}\s*=\s*(\([^)]*\)|\[[^\]]*\])", self.header, re.I)
        if setting and "[" not in setting[1]:
            numbered = re.findall(r"(\d+)\s*=\s*(\w+)", setting[1])
            listed = numbered or [(str(n), word) for n, word in enumerate(re.findall(r"\w+", setting[1]), 1)]
        else:
            listed = _VARIABLE_SET.findall(setting[1]) if setting else []
        return {
            name: word
            for spans, word in listed
            for first, last in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", spans)
            for name in self.names[int(first) - 1 : int(last or first)]
        }

    def _borrow(self, name: str, number: str, shape: tuple[int, ...]) -> np.ndarray:
        index = int(number) - 1 if number.isdecimal() else len(self.earlier) - 1
        lender = self.earlier[index] if 0 <= index < len(self.earlier) else None
        if lender is None or lender.shape != shape or name not in lender.variables:
            raise UserError(f"{self.where}: no earlier zone of this size has {name} to share. Write it again.")
        return lender.variables[name]
