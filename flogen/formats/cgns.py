"""Structured zones of CGNS files in HDF5 form."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from flogen.errors import UserError, require
from flogen.formats.source import read_bytes
from flogen.formats.zone import Zone, format_shape, require_sane_shape, usable_facts

_DATA = " data"
_REFERENCE_FACTS = {
    "Mach": "mach",
    "Reynolds": "reynolds",
    "AngleofAttack": "aoa",
    "SpecificHeatRatio": "gamma",
    "Pressure": "p_inf",
    "Density": "rho_inf",
    "Temperature": "t_inf",
}
_LEAST_KELVIN = 20


def read_cgns(path: Path) -> list[Zone]:
    """One zone for each flow solution of each CGNS zone, without its rind cells."""
    try:
        with h5py.File(io.BytesIO(read_bytes(path)), "r") as file:
            zones = [
                zone
                for base in _children(file, "CGNSBase_t")
                for node in _children(base, "Zone_t")
                for zone in _zones(path, node, _facts(base, node))
            ]
    except UserError:
        raise
    except (OSError, KeyError, ValueError, IndexError, RuntimeError, OverflowError) as error:
        raise UserError(f"{path} is a truncated or damaged CGNS file. Copy or write it again.") from error
    require(zones, f"{path} is an HDF5 file without a CGNS zone. Give the solver's CGNS file.")
    return zones


def _children(parent: h5py.Group, label: str) -> list[h5py.Group]:
    nodes = [parent[name] for name in parent if isinstance(parent.get(name, getlink=True), h5py.HardLink)]
    return [node for node in nodes if np.bytes_(node.attrs.get("label", b"")) == label.encode()]


def _name(node: h5py.Group) -> str:
    return str(node.name).rpartition("/")[2]


def _small(node: h5py.Group) -> np.ndarray:
    data = node[_DATA]
    if data.size > 1000:
        raise ValueError("a description cannot be this long")
    return np.ravel(data[()])


def _word(parent: h5py.Group, label: str, default: str) -> str:
    nodes = _children(parent, label)
    return _small(nodes[0]).astype(np.uint8).tobytes().decode().strip("\0 ") if nodes else default


def _zones(path: Path, node: h5py.Group, facts: dict[str, float]) -> Iterator[Zone]:
    require(
        _word(node, "ZoneType_t", "Structured") == "Structured",
        f"{path}: zone {_name(node)} is unstructured. Export a structured grid, or the wall as a table.",
    )
    shape = tuple(_small(node).reshape(3, -1)[0].tolist())
    grids = [grid for grid in _children(node, "GridCoordinates_t") if _name(grid) == "GridCoordinates"]
    coordinates = _arrays(path, grids[0], shape) if grids else {}
    solutions = _children(node, "FlowSolution_t")
    for solution in solutions:
        location = _word(solution, "GridLocation_t", "Vertex")
        if location in ("Vertex", "CellCenter"):
            own = shape if location == "Vertex" else tuple(max(size - 1, 1) for size in shape)
            name = _name(node) if len(solutions) == 1 else f"{_name(node)}/{_name(solution)}"
            yield Zone(str(path), shape, coordinates | _arrays(path, solution, own), name, dict(facts))
    if not solutions:
        yield Zone(str(path), shape, coordinates, _name(node), facts)


def _arrays(path: Path, parent: h5py.Group, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    rinds = _children(parent, "Rind_t")
    rind = _small(rinds[0]).reshape(-1, 2).tolist() if rinds else [[0, 0]] * len(shape)
    stored = tuple(size + before + after for size, (before, after) in zip(shape, rind, strict=True))
    core = tuple(slice(before, before + size) for size, (before, _) in zip(shape, rind, strict=True))
    nodes = [node for node in _children(parent, "DataArray_t") if _DATA in node]
    require_sane_shape(path, stored, len(nodes))
    arrays = {}
    for node in nodes:
        data = node[_DATA]
        require(
            data.shape[::-1] == stored and data.id.get_storage_size() > 0,
            f"{path}: {_name(node)} does not hold the {format_shape(stored)} values of its zone. Write it again.",
        )
        arrays[_name(node)] = data[()].T[core].astype(np.float64)
    return arrays


def _facts(base: h5py.Group, zone: h5py.Group) -> dict[str, float]:
    stated: dict[str, float] = {}
    for owner in (base, zone):
        gases = [gas for laws in _children(owner, "FlowEquationSet_t") for gas in _children(laws, "GasModel_t")]
        for state in (*gases, *_children(owner, "ReferenceState_t")):
            scalars = [node for node in _children(state, "DataArray_t") if _DATA in node]
            stated |= {_name(node): float(_small(node)[0]) for node in scalars}
    facts = {fact: stated[name] for name, fact in _REFERENCE_FACTS.items() if name in stated}
    if facts.get("t_inf", 0) < _LEAST_KELVIN:
        facts.pop("t_inf", None)
    for vector in ("VelocityUnitVector", "Velocity"):
        # Which angle is the angle of attack depends on the grid's plane, which is not known yet.
        for axis in "YZ":
            if stated.get(f"{vector}X") and vector + axis in stated:
                angle = math.atan2(stated[vector + axis], stated[f"{vector}X"])
                facts[f"aoa_{axis.lower()}"] = math.degrees(angle)
    return usable_facts(facts)
