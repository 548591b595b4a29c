"""`flogen inspect`."""

import shutil

import h5py
import numpy as np
import torch

from flogen.airfoil.database import open_database
from flogen.cli import main
from flogen.files import locate
from flogen.importing.survey import suspicious_cases, take_survey
from flogen.training.checkpoint import Checkpoint
from tests.importing.joukowski import EXAMPLE

SURFACES = locate("package://flogen/examples/surface.h5")


def inspect(folder, capsys, *options):
    assert main(["inspect", *options, f"output={folder / 'picture.png'}"]) == 0
    assert (folder / "picture.png").read_bytes().startswith(b"\x89PNG")
    return capsys.readouterr().out


def test_sound_data_raises_no_suspicion():
    database = open_database(SURFACES)
    assert suspicious_cases(database, take_survey(database)) == []


def test_planted_faults_are_listed(tmp_path, capsys):
    with h5py.File(shutil.copyfile(SURFACES, tmp_path / "db.h5"), "r+") as file:
        file["fields"][10, 0, 3] = np.nan
        file["fields"][20] = file["fields"][19]
        file["fields"][30, 1] *= 1000
        file["coefficients"][40, 0] += 0.1
    lines = inspect(tmp_path, capsys, f"input={tmp_path / 'db.h5'}").splitlines()
    for row, words in {10: "NaN", 20: "values of row 19", 30: "far beyond", 40: "the solver gave"}.items():
        assert any(line.startswith(f"{row} ") and words in line for line in lines)


def test_a_solver_file(tmp_path, capsys):
    paths = f"input={EXAMPLE.with_name('foil0_case0.q')}", f"grid={EXAMPLE.with_name('foil0_case0.xyz')}"
    report = inspect(tmp_path, capsys, *paths)
    assert all(words in report for words in ("193x49", "mach 0.73", "wall nodes 24..168", "cl 0.66"))


def test_a_run_folder(tmp_path, capsys):
    history = [{"epoch": 1, "train_loss": 0.5, "val_error": 0.25}]
    description = {"ranges": {"aoa": [-1.0, 3.5]}}
    Checkpoint(tmp_path / "best.pt", {"seed": 3}, description, {"w": torch.zeros(6, 7)}, history).save()
    report = inspect(tmp_path, capsys, f"input={tmp_path}")
    assert all(words in report for words in ("42 stored numbers", "[-1, 3.5]", "0.25"))


def test_a_database_of_fields_is_drawn(tmp_path, capsys):
    assert main(["import", f"cases={EXAMPLE}", f"output={tmp_path / 'db.h5'}"]) == 0
    assert "193x49 nodes" in inspect(tmp_path, capsys, f"input={tmp_path / 'db.h5'}")
