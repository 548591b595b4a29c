"""Every speed figure, measured side by side in one run.

python benchmarks/speed.py [SECTION ...]
"""

import argparse
import logging
import tempfile
from pathlib import Path

import torch
from commands import commands, polar
from scale import linearity, under_a_cap
from training import peak_flops, throughput, time_to_accuracy

from flogen.report.tables import format_table
from flogen.training.hardware import choose_device, gains_from_bf16

SECTIONS = {
    section.__name__: section for section in (throughput, time_to_accuracy, polar, commands, linearity, under_a_cap)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    chosen = [SECTIONS[name] for name in parser.parse_args().sections or SECTIONS]
    logging.disable(logging.WARNING)
    device = choose_device("auto")
    torch.backends.cudnn.benchmark = True
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"CPU, {torch.get_num_threads()} threads"
    print(f"{name}; bf16: {gains_from_bf16(device)}; measured peak {peak_flops(device) / 1e9:.0f} GFLOP/s")
    with tempfile.TemporaryDirectory() as folder:
        for section in chosen:
            print(f"\n{section.__name__}: {section.__doc__}\n{format_table(section(Path(folder), device))}", flush=True)
