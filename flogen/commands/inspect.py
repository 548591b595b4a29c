"""`flogen inspect`: say what a file holds, and draw it."""

import importlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flogen.config import parse
from flogen.errors import require
from flogen.files import locate, refuse_overwriting


@dataclass
class InspectRequest:
    input: str | None
    output: str | None
    grid: str | None
    conditions: dict[str, float]
    inspectors: list[str]


def run(config: dict[str, Any]) -> None:
    request = parse(InspectRequest, config)
    require(request.input, "Name the file to inspect: flogen inspect input=FILE")
    folder = Path(str(request.input)).expanduser()
    path = folder if folder.is_dir() else locate(str(request.input))
    grid = locate(request.grid) if request.grid else None
    picture = Path(request.output).expanduser() if request.output else _fresh_picture(path)
    require(picture.suffix.lower() in (".png", ".svg", ".pdf"), f"{picture} must end in .png, .svg or .pdf.")
    refuse_overwriting(picture, [path, grid or path])
    modules = map(importlib.import_module, request.inspectors)
    inspector = next((module for module in modules if module.recognises(path)), None)
    if inspector:
        inspector.inspect(path, picture)
    else:
        from flogen.importing import inspect_solution

        inspect_solution.inspect(path, picture, grid, request.conditions)


def _fresh_picture(path: Path) -> Path:
    names = (f"inspect-{path.resolve().stem}{f'-{n}' if n > 1 else ''}.png" for n in itertools.count(1))
    return next(picture for name in names if not (picture := Path("outputs", name)).exists())
