"""Plot3D grid and solution files.

The format does not describe itself, so every flavour is tried, and one is accepted only if it accounts
for the file's exact size.
"""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flogen.errors import UserError
from flogen.formats.numbers import parse_numbers
from flogen.formats.source import decode, read_bytes
from flogen.formats.zone import MAX_POINTS, Zone, format_shape, require_sane_shape, usable_facts

MAX_BLOCKS = 1000
_MAX_RECORDS = 10 * MAX_BLOCKS
_FREE_STREAM_VALUES = 4


@dataclass(frozen=True)
class _Storage:
    """A file's content without record markers, and how numbers may be stored in it."""

    content: memoryview
    integer: np.dtype
    reals: tuple[np.dtype, ...]
    record_ends: frozenset[int] = frozenset()
    first_line_end: int = 0

    def read(self, dtype: np.dtype, offset: int, count: int) -> np.ndarray:
        available = max(len(self.content) - offset, 0) // dtype.itemsize
        return np.frombuffer(self.content[offset:], dtype, min(count, available))


@dataclass(frozen=True)
class _Flavour:
    storage: _Storage
    shapes: list[tuple[int, ...]]
    counts_blocks: bool
    real: np.dtype
    is_solution: bool
    has_iblank: bool

    def arrays(self) -> Iterator[tuple[int, str, np.dtype, int]]:
        """The block, name, type and length of each array after the header."""
        for block, shape in enumerate(self.shapes):
            axes, points = "xyz"[: len(shape)], math.prod(shape)
            if self.is_solution:
                yield block, "free stream", self.real, _FREE_STREAM_VALUES
            names = ["density", *(f"momentum_{axis}" for axis in axes), "energy"] if self.is_solution else axes
            yield from ((block, name, self.real, points) for name in names)
            if self.has_iblank:
                yield block, "iblank", self.storage.integer, points

    def offsets(self) -> list[int]:
        """Where each array begins, and where the last ends."""
        header = (self.counts_blocks + sum(map(len, self.shapes))) * self.storage.integer.itemsize
        sizes = (dtype.itemsize * count for _, _, dtype, count in self.arrays())
        return list(itertools.accumulate(sizes, initial=header))

    def fits(self) -> bool:
        offsets, ends = self.offsets(), self.storage.record_ends
        header_ends = {offsets[0], *([self.storage.integer.itemsize] if self.counts_blocks else [])}
        framed = not ends or header_ends <= ends <= header_ends | set(offsets)
        return framed and offsets[-1] == len(self.storage.content)

    def blocks(self) -> list[dict[str, np.ndarray]]:
        blocks: list[dict[str, np.ndarray]] = [{} for _ in self.shapes]
        for (block, name, dtype, count), offset in zip(self.arrays(), self.offsets(), strict=False):
            blocks[block][name] = self.storage.read(dtype, offset, count)
        return blocks

    def plausibility(self) -> tuple[bool, ...]:
        """Breaks ties: 1, ni, nj may count one 2-D block with iblank, or measure a 3-D one without."""
        block = self.blocks()[0]
        flags = block.pop("iblank", np.ones(1))
        with np.errstate(invalid="ignore"):
            sizes = np.abs(np.concatenate(list(block.values())))
            ordinary = np.mean((sizes == 0) | ((sizes > 1e-30) & (sizes < 1e12))) > 0.99
            spans_a_plane = sum(bool((values != values[0]).any()) for values in block.values()) >= 2
        counted = self.storage.first_line_end == self.storage.integer.itemsize
        as_printed = not self.storage.first_line_end or counted == self.counts_blocks
        return bool(ordinary), spans_a_plane, as_printed, _are_flags(flags), len(self.shapes[0]) == 2


def read_plot3d(path: Path) -> list[Zone]:
    """One zone a block: x, y (, z, iblank) of a grid, or the conserved variables of a solution."""
    flavours = [flavour for storage in _storages(path) for flavour in _flavours(storage)]
    fitting = [flavour for flavour in flavours if flavour.fits()]
    if not fitting:
        raise _misfit(path, flavours)
    chosen = fitting[0] if len(fitting) == 1 else max(fitting, key=_Flavour.plausibility)
    return [_zone(path, shape, block) for shape, block in zip(chosen.shapes, chosen.blocks(), strict=True)]


