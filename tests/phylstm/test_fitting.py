"""The least-squares start, against the simulated magnet's known parameters."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from flogen.compose import compose
from flogen.config import parse
from flogen.errors import UserError
from phylstm.fitting import fit_physics
from phylstm.reading import read_training_records
from phylstm.settings import Settings
from phylstm.stream import Stream, predict_record
from phylstm.task import HysteresisTask
from tests.phylstm import magnet
from tests.phylstm.magnet import named_records, rms, settings_for, simulate, stir, task_for, write_records

LINE_ALONE = ["model.calibration=line", "model.stops=0", "model.bouc_wen_states=0", "eddy=none"]


def error_on(task, split, start=0):
    stream = Stream([task.model], task.data.covariates)
    errors = [predict_record(stream, record, 0).field - record.field[record.lead :] for record in task.splits[split]]
    return rms(np.concatenate([error[start:] for error in errors]))


def test_residual_statistics_are_right_when_field_and_current_are_strongly_correlated(tmp_path):
    records = named_records()
    for columns in records.values():
        columns["field"] = 0.02 * columns["current"] + 5 + 1e-5 * np.sin(columns["time"])
    model = task_for(write_records(tmp_path / "m.h5", records), *LINE_ALONE).model
    current, field = (np.concatenate([records[f"train_{i}"][n] for i in range(3)]) for n in ("current", "field"))
    slope, offset = np.polyfit(current, field, 1)
    residual = field - (slope * current + offset)
    assert float(model.residual_std) == pytest.approx(residual.std(), rel=1e-6)
    assert float(model.residual_mean) == pytest.approx(0, abs=1e-12)
    assert np.hypot(field.std(), slope * current.std()) > 1e5 * residual.std()
    assert_allclose(Stream([model], []).feed([0.0, 100.0]).field, [offset, 100 * slope + offset])


def test_the_eddy_loop_is_found_from_uneven_steps(magnet_file):
    (mode,) = task_for(magnet_file).model.eddy_modes()
    assert mode.time_constant == pytest.approx(magnet.TIME_CONSTANT, rel=0.1)
    assert mode.gain == pytest.approx(magnet.EDDY_GAIN, rel=0.1)


@pytest.mark.parametrize("factors", [{"time": 1e-6}, {"current": 1e-3}, {"field": 1e4}])
def test_changing_a_unit_changes_nothing(tmp_path, stirred, factors):
    records = named_records(jitter=0.4)
    scaled = {name: {key: own[key] * factors.get(key, 1) for key in own} for name, own in records.items()}
    other = stir(task_for(write_records(tmp_path / "m.h5", scaled), "eddy.head=true", "model.layers=2"))
    batch = stirred.draw(torch.Generator().manual_seed(0))
    losses = [[loss.item() for loss in task.losses(batch, task.terms).values()] for task in (stirred, other)]
    assert_allclose(*losses, rtol=1e-3)
    before, after = (predict_record(Stream([t.model], []), t.splits["test"][0], 20) for t in (stirred, other))
    field, time = factors.get("field", 1), factors.get("time", 1)
    assert_allclose(after.field / field, before.field, atol=1e-6, rtol=0)
    assert_allclose(after.field_rate * time / field, before.field_rate, atol=1e-5, rtol=0)
    assert other.model.eddy_modes()[0].time_constant / time == pytest.approx(
        stirred.model.eddy_modes()[0].time_constant, rel=1e-3
    )


def test_held_out_records_do_not_reach_the_fit(tmp_path, magnet_file):
    records = named_records(jitter=0.4) | {"val_0": simulate(7), "test_0": simulate(8)}
    tasks = [task_for(path, "eddy=none") for path in (magnet_file, write_records(tmp_path / "m.h5", records))]
    torch.testing.assert_close(*(task.model.state_dict() for task in tasks), rtol=0, atol=0)


def test_one_record_of_200_points_gives_a_sound_model(tmp_path):
    path = write_records(tmp_path / "m.h5", {"only": simulate(0, samples=200, hold=6)})
    settings = parse(Settings, compose("train", ["experiment=phylstm", f"data.path={path}"]))
    model, new = HysteresisTask(settings, torch.device("cpu")).model, simulate(1, samples=200, hold=6)
    curve = model.physics.curve_field(model.physics.scale(torch.from_numpy(new["current"])[:, None]))
    error = rms(Stream([model], []).feed(new["current"], new["time"]).field - new["field"])
    assert error < 0.2 * rms(curve[:, 0].numpy() - new["field"])


@pytest.mark.parametrize("sign", [1, -1])
def test_saturation_is_known_from_the_other_polarity(tmp_path, sign):
    time = np.arange(1000.0)
    current = sign * (4.5 * np.sin(time / 20) + 3.5)
    path = write_records(
        tmp_path / "m.h5", {"a": {"time": time, "current": current, "field": np.tanh(current / 2) + 7}}
    )
    unseen = -sign * np.linspace(0, 8, 50)
    field = Stream([task_for(path, "eddy=none").model], []).feed(unseen).field
    assert_allclose(field, np.tanh(unseen / 2) + 7, atol=0.02)


def test_the_loop_closes_in_saturation(tmp_path):
    time = np.arange(2000.0)
    current = 2 * np.sin(time / 37) + np.sin(time / 7.1)
    felt = current.copy()
    for n in range(1, len(time)):
        felt[n] = np.clip(felt[n - 1], current[n] - 0.1, current[n] + 0.1)
    path = write_records(tmp_path / "m.h5", {"a": {"time": time, "current": current, "field": np.tanh(felt)}})
    task = task_for(path, "eddy=none", "model.gain_nodes=5")
    physics = task.model.physics
    centre, saturated = physics.opening(physics.scale(torch.tensor([[0.0], [2.8]], dtype=torch.float64)))
    assert centre == 1
    assert saturated < 0.1
    assert error_on(task, "test") < 0.15 * rms(np.tanh(felt) - np.tanh(current))


def test_a_covariate_is_used(tmp_path):
    records = named_records()
    for columns in records.values():
        columns["field"] += 2e-5 * (columns["temperature"] - 25) * columns["current"]
    path = write_records(tmp_path / "m.h5", records)
    blind, told = (error_on(task_for(path, f"data.covariates=[{name}]"), "test") for name in ("", "temperature"))
    assert told < 0.1 * blind


def test_mirrored_copies_are_dropped_where_the_sensor_has_an_offset(tmp_path):
    records = named_records()
    for columns in records.values():
        columns["current"] -= 100
    settings = settings_for(write_records(tmp_path / "m.h5", records), "data.mirror=null", "eddy=none")
    assert len(fit_physics(read_training_records(settings.data), settings).records) == len(records)


@pytest.mark.parametrize("name", ["current", "field"])
def test_a_constant_column_is_refused(tmp_path, name):
    path = write_records(tmp_path / "m.h5", {"only": simulate(0) | {name: np.full(600, 0.1)}})
    with pytest.raises(UserError, match=f"{name} never changes"):
        task_for(path)


@pytest.mark.skipif("FLOGEN_DATA" not in os.environ, reason="FLOGEN_DATA is not set")
def test_least_squares_alone_beats_the_curve_on_measured_ferrite():
    task = task_for(Path(os.environ["FLOGEN_DATA"], "hysteresis/ferrite_3c90.h5"), "eddy=none")
    physics, records = task.model.physics, task.splits["val"]
    current, field = (np.concatenate([getattr(r, name)[100:] for r in records]) for name in ("current", "field"))
    curve = physics.curve_field(physics.scale(torch.from_numpy(current)[:, None]))[:, 0].numpy()
    assert error_on(task, "val", 100) < 0.85 * rms(curve - field)
