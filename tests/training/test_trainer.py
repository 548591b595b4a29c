"""The trainer on a task with no physics in it: fitting a line."""

import csv
from dataclasses import fields

import pytest
import torch

from flogen.compose import compose
from flogen.config import LossTerm, RunSettings, parse
from flogen.errors import UserError
from flogen.training.checkpoint import read_checkpoint
from flogen.training.task import Task
from flogen.training.trainer import Trainer


class Line(Task):
    device = torch.device("cpu")
    tolerates_bf16 = False

    def __init__(self, errors=None, poisoned_from=None):
        torch.manual_seed(0)
        self.model = torch.nn.Linear(1, 1)
        self.terms = {"fit": LossTerm(1.0), "late": LossTerm(1e-9, start_epoch=2)}
        self.errors, self.poisoned_from, self.epochs_done, self.batches = errors, poisoned_from, 0, []

    def draw(self, generator, steps_left=0):
        return (torch.linspace(-1, 1, 17)[torch.randperm(17, generator=generator), None],)

    def losses(self, batch, terms):
        self.batches.append(batch[0])
        fit = (self.model(batch[0]) - 2 * batch[0] - 1).square().mean()
        return {"fit": fit, "late": fit * (torch.nan if self.epochs_done == self.poisoned_from else 1)}

    def validate(self):
        self.epochs_done += 1
        return {"error": self.errors[self.epochs_done - 1] if self.errors else abs(self.model.weight.item() - 2)}

    def describe(self):
        return {}


def fit(task, folder, *overrides):
    config = compose("train", overrides)
    trainer = Trainer(task, parse(RunSettings, {field.name: config[field.name] for field in fields(RunSettings)}))
    trainer.fit(folder, config)
    return trainer


def test_it_fits_the_line_and_records_each_epoch(tmp_path):
    fit(Line(), tmp_path, "trainer.steps=80", "optimizer.lr=0.2", "optimizer=adam")
    weights = read_checkpoint(tmp_path / "last.pt").weights
    assert (weights["weight"].item(), weights["bias"].item()) == pytest.approx((2, 1), abs=0.05)
    history = list(csv.DictReader((tmp_path / "history.csv").read_text().splitlines()))
    assert [bool(row["train_late"]) for row in history] == [False] * 2 + [True] * 38


def test_every_batch_is_full_and_every_sample_is_seen(tmp_path):
    task = Line()
    fit(task, tmp_path, "trainer.epochs=2")
    assert [len(batch) for batch in task.batches] == [16] * 4
    assert len(torch.cat(task.batches[:2]).unique()) == 17
    assert not torch.equal(task.batches[0], task.batches[2])


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    trainer = fit(Line(errors=[3, 1, 2, 2, 0]), tmp_path, "trainer.epochs=5", "trainer.patience=2")
    assert len(trainer.history) == 4
    assert read_checkpoint(tmp_path).history[-1]["epoch"] == 1


def test_a_non_finite_loss_stops_names_its_term_and_spares_the_checkpoints(tmp_path):
    with pytest.raises(UserError, match=r"'late' became NaN .* step 0 of epoch 3"):
        fit(Line(poisoned_from=3), tmp_path, "trainer.epochs=6")
    last = read_checkpoint(tmp_path / "last.pt")
    assert len(last.history) == 3
    assert last.weights["weight"].isfinite().all()


def test_clipping_bounds_the_gradient(tmp_path):
    task = Line()
    fit(task, tmp_path, "trainer.epochs=1", "trainer.clip=0.001")
    assert torch.cat([p.grad.flatten() for p in task.model.parameters()]).norm() == pytest.approx(0.001, rel=1e-3)


def test_a_save_that_dies_halfway_leaves_the_old_checkpoint(tmp_path, monkeypatch):
    fit(Line(), tmp_path, "trainer.epochs=1")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def die(content, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(torch, "save", die)
    with pytest.raises(KeyboardInterrupt):
        read_checkpoint(tmp_path).save()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
