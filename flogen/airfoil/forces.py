"""Lift, drag and pitching moment from a field or a surface: one integrator for losses, metrics and polars."""

import logging
from collections.abc import Collection
from pathlib import Path

import torch
from torch import Tensor

from flogen.airfoil.layout import Layout, midpoints
from flogen.errors import require

log = logging.getLogger(__name__)

SUTHERLAND_KELVIN = 110.4
MOMENT_CENTRE_X = 0.25
COUNT = 1e-4


def missing_for_forces(layout: Layout) -> list[str]:
    """What the data lacks for lift and pressure drag. Empty where they can be integrated."""
    is_field = len(layout.grid) == 2
    channel = "p" if is_field else "cp"
    missing = [] if channel in layout.channels else [f"the channel {channel}"]
    missing += [] if layout.nodes else ["a mesh"]
    known = {*layout.conditions, *layout.attributes}
    missing += [f"the condition {name}" for name in ["aoa", "mach"][: 1 + is_field] if name not in known]
    if is_field:
        missing += [f"the attribute {name}" for name in ("gamma", "wall_start", "wall_stop") if name not in known]
    return missing


def note_forces(layout: Layout, path: Path) -> None:
    """Say why there are no forces, and refuse a mesh on which they would be wrong."""
    forces = find_integrator(layout)
    if forces is None:
        log.warning(f"No lift or drag: they need {', '.join(missing_for_forces(layout))}, which {path.name} lacks.")
    elif layout.outline is not None:
        wall = layout.outline[0][forces.start : forces.stop + 1]
        require(
            0.5 < max(wall) - min(wall) < 2,
            f"{path}: the wall is {max(wall) - min(wall):.4g} long, but forces need the mesh in chords. "
            "Divide the mesh by the chord, or correct wall_start and wall_stop.",
        )


def drag_of(names: Collection[str]) -> str:
    return "cd" if "cd" in names else "cd_pressure"


def find_integrator(layout: Layout) -> "ForceIntegrator | None":
    return None if missing_for_forces(layout) else ForceIntegrator(layout)


