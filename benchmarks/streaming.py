"""Speed and memory of PhyLSTM streaming, on one core.

    python benchmarks/streaming.py RUN_FOLDER

Each case runs in a new process, so that its peak memory is its own. Times are CPU seconds.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

import flogen
from flogen.report.tables import format_table

SAMPLE_RATE = 50
CYCLES = (1, 60, 500, 5000)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(run: str, samples: int, piece: int) -> dict[str, object]:
    """Feed `samples` of ramps and plateaus, `piece` at a time."""
    torch.set_num_threads(1)
    predictor = flogen.load(run)
    ranges = dict(predictor.description["ranges"])
    low, high = ranges.pop("current")
    cycle = np.interp(np.arange(500), [0, 50, 220, 280, 450], [low, low, high, high, low])
    covariates = {name: sum(ends) / 2 for name, ends in ranges.items()}
    stream = predictor.stream()
    stream.feed(cycle, covariates=covariates)
    before = peak_megabytes()
    current = np.resize(cycle, samples)
    started = time.process_time()
    for start in range(0, samples, piece):
        stream.feed(current[start : start + piece], covariates=covariates)
    seconds = time.process_time() - started
    return {
        "samples": f"{samples:,}",
        "samples a call": f"{piece:,}",
        "seconds": seconds,
        "us a sample": 1e6 * seconds / samples,
        f"x real time at {SAMPLE_RATE} Hz": round(samples / SAMPLE_RATE / seconds),
        "added peak MB": round(peak_megabytes() - before),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", help="a run folder of experiment=phylstm")
    parser.add_argument("--longest", type=int, default=10_000_000, help="samples in the longest record")
    arguments = parser.parse_args()
    cases = [(200 * piece, piece) for piece in CYCLES]
    cases += [(arguments.longest // divisor,) * 2 for divisor in (100, 10, 1)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        print(format_table([pool.submit(measure, arguments.run, *case).result() for case in cases]))


if __name__ == "__main__":
    main()
