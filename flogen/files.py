"""Finding inputs, and writing outputs so that nothing is ever lost."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from flogen.errors import UserError

PACKAGED = "package://"


def locate(path: str | Path) -> Path:
    """The existing file that `path` names. `package://flogen/examples/surface.h5` names shipped data."""
    if str(path).startswith(PACKAGED):
        package, _, inner = str(path).removeprefix(PACKAGED).partition("/")
        path = str(resources.files(package) / inner)
    found = Path(path).expanduser()
    if not found.is_file():
        cause = "is a folder, not a file" if found.is_dir() else "does not exist"
        raise UserError(f"{found} {cause}. Check the path.")
    return found


def portable(path: str | Path) -> str:
    """`path` in a form that still names the same file from another working directory."""
    return str(path) if str(path).startswith(PACKAGED) else str(Path(path).expanduser().resolve())


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise UserError(f"{output} is an input of this command. Choose another output=.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded, and never before."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because libraries choose the format by it.
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
