"""One case in the terms of a database, and the unit of length that all share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import h5py
import numpy as np

from flogen.airfoil.layout import ATTRIBUTES, Layout


@dataclass
class Flow:
    source: str
    names: list[str]
    values: np.ndarray
    """(channels, *grid), at the nodes or at the cells between them."""
    nodes: np.ndarray
    """(2, *nodes), in chords."""
    wall: tuple[int, int]
    """The first and last node of the wall, along i."""
    facts: dict[str, float]
    notes: list[str] = field(default_factory=list)
    """Assumptions that the user should hear of."""

    @property
    def is_field(self) -> bool:
        return self.nodes.ndim == 3

    @property
    def at_cells(self) -> bool:
        return self.values.shape[1:] != self.nodes.shape[1:]

    @property
    def wall_points(self) -> np.ndarray:
        line = self.nodes[:, :, 0] if self.is_field else self.nodes
        return line[:, self.wall[0] : self.wall[1] + 1]

    @property
    def layout(self) -> Layout:
        """Of this case alone, so its conditions are attributes."""
        known = {name: self.facts[name] for name in ATTRIBUTES if name in self.facts}
        known |= {"wall_start": self.wall[0], "wall_stop": self.wall[1]}
        line = self.nodes[:, :, 0] if self.is_field else self.nodes
        return Layout(self.names, [], list(self.values.shape[1:]), list(self.nodes.shape[1:]), known, line.tolist())


def to_chords(nodes: np.ndarray, wall: np.ndarray, chord: float | None, notes: list[str]) -> np.ndarray:
    """Make the chord 1 and the nose the origin, unless they are nearly so: a flap moves both a little."""
    edge = (wall[:, :1] + wall[:, -1:]) / 2
    distances = np.hypot(*(wall - edge))
    nose = wall[:, distances.argmax()]
    if chord is not None and not 0.75 < distances.max() / chord < 1.33:
        notes.append("The given chord is not in the file's unit of length, so the chord was measured instead.")
        chord = None
    if chord is None:
        chord = 1.0 if abs(distances.max() - 1) < 0.02 else float(distances.max())
    origin = nose if abs(nose[0]) > 0.02 * chord or abs(nose[1]) > 0.15 * chord else np.zeros(2)
    if chord != 1:
        notes.append("Lengths were divided by the chord. The Reynolds number is taken to be the chord's.")
    if origin.any():
        notes.append("The nose was moved to the origin, so that Cm is about the quarter chord.")
    return (nodes - origin.reshape(2, *[1] * (nodes.ndim - 1))) / chord


def ask_for(name: str) -> str:
    return f"Give {name} as a column of the cases table, or to predict as prior.{name}=VALUE."


def as_labels(names: Iterable[str]) -> np.ndarray:
    """The users' own names for their series, in a form that HDF5 stores."""
    return np.array(list(names), dtype=h5py.string_dtype())
