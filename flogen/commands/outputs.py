"""Where the commands that open a checkpoint write."""

import itertools
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flogen.errors import UserError
from flogen.files import locate, refuse_overwriting
from flogen.training.checkpoint import BEST, LAST, Checkpoint


def checkpoint_folder(checkpoints: Sequence[Checkpoint]) -> Path:
    """The run folder, or the folder that holds all of an ensemble's runs."""
    return Path(os.path.commonpath([checkpoint.path.absolute().parent for checkpoint in checkpoints]))


def fresh_path(path: Path) -> Path:
    """`path`, numbered if need be so that a default output never replaces an earlier one."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(candidate for candidate in itertools.chain([path], numbered) if not candidate.exists())


def protect_inputs(output: Path, checkpoints: Sequence[Checkpoint], *inputs: str | list[str] | None) -> None:
    """Refuse an output that is an input, a checkpoint of the run, or its training data."""
    kept = [
        checkpoint.path.with_name(name) for checkpoint in checkpoints for name in (checkpoint.path.name, BEST, LAST)
    ]
    for paths in (*inputs, *(checkpoint.config["data"]["path"] for checkpoint in checkpoints)):
        for path in paths if isinstance(paths, list) else filter(None, [paths]):
            with suppress(UserError):
                kept.append(locate(path))
    refuse_overwriting(output, kept)
