"""A solver's 2-D block as p, T, u, v over their free-stream values, with the wall at j=0."""

import math
from collections.abc import Sequence

import numpy as np

from flogen.errors import UserError, require
from flogen.formats.zone import format_shape
from flogen.importing.flow import Flow, ask_for, to_chords
from flogen.importing.variables import Plane
from flogen.importing.wall import Wall, find_wall, given_wall

FIELD_CHANNELS = ["p", "T", "u", "v"]
AIR_GAMMA = 1.4
STANDARD_AIR = {"gamma": AIR_GAMMA, "t_inf": 288.15}
_AIR_GAS_CONSTANT = 287.05
_FAR_FIELD_TOLERANCE = 0.03


def read_field(plane: Plane, own: dict[str, float], fallbacks: dict[str, float], span: list[int] | None) -> Flow:
    """`fallbacks` were not stated of this case, so unlike its `own` facts they are no scale for its values."""
    facts = fallbacks | own
    require(plane.has("x", "y"), f"{plane.source} has no coordinates. Name its grid file too, as grid.")
    nodes = np.stack([plane.take("x"), plane.take("y")])
    require(nodes.shape[1:] == plane.shape, f"{plane.source} has x and y at cell centres. Export the nodes.")
    has_holes = "iblank" in plane.variables and (plane.variables["iblank"] == 0).any()
    require(not has_holes, f"{plane.source} has blanked points. Give a grid without holes, or the wall alone.")
    gamma = facts.get("gamma", AIR_GAMMA)
    state = _state(plane, gamma)
    wall = given_wall(nodes, span, plane.source) if span else find_wall(nodes, np.hypot(state["u"], state["v"]))
    if wall is None:
        raise UserError(
            f"{plane.source}: no airfoil was found; the grid is no closed C- or O-grid. "
            "If the wall lies on j=0, give its nodes: wall=[first,last], "
            "or to predict, prior.wall_start and prior.wall_stop."
        )
    require("mach" in facts, f"{plane.source} does not hold the Mach number. {ask_for('mach')}")
    require(facts["mach"] > 0, f"mach is {facts['mach']:g}, but a field needs a Mach number above 0. Correct it.")
    notes: list[str] = []
    turned = wall.turn(nodes)
    turned = to_chords(turned, wall.points(turned), facts.get("chord"), notes)
    values = _FreeStream(plane, wall, own | {"gamma": gamma}, notes).scale(state)
    if "t_inf" not in facts:
        notes.append(f"t_inf is not given, so the viscosity law uses {STANDARD_AIR['t_inf']} K.")
    if "reynolds" not in facts:
        notes.append("reynolds is not given, so forces will lack friction.")
    facts = STANDARD_AIR | facts
    flow = Flow(plane.source, FIELD_CHANNELS, values, turned, (wall.start, wall.stop), facts, notes)
    _check_far_field(flow)
    return flow


def pressure_of(plane: Plane, gamma: float) -> np.ndarray | None:
    """In the file's own unit, from the conserved variables if need be."""
    if plane.has("pressure"):
        return plane.take("pressure")
    velocity = _velocity(plane)
    if velocity is None or not plane.has("density", "energy"):
        return None
    density, energy = plane.take("density"), plane.take("energy")
    require_one_location(plane, [density, energy, *velocity])
    return (gamma - 1) * (energy - density * (velocity[0] ** 2 + velocity[1] ** 2) / 2)


def _velocity(plane: Plane) -> list[np.ndarray] | None:
    if plane.has("velocity_x", "velocity_y"):
        return [plane.take("velocity_x"), plane.take("velocity_y")]
    if not plane.has("density", "momentum_x", "momentum_y"):
        return None
    density, momentum = plane.take("density"), [plane.take("momentum_x"), plane.take("momentum_y")]
    require_one_location(plane, [density, *momentum])
    _require_positive(plane, "density", density)
    return [component / density for component in momentum]


def _state(plane: Plane, gamma: float) -> dict[str, np.ndarray]:
    velocity, pressure = _velocity(plane), pressure_of(plane, gamma)
    if velocity is None:
        raise plane.lacks("velocity or momentum")
    state = {"u": velocity[0], "v": velocity[1]}
    if pressure is None and not plane.has("cp"):
        raise plane.lacks("pressure, energy or cp")
    state |= {"cp": plane.take("cp")} if pressure is None else {"pressure": pressure}
    thermal = "density" if plane.has("density") else "temperature"
    if not plane.has(thermal):
        raise plane.lacks("density or temperature")
    state[thermal] = plane.take(thermal)
    _require_positive(plane, thermal, state[thermal])
    require_one_location(plane, list(state.values()))
    return state


def require_one_location(plane: Plane, arrays: Sequence[np.ndarray]) -> None:
    shapes = " and ".join(sorted({format_shape(array.shape) for array in arrays}))
    require(" and " not in shapes, f"{plane.source} mixes {shapes} values. Export all at nodes or all at cells.")


