"""Putting the points of a profile in order: lower trailing edge, nose, upper trailing edge."""

import numpy as np

from flogen.errors import require
from flogen.importing.wall import face_lengths, signed_area

MAX_PROFILE_POINTS = 10_000
LEAST_PROFILE_POINTS = 8
_MAX_CORNERS = 8


def contour_order(points: np.ndarray, source: str) -> np.ndarray:
    """Indices into points (2, n), which may come in any order. A sharp trailing edge appears at both ends."""
    count = points.shape[1]
    require(
        LEAST_PROFILE_POINTS <= count <= MAX_PROFILE_POINTS and np.ptp(points[0]) > 0,
        f"{source} has {count} points. A profile needs {LEAST_PROFILE_POINTS} to {MAX_PROFILE_POINTS:,} distinct ones.",
    )
    as_listed, shortest = np.arange(count), _shortest_loop(points)
    # At a cusp the shortest loop may swap sides, so a listing that goes round once gets the benefit of doubt.
    margin = 1.01 if _reversals(points[0]) <= 2 else 1.0
    is_ordered = _perimeter(points) <= margin * _perimeter(points[:, shortest]) * (1 + 1e-12)
    order = as_listed if is_ordered else shortest
    order = order[::-1] if signed_area(points[:, order]) > 0 else order
    order = _open_at_trailing_edge(points, order, is_ordered)
    order = order[np.append(True, face_lengths(points[:, order]) > 0)]
    _require_airfoil(points[:, order], source)
    return order


def _perimeter(loop: np.ndarray) -> float:
    return float(np.hypot(*(loop - np.roll(loop, 1, axis=1))).sum())


def _reversals(x: np.ndarray) -> int:
    directions = np.sign(x - np.roll(x, 1))
    directions = directions[directions != 0]
    return int((directions != np.roll(directions, 1)).sum())


def _shortest_loop(points: np.ndarray) -> np.ndarray:
    """The shortest way out along x and back that visits every point (a bitonic tour).

    Nearest neighbours would jump between the sides near a thin trailing edge.
    """
    x, y = points
    by_x = np.lexsort((y, np.round((x - x.min()) / np.ptp(x), 7)))
    z = (x + 1j * y)[by_x]
    count = len(z)
    # cost[i]: of two paths from the nose that cover the points so far, one ending at the latest, one at i.
    cost, joins = np.zeros(count), np.zeros(count, int)
    cost[0] = abs(z[1] - z[0])
    for latest in range(2, count):
        jumps = cost[: latest - 1] + np.abs(z[latest] - z[: latest - 1])
        joins[latest] = jumps.argmin()
        cost[: latest - 1] += abs(z[latest] - z[latest - 1])
        cost[latest - 1] = jumps[joins[latest]]
    other = int((cost[:-1] + np.abs(z[-1] - z[:-1])).argmin())
    on_first, side = np.zeros(count, bool), True
    for latest in range(count - 1, 0, -1):
        on_first[latest] = side
        if other == latest - 1:
            other, side = joins[latest], not side
    return np.concatenate([by_x[on_first], by_x[~on_first][::-1]])


def _open_at_trailing_edge(points: np.ndarray, order: np.ndarray, is_ordered: bool) -> np.ndarray:
    x = points[0, order]
    near = 1e-6 * np.ptp(x)
    lengths = face_lengths(points[:, order])
    gap = points[:, order[0]] - points[:, order[-1]]
    ends_there = min(x[0], x[-1]) > x.max() - 0.02 * np.ptp(x)
    # A gap that lies across the chord is a blunt edge. One along it is a face that the listing leaves out.
    if is_ordered and ends_there and abs(gap[0]) <= max(abs(gap[1]), near, 0.1 * min(lengths[0], lengths[-1])):
        return order
    order = np.roll(order, -int(x.argmin()))
    rearmost = np.flatnonzero(points[0, order] >= x.max() - near)
    cut = int(rearmost[len(rearmost) // 2])
    order = np.roll(order, -cut)
    return np.append(order, order[0]) if len(rearmost) % 2 else order


def _require_airfoil(contour: np.ndarray, source: str) -> None:
    chord = np.ptp(contour[0])
    loop = np.append(contour, contour[:, :1], axis=1)
    runs = np.abs(np.diff(loop[0]))
    longest, second = np.sort(runs)[::-1][:2]
    require(
        longest < 0.35 * chord and longest < max(0.03 * chord, 2.5 * second) and signed_area(contour) < 0,
        f"{source} leaves a gap of {longest / chord:.0%} of the chord, so it does not go round the airfoil. "
        "Give both sides; if the file was cut short, copy it again.",
    )
    steps = np.diff(contour[0] + 1j * contour[1])
    corners = int((np.abs(np.angle(steps[1:] / steps[:-1])) > np.pi / 3).sum())
    require(
        corners <= _MAX_CORNERS and np.ptp(contour[1]) < chord and not _ends_in_a_line(contour),
        f"{source}: the points do not outline one airfoil with its chord along x. "
        "Export the wall of one element, without the wake.",
    )


def _ends_in_a_line(contour: np.ndarray) -> bool:
    """A wake has no thickness, and would pass for a longer chord."""
    nose = int(contour[0].argmin())
    stations = contour[0, nose] + np.ptp(contour[0]) * np.linspace(0, 0.9, 200)
    sides = contour[:, : nose + 1], contour[:, nose:]
    lower, upper = (np.interp(stations, *side[:, side[0].argsort()]) for side in sides)
    return bool(abs(upper - lower)[-1] < 0.005 * abs(upper - lower).max())
