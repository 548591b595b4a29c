"""`flogen train`: hand the arguments to Hydra, which calls back once a run. Imports no torch until then."""

import logging
import os
import sys
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from flogen.arguments import rewrite
from flogen.commands import sweep
from flogen.compose import CONFIG_PACKAGE, plain, short_errors
from flogen.errors import require


def launch(flags: list[str], overrides: list[str]) -> None:
    sweeping = bool({"-m", "--multirun"} & set(flags))
    overrides = [rewrite(override, sweeping) for override in overrides]
    is_follower = os.environ.get("RANK", "0") != "0"
    if is_follower:
        # Only torchrun's first process has a run folder and speaks.
        require(not sweeping, "torchrun spreads one run. For a sweep, use hydra/launcher=gpus or slurm.")
        logging.getLogger("flogen").setLevel(logging.ERROR)
    if any(override.startswith("resume=") and override != "resume=null" for override in overrides):
        require(not flags, f"resume= continues one run as it was set up. Leave out {' '.join(flags)}.")
        from flogen.commands.train import resume

        resume(overrides)
        return
    overrides += ["hydra.run.dir=."] if is_follower else []
    # Without HYDRA_FULL_ERROR, Hydra prints errors itself, with a traceback, and exits.
    with (
        short_errors("train"),
        patch.object(sys, "argv", ["flogen train", *flags, *overrides]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        hydra.main(f"pkg://{CONFIG_PACKAGE}", "train", version_base="1.3")(run_job)()


def run_job(config: DictConfig) -> float:
    """Train once. The best validation error is what an optimising sweeper minimises."""
    from flogen.commands.train import start

    job = HydraConfig.get()
    folder = Path(job.runtime.output_dir)
    if job.mode != RunMode.MULTIRUN:
        return start(plain(config), folder)
    return sweep.run_member(lambda: start(plain(config), folder, in_sweep=True), folder, job)
