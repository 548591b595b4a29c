"""Training speed beside the plain loop. Each function returns the rows of one table."""

import statistics
from pathlib import Path

import torch
from plain_loop import BATCH, PlainLoop, PlainNetwork, PlainUnet
from torch.utils.flop_counter import FlopCounterMode
from workloads import WORKLOADS, flogen_trainer, seconds, workload_options, write_random_database

from flogen.training.hardware import gains_from_bf16
from flogen.training.trainer import Trainer

SURFACE = "package://flogen/examples/surface.h5"
FLOGEN_BEST_NRMSE, FLOGEN_EPOCHS = 0.04, 300
RECIPES = {"defaults": [], "short-run rate": ["optimizer.lr=5e-3", "optimizer.momentum=0.9"]}
LADDER_OF_EPOCHS = (3, 4, 5, 6, 8, 12, 20)
ROUNDS = 3


def peak_flops(device: torch.device) -> float:
    """The device's rate on one large matrix product, in the precision that training uses."""
    size = 8192 if device.type == "cuda" else 1536
    matrix = torch.randn(size, size, device=device).to(torch.bfloat16 if gains_from_bf16(device) else torch.float32)
    return 2 * size**3 / min(seconds(lambda: matrix @ matrix, device) for _ in range(5))


def _median_times(epochs: dict, device: torch.device) -> dict[str, float]:
    """Contenders take turns, so that a busy moment hurts all alike. The first round warms up."""
    rounds = [{name: seconds(epoch, device) for name, epoch in epochs.items()} for _ in range(1 + ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds[1:]) for name in epochs}


def _flops_a_step(trainer: Trainer) -> int:
    task = trainer.task
    batch = next(task.feed(tuple(column[None, :BATCH] for column in task.draw(torch.Generator()))))
    with FlopCounterMode(display=False) as counter:
        sum(task.losses(batch, tuple(task.terms)).values()).backward()
    task.model.zero_grad()
    return counter.get_total_flops()


def throughput(folder: Path, device: torch.device) -> list[dict]:
    """Samples a second at batch 16. flogen's epochs include drawing the samples and updating the prior latents."""
    rows, peak = [], peak_flops(device)
    for name, workload in WORKLOADS.items():
        shape, outputs = workload["shape"], workload["outputs"]
        steps = (200 if len(shape) == 2 else 50) if device.type == "cuda" else (8 if len(shape) == 2 else 2)
        path = write_random_database(folder / f"{len(shape)}.h5", shape, BATCH * steps + 8)
        options = [*workload_options(workload), "data.val_fraction=1e-6", "data.test_fraction=0"]
        variants = {"ed": [], "ae": ["concat=ae"], "semi": ["concat=semi"]}
        if device.type == "cuda":
            variants["ed, compiled"] = ["trainer.compile=true"]
        trainers = {label: flogen_trainer(path, device, *options, *extra) for label, extra in variants.items()}
        plain = PlainLoop(PlainNetwork(shape, outputs), shape, outputs, BATCH * steps, device)
        epochs = {"plain loop": plain.epoch} | {
            label: lambda t=trainer: t.train_epoch(0) for label, trainer in trainers.items()
        }
        flops = {label: steps * _flops_a_step(trainer) for label, trainer in trainers.items()}
        with FlopCounterMode(display=False) as counter:
            plain.epoch()
        flops["plain loop"] = counter.get_total_flops()
        times = _median_times(epochs, device)
        for label, elapsed in times.items():
            network = trainers[label].task.model if label in trainers else plain.network
            rate = flops[label] / elapsed
            rows.append(
                {
                    "work": name,
                    "loop": label,
                    "weights": sum(parameter.numel() for parameter in network.parameters()),
                    "samples/s": round(BATCH * steps / elapsed, 1),
                    "x plain": times["plain loop"] / elapsed,
                    "x ed": times["ed"] / elapsed,
                    "GFLOP/s": rate / 1e9,
                    "% of peak": 100 * rate / peak,
                }
            )
    return rows


def time_to_accuracy(folder: Path, device: torch.device) -> list[dict]:
    """The shortest of a ladder of runs that validates at floGen's best error, against the plain loop's 300 epochs."""
    trainer = flogen_trainer(SURFACE, device)
    plain = PlainLoop(PlainUnet(), (2, 144), 2, len(trainer.task.train_rows), device)
    allowed = FLOGEN_EPOCHS * _median_times({"plain": plain.epoch}, device)["plain"]
    rows = []
    for label, options in RECIPES.items():
        for epochs in LADDER_OF_EPOCHS:
            trainer = flogen_trainer(SURFACE, device, *options, f"trainer.epochs={epochs}")
            elapsed = seconds(lambda t=trainer: [t.train_epoch(epoch) for epoch in range(t.epochs)], device)
            with torch.no_grad():
                error = trainer.task.validate()["error"]
            if error <= FLOGEN_BEST_NRMSE:
                break
        row = {"run": label, "epochs": epochs, "validation NRMSE %": 100 * error, "seconds": elapsed}
        rows.append(row | {"plain loop's seconds": allowed, "x faster": allowed / elapsed})
    return rows
