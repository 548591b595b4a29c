"""Training on databases larger than memory. Needs Linux, and 10 GB of temporary disk space."""

import re
import subprocess
import sys
from pathlib import Path

import torch
from workloads import flogen_trainer, seconds, write_random_database

LARGEST = {"shape": (6, 331, 75), "cases": 16_478}
FIELD_DATA = {"shape": (4, 192, 48), "cases": 732}
# A small network, so that it is the data's path that is measured.
TINY = ["encoder.hidden_dims=[8,8]", "encoder.patch=8", "trainer.epochs=1"]
CAPPED = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
from flogen.cli import main
status = main(sys.argv[2:])
print(re.search(r"VmHWM:.*", open("/proc/self/status").read())[0])
sys.exit(status)
"""


def under_a_cap(folder: Path, device: torch.device) -> list[dict]:
    """One epoch, its validation and the final evaluation, with default storage and half the file's size as memory."""
    path = write_random_database(folder / "largest.h5", **LARGEST)
    size, outputs = path.stat().st_size, []
    train = ["train", f"data.path={path}", *TINY, "trainer.device=cpu", f"hydra.run.dir={folder / 'capped'}"]
    command = [sys.executable, "-c", CAPPED, str(size // 2), *train]
    elapsed = seconds(lambda: outputs.append(subprocess.check_output(command, text=True)), device)
    path.unlink()
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", outputs[0])[1])
    return [{"file GB": size / 1e9, "cap GB": size / 2e9, "peak GB": peak / 1e9, "seconds": elapsed}]


def linearity(folder: Path, device: torch.device) -> list[dict]:
    """Start-up and one epoch, streamed from the file."""
    rows = []
    for factor in (1, 10):
        cases = factor * FIELD_DATA["cases"]
        path = write_random_database(folder / "linear.h5", FIELD_DATA["shape"], cases)
        elapsed = seconds(lambda p=path: flogen_trainer(p, device, *TINY, "data.storage=file").train_epoch(0), device)
        rows.append({"cases": cases, "seconds": elapsed, "ms a case": 1000 * elapsed / cases})
    return rows