def _zone(path: Path, shape: tuple[int, ...], block: dict[str, np.ndarray]) -> Zone:
    require_sane_shape(path, shape, len(block))
    facts = {}
    if "free stream" in block:
        mach, aoa, reynolds, _ = block.pop("free stream").tolist()
        facts = usable_facts({"aoa": aoa, "mach": mach, "reynolds": reynolds}) if mach > 0 else {}
    if "iblank" in block and not _are_flags(block["iblank"]):
        del block["iblank"]  # Some converters leave this array uninitialised.
    with np.errstate(invalid="ignore"):
        variables = {name: array.astype(np.float64).reshape(shape, order="F") for name, array in block.items()}
    return Zone(str(path), shape, variables, facts=facts)


def _are_flags(values: np.ndarray) -> bool:
    in_range = (values >= -MAX_BLOCKS) & (values <= MAX_BLOCKS)
    return bool((in_range & (values == np.round(values))).all() and (values == 1).any())


def _storages(path: Path) -> Iterator[_Storage]:
    content = read_bytes(path)
    if b"\0" not in content[:64]:
        text = decode(content)
        numbers = parse_numbers(text, path)
        first_line = re.findall(r"[^\s,]+", text[:4096].lstrip().partition("\n")[0])
        double = numbers.dtype
        yield _Storage(numbers.data.cast("B"), double, (double,), first_line_end=8 * len(first_line))
        return
    for order in "<>":
        integer, reals = np.dtype(f"{order}i4"), (np.dtype(f"{order}f4"), np.dtype(f"{order}f8"))
        for marker_size in (4, 8):
            if records := _records(memoryview(content), order, marker_size):
                ends = frozenset(itertools.accumulate(map(len, records)))
                yield _Storage(memoryview(b"".join(records)), integer, reals, ends)
                return
        yield _Storage(memoryview(content), integer, reals)


def _records(content: memoryview, order: str, marker_size: int) -> list[memoryview]:
    """The records of a Fortran sequential file, up to the first broken one; none if it is not such a file."""
    records: list[memoryview] = []
    position = 0
    while position < len(content) and len(records) < _MAX_RECORDS:
        start = position + marker_size
        marker = content[position:start]
        stop = start + int.from_bytes(marker, "little" if order == "<" else "big")
        if stop == start or content[stop : stop + marker_size] != marker:
            break
        records.append(content[start:stop])
        position = stop + marker_size
    if position == len(content):
        return records
    # An odd byte keeps a broken file from fitting any flavour, while its header still serves the message.
    return [*records, memoryview(b"\0")] if len(records) >= 2 else []


def _flavours(storage: _Storage) -> Iterator[_Flavour]:
    integers = storage.read(storage.integer, 0, 1 + 3 * MAX_BLOCKS).tolist()
    sizes = [int(size) for size in itertools.takewhile(lambda size: size >= 1 and size % 1 == 0, integers)]
    for counts_blocks, axes in itertools.product((True, False), (2, 3)):
        blocks = sizes[0] if counts_blocks and sizes else 1
        if len(sizes) < counts_blocks + blocks * axes:
            continue
        shapes = [tuple(sizes[counts_blocks + block * axes :][:axes]) for block in range(blocks)]
        if any(sorted(shape)[-2] == 1 for shape in shapes):
            continue
        contents = ((False, False), (False, True), (True, False))
        for real, (is_solution, has_iblank) in itertools.product(storage.reals, contents):
            yield _Flavour(storage, shapes, counts_blocks, real, is_solution, has_iblank)


def _misfit(path: Path, flavours: list[_Flavour]) -> UserError:
    claims = [flavour.shapes[0] for flavour in flavours if math.prod(flavour.shapes[0]) <= MAX_POINTS]
    if not claims:
        return UserError(
            f"{path} is in no format that flogen reads, or is a Plot3D file that is truncated or claims "
            f"more than {MAX_POINTS:,} points. docs/formats.md lists the formats."
        )
    return UserError(
        f"{path} begins like a Plot3D file of {format_shape(claims[0])} points, but no Plot3D layout "
        "accounts for its size. It is truncated, or its header is damaged: copy or write it again."
    )
