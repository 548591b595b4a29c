"""One training run, new or resumed: from its config to a finished run folder."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from flogen.commands.evaluate import evaluate
from flogen.compose import defaults_of, short_errors
from flogen.config import EvaluateRequest, parse
from flogen.errors import require
from flogen.experiment import find_experiment
from flogen.files import locate, portable, write_text
from flogen.targets import foreign_code, require_trusted
from flogen.training import distributed
from flogen.training.checkpoint import BEST, LAST, Checkpoint, read_checkpoint
from flogen.training.hardware import choose_device
from flogen.training.trainer import Trainer

log = logging.getLogger(__name__)

CONFIG = "config.yaml"
LOG = "train.log"
CHANGEABLE_ON_RESUME = (
    *("data.path", "data.storage", "finetune.checkpoint", "trust"),
    *(f"trainer.{key}" for key in ("epochs", "patience", "device", "precision", "cuda_graph", "compile")),
)


def start(config: dict[str, Any], folder: Path | None, in_sweep: bool = False) -> float:
    """Train into `folder`, and return the best validation error. Of several processes, only the first has a folder."""
    require(
        folder is None or not any((folder / name).exists() for name in (CONFIG, BEST, LAST)),
        f"{folder} already holds a run. Choose another hydra.run.dir, or continue it unchanged with resume={folder}.",
    )
    try:
        return _train(find_experiment(config).Settings.complete(config), folder or Path(), None, in_sweep)
    finally:
        if folder and not in_sweep and folder != Path.cwd():
            with suppress(OSError):
                folder.rmdir()  # succeeds only if the run was refused before it wrote anything


def resume(overrides: list[str]) -> float:
    with short_errors("train"):
        changes = {item.key_or_group: item.value() for item in OverridesParser.create().parse_overrides(overrides)}
    folder = Path(str(changes.pop("resume"))).expanduser()
    folder = folder.parent if folder.is_file() else folder
    for key in changes:
        require(
            key in CHANGEABLE_ON_RESUME,
            f"{key} cannot change on resume. These can: {', '.join(CHANGEABLE_ON_RESUME)}.",
        )
    last = read_checkpoint(folder / LAST) if (folder / LAST).exists() else None
    require(last or (folder / CONFIG).exists(), f"{folder} holds no run to resume. Give a run folder.")
    # A run killed in its first epoch has only its config.
    saved = last.config if last else OmegaConf.to_container(OmegaConf.load(locate(folder / CONFIG)))
    config: dict[str, Any] = {**cast(dict[str, Any], saved), "trust": False}
    if changes.get("trust") is not True:
        require_trusted(config, folder)
    for key, value in changes.items():
        group, _, name = key.rpartition(".")
        (config.setdefault(group, {}) if group else config)[name] = value
    return _train(config, folder, last, in_sweep=False)


def _train(config: dict[str, Any], folder: Path, last: Checkpoint | None, in_sweep: bool) -> float:
    path = config["data"]["path"]
    config["data"]["path"] = list(map(portable, path)) if isinstance(path, list) else path and portable(path)
    experiment = find_experiment(config)
    settings = parse(experiment.Settings, config)
    device = choose_device(settings.trainer.device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    with distributed.process_group(device):
        torch.manual_seed(settings.seed)
        trainer = Trainer(experiment.create_task(settings, device), settings)
        if last is not None:
            trainer.restore(last)
        if distributed.rank() != 0:
            trainer.fit(folder, config)
            return 0.0
        write_text(folder / CONFIG, OmegaConf.to_yaml(config))
        for name in (BEST, LAST) if last is not None and (folder / BEST).exists() else ():
            replace(read_checkpoint(folder / name), config=config).save()  # data.path may have changed
        with _logging_to(folder / LOG):
            log.info(f"Run folder: {folder}")
            trainer.fit(folder, config)
    error = trainer.history[trainer.best_epoch]["val_error"]
    del trainer  # frees the training data before the evaluation reads its own
    request = defaults_of("evaluate") | {
        "checkpoint": str(folder),
        "output": str(folder),
        "device": str(device),
        "trust": True,
    }
    evaluate(parse(EvaluateRequest, request), quiet=in_sweep)
    if not in_sweep:
        trust = " trust=true" if foreign_code(config) else ""
        print(f"\nTo predict:\n  flogen predict {shlex.quote(f'checkpoint={folder}')}{trust}")
    return error


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        handler.close()
