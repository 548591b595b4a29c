"""A solver's wall values as cp and cf along the contour."""

import math

import numpy as np
import scipy

from flogen.airfoil.layout import midpoints
from flogen.errors import UserError, require
from flogen.importing.contour import contour_order
from flogen.importing.field import AIR_GAMMA, pressure_of, require_one_location
from flogen.importing.flow import Flow, ask_for, to_chords
from flogen.importing.variables import Plane
from flogen.importing.wall import between_cuts

SIDES = ("upper", "lower")
_MAX_CP = 3


def read_surface(plane: Plane, facts: dict[str, float], outline: Plane | None, first_side: str) -> Flow:
    """`outline` holds the airfoil's coordinates, for a table that has no y."""
    notes: list[str] = []
    _name_bare_columns(plane, outline is not None, notes)
    if plane.has("cp_upper", "cp_lower"):
        _join_side_columns(plane)
        first_side = "upper"
    cp = _pressure_coefficient(plane, facts)
    if cp.shape != plane.shape:
        # Values on faces become values at points, the middles of those faces.
        plane.variables = {n: v if v.shape == cp.shape else midpoints(v) for n, v in plane.variables.items()}
    if plane.has("y"):
        points = np.stack([plane.take("x"), plane.take("y")])
    elif outline is None:
        raise UserError(f"{plane.source} has no y column. Name the airfoil's coordinates file as its grid.")
    else:
        points = _Outline(outline).place(plane, cp, facts, first_side)
    require_one_location(plane, [cp, *(own for name, own in plane.variables.items() if name.startswith("cf"))])
    wall = _without_wake(points, notes)
    order = wall.start + contour_order(points[:, wall], plane.source)
    _require_one_case(plane.source, points[:, wall], cp[wall])
    points, channels = points[:, order], {"cp": cp[order]}
    if plane.has("cf_x", "cf_y"):
        tangent = np.gradient(points, axis=1)
        along = plane.take("cf_x")[order] * tangent[0] + plane.take("cf_y")[order] * tangent[1]
        channels["cf"] = signed_along_contour(along / np.hypot(*tangent), cp[order], points[0])
    elif plane.has("cf"):
        channels["cf"] = signed_along_contour(plane.take("cf")[order], cp[order], points[0])
    elif plane.has("cf_x"):
        notes.append("Friction was left out, because its x component alone does not give it.")
    points = to_chords(points, points, facts.get("chord"), notes)
    _note_wind_axes(points, facts.get("aoa", 0), notes)
    values = np.stack(list(channels.values()))
    return Flow(plane.source, list(channels), values, points, (0, len(order) - 1), facts, notes)


