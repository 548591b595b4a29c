"""What `flogen predict` needs: a prior in a checkpoint's layout, and CSV and .vts output."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from flogen.airfoil.database import open_database
from flogen.cli import main
from flogen.errors import UserError
from flogen.importing.convert import write_as
from flogen.importing.prior import read_prior
from flogen.importing.survey import take_survey
from tests.importing.joukowski import EXAMPLE, Joukowski, write_columns

SOLUTION, GRID = EXAMPLE.with_name("foil0_case0.q"), str(EXAMPLE.with_name("foil0_case0.xyz"))


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    path = tmp_path_factory.mktemp("example") / "db.h5"
    main(["import", f"cases={EXAMPLE}", f"output={path}"])
    return open_database(path)


@pytest.fixture(scope="module")
def surfaces():
    return open_database("package://flogen/examples/surface.h5")


def test_a_field_gives_the_solvers_own_surface(surfaces):
    prior = read_prior(SOLUTION, GRID, {}, surfaces.layout)
    truth = surfaces.fields[surfaces.prior_row[surfaces.rows_of[0][0]]]
    assert prior.conditions.tolist() == [[2, 0.73]]
    np.testing.assert_allclose(prior.mesh[0], surfaces.mesh[0], atol=1e-6)
    assert (np.abs(prior.fields[0] - truth).mean(axis=1) < [0.005, 0.0004]).all()


def test_a_checkpoint_whose_i_runs_the_other_way(surfaces):
    usual = surfaces.layout
    turned = replace(usual, channels=["cf", "cp"], outline=[own[::-1] for own in usual.outline])
    first, second = (read_prior(SOLUTION, GRID, {}, layout) for layout in (usual, turned))
    np.testing.assert_array_equal(second.fields[0, ::-1, ::-1], first.fields[0] * [[1], [-1]])
    assert take_survey(second).forces["cd"] == pytest.approx(take_survey(first).forces["cd"])


def test_nodes_are_averaged_to_cells(fields):
    prior = read_prior(EXAMPLE, None, {}, replace(fields.layout, grid=[192, 48]))
    np.testing.assert_allclose(prior.fields[1, :, 70, 9], fields.fields[1, :, 70:72, 9:11].mean((1, 2)), rtol=1e-6)


def test_a_profile_is_resampled_or_refused(tmp_path, surfaces, fields):
    foil = Joukowski(points=250)
    path = write_columns(tmp_path / "a.csv", x=foil.x, y=foil.y, cp=foil.cp)
    layout, given = replace(surfaces.layout, channels=["cp"]), {"aoa": 4, "mach": 0.3}
    prior = read_prior(path, None, given, layout)
    np.testing.assert_allclose(prior.mesh[0, 0], surfaces.mesh[0, 0], atol=0.02)
    assert take_survey(prior).forces["cl"] == pytest.approx(foil.cl, abs=2e-3)
    refusals = {
        "prior.mach=": ({"aoa": 4}, layout),
        "Did you mean mach": ({"macj": 4}, layout),
        r"channels=\[cp\]": (given, surfaces.layout),
        "is a surface": (given, fields.layout),
    }
    for message, arguments in refusals.items():
        with pytest.raises(UserError, match=message):
            read_prior(path, None, *arguments)


def test_csv(tmp_path, surfaces):
    database = replace(read_prior(EXAMPLE, None, {}, surfaces.layout), channels=["=cp", "cf"])
    write_as(database, tmp_path / "polar.csv")
    polar, points = pd.read_csv(tmp_path / "polar.csv"), pd.read_csv(tmp_path / "polar_points.csv")
    np.testing.assert_allclose(polar[["aoa", "cl"]], pd.read_csv(EXAMPLE)[["aoa", "cl"]])
    last = points[points["case"] == 2]
    np.testing.assert_allclose(last[["'=cp", "cf"]].T, database.fields[2], rtol=1e-7)
    np.testing.assert_allclose(last["y"], np.convolve(database.mesh[1, 1], [0.5, 0.5], "valid"), rtol=1e-7)


def test_a_companion_file_never_replaces_an_input(tmp_path, fields):
    (tmp_path / "polar_points.csv").write_text("mine")
    with pytest.raises(UserError, match="is an input"):
        write_as(replace(fields, path=tmp_path / "polar_points.csv"), tmp_path / "polar.csv")
    (tmp_path / "cases.csv").write_text("series,solution,aoa\na,polar_points.csv,2\n")
    with pytest.raises(UserError, match="is an input"):
        write_as(fields, tmp_path / "polar.csv", [tmp_path / "cases.csv"])


@pytest.mark.parametrize("form", ["nodes", "cells", "surface"])
def test_vtk_reads_the_vts_back(tmp_path, fields, surfaces, form):
    reader = pytest.importorskip("vtkmodules.vtkIOXML").vtkXMLStructuredGridReader()
    from vtkmodules.util.numpy_support import vtk_to_numpy

    layouts = {"nodes": fields.layout, "cells": replace(fields.layout, grid=[192, 48]), "surface": surfaces.layout}
    database = read_prior(EXAMPLE, None, {}, layouts[form])
    write_as(database, tmp_path / "flow.vts")
    members = [entry.get("file") for entry in ElementTree.parse(tmp_path / "flow.pvd").iter("DataSet")]
    assert len(members) == 3
    reader.SetFileName(str(tmp_path / members[2]))
    reader.Update()
    grid = reader.GetOutput()
    data = grid.GetPointData() if form == "nodes" else grid.GetCellData()
    for name, values in zip(database.channels, database.fields[2], strict=True):
        np.testing.assert_array_equal(vtk_to_numpy(data.GetArray(name)), values.ravel(order="F"))
    np.testing.assert_array_equal(vtk_to_numpy(grid.GetPoints().GetData())[:, :2], database.mesh[1].T.reshape(-1, 2))
    assert grid.GetFieldData().GetArray("aoa").GetValue(0) == 1.994


def test_our_vts_serves_as_a_prior(tmp_path, fields):
    pytest.importorskip("vtkmodules")
    write_as(read_prior(SOLUTION, GRID, {}, fields.layout), tmp_path / "flow.vts")
    np.testing.assert_array_equal(
        read_prior(tmp_path / "flow.vts", None, {}, fields.layout).fields[0], fields.fields[0]
    )
