"""Finding the airfoil in a C- or O-grid, and turning the grid to the orientation of a database."""

from dataclasses import dataclass, replace

import numpy as np

from flogen.errors import require

_LEAST_FACES = 4


@dataclass(frozen=True)
class Wall:
    """How to turn a grid so that j=0 is the wall and i runs lower side, nose, upper side."""

    start: int
    stop: int
    """The wall's first and last node, once turned."""
    swap: bool = False
    flip_j: bool = False
    flip_i: bool = False
    seam: int = 0
    """The node of an O-grid that becomes the first."""

    def turn(self, values: np.ndarray, at_cells: bool = False) -> np.ndarray:
        """Turn an array whose last two axes are the file's i and j."""
        values = values.swapaxes(-1, -2) if self.swap else values
        values = values[..., :: -1 if self.flip_i else 1, :: -1 if self.flip_j else 1]
        if not self.seam:
            return values
        before = values[..., : self.seam, :] if at_cells else values[..., 1 : self.seam + 1, :]
        return np.concatenate([values[..., self.seam :, :], before], axis=-2)

    def points(self, turned_nodes: np.ndarray) -> np.ndarray:
        return turned_nodes[:, self.start : self.stop + 1, 0]


def signed_area(points: np.ndarray) -> float:
    """Of the polygon (2, n); negative when it runs clockwise, as our walls do."""
    x, y = points
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def face_lengths(points: np.ndarray) -> np.ndarray:
    return np.hypot(*np.diff(points))


def find_wall(nodes: np.ndarray, speed: np.ndarray | None = None) -> Wall | None:
    """The wall of nodes (2, ni, nj). Where the wake cut does not close, zero `speed` at nodes marks it."""
    edges = [Wall(0, 0, swap, flip_j) for swap in (False, True) for flip_j in (False, True)]
    lines = [edge.turn(nodes)[:, :, 0] for edge in edges]
    spans = [between_cuts(line) for line in lines]
    if not any(spans) and speed is not None and speed.shape == nodes.shape[1:]:
        spans = [_at_rest(line, edge.turn(speed)[:, 0]) for edge, line in zip(edges, lines, strict=True)]
    found = [
        (face_lengths(line[:, span[0] : span[1] + 1]).sum(), replace(edge, start=span[0], stop=span[1]))
        for edge, line, span in zip(edges, lines, spans, strict=True)
        if span
    ]
    # The far field of an O-grid is closed too, but longer.
    return _oriented(nodes, min(found, key=lambda pair: pair[0])[1]) if found else None


def given_wall(nodes: np.ndarray, span: list[int], source: str) -> Wall:
    """The wall that a user names: its first and last node on the line j=0."""
    last = nodes.shape[1] - 1
    require(
        len(span) == 2 and 0 <= span[0] <= span[1] - _LEAST_FACES <= last - _LEAST_FACES,
        f"wall={span} does not fit {source}. Give the wall's first and last node, from 0 to {last}.",
    )
    return _oriented(nodes, Wall(span[0], span[1]))


def between_cuts(line: np.ndarray) -> tuple[int, int] | None:
    """A C-grid's first line doubles back on itself along the wake. An O-grid's meets itself at one node."""
    half = line.shape[1] // 2
    gaps = np.hypot(*(line - line[:, ::-1]))[:half]
    tolerance = 1e-4 * face_lengths(line)[:half] + 2e-7 * np.hypot(*line)[:half]
    # A coarse wake far downstream may close less well than the nodes near the trailing edge.
    closed = np.flatnonzero(gaps <= tolerance)
    if not len(closed) or (gaps[: closed[-1]] > 100 * tolerance[: closed[-1]]).any():
        return None
    start, stop = int(closed[-1]), line.shape[1] - 1 - int(closed[-1])
    return (start, stop) if stop - start >= _LEAST_FACES else None


def _at_rest(line: np.ndarray, speed: np.ndarray) -> tuple[int, int] | None:
    resting = np.flatnonzero(speed <= 1e-8 * speed.max())
    if len(resting) <= _LEAST_FACES or (np.diff(resting) != 1).any():
        return None
    start, stop = int(resting[0]), int(resting[-1])
    encloses = np.hypot(*(line[:, start] - line[:, stop])) < 0.05 * np.ptp(line[0, start:stop])
    return (start, stop) if encloses else None


def _oriented(nodes: np.ndarray, wall: Wall) -> Wall:
    turned = wall.turn(nodes)
    last = turned.shape[1] - 1
    if signed_area(wall.points(turned)) > 0:
        wall = replace(wall, start=last - wall.stop, stop=last - wall.start, flip_i=True)
    x = wall.points(wall.turn(nodes))[0]
    if (wall.start, wall.stop) == (0, last) and x[0] < x.max() - 0.02 * np.ptp(x):
        wall = replace(wall, seam=int(x.argmax()))
    return wall
