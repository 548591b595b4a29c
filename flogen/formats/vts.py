"""Writing VTK's XML structured grids and collections, for ParaView."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np


def write_vts(path: Path, nodes: np.ndarray, arrays: Mapping[str, np.ndarray], notes: Mapping[str, float]) -> None:
    """`nodes` is (2, *shape). Each array is (components, *shape), or one shorter each way for cell values."""
    shape = nodes.shape[1:]
    extent = " ".join(f"0 {size - 1}" for size in (*shape, 1, 1)[:3])
    root = _root("StructuredGrid")
    grid = SubElement(root, "StructuredGrid", WholeExtent=extent)
    field_data = SubElement(grid, "FieldData")
    for name, value in notes.items():
        _add_array(field_data, name, np.array([[value]], np.float64))
    piece = SubElement(grid, "Piece", Extent=extent)
    point_data, cell_data = SubElement(piece, "PointData"), SubElement(piece, "CellData")
    for name, values in arrays.items():
        _add_array(point_data if values.shape[1:] == shape else cell_data, name, values)
    _add_array(SubElement(piece, "Points"), "Points", nodes)
    _save(root, path)


def write_collection(path: Path, members: Sequence[str]) -> None:
    """A .pvd file that ParaView steps through, one member a step. Members are relative to it."""
    root = _root("Collection")
    collection = SubElement(root, "Collection")
    for step, member in enumerate(members):
        SubElement(collection, "DataSet", timestep=str(step), part="0", file=member)
    _save(root, path)


def _root(kind: str) -> Element:
    return Element("VTKFile", type=kind, version="1.0", byte_order="LittleEndian", header_type="UInt64")


def _add_array(parent: Element, name: str, values: np.ndarray) -> None:
    if len(values) == 2:  # VTK's points and vectors have three components.
        values = np.concatenate([values, np.zeros_like(values[:1])])
    size = 4 if values.dtype == np.float32 else 8
    content = values.astype(f"<f{size}").tobytes(order="F")
    array = SubElement(parent, "DataArray", type=f"Float{8 * size}", Name=name, format="binary")
    array.attrib |= {"NumberOfComponents": str(len(values)), "NumberOfTuples": str(values[0].size)}
    array.text = base64.b64encode(len(content).to_bytes(8, "little") + content).decode()


def _save(root: Element, path: Path) -> None:
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
