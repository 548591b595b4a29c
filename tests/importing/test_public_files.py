"""Files that other people's solvers wrote. They are not ours to ship: FLOGEN_DATA names their folder."""

import os
from pathlib import Path

import pytest
from pytest import approx

from flogen.airfoil.database import open_database
from flogen.cli import main
from flogen.errors import UserError
from flogen.formats.detect import read_zone, read_zones
from flogen.importing.cases import Case
from flogen.importing.loads import coefficients_of_flow
from flogen.importing.reader import CaseReader
from flogen.importing.survey import take_survey
from flogen.importing.variables import to_plane

DATA = Path(os.environ.get("FLOGEN_DATA", ""))
FORMATS = DATA / "formats"
pytestmark = pytest.mark.skipif("FLOGEN_DATA" not in os.environ, reason="FLOGEN_DATA is not set")


def read(solution, grid=None, **stated):
    return CaseReader().read(Case("", FORMATS / solution, grid and FORMATS / grid, stated=stated))


@pytest.mark.parametrize(
    ("name", "shape", "variable", "ranges"),
    [
        ("plot3d/n0012_113-33.p2dfmt", (113, 33), "x", [(-484.457, 501)]),
        ("plot3d/n4412hypf_113.p3dbin", (2, 113, 33), "x", [(-100, 100)]),
        ("plot3d/multi-bin-2D.q", (11, 17), "density", [(0.40666, 2.694), (0.26623, 1.294)]),
        ("cgns/unifoil_vol.hdf5.cgns.gz", (305, 2, 85), "Density", [(0.977291, 1.01531)]),
        ("tecplot/LES_meanfield_nasahump2009_tec.dat.gz", (207, 23), "u/U_in", [(-0.220374, 1.22442)]),
        ("tecplot/n0012cp_cfl3d_sa.dat", (513,), "cp", [(-0.41348,), (-5.6638,), (-11.16,)]),
        ("tecplot/tsfoil_rae2822_cpxs.dat", (200,), "X", [(-5, 5)]),
        ("surface/xfoil_naca2412_a0.txt", (35,), "Cp", [(-0.58487, 0.96006)]),
        ("surface/rae2822.dat", (129,), "x", [(0, 1)]),
        ("surface/e850.dat", (68,), "x", [(0, 1)]),
    ],
)
def test_contents(name, shape, variable, ranges):
    for zone, expected in zip(read_zones(FORMATS / name), ranges, strict=True):
        values = zone.variables[variable]
        assert zone.shape == shape
        assert (values.min(), values.max())[: len(expected)] == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("plot3d/multi-bin.xyz", r"three-dimensional \(8x12x12"),
        ("plot3d/multi-bin.q", r"three-dimensional \(8x12x12"),
        ("vts/multicomb_0.vts", r"three-dimensional \(6x12x9|through VTK"),
        ("surface/naca2412.dat", "line 2"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(UserError, match=message):
        to_plane(read_zone(FORMATS / name, "1"))


def test_forces():
    flow = read("plot3d/plot3d_sol.bin.gz", "plot3d/plot3d_grid.xyz.gz", mach=0.76, aoa=1.21439, reynolds=5e6)
    forces = coefficients_of_flow(flow)
    assert (flow.wall, flow.nodes.shape[1:]) == ((40, 340), (381, 97))
    assert (forces["cl"], forces["cd"]) == approx((0.699999, 0.010338), abs=5e-4)
    assert forces["cd_pressure"] == approx(0.004365, abs=1e-6)
    forces = coefficients_of_flow(read("cgns/unifoil_vol.hdf5.cgns.gz"))
    assert forces["cd_pressure"] == approx(0.00168503, abs=1e-8)
    forces = coefficients_of_flow(read("surface/su2_v6_surface_flow.csv", aoa=1.25))
    assert (forces["cl"], forces["cd_pressure"]) == approx((0.330430, 0.021658), abs=1e-6)
    assert coefficients_of_flow(read("surface/xfoil_naca2412_a0.txt"))["cl"] == approx(0.253, abs=1e-3)
    forces = coefficients_of_flow(read("tecplot/tsfoil_rae2822_cpxs.dat", "surface/rae2822.dat"))
    assert forces["cl"] == approx(0.631783, abs=5e-3)


def test_all_six_cfl3d_cases(tmp_path):
    assert main(["import", f"cases={DATA / 'airfoils/plot3d/cases.csv'}", f"output={tmp_path / 'db.h5'}"]) == 0
    database = open_database(tmp_path / "db.h5")
    forces = take_survey(database).forces
    for name in ("cl", "cd"):
        assert forces[name] == approx(database.coefficients[name], abs=5e-4)
