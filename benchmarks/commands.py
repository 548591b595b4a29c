"""Each command's time through the command line and from Python, and the time of a polar."""

import contextlib
import io
import subprocess
import sys
from pathlib import Path

import torch
from importing import write_cases
from workloads import seconds, write_random_database

import flogen
from flogen.cli import main
from flogen.files import locate

EXAMPLES = "package://flogen/examples"
CFD_SECONDS_A_CASE = 4.1


def _quietly(*arguments: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(list(arguments)) == 0


def _brief_run(folder: Path, name: str, *options: str) -> str:
    """Speed does not depend on how well a model was trained."""
    if not (folder / name).exists():
        _quietly("train", *options, "trainer.epochs=1", f"hydra.run.dir={folder / name}")
    return f"checkpoint={folder / name}"


def commands(folder: Path, device: torch.device) -> list[dict]:
    """From Python the modules are already imported, so the difference between the columns is start-up."""
    surface, field = _brief_run(folder, "surface"), _brief_run(folder, "field", "data=field")
    magnet = _brief_run(folder, "magnet", "experiment=phylstm")
    (folder / "cases").mkdir()
    large = write_random_database(folder / "large.h5", (6, 331, 75), 400)
    out = f"output={folder / 'out.h5'}"
    jobs = {
        "--help": ["--help"],
        "import, 3 cases": ["import", f"cases={locate(f'{EXAMPLES}/plot3d/cases.csv')}", out],
        "import, 400 cases of 331x75": ["import", f"cases={write_cases(folder / 'cases', 400)}", out],
        "inspect, 1,187 surfaces": ["inspect", f"input={EXAMPLES}/surface.h5"],
        "inspect, 400 cases of 331x75": ["inspect", f"input={large}"],
        "train, one epoch and the report": ["train", "trainer.epochs=1"],
        "predict, 120 surfaces": ["predict", surface, out],
        "predict, 11,360 surfaces": [
            "predict",
            surface,
            f"input={EXAMPLES}/surface.h5",
            "conditions.aoa=range(0,4,0.05)",
            out,
        ],
        "predict, 168 fields": ["predict", field, f"input={EXAMPLES}/field.h5", out],
        "evaluate, 106 surfaces": ["evaluate", surface],
        "evaluate, 148 fields": ["evaluate", field, f"input={EXAMPLES}/field.h5"],
        "PhyLSTM predict, 30,000 samples": ["predict", magnet, out],
        "PhyLSTM evaluate, 30,000 samples": ["evaluate", magnet],
    }
    rows = []
    with contextlib.chdir(folder):
        for label, arguments in jobs.items():
            command = [sys.executable, "-m", "flogen", *arguments]
            outside = seconds(lambda c=command: subprocess.run(c, check=True, capture_output=True), device)
            (folder / "out.h5").unlink(missing_ok=True)
            inside = seconds(lambda a=arguments: _quietly(*a), device)
            (folder / "out.h5").unlink(missing_ok=True)
            rows.append({"work": label, "command line, s": outside, "Python, s": inside})
    return rows


def polar(folder: Path, device: torch.device) -> list[dict]:
    """50 angles of 192x48 fields with their forces, from a loaded model."""
    model = flogen.load(_brief_run(folder, "field", "data=field").removeprefix("checkpoint="), str(device))
    prior, angles = model.read()[0], torch.linspace(-2, 4, 50)
    elapsed = min(seconds(lambda: model(prior, aoa=angles), device) for _ in range(5))
    return [{"angles": 50, "seconds": elapsed, "x faster than CFD": 50 * CFD_SECONDS_A_CASE / elapsed}]
