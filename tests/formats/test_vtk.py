"""The formats that go through VTK, on files that VTK and the CGNS library write."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from flogen.errors import UserError
from flogen.formats.detect import read_zone
from tests.formats.writers import gzipped

vtkmodules = pytest.importorskip("vtkmodules")
X, Y, DENSITY = np.random.default_rng(0).normal(size=(3, 6, 5))


def write_with_vtk(path, mode):
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkStructuredGrid
    from vtkmodules.vtkIOXML import vtkXMLStructuredGridWriter

    grid, points, writer = vtkStructuredGrid(), vtkPoints(), vtkXMLStructuredGridWriter()
    grid.SetDimensions(*X.shape, 1)
    points.SetData(numpy_to_vtk(np.stack([X, Y, 0 * X]).T.reshape(-1, 3), deep=True))
    grid.SetPoints(points)
    density = numpy_to_vtk(DENSITY[1:, 1:].ravel(order="F"), deep=True)
    density.SetName("Density")
    grid.GetCellData().AddArray(density)
    writer.SetFileName(str(path))
    writer.SetInputData(grid)
    getattr(writer, f"SetDataModeTo{mode}")()
    writer.Write()
    return path


def write_adf(path):
    """Through the CGNS library that VTK carries, which has no Python binding."""
    libraries = list(Path(vtkmodules.__file__).parent.glob("libvtkcgns*"))
    cgns = ctypes.CDLL(str(libraries[0])) if libraries else None
    if not hasattr(cgns, "vtkcgns_cg_open"):
        pytest.skip("this build of VTK does not expose the CGNS library")

    def call(name, *arguments):
        created = ctypes.c_int()
        pointers = [each.ctypes if isinstance(each, np.ndarray) else each for each in arguments]
        assert getattr(cgns, f"vtkcgns_cg_{name}")(*pointers, ctypes.byref(created)) == 0
        return created.value

    adf, write, structured, double, vertex = 1, 1, 2, 4, 2
    call("set_file_type", adf)
    file = call("open", bytes(path), write)
    base = call("base_write", file, b"Base", 2, 2)
    bits = call("precision", file)
    zone = call("zone_write", file, base, b"Zone", np.array([6, 5, 5, 4, 0, 0], f"i{bits // 8}"), structured)
    for name, values in {b"CoordinateX": X, b"CoordinateY": Y}.items():
        call("coord_write", file, base, zone, double, name, values.T.copy())
    solution = call("sol_write", file, base, zone, b"Flow", vertex)
    call("field_write", file, base, zone, solution, double, b"Density", DENSITY.T.copy())
    call("close", file)
    return path


@pytest.mark.parametrize("mode", ["Ascii", "Binary", "Appended"])
def test_vts(tmp_path, mode):
    zone = read_zone(gzipped(write_with_vtk(tmp_path / "flow.vts", mode)))
    np.testing.assert_allclose(zone.variables["y"][..., 0], Y)
    np.testing.assert_allclose(zone.variables["Density"][..., 0], DENSITY[1:, 1:])


def test_adf_cgns(tmp_path):
    path = write_adf(tmp_path / "flow.cgns")
    assert b"ADF Database" in path.read_bytes()[:32]
    zone = read_zone(path)
    np.testing.assert_array_equal(zone.variables["y"][..., 0], Y)
    np.testing.assert_array_equal(zone.variables["Density"][..., 0], DENSITY)


@pytest.mark.parametrize("write", [write_adf, lambda path: write_with_vtk(path, "Appended")])
def test_truncation_is_refused(tmp_path, write):
    path = write(tmp_path / "flow")
    content = path.read_bytes()
    for share in (0.1, 0.4, 0.6):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(UserError, match="truncated"):
            read_zone(path)


def test_values_missing_from_a_vts_are_refused(tmp_path):
    path = write_with_vtk(tmp_path / "flow.vts", "Ascii")
    path.write_text(path.read_text().replace("0 5 0 4", "0 6 0 4"))
    with pytest.raises(UserError, match="damaged"):
        read_zone(path)
