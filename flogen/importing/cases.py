"""The cases table: one row a case, naming its files and conditions."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from flogen.errors import UserError, require
from flogen.formats.dialect import find_dialect, name_key, split_unit
from flogen.formats.source import decode, read_start
from flogen.formats.table import PARQUET_SIGNATURE, Table, read_table

log = logging.getLogger(__name__)

COEFFICIENTS = ("cl", "cd", "cd_pressure", "cd_friction", "cm")
CONSTANTS = ("reynolds", "t_inf", "gamma", "p_inf", "rho_inf", "chord")
_WORDS = ("series", "solution", "grid", "zone", "prior", "first_side")
_BOOKKEEPING = (
    "id",
    "case",
    "case_id",
    "index",
    "row",
    "run",
    "no",
    "#",
    "iterations",
    "residual",
    "converged",
    "unnamed:_0",  # The index of a data frame that was saved twice.
    "l/d",
    "cl/cd",
)
_SPELLINGS = {name_key(name): name for name in (*_WORDS, *COEFFICIENTS, *CONSTANTS, "aoa", "mach")} | {
    "airfoil": "series",
    "isprior": "prior",
    "alpha": "aoa",
    "alfa": "aoa",
    "angleofattack": "aoa",
    "ma": "mach",
    "minf": "mach",
    "machnumber": "mach",
    "re": "reynolds",
    "reynoldsnumber": "reynolds",
    "cdp": "cd_pressure",
    "cdv": "cd_friction",
    "cdf": "cd_friction",
    "cmz": "cm",
}
_YES, _NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n", "")
# What rounding a value for the table may change.
_TOLERANCES = {"aoa": 0.0051, "mach": 0.00051, "gamma": 0.0051}
_RELATIVE_TOLERANCE = 0.005
# A value below these was given in another unit.
_FLOORS = {"reynolds": (50, "in full, as in 6.5e6"), "t_inf": (45, "in kelvin")}


@dataclass
class Case:
    where: str
    """The table's line, to begin a message with."""
    solution: Path
    grid: Path | None = None
    zone: str = ""
    series: str = "0"
    is_prior: bool = True
    stated: dict[str, float] = field(default_factory=dict)
    """Every number that the user gives."""
    first_side: str = ""

    def merge(self, facts: Mapping[str, float]) -> dict[str, float]:
        """What the user states with what the solution file holds. They must agree."""
        for name, (floor, how) in _FLOORS.items():
            value = self.stated.get(name, floor)
            require(value >= floor, f"{name} is given as {value:g}. Give it {how}.")
        for name in self.stated.keys() & facts.keys():
            ours, theirs = self.stated[name], facts[name]
            # A file's Reynolds number may be that of the grid's unit of length.
            readings = [theirs, theirs * self.stated.get("chord", 1)] if name == "reynolds" else [theirs]
            require(
                any(abs(ours - own) <= _TOLERANCES.get(name, _RELATIVE_TOLERANCE * abs(own)) for own in readings),
                f"{name} is given as {ours:g}, but {self.solution} says {theirs:g}. "
                "Correct the value or the file name, or leave the value out.",
            )
        return {**facts, **self.stated}


@dataclass
class CasesTable:
    cases: list[Case]
    conditions: list[str]
    """The columns that are conditions."""

    def files(self) -> list[Path]:
        return [path for case in self.cases for path in (case.solution, case.grid) if path]


def standard_name(column: str) -> str:
    """`aoa` for `Alpha [deg]`. A name that we do not know is kept, in lower case."""
    name = split_unit(column)[0]
    return _SPELLINGS.get(name_key(name), name.casefold().replace(" ", "_"))


def is_cases_table(path: Path) -> bool:
    start = read_start(path)
    if start.startswith(PARQUET_SIGNATURE):
        return "solution" in read_table(path)
    dialect = None if b"\0" in start else find_dialect(decode(start), ["solution"])
    names = set(map(standard_name, dialect.names or [])) if dialect else set()
    return "solution" in names and len(names & {*_WORDS}) > 1


