"""A small simulated magnet, in plain loops and of another form than the model, and ways to train on it."""

from pathlib import Path

import h5py
import numpy as np
import torch

from flogen.compose import compose
from flogen.config import parse
from phylstm.settings import Settings
from phylstm.task import HysteresisTask

TIME_CONSTANT, EDDY_GAIN, NOISE = 0.25, -4e-5, 2e-5
SMALL = ["experiment=phylstm", "trainer.device=cpu", "model.hidden=8", "model.auxiliary_hidden=4"]
SMALL += ["model.nodes=10", "model.stops=5", "model.bouc_wen_states=3", "model.gain_nodes=2"]
SMALL += ["data.window=48", "data.burn_in=8", "data.mirror=false", "data.restarts=false"]

Columns = dict[str, np.ndarray]


def simulate(seed: int, samples: int = 600, jitter: float = 0.0, hold: int = 25) -> Columns:
    """Ramps and plateaus of up to 200 A at about 20 Hz: saturation, two plays, and one eddy loop."""
    random = np.random.default_rng(seed)
    time = np.cumsum(0.05 * random.uniform(1 - jitter, 1 + jitter, samples))
    levels = np.repeat(random.uniform(0, 200, samples), 2)
    current = np.interp(time, np.cumsum(random.uniform(0.2, 1, 2 * samples)) * hold * 0.05, levels)
    radii, eddy, field = np.array([7.0, 30.0]), 0.0, np.empty(samples)
    plays = np.full(2, current[0])
    for n in range(samples):
        plays = np.clip(plays, current[n] - radii, current[n] + radii)
        if n:
            step = time[n] - time[n - 1]
            settled = EDDY_GAIN * (current[n] - current[n - 1]) / step
            eddy = settled + (eddy - settled) * np.exp(-step / TIME_CONSTANT)
        field[n] = 1.5 * np.tanh(current[n] / 300) + 1e-4 * (plays - current[n]).sum() + eddy
    temperature = np.full(samples, 20.0 + 5 * (seed % 3))
    field += random.normal(0, NOISE, samples)
    return {"time": time, "current": current, "field": field, "temperature": temperature}


def write_records(path: Path, records: dict[str, Columns]) -> Path:
    with h5py.File(path, "w") as file:
        for name, columns in records.items():
            file.create_group(name).update(columns)
    return path


def named_records(**options: float) -> dict[str, Columns]:
    names = ["train_0", "train_1", "train_2", "val_0", "test_0"]
    return {name: simulate(seed, **options) for seed, name in enumerate(names)}


def settings_for(path: object, *overrides: str) -> Settings:
    return parse(Settings, compose("train", [*SMALL, f"data.path={path}", *overrides]))


def task_for(path: object, *overrides: str) -> HysteresisTask:
    torch.manual_seed(0)
    return HysteresisTask(settings_for(path, *overrides), torch.device("cpu"))


def stir(task: HysteresisTask) -> HysteresisTask:
    """The network starts silent, which would make any invariant hold for it."""
    generator = torch.Generator().manual_seed(0)
    for parameter in task.model.parameters():
        parameter.data.normal_(0, 0.4, generator=generator)
    return task


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
