"""The bytes or text of an input file, gzipped or not, within a size limit."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flogen.errors import UserError, require

MAX_FILE_BYTES = 2**30
"""Of one file, unpacked. Files are read whole."""

_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK_BYTES = 2**24


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP_SIGNATURE


def suffix_of(path: Path) -> str:
    """The suffix that names the format: `.dat` for `Wing.DAT.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_start(path: Path, size: int = 2**16) -> bytes:
    """Enough of a file to tell its format."""
    with _unpacked(path) as file:
        return file.read(size)


def read_bytes(path: Path) -> bytes:
    too_large = f"{path} holds more than {MAX_FILE_BYTES >> 20} MiB, the limit for one file. Split it."
    with _unpacked(path) as file:
        require(path.stat().st_size <= MAX_FILE_BYTES, too_large)
        size = 0
        # A small gzip file can unpack to any size, so measure before keeping anything.
        while isinstance(file, gzip.GzipFile) and (chunk := file.read(_CHUNK_BYTES)):
            size += len(chunk)
            require(size <= MAX_FILE_BYTES, too_large)
        file.seek(0)
        content = file.read()
    require(content and not content.isspace(), f"{path} is empty. Write or export it again.")
    return content


def decode(content: bytes) -> str:
    """UTF-8 text, with every kind of line end turned into a line feed."""
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()


def read_text(path: Path) -> str:
    content = read_bytes(path)
    require(b"\0" not in content, f"{path} is not UTF-8 text. Save it as plain text or CSV, in UTF-8.")
    return decode(content)


@contextmanager
def _unpacked(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path} is a truncated or damaged gzip file. Copy it again.") from error
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
