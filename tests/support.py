"""Small databases with known answers, and short ways to build tasks and run commands."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from flogen.airfoil.settings import Settings
from flogen.airfoil.task import AirfoilTask
from flogen.compose import compose
from flogen.config import parse
from flogen.training.trainer import Trainer

ROOT = Path(__file__).parents[1]
SMALL = ["encoder.hidden_dims=[8,16]", "encoder.embedding_dim=16", "decoder.embedding_dim=16", "latent_dim=6"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def external(name):
    """A file of the larger data set that FLOGEN_DATA names."""
    path = Path(os.environ.get("FLOGEN_DATA", "no folder")) / name
    if not path.exists():
        pytest.skip("FLOGEN_DATA is not set")
    return path


def ellipse_mesh(nodes, thickness):
    """An O-grid, clockwise from the trailing edge: (2, *nodes)."""
    angle = np.linspace(0, -2 * np.pi, nodes[0])[:, None]
    offset = np.linspace(0, 1, nodes[1] if len(nodes) > 1 else 1) ** 2
    mesh = np.stack([0.5 + (0.5 + offset) * np.cos(angle), (thickness / 2 + offset) * np.sin(angle)])
    return mesh if len(nodes) > 1 else mesh[..., 0]


def write_database(path, grid=(24,), airfoils=10, cases=4, edit=None):
    """Smooth made-up flows round ellipses, with lift linear in the angle. `edit` changes the arrays first."""
    random = np.random.default_rng(0)
    thickness = random.uniform(0.08, 0.14, airfoils)
    series = np.repeat(np.arange(airfoils), cases)
    aoa = np.tile(np.linspace(-2, 4, cases), airfoils) + random.uniform(-0.3, 0.3, len(series))
    mach = random.uniform(0.6, 0.7, airfoils)[series]
    angle = -2 * np.pi * (np.arange(grid[0]) + 0.5) / grid[0]
    cp = 5 * thickness[series, None] * np.cos(2 * angle) - 0.1 * (aoa[:, None] + 1) * np.sin(angle)
    if len(grid) == 1:
        fields, names = np.stack([cp, 0.003 * np.sin(angle) * (1 + cp / 4)], 1), ["cp", "cf"]
    else:
        height = np.linspace(0.1, 1, grid[1])
        wave = cp[..., None] * (1.1 - height)
        fields, names = np.stack([1 + 0.3 * wave, 1 + 0.1 * wave, height - wave / 3, wave / 5], 1), ["p", "T", "u", "v"]
    content = {
        "fields": fields.astype("f4"),
        "mesh": np.stack([ellipse_mesh([n + 1 for n in grid], t) for t in thickness]),
        "series": series,
        "is_prior": np.tile(np.arange(cases) == 1, airfoils),
        "conditions": np.stack([aoa, mach], 1),
        "names": {"fields": names, "conditions": ["aoa", "mach"]},
        "attrs": {"reynolds": 1e6, "t_inf": 288.0, "gamma": 1.4, "wall_start": 0, "wall_stop": grid[0]},
    }
    if edit:
        edit(content)
    with h5py.File(path, "w") as file:
        file.attrs.update(content.pop("attrs"))
        labels = content.pop("names")
        for name, values in content.items():
            file[name] = values
            if name in labels:
                file[name].attrs["names"] = labels[name]
    return path


def trainer_for(path, *overrides, device="cpu"):
    settings = parse(Settings, compose("train", [f"data.path={path}", "trainer.precision=float32", *overrides]))
    torch.manual_seed(settings.seed)
    trainer = Trainer(AirfoilTask(settings, torch.device(device)), settings)
    trainer.refresh()
    return trainer


def weights_of(path):
    return torch.load(path, weights_only=True)["weights"]


def spawn(*arguments, launcher=(), **options):
    command = [sys.executable, *launcher, "-m", "flogen", *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )


def finish(process):
    output, _ = process.communicate(timeout=280)
    assert process.returncode == 0, output
    return output
