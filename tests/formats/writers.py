"""Writers of solver files that share no code with the readers."""

import gzip
from pathlib import Path

import h5py
import numpy as np
from hypothesis import HealthCheck, settings
from scipy.io import FortranFile

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)


def gzipped(path: Path) -> Path:
    packed = path.with_name(path.name + ".gz")
    packed.write_bytes(gzip.compress(path.read_bytes(), 1))
    return packed


def write_plot3d(
    path, blocks, free_stream=None, form="records", order="<", size=8, counts_blocks=True, iblank=False
) -> Path:
    """Each block is (variables, *shape). With `free_stream` the file is a solution."""
    integer, real = f"{order}i4", f"{order}f{size}"
    records = [[np.array([len(blocks)], integer)]] if counts_blocks else []
    records.append([np.array([block.shape[1:] for block in blocks], integer).ravel()])
    for block in blocks:
        if free_stream is not None:
            records.append([np.array(free_stream, real)])
        arrays = [variable.ravel(order="F").astype(real) for variable in block]
        records.append(arrays + [np.ones(block[0].size, integer)] * iblank)
    if form == "ascii":
        path.write_text("".join(" ".join(map(repr, array.tolist())) + "\n" for row in records for array in row))
    elif form == "stream":
        path.write_bytes(b"".join(array.tobytes() for row in records for array in row))
    else:
        with FortranFile(path, "w", np.dtype(f"{order}u{8 if form == 'long records' else 4}")) as file:
            for row in records:
                file.write_record(*row)
    return path


def write_tecplot(path, variables, packing="BLOCK", per_line=5, title="zone") -> Path:
    """The first variable is at the nodes; any of another shape is cell-centred."""
    shape = next(iter(variables.values())).shape
    sizes = ", ".join(f"{key}={size}" for key, size in zip("IJK", shape, strict=False))
    centred = [str(n) for n, values in enumerate(variables.values(), 1) if values.shape != shape]
    location = f"VARLOCATION=([{','.join(centred)}]=CELLCENTERED)\n" if centred else ""
    columns = [values.ravel(order="F") for values in variables.values()]
    numbers = list(map(repr, (np.concatenate(columns) if packing == "BLOCK" else np.ravel(columns, "F")).tolist()))
    lines = (" ".join(numbers[start : start + per_line]) for start in range(0, len(numbers), per_line))
    names = "\n".join(f'"{name}"' for name in variables)
    header = f'TITLE = "test"\nVARIABLES = {names}\nZONE T="{title}"\n {sizes}\n{location}DATAPACKING={packing}\n'
    path.write_text(header + "\n".join(lines) + "\n")
    return path


def cgns_node(parent, name, label, data=None):
    node = parent.create_group(name)
    node.attrs["label"] = np.bytes_(label)
    if data is not None:
        node[" data"] = np.frombuffer(data.encode(), np.int8) if isinstance(data, str) else np.asarray(data).T
    return node


def write_cgns(path, coordinates, variables, rind=0, reference=None) -> Path:
    shape = np.array(coordinates[0].shape)
    with h5py.File(path, "w") as file:
        base = cgns_node(file, "Base", "CGNSBase_t", [len(shape)] * 2)
        zone = cgns_node(base, "Zone", "Zone_t", np.stack([shape, shape - 1, 0 * shape], axis=1))
        cgns_node(zone, "ZoneType", "ZoneType_t", "Structured")
        grid = cgns_node(zone, "GridCoordinates", "GridCoordinates_t")
        for axis, values in zip("XYZ", coordinates, strict=False):
            cgns_node(grid, f"Coordinate{axis}", "DataArray_t", values)
        solution = cgns_node(zone, "Flow", "FlowSolution_t")
        if next(iter(variables.values())).shape != tuple(shape):
            cgns_node(solution, "GridLocation", "GridLocation_t", "CellCenter")
        cgns_node(solution, "Rind", "Rind_t", [rind] * 2 * len(shape))
        for name, values in variables.items():
            cgns_node(solution, name, "DataArray_t", np.pad(values, rind, constant_values=-999))
        state = cgns_node(base, "ReferenceState", "ReferenceState_t")
        for name, value in (reference or {}).items():
            cgns_node(state, name, "DataArray_t", [value])
    return path
