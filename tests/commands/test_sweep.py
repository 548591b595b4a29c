"""Sweeps: the ranking, failures, isolation between runs, and Hydra's plugins."""

import csv
import gc
from pathlib import Path

import pytest
from omegaconf import OmegaConf
from torch.testing import assert_close

import flogen as package
from flogen.airfoil.task import AirfoilTask
from tests.support import SMALL, finish, spawn, weights_of


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def options(profiles):
    return ["train", f"data.path={profiles}", "trainer.epochs=2", *SMALL, "hydra.sweep.dir=sweep"]


def test_a_failed_run_is_shown_and_stops_no_other(flogen, options, no_report, capsys):
    with pytest.raises(SystemExit, match="2 of 6 runs failed"):
        flogen(*options, "decoder_input_layer=1,2.5", "-m", "code_layer=[0],[4,4],none")
    assert "Run 3 failed" in capsys.readouterr().err
    rows = table("sweep/sweep.csv")
    errors = [float(row["val_error"]) for row in rows[:4]]
    assert errors == sorted(errors)
    assert all("code_layer=[0]" in row["failure"] for row in rows[4:])
    Path("sweep/1/metrics.json").unlink()
    assert "have not finished: 1" in flogen("predict", "checkpoint=sweep", fails=True)
    with pytest.raises(SystemExit, match="already holds a sweep"):
        flogen(*options, "-m", "seed=0,1")


def test_runs_leak_nothing_and_make_an_ensemble(flogen, options, no_report):
    def tasks():
        gc.collect()
        return sum(type(thing) is AirfoilTask for thing in gc.get_objects())

    before = tasks()
    flogen(*options, "concat=ved", "-m", "seed=1,0")
    assert tasks() <= before
    flogen(*options, "concat=ved", "hydra.run.dir=alone")
    assert_close(weights_of("sweep/1/last.pt"), weights_of("alone/last.pt"), rtol=0, atol=0)
    ensemble, members = package.load("sweep"), [package.load(f"sweep/{number}") for number in range(2)]
    together, (first, second) = ensemble(ensemble.read(), aoa=3), (m(m.read(), aoa=3).fields for m in members)
    assert_close(together.fields, (first + second) / 2)
    assert_close(together.spread["fields"], (first - second).abs() / 2**0.5)
    flogen("predict", "checkpoint=[sweep/0,sweep/1]", "output=polar.csv")
    assert float(table("polar.csv")[0]["cl_interval"]) > 0
    assert "coverage" in flogen("evaluate", "checkpoint=sweep")


def test_cross_validation_ends_in_one_summary(flogen, options, no_report):
    flogen(*options, "-m", "data.folds=3", "data.fold=range(3)")
    (summary,), runs = table("sweep/summary.csv"), table("sweep/sweep.csv")
    column = "test mean nrmse (%)"
    assert float(summary[column]) == pytest.approx(sum(float(run[column]) for run in runs) / 3)
    assert "no test split in common" in flogen("evaluate", "checkpoint=sweep", fails=True)


@pytest.mark.parametrize(("launcher", "plugin"), [("gpus", "joblib"), ("slurm_local", "submitit")])
def test_launchers(options, tmp_path, launcher, plugin):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    finish(spawn(*options, "-m", "seed=0,1", f"hydra/launcher={launcher}", cwd=tmp_path))
    assert {row["seed"] for row in table(tmp_path / "sweep/sweep.csv")} == {"0", "1"}


def test_optuna_minimises_the_validation_error(flogen, options, no_report):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    flogen(*options, "-m", "hydra/sweeper=search", "hydra.sweeper.n_trials=3")
    best = OmegaConf.load("sweep/optimization_results.yaml").best_value
    assert best == pytest.approx(float(table("sweep/sweep.csv")[0]["val_error"]))
