"""`flogen import`: build a database from solver output."""

import math
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flogen.airfoil.database import open_database
from flogen.airfoil.layout import ATTRIBUTES
from flogen.config import parse, require_choice, require_positive
from flogen.errors import require
from flogen.files import locate, refuse_overwriting
from flogen.importing.cases import read_cases, standard_name
from flogen.importing.contour import LEAST_PROFILE_POINTS, MAX_PROFILE_POINTS
from flogen.importing.from_arrays import ArrayPair, import_arrays
from flogen.importing.from_cases import Wishes, import_cases
from flogen.importing.inspect_database import summary
from flogen.importing.surface import SIDES

_CONSTANTS = ("mach", "reynolds", "t_inf", "gamma", "p_inf", "chord")


@dataclass
class ImportRequest:
    cases: str | None
    data: str | None
    index: str | None
    output: str | None
    kind: str
    channels: list[str] | None
    conditions: Any
    points: int | None
    wall: list[int] | None
    x: str | None
    mach: float | None
    reynolds: float | None
    t_inf: float | None
    gamma: float | None
    p_inf: float | None
    chord: float | None
    first_side: str | None

    def __post_init__(self) -> None:
        has_pair = bool(self.data and self.index)
        valid = not (self.data or self.index or self.x) if self.cases else has_pair
        require(valid, "Give either cases=cases.csv, or data=data.npy with index=index.npy.")
        is_hdf5 = str(self.output).lower().endswith((".h5", ".hdf5"))
        require(is_hdf5, "Name the database to write, ending in .h5: output=database.h5")
        require_choice("kind", self.kind, ["auto", "field", "surface"])
        require_choice("first_side", self.first_side or SIDES[0], SIDES)
        require_positive("", self, *_CONSTANTS)
        require(all(map(math.isfinite, self.constants().values())), "An option is infinite. Give a number.")
        valid = self.points is None or LEAST_PROFILE_POINTS <= self.points <= MAX_PROFILE_POINTS
        require(
            valid,
            f"points={self.points} is not possible. Give {LEAST_PROFILE_POINTS} to {MAX_PROFILE_POINTS}.",
        )
        for name, names in {"channels": self.channels, "conditions": self.condition_names()}.items():
            require(len(set(names or [])) == len(names or []), f"{name}= has a name twice. Give each once.")

    def constants(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _CONSTANTS if getattr(self, name) is not None}

    def condition_names(self) -> list[str] | None:
        names = [self.conditions] if isinstance(self.conditions, str) else self.conditions
        valid = names is None or (isinstance(names, list) and all(isinstance(name, str) for name in names))
        require(valid, f"conditions={self.conditions} must name the conditions, as in conditions=[aoa,mach].")
        return [standard_name(name) for name in names] if names else None


def run(config: dict[str, Any]) -> None:
    request = parse(ImportRequest, config)
    output = Path(str(request.output)).expanduser()
    (_from_table if request.cases else _from_pair)(request, output)
    database = open_database(output)
    kind = "field" if len(database.layout.grid) == 2 else "surface"
    print(f"Wrote {output}: {summary(database)}")
    print(f"Check it:     flogen inspect input={shlex.quote(str(output))}")
    if sum(len(rows) > 1 for rows in database.rows_of.values()) > 1:
        print(f"Train on it:  flogen train data={kind} data.path={shlex.quote(str(output))}")


def _from_table(request: ImportRequest, output: Path) -> None:
    path, conditions = locate(str(request.cases)), request.condition_names()
    table = read_cases(path, conditions)
    refuse_overwriting(output, [path, *table.files()])
    table.cases = [
        replace(
            case,
            stated=request.constants() | case.stated,
            first_side=case.first_side or request.first_side or "",
        )
        for case in table.cases
    ]
    import_cases(table, output, Wishes(request.kind, request.channels, conditions, request.points, request.wall))


def _from_pair(request: ImportRequest, output: Path) -> None:
    unused = [name for name in ("points", "p_inf", "chord", "first_side") if getattr(request, name)]
    unused += [] if request.kind == "auto" else ["kind"]
    require(not unused, f"{', '.join(unused)} applies to cases= only. Leave it out.")
    data, index, x = locate(str(request.data)), locate(str(request.index)), request.x and locate(request.x)
    refuse_overwriting(output, [data, index])
    conditions = request.condition_names() or ["aoa"]
    constants = {
        name: value for name, value in request.constants().items() if name in ATTRIBUTES and name not in conditions
    }
    import_arrays(ArrayPair(data, index, request.channels, conditions, x or None, request.wall), output, constants)
