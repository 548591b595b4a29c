"""Opening what a trained model is applied to: a database, a solver file, or its own test split."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from flogen.airfoil.database import Database, open_database
from flogen.airfoil.layout import Layout
from flogen.airfoil.split import fingerprints, rows_of
from flogen.errors import UserError, require
from flogen.files import locate
from flogen.training.checkpoint import Checkpoint


def open_input(path: Any, grid: str | None, conditions: dict[str, float], layout: Layout) -> Database:
    require(isinstance(path, str | Path), f"input={path} is not one file. Give a database, solver file or cases table.")
    path = locate(path)
    if _is_database(path):
        require(
            not (grid or conditions), f"{path} is a database, with its own mesh and conditions. Drop grid= and prior."
        )
        return open_database(path)
    from flogen.importing.prior import read_prior  # brings pandas, which a database does not need

    return read_prior(path, grid, conditions, layout)


def _is_database(path: Path) -> bool:
    """Of the solver formats only CGNS is HDF5 too, and it marks its root with a label."""
    try:
        with h5py.File(path, "r") as file:
            return "label" not in file.attrs and "CGNSLibraryVersion" not in file
    except OSError:
        return path.suffix.lower() in (".h5", ".hdf5")


def open_training_data(checkpoints: Sequence[Checkpoint]) -> tuple[Database, np.ndarray, str]:
    """The run's database, the rows of its test airfoils (validation, where it has none), and that split's name."""
    first = checkpoints[0]
    name = "test" if first.description["split"]["test"] else "val"
    series, expected = first.description["split"][name], first.description["fingerprints"][name]
    require(
        all(checkpoint.description["fingerprints"][name] == expected for checkpoint in checkpoints),
        "These runs held out different airfoils, so they have no test split in common. Give input=FILE.",
    )
    try:
        database = open_database(locate(first.config["data"]["path"]))
    except UserError as error:
        raise UserError(
            f"The test split of {first.path} is in its training data, but {error} Or give input=FILE."
        ) from error
    channels = first.description["interface"]["layout"]["channels"]
    is_there = set(series) <= database.rows_of.keys() and set(channels) <= set(database.channels)
    require(
        is_there and fingerprints(database, series, channels) == expected,
        f"{database.path} has changed since {first.path} was trained, so its test split is lost. Give input=FILE.",
    )
    return database, rows_of(database, series), name
