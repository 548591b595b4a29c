"""What solvers call their variables, and a zone reduced to the plane of the airfoil."""

from dataclasses import dataclass

import numpy as np

from flogen.errors import UserError, require
from flogen.formats.dialect import name_key, split_unit
from flogen.formats.zone import Zone, format_shape

Shape = tuple[int, ...]
Variables = dict[str, np.ndarray]

GEOMETRY = {"x", "y", "z", "iblank"}
_MAX_PLANES = 3
_SPELLINGS = {
    "density": "density rho r dens rho/rhoinf rho/rinf",
    "pressure": "pressure p staticpressure pstatic p/pinf press absolutepressure",
    "temperature": "temperature t statictemperature temp t/tinf",
    "energy": "energy energystagnationdensity stagnationenergy totalenergy rhoe rhoe0 e",
    "cp": "cp pressurecoefficient coefpressure pressurecoeff",
    "-cp": "-cp",
    "cp_upper": "cpup cpupper cpu",
    "cp_lower": "cplow cplower cpl",
    "cf": "cf skinfrictioncoefficient skinfrictioncoef skinfriction skinfrictionmagnitude",
    "iblank": "iblank",
}
_VECTOR_SPELLINGS = {
    "": "{axis} {axis}/c {axis}coord {axis}coordinate coordinate{axis} points:{n} points{n}",
    "velocity_": "{u} velocity{axis} {axis}velocity v{axis} u{axis} {u}/uinf {u}/uin velocity:{n} velocity{n} u:{n}",
    "momentum_": "momentum{axis} {axis}momentum rho{u} momentum:{n} momentum{n}",
    "cf_": "cf{axis} skinfrictioncoefficient{axis} skinfriction{axis} coefskinfriction{axis} "
    "skinfrictioncoefficient:{n} skinfrictioncoefficient{n}",
}
_MEANINGS = {word: name for name, words in _SPELLINGS.items() for word in words.split()} | {
    word: prefix + axis
    for prefix, words in _VECTOR_SPELLINGS.items()
    for n, (axis, u) in enumerate(zip("xyz", "uvw", strict=True))
    for word in words.format(axis=axis, u=u, n=n).split()
}


@dataclass
class Plane:
    """A line or a 2-D block under our names. x runs along the chord and y across it."""

    source: str
    shape: Shape
    variables: Variables
    facts: dict[str, float]
    faults: dict[str, str]
    spellings: list[str]
    unnamed: list[np.ndarray]
    """The columns of a table without a header."""

    def has(self, *names: str) -> bool:
        return all(name in self.variables or name in self.faults for name in names)

    def take(self, name: str) -> np.ndarray:
        """A variable that is needed, and so must be there and be finite."""
        if name in self.faults:
            raise UserError(self.faults[name])
        if name not in self.variables:
            raise self.lacks(name)
        require_finite(self.variables[name], f"{self.source}: {name}")
        return self.variables[name]

    def lacks(self, what: str) -> UserError:
        has = ", ".join(self.spellings[:12])
        return UserError(f"{self.source} has no {what}; it has {has}. Export that too, or rename its column.")


def require_finite(values: np.ndarray, subject: str) -> None:
    if not np.isfinite(values).all():
        index = np.argwhere(~np.isfinite(values))[0]
        raise UserError(
            f"{subject} is {values[tuple(index)]} at index {tuple(index.tolist())}, counted from 0. "
            "Run the case again, or leave it out."
        )


def meaning(name: str) -> str | None:
    """Brackets hold a unit, unless they complete a name that we know, as in `Cp (upper)`."""
    stem, bracketed = split_unit(name)
    completed = _MEANINGS.get(name_key(stem + bracketed)) if len(bracketed) > 1 else None
    return completed or _MEANINGS.get(name_key(stem))


def to_plane(zone: Zone, grid: Zone | None = None) -> Plane:
    """Drop the spanwise index and coordinate. `grid` lends its coordinates to a zone of the same size."""
    variables, faults = _rename(zone)
    shape = zone.shape if grid is None else _node_shape(zone, grid)
    if grid is not None:
        lent = _rename(grid)[0]
        variables |= {name: lent[name].reshape(shape) for name in GEOMETRY if name in lent}
    shape, variables = _drop_span_index(zone.source, shape, variables)
    if len(shape) == 1 and not faults:
        shape, variables = _first_of_two_sections(shape, variables)
    across = _across_axis(zone, variables)
    facts = {name: value for name, value in zone.facts.items() if not name.startswith("aoa_")}
    if f"aoa_{across}" in zone.facts:
        facts.setdefault("aoa", zone.facts[f"aoa_{across}"])
    for prefix in _VECTOR_SPELLINGS if across == "z" else ():
        # Files in the x-z plane may still call their second component v.
        if f"{prefix}z" in variables:
            variables[f"{prefix}y"] = variables[f"{prefix}z"]
    spellings = [*zone.variables, *zone.faults]
    is_bare = all(map(str.isdecimal, spellings))
    if is_bare and zone.faults:
        raise UserError(next(iter(zone.faults.values())))
    unnamed = list(zone.variables.values()) if is_bare else []
    return Plane(zone.source, shape, variables, facts, faults, spellings, unnamed)


