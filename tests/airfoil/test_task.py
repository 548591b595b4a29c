"""Databases, splits, scaling, storage and validation."""

from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from flogen.airfoil import storage
from flogen.airfoil.scores import FieldErrors
from flogen.compose import shipped_options
from flogen.errors import UserError
from tests.support import SMALL, trainer_for, write_database

GROUPS = ("encoder", "concat", "code_layer", "decoder_input_layer", "loss", "optimizer", "scheduler")
OPTIONS = [f"{group}={name}" for group in GROUPS for name in shipped_options()[group] if name != "bouc_wen"]


@pytest.mark.parametrize("option", OPTIONS)
def test_every_option_composes_and_takes_a_step(flowfields, option):
    trainer = trainer_for(flowfields, option, *([] if option.startswith("encoder=") else SMALL))
    matrices = [parameter for parameter in trainer.task.model.parameters() if parameter.ndim > 1]
    before = [matrix.clone() for matrix in matrices]
    assert all(np.isfinite(list(trainer.train_epoch(0).values())))
    assert not any(map(torch.equal, before, matrices))


def test_an_epoch_with_a_lucky_field_error_and_twice_the_drag_error_is_not_the_best(flowfields):
    trainer = trainer_for(flowfields, *SMALL)
    names = [f"val_{name}" for name in trainer.task.validate()]
    epochs = [(0.020, 0.002, 1.0), (0.010, 0.002, 2.4), (0.011, 0.002, 1.2)]
    trainer.history = [dict(zip(names, errors, strict=True)) for errors in epochs]
    assert trainer.best_epoch == 2


def put(name, index, value):
    return lambda content: content[name].__setitem__(index, value)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (put("fields", (6, 1, 3), np.nan), "fields row 6 has NaN or infinity in cf"),
        (put("conditions", (2, 0), np.inf), "conditions row 2 has NaN or infinity in aoa"),
        (put("mesh", (3, 1, 0), np.nan), "mesh row 3 has NaN"),
        (put("is_prior", 5, False), "series 1 has no prior"),
        (put("is_prior", 4, True), r"series 1 has 2 priors, in rows \[4, 5\]"),
        (put("series", 7, 99), "series is 99 in row 7"),
        (put("names", "fields", ["cp"]), "fields needs 2 distinct names"),
        (lambda content: content.pop("series"), "no dataset 'series'"),
        (lambda content: content.update(series=content["series"][1:]), "one row for each of 40 cases"),
        (lambda content: content.update(mesh=content["mesh"][..., 3:]), "does not fit values on 24"),
        (lambda content: content.update(series=0 * content["series"], is_prior=np.arange(40) == 0), "too few to split"),
    ],
)
@pytest.mark.parametrize("place", ["device", "file"])
def test_a_faulty_database_is_refused_before_training(tmp_path, edit, message, place):
    with pytest.raises(UserError, match=f"faulty.h5.*{message}"):
        trainer_for(write_database(tmp_path / "faulty.h5", edit=edit), *SMALL, f"data.storage={place}")


def test_constant_channels_and_conditions_and_no_mesh_work(tmp_path):
    def edit(content):
        content["fields"][:, 1], content["conditions"][:, 1] = 3.0, 0.7
        del content["mesh"]

    trainer = trainer_for(write_database(tmp_path / "flat.h5", edit=edit), *SMALL)
    trainer.train_epoch(0)
    assert 0 < trainer.task.validate()["error"] < 1
    assert trainer.task.model.tables["field_errors"][:, 1].abs().max() < 1e-4


def test_scaling_comes_from_the_training_airfoils_alone(profiles):
    task = trainer_for(profiles, *SMALL).task
    fields = task.database.read_fields(task.train_rows).astype(float)
    assert_close(task.model.field_scaler.mean[:, 0].numpy(), fields.mean((0, 2)), check_dtype=False)
    assert_close(task.model.field_scaler.spread[:, 0].numpy(), fields.std((0, 2)), check_dtype=False)
    by_series = fields.reshape(-1, 4, 2, 24)
    change = np.sqrt(
        np.mean([(by_series[:, a] - by_series[:, b]) ** 2 for a in range(4) for b in range(4) if a != b], (0, 1, 3))
    )
    assert_close(task.model.output_scaler.spread[:, 0].numpy(), change, check_dtype=False)


