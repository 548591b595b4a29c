"""What a database's arrays mean, which is also what a trained model expects of its input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

Array = TypeVar("Array", bound=Any)


@dataclass
class Layout:
    channels: list[str]
    conditions: list[str]
    grid: list[int]
    """Values along i, or along i and j."""
    nodes: list[int] | None
    """Mesh nodes each way, or None without a mesh."""
    attributes: dict[str, float]
    """Those of `reynolds`, `t_inf`, `gamma`, `wall_start`, `wall_stop`, `mach` and `aoa` that are known."""
    outline: list[list[float]] | None = field(default=None, compare=False, repr=False)
    """x and y of one mesh along j=0. It shows a new profile how to space its points, and which way i runs."""

    @property
    def at_nodes(self) -> bool:
        return self.nodes == self.grid


ATTRIBUTES = ("reynolds", "t_inf", "gamma", "wall_start", "wall_stop", "mach", "aoa")


def midpoints(values: Array, axis: int = -1) -> Array:
    """From nodes to cell centres, for numpy and torch alike."""
    values = values.swapaxes(axis, -1)
    return ((values[..., 1:] + values[..., :-1]) / 2).swapaxes(axis, -1)


def show_size(size: Sequence[int]) -> str:
    return "x".join(map(str, size))