def signed_along_contour(cf: np.ndarray, cp: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Make attached flow negative below the stagnation point and positive above, whatever the source's rule.

    The rule shows in the strongest friction on each side of the nose, where the flow is always attached.
    """
    front = x < x.min() + 0.3 * np.ptp(x)
    nose, stagnation = int(x.argmin()), int(np.where(front, cp, -np.inf).argmax())
    first, last = sorted((nose, stagnation))
    index = np.arange(len(x))
    lower, upper = (np.where(front & side, cf, 0) for side in (index < first, index > last))
    lower_sign, upper_sign = (math.copysign(1, side[np.abs(side).argmax()]) for side in (lower, upper))
    cf = cf * upper_sign
    if lower_sign != upper_sign:
        return cf
    # Friction that takes the sign of its x component is negative between the stagnation point and the nose.
    cf = np.where((index >= first) & (index <= last), np.abs(cf), cf)
    return np.where(index < stagnation, -cf, cf)


def _without_wake(points: np.ndarray, notes: list[str]) -> slice:
    """The whole first line of a C-grid runs along the wake too. Rounding can close a cusp, but only a short way."""
    start, stop = between_cuts(points) or (0, 0)
    if start and points[0, 0] - points[0, start] > 0.05 * np.ptp(points[0, start:stop]):
        notes.append("Points in the wake were left out.")
        return slice(start, stop + 1)
    return slice(0, None)


def _note_wind_axes(points: np.ndarray, aoa: float, notes: list[str]) -> None:
    """Only a note, because a flap inclines the chord too."""
    chords = (points[:, :1] + points[:, -1:]) / 2 - points
    run, rise = chords[:, np.hypot(*chords).argmax()]
    if abs(aoa) >= 1.5 and abs(math.degrees(math.atan2(-rise, run)) - aoa) < 0.5:
        notes.append("The chord is inclined by aoa. If the airfoil was rotated, export it in body axes instead.")


def _require_one_case(source: str, points: np.ndarray, cp: np.ndarray) -> None:
    """A few points may coincide: the nose and the trailing edge, and others through rounding."""
    places, readings = (np.unique(rows, axis=1).shape[1] for rows in (points, np.vstack([points, cp])))
    require(
        readings - places <= max(2, places / 10),
        f"{source} gives several cp for the same point. Write one case a file.",
    )


def _name_bare_columns(plane: Plane, has_outline: bool, notes: list[str]) -> None:
    if not plane.unnamed:
        return
    names = {2: ["x", "cp"], 3: ["x", "y", "cp"]}.get(len(plane.unnamed), [])
    require(
        names and (len(names) == 2) == has_outline,
        f"{plane.source} does not name its {len(plane.unnamed)} columns. Add a first line such as: x y cp cf",
    )
    plane.variables = dict(zip(names, plane.unnamed, strict=True))
    notes.append(f"Columns without names were read as {', '.join(names)}.")


def _join_side_columns(plane: Plane) -> None:
    """Small-disturbance codes list both sides against one x, often ahead of and behind the airfoil too."""
    x = plane.take("x")
    rows = np.flatnonzero((x >= 0) & (x <= 1))
    rows = rows[x[rows].argsort()]
    cp = np.concatenate([plane.take("cp_upper")[rows[::-1]], plane.take("cp_lower")[rows]])
    plane.variables, plane.shape = {"x": np.concatenate([x[rows[::-1]], x[rows]]), "cp": cp}, cp.shape


def _pressure_coefficient(plane: Plane, facts: dict[str, float]) -> np.ndarray:
    if plane.has("cp") or plane.has("-cp"):
        cp = plane.take("cp") if plane.has("cp") else -plane.take("-cp")
    else:
        gamma = facts.get("gamma", AIR_GAMMA)
        pressure = pressure_of(plane, gamma)
        if pressure is None:
            raise plane.lacks("cp")
        for name in ("p_inf", "mach"):
            require(facts.get(name, 0) > 0, f"{plane.source} has pressure but no cp. {ask_for(name)}")
        cp = (pressure / facts["p_inf"] - 1) / (gamma * facts["mach"] ** 2 / 2)
    require(
        -0.1 < cp.max() < _MAX_CP,
        f"{plane.source}: cp peaks at {cp.max():.4g}, where a stagnation point gives about 1. "
        "Check that the column is the pressure coefficient and not its negative, and check p_inf.",
    )
    return cp


class _Outline:
    """An airfoil's coordinates, which give y to a table that has only x."""

    def __init__(self, plane: Plane) -> None:
        points = np.stack(plane.unnamed[:2] if plane.unnamed[1:] else [plane.take("x"), plane.take("y")])
        points = points[:, contour_order(points, plane.source)]
        points = to_chords(points, points, None, [])
        nose = int(points[0].argmin())
        self.nose = points[0, nose]
        self.sides = {"lower": points[:, nose::-1], "upper": points[:, nose:]}

    def height(self, side: str, x: np.ndarray) -> np.ndarray:
        # Against the root of x, a round nose is a straight line.
        roots, first = np.unique(np.sqrt(self.sides[side][0] - self.nose), return_index=True)
        wanted = np.sqrt(np.maximum(x - self.nose, 0)).clip(max=roots[-1])
        return scipy.interpolate.Akima1DInterpolator(roots, self.sides[side][1, first])(wanted)

    def place(self, plane: Plane, cp: np.ndarray, facts: dict[str, float], first_side: str) -> np.ndarray:
        x, chord = plane.take("x"), facts.get("chord", 1)
        unit = chord if abs(x.max() / chord - 1) < 0.1 else 1
        x = x / unit
        require(
            abs(x.min()) < 0.05 and abs(x.max() - 1) < 0.1,
            f"{plane.source}: x runs from {x.min():g} to {x.max():g}. Give the wall alone, with x over the chord.",
        )
        is_first = np.arange(len(x)) < _second_side_start(x, plane.source)
        first_side = first_side or self._side_by_lift(plane.source, x, cp, is_first, facts)
        require(first_side in SIDES, f"first_side is {first_side!r}. Give upper or lower.")
        is_upper = is_first == (first_side == "upper")
        y = np.where(is_upper, self.height("upper", x), self.height("lower", x))
        return np.stack([x, y]) * unit

    def _side_by_lift(
        self, source: str, x: np.ndarray, cp: np.ndarray, is_first: np.ndarray, facts: dict[str, float]
    ) -> str:
        """Codes differ in which side they list first. Away from zero lift, thin-airfoil theory tells."""
        angles = (np.arange(100) + 0.5) * np.pi / 100
        stations = (1 - np.cos(angles)) / 2
        first, second = (
            np.interp(stations, np.sort(x[own]), cp[own][x[own].argsort()]) for own in (is_first, ~is_first)
        )
        if np.abs(second - first).max() < 0.01:
            return "upper"
        lift_if_upper = np.pi / 2 * np.mean((second - first) * np.sin(angles))
        slope = np.gradient((self.height("upper", stations) + self.height("lower", stations)) / 2, stations)
        lifting_angle = facts.get("aoa", math.nan) + math.degrees(np.mean(slope * (np.cos(angles) - 1)))
        require(
            abs(lifting_angle) > 1.5 and abs(lift_if_upper) > 0.1,
            f"{source} has no y, and its lift does not show which side comes first. "
            "Give first_side as a column of the cases table: upper (as XFOIL writes) or lower.",
        )
        return "upper" if lift_if_upper * lifting_angle > 0 else "lower"


def _second_side_start(x: np.ndarray, source: str) -> int:
    steps = np.diff(x)
    if np.abs(steps).max() > 0.8 * np.ptp(x):
        start = int(np.abs(steps).argmax()) + 1
    else:
        turn = int(x.argmin() if x[0] > x.mean() else x.argmax())
        start = turn + 1
    travelled = np.abs(np.diff(x[:start])).sum() + np.abs(np.diff(x[start:])).sum()
    require(
        1.7 < travelled / np.ptp(x) < 2.02,
        f"{source} has no y, so its rows must run along one side and then the other. Add y, or order the rows.",
    )
    return start