def test_the_gate_starts_from_the_least_squares_share_of_the_prior(profiles):
    task = trainer_for(profiles, *SMALL).task
    fields = task.database.read_fields(task.train_rows).astype(float)
    departures = (fields - fields.mean(0)).reshape(-1, 4, 2, 24)
    priors, targets = (departures[:, list(side)] for side in zip(*permutations(range(4), 2), strict=True))
    slope = (priors * targets).sum((0, 1, 3)) / (priors * priors).sum((0, 1, 3))
    assert_close(task.model.gate_offset[:, 0].numpy(), slope.clip(0, 1) - 1, check_dtype=False, atol=1e-4, rtol=0)


def test_samples_pair_cases_of_one_training_airfoil_in_any_row_order(tmp_path):
    def shuffle(content):
        order = np.random.default_rng(0).permutation(40)
        content.update({name: content[name][order] for name in ("fields", "series", "is_prior", "conditions")})

    path = write_database(tmp_path / "shuffled.h5", edit=shuffle)
    for pairs in ("all", "design"):
        task = trainer_for(path, *SMALL, f"data.pairs={pairs}").task
        targets, priors, *_ = task.draw(torch.manual_seed(0))
        series = task.database.series
        assert (series[targets] == series[priors]).all()
        assert set(series[targets]) == set(range(10)) - {*task.split.val, *task.split.test}
        assert task.database.is_prior[priors].all() == (pairs == "design")


def test_folds_test_each_airfoil_once_and_twins_stay_together(tmp_path):
    path = write_database(tmp_path / "twins.h5", edit=lambda content: put("mesh", 9, content["mesh"][0])(content))
    splits = [trainer_for(path, *SMALL, "data.folds=3", f"data.fold={fold}").task.split for fold in range(3)]
    assert sorted(series for split in splits for series in split.test) == list(range(10))
    for split in splits:
        assert sorted(split.train + split.val + split.test) == list(range(10))
        assert all((0 in part) == (9 in part) for part in split)


def test_every_storage_trains_to_the_same_bits(flowfields):
    trainers = [
        trainer_for(flowfields, *SMALL, "concat=ae", "loss=physics", "trainer.batch_size=2", f"data.storage={place}")
        for place in ("device", "host", "file")
    ]
    for trainer in trainers:
        trainer.train_epoch(0)
        trainer.task.validate()
        assert_close(trainer.task.model.state_dict(), trainers[0].task.model.state_dict(), rtol=0, atol=0)


def test_data_larger_than_memory_streams(profiles, monkeypatch):
    assert trainer_for(profiles, *SMALL).task.cases.storage == "device"
    monkeypatch.setattr(storage, "memory_bytes", lambda device: 10_000)
    assert trainer_for(profiles, *SMALL).task.cases.fields.values is None


@given(st.integers(1, 11))
def test_nrmse_does_not_depend_on_the_batch_size(size):
    predicted, true = (
        torch.randn(2, 11, 3, 5, generator=torch.manual_seed(0)).double() + torch.arange(11.0)[:, None, None]
    )
    errors = FieldErrors()
    for pair in zip(predicted.split(size), true.split(size), strict=True):
        errors.add(*pair)
    assert_close(errors.nrmse(), (predicted - true).square().mean((0, 2)).sqrt() / true.std((0, 2), correction=0))


def test_batch_norm_survives_a_remainder_of_one_and_refuses_a_batch_of_one(profiles):
    assert (
        trainer_for(profiles, *SMALL, "decoder_input_layer=2", "trainer.batch_size=31").train_epoch(0)["reconstruction"]
        > 0
    )
    with pytest.raises(UserError, match="batch_size=2 or more"):
        trainer_for(profiles, *SMALL, "decoder_input_layer=2", "trainer.batch_size=1")


def test_a_channel_that_never_changes_within_a_series_is_copied(tmp_path):
    def add_y(content):
        content["fields"][:, 1] = content["mesh"][content["series"], 1, 1:]

    trainer = trainer_for(write_database(tmp_path / "y.h5", edit=add_y), *SMALL)
    assert trainer.train_epoch(0)["reconstruction"] < 1
    trainer.task.validate()
    assert trainer.task.model.tables["field_errors"][:, 1].abs().max() < 1e-6


def test_forces_are_never_silently_absent_or_wrong(tmp_path, caplog):
    renamed = write_database(tmp_path / "a.h5", edit=put("names", "conditions", ["alpha", "mach"]))
    assert "force" not in trainer_for(renamed, *SMALL).task.terms
    assert "they need the condition aoa" in caplog.text
    millimetres = write_database(tmp_path / "b.h5", edit=lambda content: content.update(mesh=200 * content["mesh"]))
    with pytest.raises(UserError, match="in chords"):
        trainer_for(millimetres, *SMALL)
