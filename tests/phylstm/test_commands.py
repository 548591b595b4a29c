"""The commands, as a user runs them."""

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import flogen
from flogen.cli import main
from flogen.report.metrics import read_metrics
from flogen.training.checkpoint import read_checkpoint
from flogen.training.trainer import Trainer
from phylstm import experiment
from tests.phylstm.magnet import SMALL, rms, simulate, write_records


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes longer than these tests' training."""
    monkeypatch.setattr(experiment, "write_report", lambda *arguments: None)


def predict(run, *options):
    return main(["predict", f"checkpoint={run}", "plot=false", *options])


def test_evaluate_reports_the_error_of_what_predict_writes(magnet_run, magnet_file, tmp_path):
    assert predict(magnet_run, "warmup=20", f"output={tmp_path / 'p.h5'}", "plot=true") == 0
    assert main(["evaluate", f"checkpoint={magnet_run}", "warmup=20", "score_from=50", f"output={tmp_path}"]) == 0
    with h5py.File(tmp_path / "p.h5") as predicted, h5py.File(magnet_file) as truth:
        assert list(predicted) == ["test_0"]
        assert set(predicted["test_0"]) == {*truth["test_0"], "field_rate", "eddy_field"}
        error = (predicted["test_0/field"][:] - truth["test_0/field"][:])[50:]
    figures = {m.predictor: m for m in read_metrics(tmp_path) if m.name == "rmse"}
    assert figures["model"].value == pytest.approx(rms(error))
    assert figures["model"].count == 550
    assert 10 * figures["model"].value < figures["curve"].value < figures["line"].value
    assert (tmp_path / "report.html").read_text().count("<img") == 4
    assert (tmp_path / "p.png").exists()


def test_predict_needs_no_field_and_equals_python(magnet_run, tmp_path):
    columns = simulate(8)
    pd.DataFrame(columns).drop(columns="field").to_csv(tmp_path / "in.csv", index=False)
    assert predict(magnet_run, f"input={tmp_path / 'in.csv'}", f"output={tmp_path / 'out.csv'}") == 0
    expected = flogen.load(magnet_run).predict(columns["current"], columns["time"], {"temperature": 30})
    assert_allclose(pd.read_csv(tmp_path / "out.csv")["field"], expected.field, atol=1e-9)


def test_predict_warns_of_input_unlike_the_trainings(magnet_run, tmp_path, capsys):
    columns = simulate(8)
    path = write_records(
        tmp_path / "in.h5", {"a": columns | {"current": 2 * columns["current"], "time": 1e3 * columns["time"]}}
    )
    assert predict(magnet_run, f"input={path}", f"output={tmp_path / 'p.h5'}") == 0
    printed = capsys.readouterr().out
    assert "extrapolated" in printed
    assert "Check the unit of time" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "warmup=-1"], "negative"),
        (["predict", "target_cl=[0.5]"], "for airfoil models"),
        (["predict", "target_cl=0"], "for airfoil models"),
        (["predict", "conditions.aoa=0"], "for airfoil models"),
        (["predict", "input={folder}", "output={folder}/in.h5"], "is an input"),
        (["evaluate", "warmup=50", "score_from=10"], "was shown"),
        (["evaluate", "score_from=600"], "none is scored"),
    ],
)
def test_bad_requests_are_refused(magnet_run, tmp_path, capsys, arguments, message):
    write_records(tmp_path / "in.h5", {"a": simulate(0, 50)})
    assert main([*(item.format(folder=tmp_path) for item in arguments), f"checkpoint={magnet_run}"]) == 1
    assert message in capsys.readouterr().err


