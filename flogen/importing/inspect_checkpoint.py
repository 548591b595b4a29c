"""`flogen inspect` for a checkpoint or a run folder. Nothing that the checkpoint names is imported."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from flogen.files import refuse_overwriting
from flogen.report.tables import format_table, show

_MAX_LISTED = 8


def recognises(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in (".pt", ".pth", ".ckpt"):
        return True
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/data.pkl") for name in archive.namelist())


def inspect(path: Path, picture: Path) -> None:
    from matplotlib.figure import Figure

    from flogen.importing.pictures import save
    from flogen.report.page import learning_curves
    from flogen.training.checkpoint import read_checkpoint

    checkpoint = read_checkpoint(path)
    refuse_overwriting(picture, [checkpoint.path])
    stored = sum(tensor.numel() for tensor in checkpoint.weights.values())
    print(f"{checkpoint.path}: a checkpoint with {stored:,} stored numbers; epochs trained: {len(checkpoint.history)}")
    latest = checkpoint.history[-1] if checkpoint.history else {}
    sections = {"Data and model": checkpoint.description, "Its epoch": latest, "Config": checkpoint.config}
    for title, content in sections.items():
        print(f"\n{format_table([{title: name, '': value} for name, value in _entries(content)])}")
    (figure,) = learning_curves(checkpoint.history).parts
    assert isinstance(figure, Figure)
    save(figure, picture)


def _entries(content: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """One line for each mapping of plain values, and one for each value at the top."""
    for name, value in content.items():
        if not isinstance(value, Mapping):
            yield f"{prefix}{name}", _brief(value)
        elif any(isinstance(inner, Mapping | list) for inner in value.values()):
            yield from _entries(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", " ".join(f"{key}={_brief(inner)}" for key, inner in value.items())


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"({len(value)} values)" if len(value) > _MAX_LISTED else f"[{', '.join(map(_brief, value))}]"
    return "null" if value is None else show(value)
