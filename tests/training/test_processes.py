"""Real processes: one killed and resumed, and two that share a run."""

import socket
import time

from torch.testing import assert_close

from tests.support import finish, spawn, weights_of

WITH_STATE = [
    *("encoder=unet", "encoder.hidden_dims=[8,8]", "decoder.hidden_dims=[8,8,8]", "encoder.bn=true", "concat=semi"),
    *("trainer.device=cpu", "trainer.precision=float32", "loss.index.start_epoch=1"),
]


def test_a_killed_run_resumes_to_the_same_bits(profiles, flogen, tmp_path, no_report):
    options = ["train", f"data.path={profiles}", *WITH_STATE, "trainer.epochs=40"]
    flogen(*options, "hydra.run.dir=whole")
    process = spawn(*options, f"hydra.run.dir={tmp_path / 'cut'}")
    while not (tmp_path / "cut/last.pt").exists() and process.poll() is None:
        time.sleep(0.01)
    time.sleep(0.1)
    process.kill()
    process.communicate()
    assert (tmp_path / "cut/history.csv").read_text().count("\n") < 40
    (tmp_path / "cut").rename(tmp_path / "moved")
    flogen("train", "resume=moved")
    for name in ("last.pt", "best.pt"):
        assert_close(weights_of(f"moved/{name}"), weights_of(f"whole/{name}"), rtol=0, atol=0)


def test_two_ranks_match_one_process_and_only_one_writes(profiles, flogen, tmp_path, no_report):
    options = ["train", f"data.path={profiles}", *WITH_STATE, "trainer.epochs=3"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    process = spawn(*options, launcher=torchrun, cwd=tmp_path)
    flogen(*options, "hydra.run.dir=alone")
    assert finish(process).count("To predict") == 1
    (shared,) = (tmp_path / "outputs").iterdir()
    ours, theirs = (weights_of(folder / "last.pt") for folder in (shared, tmp_path / "alone"))
    assert_close(ours, theirs, rtol=1e-3, atol=1e-4)