def _node_shape(zone: Zone, grid: Zone) -> Shape:
    """Some solvers write a Plot3D solution at the centres of the grid's cells."""
    if zone.shape == tuple(max(size - 1, 1) for size in grid.shape) and "x" not in map(meaning, zone.variables):
        return grid.shape
    require(
        [size for size in grid.shape if size > 1] == [size for size in zone.shape if size > 1],
        f"{zone.source} has {format_shape(zone.shape)} points but its grid {grid.source} has "
        f"{format_shape(grid.shape)}. Give the grid that it was computed on.",
    )
    return zone.shape


def _rename(zone: Zone) -> tuple[Variables, dict[str, str]]:
    variables: Variables = {}
    faults = {name: fault for own, fault in zone.faults.items() if (name := meaning(own))}
    if "z" in faults:
        faults.setdefault("y", faults["z"])
    # The most explicit spelling wins, so `Temperature` beats a `t` that means time. x takes the unit of y.
    has_length = any(meaning(own) in ("y", "z") and "/" not in own for own in zone.variables)
    for own in sorted(zone.variables, key=lambda own: 0 if has_length and "/c" in own.lower() else len(own)):
        if name := meaning(own):
            variables[name] = zone.variables[own]
    return variables, faults | _rivals(zone)


def _rivals(zone: Zone) -> dict[str, str]:
    """Quantities that several columns claim, as `Cp (CFD)` and `Cp (tunnel)` do."""
    firsts: dict[tuple[str, str], str] = {}
    faults = {}
    for own, values in zone.variables.items():
        # Coordinates may come in two units, and t may be the time beside T.
        if (name := meaning(own)) and name not in (*GEOMETRY, "temperature"):
            first = firsts.setdefault((name, name_key(split_unit(own)[0])), own)
            if not np.array_equal(values, zone.variables[first], equal_nan=True):
                faults[name] = f"{zone.source} has both {first} and {own}. Delete or rename one."
    return faults


def _drop_span_index(source: str, shape: Shape, variables: Variables) -> tuple[Shape, Variables]:
    while len(shape) > 2 or (len(shape) == 2 and min(shape) <= _MAX_PLANES):
        span = int(np.argmin(shape))
        require(
            shape[span] <= _MAX_PLANES and _planes_agree(variables, span),
            f"{source} is three-dimensional ({format_shape(shape)} points); "
            "flogen takes 2-D flows. Export one spanwise plane.",
        )
        if "z" in variables and "y" in variables and _varies_only_along(variables["y"], span):
            variables = {name: values for name, values in variables.items() if name != "y"}
        variables = {name: values.take((values.shape[span] - 1) // 2, span) for name, values in variables.items()}
        shape = shape[:span] + shape[span + 1 :]
    return shape, variables


def _first_of_two_sections(shape: Shape, variables: Variables) -> tuple[Shape, Variables]:
    """The wall of a grid that is one cell wide lists each point twice, once for each end of the span."""
    for span in ("y", "z") if {"y", "z"} <= variables.keys() else ():
        ends, counts = np.unique(variables[span], return_counts=True)
        if len(ends) == 2 and counts[0] == counts[1] and all(own.shape == shape for own in variables.values()):
            kept = variables[span] == ends[0]
            return (int(counts[0]),), {name: values[kept] for name, values in variables.items()}
    return shape, variables


def _varies_only_along(values: np.ndarray, axis: int) -> bool:
    return bool(np.ptp(values.take(0, axis)) < 1e-6 * np.ptp(values))


def _planes_agree(variables: Variables, span: int) -> bool:
    compared = [variables[name] for name in ("x", "density", "pressure", "cp") if name in variables]
    return not any(np.ptp(values, axis=span).max() > 1e-2 * np.ptp(values) + 1e-9 for values in compared)


def _across_axis(zone: Zone, variables: Variables) -> str:
    if "z" not in variables or "y" not in variables:
        return "z" if "z" in variables else "y"
    y_extent, z_extent = np.ptp(variables["y"]), np.ptp(variables["z"])
    require(
        not min(y_extent, z_extent) > 1e-3 * max(y_extent, z_extent),
        f"{zone.source} is three-dimensional: both y and z vary. Export one spanwise section.",
    )
    return "z" if z_extent > y_extent else "y"
