"""Moving a profile to other points.

A *station* places a point by arc length: -1 at the lower trailing edge, 0 at the nose, 1 at the upper one.
"""

from dataclasses import replace

import numpy as np
import scipy  # Its subpackages load on first use, so importing fields does not pay for them.

from flogen.airfoil.layout import midpoints
from flogen.importing.flow import Flow
from flogen.importing.wall import face_lengths

_SAME_STATIONS = 0.005
"""One mesh generator places its points within this of each other on different airfoils."""


def stations_of(points: np.ndarray) -> np.ndarray:
    arc = np.append(0, face_lengths(points).cumsum())
    nearest = int(points[0].argmin())
    around = slice(max(nearest - 2, 0), nearest + 3)
    # The nose lies between points, and taking the nearest would shift every station with the spacing.
    fine = np.linspace(arc[around][0], arc[around][-1], 201)
    nose = fine[scipy.interpolate.CubicSpline(arc[around], points[0, around])(fine).argmin()]
    return np.interp(arc, [0, nose, arc[-1]], [-1, 0, 1])


def cosine_stations(count: int) -> np.ndarray:
    """Dense at the nose and at the trailing edge."""
    even = np.linspace(-1, 1, count)
    return np.sign(even) * (1 - np.cos(np.pi * even)) / 2


def spaced_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two profiles have their points at the same x, or at the same stations."""
    if first.shape != second.shape:
        return False
    differences = first[0] - second[0], stations_of(first) - stations_of(second)
    return any(np.abs(difference).max() < _SAME_STATIONS for difference in differences)


def resample(flow: Flow, stations: np.ndarray, at_cells: bool) -> Flow:
    """The profile with its nodes at `stations`. Monotone cubics keep a shock from overshooting."""
    own = stations_of(flow.nodes)
    nodes = scipy.interpolate.Akima1DInterpolator(own, flow.nodes, axis=1)(stations.clip(own[0], own[-1]))
    known = midpoints(own) if flow.at_cells else own
    wanted = midpoints(stations) if at_cells else stations
    values = scipy.interpolate.PchipInterpolator(known, flow.values, axis=1)(wanted.clip(known[0], known[-1]))
    return replace(flow, nodes=nodes, values=values, wall=(0, len(stations) - 1))
