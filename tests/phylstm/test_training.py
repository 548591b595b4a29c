"""Windows and loss terms."""

import pytest
import torch
from torch.testing import assert_close

from flogen.training.trainer import Trainer
from phylstm.losses import bouc_wen_losses
from phylstm.network import Outputs
from phylstm.signals import join
from tests.phylstm.magnet import named_records, settings_for, simulate, task_for, write_records

TERMS = {
    "phylstm1": {"field", "rate"},
    "phylstm2": {"field", "rate", "consistency", "dynamics"},
    "phylstm3": {"field", "rate", "consistency", "dynamics", "hysteresis"},
}


def draw(task, count=8):
    return task.windows.draw(count, torch.Generator().manual_seed(1))


def test_windows_never_cross_records(tmp_path):
    lengths = {"train_0": 300, "train_1": 30, "train_2": 49, "val_0": 50}
    records = {name: simulate(seed, length, hold=5) for seed, (name, length) in enumerate(lengths.items())}
    for seed, columns in enumerate(records.values()):
        columns["temperature"][:] = seed
    task = task_for(write_records(tmp_path / "m.h5", records), "data.covariates=[temperature]", "eddy=none")
    window = task.windows.cut(*draw(task, 500))
    owner = window.inputs.features[..., -1]
    assert (owner == owner[:, :1]).all()
    assert len(owner.unique()) == 3
    assert not window.weight[owner[:, 0] == owner.unique()[1], 30:].any()


def test_a_window_sees_what_the_whole_record_gives(stirred):
    """Training joins the records and skips to the window; prediction runs one record from its start."""
    model, (begin, end, start, warmup_end) = stirred.model, draw(stirred, 16)
    window = stirred.windows.cut(begin, end, start, warmup_end)
    assert ((begin < warmup_end) & (warmup_end < start)).any()
    for row in (start > begin).nonzero()[:, 0]:
        record, offset = stirred.splits["train"][begin[row] // 600], int(start[row] - begin[row])
        drive, field = join([record[:offset]])
        measured = (torch.arange(offset) < warmup_end[row] - begin[row])[None, :, None]
        anchor = model(drive, field, measured, model.initial_state())[1]["anchor"][0]
        assert_close(window.anchor[row], anchor * anchor[:, :1], atol=1e-4, rtol=1e-4)
        features = model.physics(join([record])[0], model.initial_state())[0].features
        assert_close(window.inputs.features[row], features[0, offset : offset + 48])


@torch.no_grad()
def test_losses_vanish_for_the_measured_motion_and_an_exact_eddy_current(stirred):
    model, window = stirred.model, stirred.windows.cut(*draw(stirred))
    field, step, head = window.inputs.residual, window.step, model.network.eddy
    rate = field.diff(dim=1, prepend=field[:, :1]) / step * float(model.rate_scale)
    eddy, eddy_rate = torch.zeros(2, *field.shape)
    for n in range(1, field.shape[1]):  # backward Euler, which the backward difference inverts
        pushed = eddy[:, n - 1] + step[:, n] * head.drive * window.inputs.features[:, n, 1:2]
        eddy[:, n] = pushed / (1 + step[:, n] / head.log_time_constant.exp())
        eddy_rate[:, n] = (eddy[:, n] - eddy[:, n - 1]) / step[:, n] * float(model.rate_scale)
    exact, terms = Outputs(field, rate, field, eddy, eddy_rate, eddy), {"field", "rate", "consistency"}
    terms |= {"eddy_consistency", "eddy_equation"}
    assert max(bouc_wen_losses(model, exact, window, terms).values()) < 1e-9
    wrong = exact._replace(field=-field, rate=2 * rate, eddy_rate=2 * eddy_rate)
    assert min(bouc_wen_losses(model, wrong, window, terms).values()) > 1e-5


@pytest.mark.parametrize(("model", "eddy"), [("phylstm1", "none"), ("phylstm2", "head"), ("phylstm3", "filter")])
def test_every_weight_of_every_option_is_trained(magnet_file, model, eddy):
    options = [f"model={model}", f"eddy={eddy}", "optimizer.weight_decay=0", "trainer.batch_size=64"]
    task = task_for(magnet_file, *options)
    assert set(task.terms) == TERMS[model] | ({"eddy_consistency", "eddy_equation"} if eddy == "head" else set())
    before = {name: weight.clone() for name, weight in task.model.named_parameters()}
    Trainer(task, settings_for(magnet_file, *options)).train_epoch(0)
    assert [name for name, weight in task.model.named_parameters() if weight.equal(before[name])] == []


def test_a_warmup_teaches_the_model_an_unknown_offset(tmp_path):
    records = named_records(hold=60) | {f"train_{seed}": simulate(seed, hold=60) for seed in range(3, 8)}
    for number, columns in enumerate(records.values()):
        columns["field"] += 0.02 * (-1) ** number
    options = ["model=phylstm1", "eddy=none", "trainer.epochs=2", "optimizer.lr=0.02"]
    path = write_records(tmp_path / "m.h5", records)
    task = task_for(path, *options)
    trainer = Trainer(task, settings_for(path, *options))
    for epoch in range(2):
        trainer.train_epoch(epoch)
    errors = task.validate()
    assert errors["rmse_with_warmup"] < 0.5 * errors["rmse"]
