"""A captured step must equal an eager one, through rate changes, late loss terms and prior latents."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from flogen.training.step import GraphedStep
from tests.support import SMALL, needs_gpu, trainer_for

CHANGING = ["concat=semi", "trainer.epochs=3", "trainer.batch_size=4", "loss.index.start_epoch=1", "scheduler=cosine"]


def train(trainer):
    losses = [trainer.train_epoch(epoch) for epoch in range(3)]
    return losses, trainer.task.model.state_dict()


@needs_gpu
@pytest.mark.parametrize("network", ["film", "resnet18"])
@pytest.mark.parametrize("storage", ["device", "file"])
def test_graph_and_eager_steps_agree_on_a_gpu(flowfields, network, storage):
    options = [f"encoder={network}", "loss=physics", f"data.storage={storage}", *CHANGING]
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        graphed, eager = (
            trainer_for(flowfields, *options, f"trainer.cuda_graph={on}", device="cuda") for on in (True, False)
        )
        assert_close(train(graphed), train(eager), rtol=1e-2, atol=1e-3)
    assert isinstance(graphed._step, GraphedStep)


@needs_gpu
def test_a_compiled_step_on_warped_flows_is_captured_on_a_gpu(profiles):
    options = [*SMALL, "data.warp=0.05", "data.unwarped_steps=2", "trainer.epochs=4", "trainer.precision=float32"]
    compiled, eager = (
        trainer_for(profiles, *options, f"trainer.compile={on}", f"trainer.cuda_graph={on}", device="cuda")
        for on in (True, False)
    )
    for epoch in range(4):
        assert compiled.train_epoch(epoch) == pytest.approx(eager.train_epoch(epoch), rel=0.05)


class Replayed:
    """Like a CUDA graph, a trace freezes Python values and tensors' identities, and refuses to read a value."""

    def __init__(self, step):
        self.step, self.calls = step, 0

    def __call__(self, batch):
        self.calls += 1
        if self.calls == 1:
            return self.step(batch)
        if self.calls == 2:
            results = []
            self.trace = make_fx(lambda *batch: results.append(self.step(batch)) or results[0])(*batch)
            assert "_local_scalar_dense" not in self.trace.code
            return results[0]
        with torch.no_grad():
            return self.trace(*batch)


def test_a_recorded_step_replays_like_the_eager_one(flowfields):
    eager, replayed = (trainer_for(flowfields, *SMALL, "loss=physics", *CHANGING) for _ in range(2))
    build, recordings = replayed._step_for, {}
    replayed._step_for = lambda epoch: recordings.setdefault(step := build(epoch), Replayed(step))
    assert_close(train(replayed), train(eager))
    assert [recording.calls for recording in recordings.values()] == [3, 6]


@pytest.mark.parametrize("network", ["film", "unet", "resnet18"])
def test_bf16_follows_float32(profiles, network):
    options = [f"encoder={network}", "concat=semi", "trainer.batch_size=32", "trainer.epochs=1"]
    low, high = (
        trainer_for(profiles, *options, f"trainer.precision={kind}").train_epoch(0) for kind in ("bf16", "float32")
    )
    assert low != high
    assert low["reconstruction"] == pytest.approx(high["reconstruction"], rel=0.03)


def test_compiling_leaves_the_keys_alone(profiles, monkeypatch):
    compile = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda function, **options: compile(function, backend="eager", fullgraph=True)
    )
    compiled, plain = (trainer_for(profiles, *SMALL, "concat=semi", f"trainer.compile={on}") for on in (True, False))
    assert compiled.train_epoch(0) == pytest.approx(plain.train_epoch(0))
    assert_close(compiled.task.model.state_dict(), plain.task.model.state_dict())