def test_a_resumed_run_equals_an_unbroken_one(magnet_run, magnet_file, tmp_path, monkeypatch, no_pictures):
    train_epoch = Trainer.train_epoch

    def interrupt_the_second(trainer, epoch):
        if epoch:
            raise KeyboardInterrupt
        return train_epoch(trainer, epoch)

    options = [f"data.path={magnet_file}", "data.covariates=[temperature]", "trainer.epochs=2"]
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_epoch", interrupt_the_second)
        assert main(["train", *SMALL, *options, f"hydra.run.dir={tmp_path}"]) == 130
    assert main(["train", f"resume={tmp_path}"]) == 0
    resumed, unbroken = (read_checkpoint(folder / "last.pt").weights for folder in (tmp_path, magnet_run))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_a_sweep_on_one_csv_record_is_an_ensemble(tmp_path, no_pictures):
    columns = simulate(0, 200, hold=6)
    pd.DataFrame(columns).to_csv(tmp_path / "m.csv", index=False)
    options = [f"data.path={tmp_path / 'm.csv'}", "trainer.epochs=1", f"hydra.sweep.dir={tmp_path / 'sweep'}"]
    assert main(["train", "-m", *SMALL, *options, "eddy=none,head"]) == 0
    members = [flogen.load(path) for path in (tmp_path / "sweep").glob("*/best.pt")]
    mean = np.mean([member.predict(columns["current"]) for member in members], axis=0)
    assert len(members) == 2
    assert_allclose(flogen.load(tmp_path / "sweep").predict(columns["current"]), mean, atol=1e-12)
    assert predict(tmp_path / "sweep") == 0


@pytest.mark.parametrize("difference", ["data", "split"])
def test_an_ensemble_is_not_tested_on_what_a_member_may_have_trained_on(tmp_path, capsys, no_pictures, difference):
    paths = [write_records(tmp_path / f"{seed}.h5", {"run": simulate(seed, 200, hold=6)}) for seed in (0, 1)]
    sweeps = {
        "data": [f"data.path={paths[0]},{paths[1]}"],
        "split": [f"data.path={paths[0]}", "data.test_fraction=0.4,0.1"],
    }
    options = [*sweeps[difference], "eddy=none", "trainer.epochs=1", f"hydra.sweep.dir={tmp_path / 'sweep'}"]
    assert main(["train", "-m", *SMALL, *options]) == 0
    assert main(["evaluate", f"checkpoint={tmp_path / 'sweep'}"]) == 1
    assert "no test split in common" in capsys.readouterr().err
    assert predict(tmp_path / "sweep", f"input={paths[0]}") == 0


def test_inspect_lists_every_fault(tmp_path, capsys):
    columns = simulate(0)
    columns["field"][[100, 300]] = np.nan, 9
    columns["time"][400:] += 60
    path = write_records(tmp_path / "m.h5", {"run": columns})
    assert main(["inspect", f"input={path}", f"output={tmp_path / 'm.png'}"]) == 0
    printed = capsys.readouterr().out
    for note in ("row 100: field is nan", "row 300: field has a spike", "row 400: time has a gap"):
        assert note in printed
    assert (tmp_path / "m.png").exists()


def test_onnx_step_matches_torch_at_several_batch_sizes(magnet_run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    checkpoint = read_checkpoint(magnet_run)
    for name in ("network.head.2.weight", "network.lstm.weight_hh_l0"):
        checkpoint.weights[name].normal_(generator=torch.Generator().manual_seed(0))
    checkpoint.weights["residual_std"].fill_(0.05)  # so that a wrong LSTM would show in the field
    checkpoint.path = tmp_path / "best.pt"
    checkpoint.save()
    assert main(["export", f"checkpoint={tmp_path}"]) == 0
    session, predictor = onnxruntime.InferenceSession(tmp_path / "model.onnx"), flogen.load(tmp_path)
    for batch in (1, 3):
        records = [simulate(seed, 120, jitter=0.4) for seed in range(batch)]
        time, current, field, temperature = (np.stack([r[name] for r in records], 1) for name in records[0])
        field[15:], steps, found = np.nan, np.diff(time, axis=0, prepend=0), []
        state = np.zeros((batch, session.get_inputs()[3].shape[1]))
        for n in range(120):
            given = {"current": current[n], "time_step": steps[n], "measured": field[n], "state": state}
            *fields, state = session.run(None, given | {"covariates": temperature[n, :, None]})
            found.append(fields)
        for index, r in enumerate(records):
            expected = predictor.predict(r["current"], r["time"], {"temperature": r["temperature"]}, r["field"][:15])
            assert (np.abs(np.array(found)[:, :, index].T - expected).max(1) < 1e-4 * np.std(expected, 1)).all()
