"""Free-format numbers, as Fortran programs print them."""

import re
import warnings
from pathlib import Path

import numpy as np

from flogen.errors import UserError, require
from flogen.formats.zone import MAX_VALUES

_FORTRAN_SPELLING = str.maketrans("dD,", "ee ")
_REPEAT = re.compile(r"(?<!\S)(\d{1,18})\*(\S+)")
# Fortran drops the letter from a three-digit exponent: 0.1-100.
_BARE_EXPONENT = re.compile(r"(\.\d+)([-+]\d{3})(?!\S)")
# A minus sign can take the only space between two fixed-width columns: 0.1E+00-0.2E+00.
_TOUCHING_SIGN = re.compile(r"(?<=\d)-(?=\d*\.)")


def parse_numbers(text: str, path: Path, first_line: int = 1) -> np.ndarray:
    """Every number in `text`, which begins on `first_line` of the file. `3*0.5` is three numbers."""
    _refuse_cut_number(text, path)
    plain = text.translate(_FORTRAN_SPELLING)
    if "*" in plain:
        repeated = sum(int(count) * (len(value) + 1) for count, value in _REPEAT.findall(plain))
        require(repeated <= MAX_VALUES, f"{path} repeats values beyond the size limit. Write it again.")
        plain = _REPEAT.sub(lambda match: f"{match[2]} " * int(match[1]), plain)
    values = _convert(plain)
    if values is not None:
        return values
    plain = _BARE_EXPONENT.sub(r"\1e\2", _TOUCHING_SIGN.sub(" -", plain))
    values = _convert(plain)
    if values is not None:
        return values
    number = next(n for n, line in enumerate(plain.split("\n")) if _convert(line) is None)
    line = text.split("\n")[number].strip()
    raise UserError(
        f"{path}, line {first_line + number}: {line[:60]!r} is not a row of numbers. "
        "Correct the line, or write the file again."
    )


def _convert(text: str) -> np.ndarray | None:
    if not text or text.isspace():
        return np.empty(0)
    with warnings.catch_warnings():
        # Older NumPy only warns, and returns the numbers before the fault.
        warnings.simplefilter("error", DeprecationWarning)
        try:
            return np.fromstring(text, sep=" ")
        except (ValueError, DeprecationWarning):
            return None


def _refuse_cut_number(text: str, path: Path) -> None:
    """`0.20` is a number, but not after a run of `0.207393E+01` at the very end of a file."""
    words = [word.lstrip("+-") for word in text[-400:].split()[-6:]]
    if len(words) < 6 or text[-1].isspace():
        return
    *earlier, last = words
    fixed = len(set(map(len, earlier))) == 1 and all(re.search(r"\.\d+[eEdD]", word) for word in earlier)
    require(not fixed or len(last) >= len(earlier[0]), f"{path} ends inside a number. Copy it again.")
