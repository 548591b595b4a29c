"""The formats that VTK reads for us: .vts, and CGNS in ADF form."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from flogen.errors import require
from flogen.formats.source import read_bytes
from flogen.formats.zone import Zone, require_sane_shape, usable_facts

_FACTS = ("aoa", "mach", "reynolds", "gamma", "t_inf")


def read_vts(path: Path) -> list[Zone]:
    content = read_bytes(path)
    is_structured = re.search(rb"type=.StructuredGrid", content[:4096])
    require(is_structured, f"{path} is not a structured grid. Save it as .vts, or the wall as a table.")
    require(b"</VTKFile>" in content[-4096:], f"{path} is truncated. Copy or write it again.")
    for extent in re.findall(rb"Extent=.((?:\s*-?\d+){6})", content[:65536]):
        bounds = list(map(int, extent.split()))
        sizes = [last - first + 1 for first, last in zip(bounds[::2], bounds[1::2], strict=False)]
        require_sane_shape(path, sizes, content.count(b"<DataArray"))
    with _reading(path, content) as unpacked:
        from vtkmodules.vtkIOXML import vtkXMLStructuredGridReader

        reader = vtkXMLStructuredGridReader()
        reader.SetFileName(unpacked)
        reader.Update()
    return [_zone(path, reader.GetOutput(), "")]


def read_adf(path: Path) -> list[Zone]:
    with _reading(path, read_bytes(path)) as unpacked:
        from vtkmodules.vtkIOCGNSReader import vtkCGNSReader

        reader = vtkCGNSReader()
        reader.SetFileName(unpacked)
        reader.UpdateInformation()
        reader.EnableAllBases()
        reader.EnableAllCellArrays()
        reader.EnableAllPointArrays()
        reader.Update()
    zones = [_zone(path, grid, name) for name, grid in _leaves(reader.GetOutput(), "")]
    require(zones, f"{path} holds no zone. If it was cut short, copy it again.")
    return zones


@contextmanager
def _reading(path: Path, content: bytes) -> Iterator[str]:
    """Give VTK a plain file, and turn the errors that it would only print into a refusal."""
    require(find_spec("vtkmodules"), f"{path} is read through VTK. Install it: pip install 'flogen[vtk]'")
    from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow

    messages, window = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    vtkOutputWindow.SetInstance(messages)
    try:
        with tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder, "unpacked")
            unpacked.write_bytes(content)
            yield str(unpacked)
    finally:
        vtkOutputWindow.SetInstance(window)
    require("ERROR" not in messages.GetOutput(), f"{path} is truncated or damaged. Copy or write it again.")


def _leaves(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    if data is not None and data.IsA("vtkMultiBlockDataSet"):
        for block in range(data.GetNumberOfBlocks()):
            yield from _leaves(data.GetBlock(block), data.GetMetaData(block).Get(data.NAME()) or name)
    elif data is not None:
        yield name, data


def _zone(path: Path, grid: Any, name: str) -> Zone:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    require(
        grid.IsA("vtkStructuredGrid") and grid.GetNumberOfPoints(),
        f"{path} holds no structured grid. Export one, or the wall as a table.",
    )
    extent = grid.GetExtent()
    shape = tuple(last - first + 1 for first, last in zip(extent[::2], extent[1::2], strict=True))
    points = vtk_to_numpy(grid.GetPoints().GetData())
    variables = {axis: points[:, n].reshape(shape, order="F") for n, axis in enumerate("xyz")}
    cells = tuple(max(size - 1, 1) for size in shape)
    for data, own in ((grid.GetCellData(), cells), (grid.GetPointData(), shape)):
        for array in filter(None, map(data.GetArray, range(data.GetNumberOfArrays()))):
            columns = vtk_to_numpy(array).reshape(array.GetNumberOfTuples(), -1).T
            suffixes = [""] if len(columns) == 1 else ["_x", "_y", "_z"]
            for suffix, column in zip(suffixes, columns, strict=False):
                variables[f"{array.GetName()}{suffix}"] = column.reshape(own, order="F")
    notes = grid.GetFieldData()
    scalars = filter(None, map(notes.GetArray, range(notes.GetNumberOfArrays())))
    stated = {str(array.GetName()).lower(): array.GetComponent(0, 0) for array in scalars if array.GetNumberOfTuples()}
    facts = usable_facts({fact: stated[fact] for fact in _FACTS if fact in stated})
    return Zone(str(path), shape, {key: array.astype(np.float64) for key, array in variables.items()}, name, facts)
