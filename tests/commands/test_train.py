"""`flogen train` as a user meets it."""

import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from tests.support import SMALL, weights_of, write_database


@pytest.fixture
def train(flogen, profiles, no_report):
    return lambda *options, **kind: flogen(
        "train", f"data.path={profiles}", "trainer.epochs=1", *SMALL, *options, **kind
    )


def test_the_run_folder_is_complete_and_the_model_has_learnt(run):
    names = {
        "config.yaml",
        "best.pt",
        "last.pt",
        "history.csv",
        "metrics.json",
        "errors.csv",
        "report.html",
        "train.log",
    }
    assert {path.name for path in run.iterdir()} == names
    errors = {
        m["predictor"]: m["value"]
        for m in json.loads((run / "metrics.json").read_text())["metrics"]
        if m["channel"] == "mean"
    }
    assert errors["model"] < errors["copy the prior"] / 5
    assert "\r" not in (run / "train.log").read_text()


def test_help_imports_no_torch():
    code = "import sys, flogen.cli as c; c.main(['--help']); c.main(['train', '-h']); assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "encoder=conv|film|mlp|resnet18|unet" in result.stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("encoder=resnet", "Did you mean resnet18"),
        ("encodr=conv", "Did you mean encoder"),
        ("trainer.epoch=3", "Did you mean trainer.epochs"),
        ("batch_size=3", "Did you mean trainer.batch_size"),
        ("+trainer.epoch=3", "Did you mean epochs"),
        ("trainer.epochs=many", "trainer.epochs has a value of the wrong type"),
        ("trainer.epochs=0", "above 0"),
        ("trainer.device=tpu", "auto, cpu, cuda"),
        ("concat=ed,ved", "-m"),
        ("seed=[1", "Cannot read"),
        ("data.path=absent.h5", "absent.h5 does not exist"),
        (f"data.path={__file__}", "is not an HDF5 file"),
        ("data.outputs=[cq]", "no channel cq"),
        ("data.inputs=cp", "in brackets"),
        ("eddy=filter", "belongs to another experiment"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(train, option, message):
    assert message in train(option, fails=True)
    assert not list(Path().glob("outputs/*"))


def test_a_run_never_overwrites_another(train):
    train("hydra.run.dir=mine")
    before = {path: path.read_bytes() for path in Path("mine").iterdir()}
    assert "resume=" in train("hydra.run.dir=mine", "seed=1", fails=True)
    assert {path: path.read_bytes() for path in Path("mine").iterdir()} == before


def test_awkward_paths_work_and_so_does_the_printed_line(train, flogen):
    data = write_database(Path("é, M=0.7 (a).h5"))
    line = train(f"data.path={data}", "hydra.run.dir=my run, a=1").splitlines()[-1]
    assert "Wrote 4 cases" in flogen(*shlex.split(line)[1:], "plot=false")


def test_resume_extends_a_run_but_refuses_other_changes(train, flogen):
    data = write_database(Path("own.h5"))
    train(f"data.path={data}", "hydra.run.dir=run")
    flogen("train", "resume=run", "trainer.epochs=3")
    assert [row["epoch"] for row in csv.DictReader(Path("run/history.csv").read_text().splitlines())] == ["0", "1", "2"]
    assert "cannot change on resume" in flogen("train", "resume=run", "optimizer.lr=1", fails=True)
    data.rename("moved.h5")
    flogen("train", "resume=run", "data.path=moved.h5")
    flogen("predict", "checkpoint=run", "plot=false")
    other = write_database(Path("other.h5"), airfoils=9)
    assert "other data" in flogen("train", "resume=run", f"data.path={other}", fails=True)
    assert "no run to resume" in flogen("train", "resume=nowhere", fails=True)


def test_a_run_killed_in_its_first_epoch_resumes_from_its_config(train, flogen):
    train("hydra.run.dir=run")
    expected = weights_of("run/last.pt")
    for path in Path("run").glob("*.pt"):
        path.unlink()
    flogen("train", "resume=run")
    assert_close(weights_of("run/last.pt"), expected, rtol=0, atol=0)


def test_users_add_options_and_their_classes_need_trust(flogen, profiles, monkeypatch, no_report):
    Path("mine/encoder").mkdir(parents=True)
    Path("mine/own_encoder.py").write_text("from flogen.models.mlp import MlpEncoder\nclass Own(MlpEncoder): ...\n")
    Path("mine/encoder/own.yaml").write_text("defaults: [mlp]\n_target_: own_encoder.Own\nhidden_dims: [5]\n")
    monkeypatch.syspath_prepend("mine")
    output = flogen(
        "train",
        "encoder=own",
        "--config-dir",
        "mine",
        "decoder=mlp",
        f"data.path={profiles}",
        "trainer.epochs=1",
        "hydra.run.dir=run",
    )
    assert output.rstrip().endswith("trust=true")
    assert "own_encoder.Own, which is not part of flogen" in flogen("predict", "checkpoint=run", fails=True)
    flogen("predict", "checkpoint=run", "trust=true", "plot=false")


def test_fine_tuning_starts_from_the_checkpoint_and_can_freeze_its_encoder(flogen, run, no_report):
    data = write_database(Path("few.h5"), airfoils=4)
    options = [f"finetune.checkpoint={run}", "finetune.freeze_encoder=true", f"data.path={data}", "trainer.epochs=2"]
    flogen("train", *options, "optimizer.lr=1e-4", "hydra.run.dir=tuned")
    before, after = weights_of(run / "best.pt"), weights_of("tuned/last.pt")
    changed = {key for key in before if not key.startswith("tables") and not torch.equal(before[key], after[key])}
    assert {key.split(".")[1] for key in changed} == {"concatenator", "decoder"}
    assert max((before[key] - after[key]).abs().max() for key in changed) < 0.01
