"""`flogen train`: hand the arguments to Hydra, which calls back once a run. Imports no torch until then."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from flogen.arguments import rewrite
from flogen.commands import sweep
from flogen.compose import CONFIG_PACKAGE, plain, short_errors
from flogen.errors import require


def launch(flags: list[str], overrides: list[str]) -> None:
    sweeping = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & {*flags, *overrides})
    overrides = [rewrite(override, sweeping) for override in overrides]
    in_torchrun = "TORCHELASTIC_RUN_ID" in os.environ
    # Only torchrun's first process has a run folder and speaks.
    is_follower = in_torchrun and os.environ["RANK"] != "0"
    if is_follower:
        logging.disable(logging.WARNING)
    if any(override.startswith("resume=") and override != "resume=null" for override in overrides):
        require(not flags, f"resume= continues one run as it was set up. Leave out {' '.join(flags)}.")
        from flogen.commands.train import resume

        resume(overrides)
    elif sweeping:
        require(not in_torchrun, "torchrun spreads one run. Sweep with hydra/launcher=gpus.")
        OmegaConf.register_new_resolver("gpu_count", _gpu_count, replace=True)
        _call_hydra(_run_in_sweep, [*flags, *overrides])
    else:
        # The run starts once Hydra has returned, as Hydra would add its own words to any error.
        runs: list[tuple[dict[str, Any], Path]] = []
        arguments = [*flags, *overrides, *["hydra.run.dir=."] * is_follower]
        _call_hydra(lambda config: runs.append((plain(config), _run_folder())), arguments)
        for config, folder in runs:  # none after --cfg
            from flogen.commands.train import start

            start(config, None if is_follower else folder)


def _call_hydra(job: Callable[[DictConfig], Any], arguments: list[str]) -> None:
    # Without HYDRA_FULL_ERROR, Hydra prints errors itself, with a traceback, and exits.
    with (
        short_errors("train"),
        patch.object(sys, "argv", ["flogen train", *arguments]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        hydra.main(f"pkg://{CONFIG_PACKAGE}", "train", version_base="1.3")(job)()


def _run_folder() -> Path:
    return Path(HydraConfig.get().runtime.output_dir)


def _run_in_sweep(config: DictConfig) -> float:
    """Returns the best validation error, which an optimising sweeper minimises."""
    from flogen.commands.train import start

    folder = _run_folder()
    return sweep.run_member(lambda: start(plain(config), folder, in_sweep=True), folder, HydraConfig.get())


def _gpu_count(otherwise: int) -> int:
    import torch

    return torch.cuda.device_count() or otherwise