def _require_positive(plane: Plane, name: str, values: np.ndarray) -> None:
    index = tuple(map(int, np.unravel_index(values.argmin(), values.shape)))
    remedy = "If it is a gauge pressure, give p_inf; otherwise run" if name == "pressure" else "Run"
    require(
        values[index] > 0,
        f"{plane.source}: {name} is {values[index]:.4g} at index {index}, counted from 0. "
        f"{remedy} the case again, or leave it out.",
    )


class _FreeStream:
    """Solvers scale their variables in many ways, and files seldom say how. The far field shows which."""

    def __init__(self, plane: Plane, wall: Wall, facts: dict[str, float], notes: list[str]) -> None:
        self.plane, self.wall, self.facts, self.notes = plane, wall, facts, notes
        self.gamma, self.mach = facts["gamma"], facts["mach"]
        self.usual_pressures = [1, 1 / self.gamma, 1 / (self.gamma * self.mach**2)]

    def scale(self, state: dict[str, np.ndarray]) -> np.ndarray:
        at_cells = state["u"].shape != self.plane.shape
        p, p_inf = self._pressure(state)
        if "density" in state:
            t_inf = self.facts.get("t_inf", math.nan)
            stated = self.facts.get("rho_inf", p_inf / (_AIR_GAS_CONSTANT * t_inf))
            # Air near 1 or 1.4 kg/m3 is ordinary, so only the pressure shows that a file is dimensionless.
            is_dimensionless = any(_is_near(p_inf, usual) for usual in self.usual_pressures)
            rho_inf = self._reference("rho_inf", state["density"], stated, [1, self.gamma] if is_dimensionless else [])
            temperature = p * rho_inf / state["density"]
            sound = math.sqrt(self.gamma * p_inf / rho_inf)
        else:
            t_inf = self._reference("t_inf", state["temperature"], self.facts.get("t_inf", math.nan), [1])
            temperature = state["temperature"] / t_inf
            sound = math.sqrt(self.gamma * _AIR_GAS_CONSTANT * t_inf) if t_inf > 1 else math.nan
        # Where pressure and density are over their own free-stream values, speed may be over any of these.
        is_relative = p_inf == 1 or math.isnan(sound)
        speeds = [self.mach * sound, *([1, self.mach, self.mach * self.gamma**0.5] if is_relative else [])]
        u_inf = _nearest(self._far(np.hypot(state["u"], state["v"])), speeds)
        return self.wall.turn(np.stack([p, temperature, state["u"] / u_inf, state["v"] / u_inf]), at_cells)

    def _pressure(self, state: dict[str, np.ndarray]) -> tuple[np.ndarray, float]:
        dynamic = self.gamma * self.mach**2
        if "cp" in state:
            density = self._far(state["density"]) if "density" in state else 1.0
            speed = self._far(np.hypot(state["u"], state["v"]))
            return 1 + state["cp"] * dynamic / 2, density * speed**2 / dynamic
        pressure, stated = state["pressure"], self.facts.get("p_inf", math.nan)
        if pressure.min() <= 0 and abs(self._far(pressure)) < _FAR_FIELD_TOLERANCE * stated:
            pressure = pressure + stated
        _require_positive(self.plane, "pressure", pressure)
        p_inf = self._reference("p_inf", pressure, stated, self.usual_pressures)
        return pressure / p_inf, p_inf

    def _far(self, values: np.ndarray) -> float:
        return float(np.median(self.wall.turn(values)[:, -1]))

    def _reference(self, name: str, values: np.ndarray, stated: float, usual: list[float]) -> float:
        far = self._far(values)
        for candidate in (stated, *sorted(usual, key=lambda each: abs(far / each - 1))):
            if _is_near(far, candidate):
                return candidate
        self.notes.append(f"{name} was measured on the far-field boundary. Give {name} for the exact value.")
        return far


def _is_near(value: float, reference: float) -> bool:
    return abs(value / reference - 1) < _FAR_FIELD_TOLERANCE


def _nearest(value: float, candidates: list[float]) -> float:
    return min((each for each in candidates if not math.isnan(each)), key=lambda each: abs(value / each - 1))


def _check_far_field(flow: Flow) -> None:
    """Catch a wrong Mach number or angle, a grid in wind axes, and variables that we misunderstood."""
    u, v = flow.values[2:, :, -1]
    # A lifting airfoil disturbs the flow in inverse proportion to the distance.
    disturbance = 0.3 / max(float(np.hypot(*flow.nodes[:, :, -1]).min()), 0.3)
    speed, angle = float(np.median(np.hypot(u, v))), math.degrees(math.atan2(np.median(v), np.median(u)))
    mach = flow.facts["mach"]
    require(
        abs(speed - 1) < _FAR_FIELD_TOLERANCE + disturbance,
        f"{flow.source}: the far field is at Mach {speed * mach:.3g}, but mach is {mach:g}. Correct mach, "
        "or export density, pressure and velocity in one system of units.",
    )
    aoa = flow.facts.get("aoa", angle)
    require(
        abs(angle - aoa) < 0.3 + math.degrees(disturbance) / 2,
        f"{flow.source}: the far field flows at {angle:.2f} degrees to x, but aoa is {aoa:g}. Correct aoa; "
        "if the airfoil was rotated instead of the flow, export it in body axes.",
    )
