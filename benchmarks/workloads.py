"""The two networks that speed is measured on, random data for them, and timing."""

import time
from pathlib import Path

import numpy as np
import torch
from plain_loop import LATENT

from flogen.airfoil.database import create_database
from flogen.airfoil.settings import Settings
from flogen.airfoil.task import AirfoilTask
from flogen.compose import compose
from flogen.config import parse
from flogen.training.trainer import Trainer

CASES_A_SERIES = 8
SAME_AS_PLAIN = [
    f"latent_dim={LATENT}",
    "geometry=false",
    "gate=false",
    "data.warp=0",
    "optimizer=adam",
    "loss=mse",
    "trainer.clip=null",
]
PROFILE = {
    "shape": (2, 401),
    "outputs": 1,
    "options": [
        *("encoder=conv", "encoder.bn=true", "decoder.bn=true"),
        *("decoder.hidden_dims=[256,512,256,128]", "decoder.sizes=[24,100,401]"),
    ],
}
FIELD = {
    "shape": (6, 331, 75),
    "outputs": 4,
    "options": ["encoder=resnet18", "encoder.hidden_dims=[16,32,64,128,256]", "decoder.hidden_dims=[256,128,64,32,16]"],
}
WORKLOADS = {"1-D conv": PROFILE, "2-D ResNet": FIELD}


def write_random_database(path: Path, shape: tuple[int, ...], cases: int) -> Path:
    random = np.random.default_rng(0)
    names = {"fields": [f"c{number}" for number in range(shape[0])], "conditions": ["aoa"]}
    with create_database(path, names, {}) as append:
        for series, first in enumerate(range(0, cases, CASES_A_SERIES)):
            count = min(CASES_A_SERIES, cases - first)
            append(
                fields=random.random((count, *shape), np.float32),
                series=np.full(count, series),
                is_prior=np.arange(count) == 0,
                conditions=random.random((count, 1)),
            )
    return path


def workload_options(workload: dict) -> list[str]:
    outputs = ",".join(f"c{number}" for number in range(workload["outputs"]))
    return [*SAME_AS_PLAIN, *workload["options"], f"data.outputs=[{outputs}]"]


def flogen_trainer(path: Path | str, device: torch.device, *options: str) -> Trainer:
    settings = parse(Settings, compose("train", [f"data.path={path}", *options]))
    torch.manual_seed(settings.seed)
    trainer = Trainer(AirfoilTask(settings, device), settings)
    trainer.refresh()
    return trainer


def seconds(work, device: torch.device) -> float:
    """Wall time, with everything queued on the device finished."""
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - start
