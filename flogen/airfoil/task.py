"""The airfoil experiment as the trainer sees it: samples, losses and prior latents."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from flogen.airfoil import familiarity, losses
from flogen.airfoil.cases import Cases
from flogen.airfoil.compatibility import choose_interface, matching_interface
from flogen.airfoil.database import open_database
from flogen.airfoil.forces import COUNT, missing_for_forces, note_forces
from flogen.airfoil.model import FlowModel, restore_model
from flogen.airfoil.scaling import fit_scaling
from flogen.airfoil.settings import Settings
from flogen.airfoil.split import fingerprints, rows_of, split_series
from flogen.airfoil.storage import prefetch, upload
from flogen.airfoil.validation import validate
from flogen.airfoil.warp import Warp
from flogen.config import LossTerm
from flogen.errors import require
from flogen.experiment import open_experiment
from flogen.models.concatenator import index_loss
from flogen.training.checkpoint import Checkpoint
from flogen.training.task import Batch, Task

log = logging.getLogger(__name__)


class AirfoilTask(Task):
    """An epoch has each training case once as the target, each time from a prior of the same series."""

    model: FlowModel

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.database = database = open_database(settings.data.path)
        self.split = split_series(database, settings.data)
        self.train_rows, val_rows = rows_of(database, self.split.train), rows_of(database, self.split.val)
        self.val_rows = val_rows[~database.is_prior[val_rows]]
        source = settings.finetune.checkpoint
        base = open_experiment(source, settings.trust)[1][0] if source else None
        self.model = model = self._build_model(base)
        self.mode, self.terms = model.network.mode, self._supported_terms()
        self.cases = Cases(database, model.interface, settings.data.storage, device)
        if base is None:
            fit_scaling(model, database, self.split.train, self.cases.fields)
        self.cases.tabulate(model.to(device), keep_meshes="mass" in self.terms)
        # Where the index loss pulls towards N(0, 1) instead, these tables stay zero.
        for name, width in zip(("prior_mean", "prior_log_variance"), model.network.concatenator.splits, strict=False):
            model.tables[name] = torch.zeros(len(self.cases.series), width, device=device)
        self.warp = Warp(model.interface.layout, device)
        note_forces(model.interface.output_layout, database.path)
        familiarity.remember_priors(model, self.cases, self.train_rows)
        self.description = self._description(base)
        sizes = ", ".join(f"{len(series)} {name}" for name, series in self.split._asdict().items())
        log.info(f"{database.path.name}: {len(database)} cases; airfoils: {sizes}")

    def draw(self, generator: torch.Generator, steps_left: int = 0) -> Batch:
        data = self.settings.data
        targets = self.train_rows[torch.randperm(len(self.train_rows), generator=generator).numpy()]
        priors = self.database.prior_row[targets]
        if data.pairs == "all":
            series = self.database.series
            grouped = np.argsort(series, kind="stable")
            first, after = (np.searchsorted(series[grouped], series[targets], side) for side in ("left", "right"))
            dice = torch.randint(2**31, (len(targets),), generator=generator).numpy()
            priors = grouped[first + dice % (after - first)]
        noise = torch.randn(len(targets), self.settings.latent_dim, generator=generator)
        # Only data that gives forces is known to be the flow along a wall.
        spread = 0.0 if missing_for_forces(self.model.interface.layout) else data.warp
        left = steps_left - torch.arange(len(targets)) // self.settings.trainer.batch_size
        shifts = self.warp.draw(len(targets), spread, generator) * (left > data.unwarped_steps)[:, None]
        return torch.from_numpy(targets), torch.from_numpy(priors), noise, shifts

    def feed(self, samples: Batch) -> Iterator[Batch]:
        is_warped = bool(samples[-1].any())

        def fetch(sample: Batch) -> Batch:
            *small, shifts = (upload(column, self.device) for column in sample)
            target, prior, *mesh = self.cases.large_arrays(*sample[:2])
            if is_warped:
                target, prior = self.warp(torch.cat([target, prior], 1), shifts).chunk(2, 1)
            return *small, target, prior, *mesh

        if self.settings.finetune.freeze_encoder:
            self.model.network.encoder.eval()  # its batch-norm statistics are frozen too
        if self.cases.storage == "device":
            return map(fetch, super().feed(samples))
        return prefetch(fetch, zip(*samples, strict=True))

    def losses(self, batch: Batch, terms: Collection[str]) -> dict[str, Tensor]:
        rows, prior_rows, noise, target, prior, *mesh = batch
        model, cases, options = self.model, self.cases, self.settings.loss
        airfoil, conditions, prior_conditions = (
            cases.airfoil[rows],
            cases.conditions[rows],
            cases.conditions[prior_rows],
        )
        seen = target if self.mode.reads == "target" else None
        predicted, latent = model(prior, prior_conditions, conditions, cases.shapes_of(airfoil), seen, noise)
        true = target.index_select(1, model.output_places)
        found = {
            "reconstruction": losses.reconstruction_loss((predicted - true) / model.output_scaler.spread, options.norm)
        }
        if "code" in terms:
            code = model.condition_scaler(prior_conditions if seen is None else conditions)
            found["code"] = (latent.code - code).square().sum(1).mean() / 2
        if "index" in terms:
            centre = (model.tables["prior_mean"][airfoil], model.tables["prior_log_variance"][airfoil])
            found["index"] = index_loss(self.mode.index_loss, latent, *centre)
        if cases.forces is not None and ("force" in terms or "aero" in terms):
            wall, floors = cases.walls[airfoil], (options.cl_floor, options.cd_floor)
            found["force"], found["aero"] = losses.force_losses(cases.forces, predicted, true, wall, conditions, floors)
        if "mass" in terms:
            found["mass"] = losses.mass_loss(predicted, true, mesh[0], model.interface.output_layout)
        return found

    def refresh(self) -> None:
        """Encode the training airfoils' priors again. In place, because a captured step reads the tables."""
        priors = self.train_rows[self.database.is_prior[self.train_rows]]
        for piece in self.cases.in_pieces(priors) if self.mode.uses_prior_latents else ():
            latent = self.model.encode(piece.fields, piece.conditions, piece.shape)
            self.model.tables["prior_mean"][piece.airfoil] = latent.mean
            self.model.tables["prior_log_variance"][piece.airfoil] = latent.log_variance

    def validate(self) -> dict[str, float]:
        return validate(self.model, self.cases, self.val_rows)

    def score(self, errors: dict[str, float]) -> float:
        """A few shocks decide the NRMSE, so by that alone a lucky epoch with twice the drag error can win."""
        forces = self.cases.forces
        if forces is None:
            return errors["error"]
        return errors["error"] + errors["cl"] + losses.DRAG_EMPHASIS * COUNT * errors[f"{forces.drag}_counts"]

    def describe(self) -> dict[str, Any]:
        return self.description

    def _build_model(self, base: Checkpoint | None) -> FlowModel:
        settings = self.settings
        if base is None:
            model = FlowModel(settings, choose_interface(self.database, settings.data.inputs, settings.data.outputs))
        else:
            log.info(f"Fine-tuning {base.path}, whose network, concat mode, channels and scaling replace any given")
            model = restore_model(base)
            model.interface = matching_interface(self.database, model.interface, model.uses_mesh)
            model.network.encoder.requires_grad_(not settings.finetune.freeze_encoder)
        has_batch_norm = any(isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) for module in model.modules())
        require(settings.trainer.batch_size > has_batch_norm, "Batch norm needs trainer.batch_size=2 or more.")
        return model

    def _supported_terms(self) -> dict[str, LossTerm]:
        """Terms that the mode lacks are dropped, as is the force term without forces. Physics is refused."""
        options, layout = self.settings.loss, self.model.interface.output_layout
        lacking = {"aero": missing_for_forces(layout), "mass": losses.missing_for_mass(layout)}
        for name, missing in lacking.items():
            require(
                not (getattr(options, name).weight and missing),
                f"The {name} loss needs {', '.join(missing)}, which the outputs of {self.database.path} lack. "
                f"Use other data, or add loss.{name}.weight=0.",
            )
        mode = self.model.network.mode
        applies = {"code": mode.estimates_code, "index": mode.index_loss, "force": not lacking["aero"]}
        terms = {name: term for name, term in vars(options).items() if isinstance(term, LossTerm)}
        return {name: term for name, term in terms.items() if term.weight and applies.get(name, True)}

    def _description(self, base: Checkpoint | None) -> dict[str, Any]:
        database, layout, split = self.database, self.model.interface.layout, self.split._asdict()
        conditions = database.read_conditions(layout.conditions)[self.train_rows]
        ranges = familiarity.training_ranges(conditions, database.series[self.train_rows], layout.conditions)
        prints = {name: fingerprints(database, series, layout.channels) for name, series in split.items()}
        if base is not None:
            ranges = familiarity.merge_ranges(ranges, base.description["ranges"])
            prints["train"] += base.description["fingerprints"]["train"]
        interface = asdict(self.model.interface)
        return {
            "interface": interface,
            "ranges": ranges,
            "cases": len(database),
            "split": split,
            "fingerprints": prints,
        }
