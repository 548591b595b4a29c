"""Dividing a database by airfoil, and recognising an airfoil again in another file."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from flogen.airfoil.database import Database
from flogen.airfoil.settings import DataSettings
from flogen.errors import require


class Split(NamedTuple):
    """Series numbers."""

    train: list[int]
    val: list[int]
    test: list[int]


def split_series(database: Database, data: DataSettings) -> Split:
    """Series with one and the same mesh are one airfoil (at several Mach numbers, say), and stay together."""
    airfoils = _airfoils(database)
    count = len(airfoils)
    require(
        count >= (2 if data.fold is None else max(data.folds, 4)),
        f"{database.path} has {count} airfoil{'s' * (count != 1)} with off-design cases, too few to split"
        f"{'' if data.fold is None else f' into {data.folds} folds'}. "
        "Add airfoils: one at least must train, and another must validate.",
    )
    # The legacy generator's stream is frozen, so a split stays the same under every numpy.
    order = np.random.RandomState(data.split_seed).permutation(count)
    if data.fold is None:
        test = order[: min(max(round(data.test_fraction * count), data.test_fraction > 0), count - 2)]
    else:
        test = order[data.fold :: data.folds]
    rest = order[~np.isin(order, test)]
    val_count = min(max(round(data.val_fraction * count), 1), len(rest) - 1)
    parts = (rest[val_count:], rest[:val_count], test)
    return Split(*(sorted(series for index in part for series in airfoils[index]) for part in parts))


def _airfoils(database: Database) -> list[list[int]]:
    usable = [series for series, rows in database.rows_of.items() if len(rows) > 1]
    groups: dict[str, list[int]] = {}
    for series in usable if database.mesh is not None else []:
        groups.setdefault(_digest(database.read_mesh(np.array([series]))), []).append(series)
    # One mesh for everything means that the mesh is not what tells the series apart.
    return list(groups.values()) if len(groups) > 1 else [[series] for series in usable]


def rows_of(database: Database, series: Iterable[int]) -> np.ndarray:
    return np.flatnonzero(np.isin(database.series, list(series)))


def fingerprints(database: Database, series: Iterable[int], channels: list[str]) -> list[str]:
    """A name for each series that follows from its prior's values, whatever file and row it is in."""
    priors = (database.prior_row[database.rows_of[number][:1]] for number in series)
    return [_digest(database.read_fields(row, channels)) for row in priors]


def _digest(values: np.ndarray) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]