class ForceIntegrator:
    """Sums (-cp n + cf t) ds over the wall faces and turns the result into wind axes.

    t points along i and n into the fluid. In a field, cp = (p - 1) / (gamma M^2 / 2) and
    cf = 2 mu (V . t) / (Re d), with Sutherland's mu and d the height of the first value off the wall.
    Where the data gives no friction there is no `cd`, only `cd_pressure`.
    """

    def __init__(self, layout: Layout) -> None:
        missing = missing_for_forces(layout)
        require(not missing, f"Forces need {', '.join(missing)}, which the data lacks.")
        assert layout.nodes is not None
        self.layout = layout
        self.is_field = len(layout.grid) == 2
        last = layout.nodes[0] - 1
        self.start = int(layout.attributes.get("wall_start", 0))
        self.stop = int(layout.attributes.get("wall_stop", last))
        require(
            0 <= self.start < self.stop <= last,
            f"The wall runs from node {self.start} to {self.stop}, but the mesh has nodes 0 to {last}. "
            "Correct the attributes wall_start and wall_stop.",
        )
        known = {*layout.channels, *layout.conditions, *layout.attributes}
        self.has_friction = known >= ({"T", "u", "v", "reynolds", "t_inf"} if self.is_field else {"cf"})
        self.names = (
            ["cl", "cd", "cd_pressure", "cd_friction", "cm"] if self.has_friction else ["cl", "cd_pressure", "cm"]
        )
        self.drag = drag_of(self.names)

    def __call__(self, fields: Tensor, mesh: Tensor, conditions: Tensor) -> dict[str, Tensor]:
        """Coefficients, each (batch,), from fields (batch, channels, *grid) and their mesh (batch, 2, *nodes)."""
        return self.integrate(fields, self.wall(mesh).to(fields.dtype), conditions)

    def wall(self, mesh: Tensor) -> Tensor:
        """Per face: t ds (2), n ds (2), the moment arm (2) and the height d. Shape (batch, 7, faces)."""
        # The first cell can be a millionth of the chord high.
        nodes = mesh[:, :, self.start : self.stop + 1]
        nodes = (nodes[..., :2] if self.is_field else nodes[..., None]).double()
        x, y = nodes[..., 0].unbind(1)
        dx, dy = x[:, 1:] - x[:, :-1], y[:, 1:] - y[:, :-1]
        area = (x * y.roll(-1, 1) - y * x.roll(-1, 1)).sum(1, keepdim=True)
        clockwise = torch.where(area > 0, -1.0, 1.0)
        nx, ny = -clockwise * dy, clockwise * dx
        rise_x, rise_y = midpoints(nodes[..., -1] - nodes[..., 0]).unbind(1)
        height = (rise_x * nx + rise_y * ny).abs() / (dx * dx + dy * dy).sqrt().clamp_min(1e-30)
        height = height if self.layout.at_nodes else height / 2
        return torch.stack([dx, dy, nx, ny, midpoints(x) - MOMENT_CENTRE_X, midpoints(y), height], 1)

    def face_x(self, wall: Tensor) -> Tensor:
        return wall[:, 4] + MOMENT_CENTRE_X

    def integrate(self, fields: Tensor, wall: Tensor, conditions: Tensor) -> dict[str, Tensor]:
        """As calling the integrator, with the result of `wall` at hand."""
        cp, cf = self.surface(fields, wall, conditions)
        aoa = self._value("aoa", conditions) * (torch.pi / 180)
        downstream = torch.cat([aoa.cos(), aoa.sin()], 1)
        upward = torch.cat([-aoa.sin(), aoa.cos()], 1)
        pressure = -cp[:, None] * wall[:, 2:4]
        total = pressure if cf is None else pressure + cf[:, None] * wall[:, 0:2]
        force = total.sum(2)
        found = {
            "cl": (force * upward).sum(1),
            "cd": (force * downstream).sum(1),
            "cd_pressure": (pressure.sum(2) * downstream).sum(1),
            "cm": (wall[:, 5] * total[:, 0] - wall[:, 4] * total[:, 1]).sum(1),
        }
        found["cd_friction"] = found["cd"] - found["cd_pressure"]
        return {name: found[name] for name in self.names}

    def surface(self, fields: Tensor, wall: Tensor, conditions: Tensor) -> tuple[Tensor, Tensor | None]:
        """cp and, where the data gives it, cf on the wall faces: (batch, faces) each."""
        at_nodes = self.layout.at_nodes
        # Cut out once, or the gradient of each channel's slice would fill a whole field with zeros.
        near_wall = (fields[..., :2] if self.is_field else fields)[:, :, self.start : self.stop + at_nodes].unbind(1)

        def on_faces(channel: str, j: int = 0) -> Tensor:
            values = near_wall[self.layout.channels.index(channel)]
            values = values[..., j] if self.is_field else values
            return midpoints(values) if at_nodes else values

        if not self.is_field:
            return on_faces("cp"), on_faces("cf") if self.has_friction else None
        dynamic_pressure = self._value("gamma", conditions) * self._value("mach", conditions) ** 2 / 2
        cp = (on_faces("p") - 1) / dynamic_pressure
        if not self.has_friction:
            return cp, None
        # An untrained network can predict a negative temperature, whose power is NaN.
        temperature = on_faces("T").clamp_min(1e-3)
        sutherland = SUTHERLAND_KELVIN / self._value("t_inf", conditions)
        viscosity = temperature**1.5 * (1 + sutherland) / (temperature + sutherland)
        dx, dy, height = wall[:, 0], wall[:, 1], wall[:, 6]
        along = on_faces("u", int(at_nodes)) * dx + on_faces("v", int(at_nodes)) * dy
        shear = along / ((dx * dx + dy * dy).sqrt() * height).clamp_min(1e-20)
        return cp, 2 * viscosity * shear / self._value("reynolds", conditions)

    def _value(self, name: str, conditions: Tensor) -> Tensor:
        """A quantity that is either a condition or the same for all cases, as (batch, 1)."""
        if name in self.layout.conditions:
            return conditions[:, self.layout.conditions.index(name), None]
        return torch.full_like(conditions[:, :1], self.layout.attributes[name])
