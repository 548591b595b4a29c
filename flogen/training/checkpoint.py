"""Checkpoint files: self-contained, written atomically, and opened without running any code."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from flogen.errors import UserError, require
from flogen.files import atomic_path, locate
from flogen.report.metrics import METRICS

FORMAT_VERSION = 1
BEST, LAST = "best.pt", "last.pt"


@dataclass
class Checkpoint:
    path: Path
    config: dict[str, Any]
    """The run's resolved config."""
    description: dict[str, Any]
    """What `Task.describe` returned."""
    weights: dict[str, Tensor]
    history: list[dict[str, float]]
    """One row an epoch, up to the one that these weights ended."""
    optimizers: list[dict[str, Any]] = field(default_factory=list)
    """Kept in last.pt alone."""

    def save(self) -> None:
        content = {name: value for name, value in vars(self).items() if name != "path"}
        with atomic_path(self.path) as scratch:
            torch.save({"format_version": FORMAT_VERSION, **content}, scratch)


def read_checkpoint(path: str | Path) -> Checkpoint:
    """Open a checkpoint file, or a run folder's best one."""
    path = Path(path).expanduser()
    path = locate(path / BEST if path.is_dir() else path)
    remedy = f"Give a run folder, or its {BEST} or {LAST}."
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
        raise UserError(f"{path} is damaged, or is not a flogen checkpoint. {remedy}") from error
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    require(isinstance(version, int), f"{path} is not a flogen checkpoint. {remedy}")
    require(version == FORMAT_VERSION, f"{path} has checkpoint format {version}. Upgrade flogen to open it.")
    return Checkpoint(path, **content)


def read_checkpoints(paths: str | Path | list[str] | list[Path]) -> list[Checkpoint]:
    """Open one checkpoint, or an ensemble's: a list, or a sweep folder whose runs are the members."""
    if isinstance(paths, list):
        require(paths, "checkpoint=[] is empty. Name at least one run folder or checkpoint file.")
        return [member for path in paths for member in read_checkpoints(path)]
    folder = Path(paths).expanduser()
    members = [] if (folder / BEST).exists() else sorted(folder.glob(f"*/{BEST}"))
    unfinished = [path.parent.name for path in members if not path.with_name(METRICS).exists()]
    require(
        not unfinished,
        f"In {folder}, these runs failed or have not finished: {', '.join(unfinished)}. "
        "Resume them, or list the members with checkpoint=[a,b].",
    )
    return [read_checkpoint(path) for path in members or [folder]]
