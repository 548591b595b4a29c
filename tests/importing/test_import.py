"""`flogen import`, from a cases table and from floGen's pair of arrays."""

import shutil

import numpy as np
import pytest

from flogen.airfoil.database import open_database
from flogen.cli import main
from flogen.importing.survey import take_survey
from tests.importing.joukowski import EXAMPLE, Joukowski, imported, run_import, write_columns

TABLE = EXAMPLE.read_text()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE.parent, tmp_path / "my cases")


@pytest.mark.parametrize(("kind", "shape"), [("field", (3, 4, 193, 49)), ("surface", (3, 2, 144))])
def test_the_example_meets_the_solvers_forces(folder, kind, shape):
    database = imported(folder, TABLE, f"kind={kind}")
    assert database.fields.shape == shape
    forces = take_survey(database).forces
    np.testing.assert_allclose(forces["cl"], database.coefficients["cl"], atol=5e-4)
    np.testing.assert_allclose(forces["cd"], database.coefficients["cd"], atol=5e-4)


def test_conditions_come_from_the_files_and_from_further_columns(folder):
    database = imported(
        folder,
        "Airfoil;Solution;Grid;Prior;Flap [deg];ID;Remark\n"
        "rae;foil0_case1.q;foil0_case0.xyz;no;0,5;1;slow\n"
        "other;foil1_case0.q;foil1_case0.xyz;yes;1;2;\n"
        "rae;foil0_case0.q;foil0_case0.xyz;TRUE;2,25;3;\n",
    )
    assert database.condition_names == ["aoa", "mach", "flap"]
    assert database.conditions.tolist() == [[0.035, 0.73, 0.5], [1.994, 0.7495, 1], [2, 0.73, 2.25]]
    assert (database.series.tolist(), database.is_prior.tolist()) == ([0, 1, 0], [False, True, True])
    assert database.attributes["reynolds"] == 6.5e6


def test_a_varying_reynolds_number_becomes_a_condition(tmp_path):
    foil = Joukowski()
    write_columns(tmp_path / "a.csv", x=foil.x, y=foil.y, cp=foil.cp)
    database = imported(tmp_path, "series,solution,alpha [rad],Re\n1,a.csv,0.1,1e6\n2,a.csv,0.1,2e6\n")
    assert database.condition_names == ["aoa", "reynolds"]
    np.testing.assert_allclose(database.conditions, [[5.729578, 1e6], [5.729578, 2e6]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.035", "0.35", "line 3: aoa is given as 0.35, but"),
        ("0.73,0,", "0.73,1,", "line 3: series 0 has a second prior"),
        ("0.7495,1,", "0.7495,0,", "line 4: series 1 has no prior"),
        ("0.73,0,", "0.73,2,", "line 3: prior is '2'"),
        ("foil0_case1.q", "missing.q", "line 3: there is no file"),
        ("foil0_case0.xyz,foil0_case1.q", "foil1_case0.xyz,foil0_case1.q", "line 3: the mesh of"),
        ("foil0_case0.xyz,foil0_case1.q", ",foil0_case1.q", "has no coordinates"),
        ("0.2937821", "nan", "line 3: cl is 'nan'"),
        ("solution", "file", "no column solution"),
    ],
)
def test_a_bad_row_is_named_and_the_old_output_kept(folder, capsys, old, new, message):
    (folder / "db.h5").write_text("earlier")
    assert run_import(folder, TABLE.replace(old, new)) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in folder.glob("*.h5")] == ["earlier"]


def test_no_input_is_overwritten(folder, capsys):
    (folder / "foil0_case1.q").rename(folder / "db.h5")
    assert run_import(folder, TABLE.replace("foil0_case1.q", "db.h5")) == 1
    assert "is an input" in capsys.readouterr().err


INDEX = np.array([[7, 0, 1, 0.0, 0.3, 9], [3, 5, 5, 2.0, 0.3, 9], [7, 1, 1, 4.0, 0.3, 9]])
FOILS = [Joukowski(aoa, centre=-0.01 * airfoil + 0.05j) for airfoil, aoa in INDEX[:, [0, 3]]]


def import_pair(folder, data, index, *options):
    np.save(folder / "data.npy", data)
    np.save(folder / "index.npy", index)
    paths = [f"{key}={folder / name}" for key, name in [("data", "data.npy"), ("index", "index.npy")]]
    return main(["import", *paths, f"output={folder / 'db.h5'}", *options])


def test_a_pair_of_fields(tmp_path):
    data = np.array([np.concatenate([foil.nodes, foil.fields])[:, ::-1] for foil in FOILS])
    assert import_pair(tmp_path, data, INDEX, "channels=[p,T,u,v]", "conditions=[aoa,mach]") == 0
    database = open_database(tmp_path / "db.h5")
    np.testing.assert_allclose(database.fields, [foil.fields for foil in FOILS], rtol=1e-6)
    assert (database.series.tolist(), database.is_prior.tolist()) == ([0, 1, 0], [False, True, True])
    np.testing.assert_allclose(take_survey(database).forces["cl"], [foil.cl for foil in FOILS], atol=5e-3)


@pytest.mark.parametrize("has_x", [False, True])
def test_a_pair_of_profiles(tmp_path, has_x):
    data = np.array([[foil.y, foil.cp] for foil in FOILS])
    np.save(tmp_path / "x.npy", FOILS[0].x)
    assert import_pair(tmp_path, data, INDEX, "channels=[cp]", *[f"x={tmp_path / 'x.npy'}"] * has_x) == 0
    database = open_database(tmp_path / "db.h5")
    assert (database.channels, database.mesh is not None) == (["y", "cp"][has_x:], has_x)
    np.testing.assert_allclose(database.fields, data[:, int(has_x) :], rtol=1e-6)


def test_faults_of_a_pair_are_named(tmp_path, capsys):
    data = np.array([[foil.x, foil.y, foil.cp] for foil in FOILS])
    faults = {
        "needs 3 rows": (data, INDEX[:2]),
        "airfoil 7 has no prior": (data[:2], INDEX[:2]),
        "rows 0 and 2 are one airfoil": (data[[0, 2, 1]], INDEX),
        "row 1: a value is inf": (data + np.array([0, np.inf, 0])[:, None, None], INDEX),
        "has 2 channels": (data[:, 1:], INDEX),
    }
    for message, pair in faults.items():
        assert import_pair(tmp_path, *pair, "channels=[x,y,cp]") == 1
        assert message in capsys.readouterr().err


def test_what_is_assumed_or_left_out_is_said(tmp_path, capsys, caplog):
    foil = Joukowski()
    write_columns(tmp_path / "a.csv", x=foil.x, y=foil.y, cp=foil.cp)
    write_columns(tmp_path / "b.csv", x=foil.x, y=foil.y, cp=foil.cp, cf=foil.cf)
    table = "Unnamed: 0,series,solution,aoa,L/D,hours\n0,a,a.csv,4,60,2\n1,b,b.csv,4,70,3\n"
    assert imported(tmp_path, table).condition_names == ["aoa", "hours"]
    said = "".join(capsys.readouterr()) + caplog.text
    assert "as conditions: hours" in said
    assert "cf is left out" in said


def test_a_table_without_numbers(folder):
    table = "series,grid,solution\nrae,foil0_case0.xyz,foil0_case0.q\nthick,foil1_case0.xyz,foil1_case0.q\n"
    assert imported(folder, table).conditions[:, 0].tolist() == [2, 1.994]