def read_cases(path: Path, conditions: Sequence[str] | None = None) -> CasesTable:
    """Without `conditions`, every numeric column that has no other meaning is one."""
    table = read_table(path, ["solution"])
    columns = _columns(table)
    if conditions is None:
        others = [name for name in columns if name not in (*_WORDS, *COEFFICIENTS, *CONSTANTS, *_BOOKKEEPING)]
        conditions = [name for name in others if name in ("aoa", "mach") or table.holds_numbers(columns[name])]
        if further := [name for name in conditions if name not in ("aoa", "mach")]:
            log.warning("Note: these columns are taken as conditions: %s. conditions= chooses.", ", ".join(further))
    wanted = {*conditions, *CONSTANTS, *COEFFICIENTS, "aoa", "mach"}
    numbers = {name: table.numbers(own, allow_empty=True) for name, own in columns.items() if name in wanted}
    if "aoa" in numbers and table.unit(columns["aoa"]).lower().startswith("rad"):
        numbers["aoa"] = np.degrees(numbers["aoa"])
    words = {name: table.text(columns.get(name, name)) for name in _WORDS if name in (*columns, *_WORDS[:2])}
    cases = [_case(table, row, words, numbers) for row in range(len(table))]
    _check_priors(path, cases, "prior" in columns)
    _note_repeats(cases)
    return CasesTable(cases, list(conditions))


def _columns(table: Table) -> dict[str, str]:
    columns: dict[str, str] = {}
    for own in filter(None, table.names):
        name = standard_name(own)
        require(name not in columns, f"{table.path} has two columns for {name}. Delete or rename one.")
        columns[name] = own
    return columns


def _case(table: Table, row: int, words: dict[str, list[str]], numbers: dict[str, np.ndarray]) -> Case:
    where, cells = table.where(row), defaultdict(str, {name: column[row] for name, column in words.items()})
    for name in ("series", "solution"):
        require(cells[name], f"{where}: {name} is empty. Fill it in on every row.")
    prior = _label(cells["prior"]).casefold()
    require(prior in (*_YES, *_NO), f"{where}: prior is {prior!r}. Give 1 for the design case and 0 otherwise.")
    values = {name: float(column[row]) for name, column in numbers.items()}
    stated = {name: value for name, value in values.items() if not math.isnan(value)}
    for name in stated.keys() & {*CONSTANTS}:
        require(stated[name] > 0, f"{where}: {name} is {stated[name]:g}. Give a value above 0, or none.")
    return Case(
        where,
        _file(table.path.parent, cells["solution"], where),
        _file(table.path.parent, cells["grid"], where) if cells["grid"] else None,
        _label(cells["zone"]),
        _label(cells["series"]),
        prior in _YES or "prior" not in words,
        stated,
        cells["first_side"].casefold(),
    )


def _label(cell: str) -> str:
    """Spreadsheets and data frames turn 12 into 12.0."""
    whole, mark, zeros = cell.replace(",", ".").partition(".")
    return whole if mark and whole.isdecimal() and not zeros.strip("0") else cell


def _file(folder: Path, cell: str, where: str) -> Path:
    for spelling in (cell, cell.replace("\\", "/")):
        if (path := folder / Path(spelling).expanduser()).is_file():
            return path
    raise UserError(f"{where}: there is no file {folder / cell}. Paths are relative to the table.")


def _check_priors(path: Path, cases: list[Case], has_column: bool) -> None:
    priors: dict[str, Case] = {}
    for case in cases:
        if case.is_prior and priors.setdefault(case.series, case) is not case:
            require(has_column, f"{path} has no column prior. Add it: 1 for each airfoil's design case, else 0.")
            raise UserError(
                f"{case.where}: series {case.series} has a second prior; the first is at "
                f"{priors[case.series].where}. Keep prior=1 on one row of each series."
            )
    for case in cases:
        require(
            case.series in priors,
            f"{case.where}: series {case.series} has no prior. Set prior=1 on the row of its design case.",
        )


def _note_repeats(cases: list[Case]) -> None:
    (solution, _), count = Counter((case.solution, case.zone) for case in cases).most_common(1)[0]
    if count > 1:
        log.warning("%s is the solution of %d rows. Check that this is meant.", solution, count)
