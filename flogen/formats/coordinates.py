"""Airfoil coordinates in Selig or Lednicer form."""

from pathlib import Path

import numpy as np

from flogen.errors import UserError, require
from flogen.formats.source import read_text
from flogen.formats.zone import Zone

_LEAST_POINTS = 5


def read_coordinates(path: Path) -> list[Zone]:
    """x and y in Selig's order: from the trailing edge over the first side listed, and back."""
    title, rows = "", []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        words = line.replace(",", " ").split()
        if not words or words[0].startswith("#"):
            continue
        if (pair := _pair(words)) is not None:
            rows.append(pair)
        elif rows or (_pair([words[0], "0"]) and "." in words[0]):
            raise UserError(f"{path}, line {number}: {line.strip()[:60]!r} is not an x, y pair. Correct the line.")
        else:
            title = title or line.strip()
    require(len(rows) >= _LEAST_POINTS, f"{path} has {len(rows)} x, y pairs, too few for an airfoil. Check the file.")
    points = np.array(rows)
    counts = points[0]
    if (counts >= 2).all() and (counts % 1 == 0).all():
        points = _join_sides(path, points[1:], counts)
    return [Zone(str(path), (len(points),), {"x": points[:, 0], "y": points[:, 1]}, title)]


def _pair(words: list[str]) -> tuple[float, float] | None:
    try:
        x, y = (float(word.lower().replace("d", "e")) for word in words)
    except ValueError:
        return None
    return (x, y) if np.isfinite([x, y]).all() else None


def _join_sides(path: Path, points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Split where x falls back to the nose, because published files swap the two counts."""
    split = int(np.diff(points[:, 0]).argmin()) + 1
    require(
        sorted(counts) == sorted([split, len(points) - split]),
        f"{path} announces {counts[0]:g} and {counts[1]:g} points but has {split} and {len(points) - split}. "
        "Correct the counts; if the file was cut short, copy it again.",
    )
    return np.concatenate([points[:split][::-1], points[split:]])
