"""The airfoil experiment as the trainer sees it: samples, losses, prior latents and validation."""

import logging
import math
from collections.abc import Collection, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from flogen.airfoil import familiarity, losses
from flogen.airfoil.compatibility import choose_interface, matching_interface
from flogen.airfoil.database import open_database
from flogen.airfoil.forces import COUNT, find_integrator, missing_for_forces
from flogen.airfoil.model import FlowModel, restore_model
from flogen.airfoil.scaling import fit_scaling
from flogen.airfoil.scores import FieldErrors
from flogen.airfoil.settings import Settings
from flogen.airfoil.split import fingerprints, rows_of, split_series
from flogen.airfoil.storage import RowStore, choose_storage, chunks, prefetch, upload
from flogen.config import LossTerm
from flogen.errors import require
from flogen.models.concatenator import index_loss
from flogen.training.checkpoint import read_checkpoint
from flogen.training.task import Batch, Task

log = logging.getLogger(__name__)

# An error in drag matters about this much more than the same error in lift.
DRAG_EMPHASIS = 20.0
CALIBRATION_POINTS = 8192


class AirfoilTask(Task):
    """An epoch has each training case once as the target, each time from a prior of the same series."""

    model: FlowModel

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.database = database = open_database(settings.data.path)
        self.split = split_series(database, settings.data)
        self.train_rows, self.val_rows = rows_of(database, self.split.train), rows_of(database, self.split.val)
        self.val_rows = self.val_rows[~database.is_prior[self.val_rows]]
        base = read_checkpoint(settings.finetune.checkpoint) if settings.finetune.checkpoint else None
        if base is None:
            self.model = FlowModel(settings, choose_interface(database, settings.data.inputs, settings.data.outputs))
        else:
            self.model = restore_model(base)
            self.model.interface = matching_interface(database, self.model.interface, self.model.uses_mesh)
        self.layout, self.mode = self.model.interface.layout, self.model.network.mode
        self.forces = find_integrator(self.model.interface.output_layout)
        self.terms = self._supported_terms()
        self._load_data()
        if base is None:
            fit_scaling(self.model, database, self.split.train, self.fields)
        self.model.to(device)
        self._tabulate_airfoils()
        self._remember_training_data(base.description if base else None)
        self.model.network.encoder.requires_grad_(not settings.finetune.freeze_encoder)
        needs_batch = any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in self.model.modules())
        require(settings.trainer.batch_size > needs_batch, "Batch norm needs trainer.batch_size=2 or more.")
        sizes = ", ".join(f"{len(series)} {name}" for name, series in self.split._asdict().items())
        log.info(f"{database.path.name}: {len(database)} cases; airfoils: {sizes}")

    def draw(self, generator: torch.Generator) -> Batch:
        targets = self.train_rows[torch.randperm(len(self.train_rows), generator=generator).numpy()]
        priors = self.database.prior_row[targets]
        if self.settings.data.pairs == "all":
            series = self.database.series
            grouped = np.argsort(series, kind="stable")
            first, after = (np.searchsorted(series[grouped], series[targets], side) for side in ("left", "right"))
            priors = grouped[
                first + torch.randint(2**31, (len(targets),), generator=generator).numpy() % (after - first)
            ]
        noise = torch.randn(len(targets), self.settings.latent_dim, generator=generator)
        return torch.from_numpy(targets), torch.from_numpy(priors), noise

    def feed(self, samples: Batch) -> Iterator[Batch]:
        if self.settings.finetune.freeze_encoder:
            self.model.network.encoder.eval()  # its batch-norm statistics are frozen too
        if self.storage == "device":
            return map(self._fetch, super().feed(samples))
        return prefetch(self._fetch, zip(*samples, strict=True))

    def losses(self, batch: Batch, terms: Collection[str]) -> dict[str, Tensor]:
        rows, prior_rows, noise, target, prior, *mesh = batch
        airfoil, conditions, model = self.airfoil[rows], self.conditions[rows], self.model
        seen = target if self.mode.reads == "target" else None
        predicted, latent = model(prior, self.conditions[prior_rows], conditions, self._shapes(rows), seen, noise)
        true = target.index_select(1, model.output_places)
        options, found = self.settings.loss, {}
        if "reconstruction" in terms:
            found["reconstruction"] = losses.reconstruction_loss(
                (predicted - true) / model.output_scaler.spread, options.norm
            )
        if "code" in terms:
            code = model.condition_scaler(conditions if seen is not None else self.conditions[prior_rows])
            found["code"] = (latent.code - code).square().sum(1).mean() / 2
        if "index" in terms:
            centre = (model.tables["prior_mean"][airfoil], model.tables["prior_log_variance"][airfoil])
            found["index"] = index_loss(self.mode.index_loss, latent, *centre)
        if "force" in terms or "aero" in terms:
            assert self.forces is not None
            both = self.forces.integrate(
                torch.cat([predicted, true]), self.walls[airfoil].repeat(2, 1, 1), conditions.repeat(2, 1)
            )
            (cl, true_cl), (cd, true_cd) = both["cl"].chunk(2), both[self.forces.drag].chunk(2)
            found["force"] = ((cl - true_cl).abs() + DRAG_EMPHASIS * (cd - true_cd).abs()).mean()
            if "aero" in terms:
                found["aero"] = losses.relative_error(cl, true_cl, options.cl_floor) + losses.relative_error(
                    cd, true_cd, options.cd_floor
                )
        if "mass" in terms:
            found["mass"] = losses.mass_loss(predicted, true, mesh[0], model.interface.output_layout)
        return found

    def refresh(self) -> None:
        """Encode the training airfoils' priors again. In place, because a captured step reads the tables."""
        if self.mode.uses_prior_latents:
            for rows in self._in_chunks(self.train_rows[self.database.is_prior[self.train_rows]]):
                on_device = rows.to(self.device)
                latent = self.model.encode(self.fields.take(rows), self.conditions[on_device], self._shapes(on_device))
                self.model.tables["prior_mean"][self.airfoil[on_device]] = latent.mean
                self.model.tables["prior_log_variance"][self.airfoil[on_device]] = latent.log_variance

    def validate(self) -> dict[str, float]:
        """Predicts from each airfoil's own prior alone, and keeps the errors that later calibrate intervals."""
        errors, sampled, force_errors = FieldErrors(), [], []
        # A stride that shares no factor with the grid visits every part of it.
        points = math.prod(self.layout.grid)
        stride = next(
            n for n in range(points * len(self.val_rows) // CALIBRATION_POINTS + 1, 2**62) if math.gcd(n, points) == 1
        )
        for rows in self._in_chunks(self.val_rows):
            prior_rows, on_device = torch.from_numpy(self.database.prior_row[rows.numpy()]), rows.to(self.device)
            conditions, prior_conditions = self.conditions[on_device], self.conditions[prior_rows.to(self.device)]
            predicted, _ = self.model(
                self.fields.take(prior_rows), prior_conditions, conditions, self._shapes(on_device)
            )
            true = self.fields.take(rows).index_select(1, self.model.output_places)
            errors.add(predicted, true)
            sampled.append((predicted - true).movedim(1, -1).flatten(0, -2)[::stride].clone())
            if self.forces is not None:
                ours, theirs = (
                    self.forces.integrate(f, self.walls[self.airfoil[on_device]], conditions) for f in (predicted, true)
                )
                force_errors.append(torch.stack([ours[name] - theirs[name] for name in self.forces.names], 1))
        self.model.tables["field_errors"] = torch.cat(sampled)
        result = {"error": errors.nrmse().mean().item()}
        if self.forces is not None:
            self.model.tables["force_errors"] = torch.cat(force_errors)
            cl, cd = self.model.tables["force_errors"].abs().mean(0)[:2].tolist()
            result |= {"cl": cl, f"{self.forces.drag}_counts": cd / COUNT}
        return result

    def describe(self) -> dict[str, Any]:
        return self.description

    def _supported_terms(self) -> dict[str, LossTerm]:
        """Terms that the mode lacks are dropped, as is the force term without forces. Physics is refused."""
        options, layout = self.settings.loss, self.model.interface.output_layout
        for name, missing in {"aero": missing_for_forces(layout), "mass": losses.missing_for_mass(layout)}.items():
            require(
                not (getattr(options, name).weight and missing),
                f"The {name} loss needs {', '.join(missing)}, which the outputs of {self.database.path} lack. "
                f"Use other data, or add loss.{name}.weight=0.",
            )
        applies = {"code": self.mode.estimates_code, "index": self.mode.index_loss, "force": self.forces}
        terms = {name: term for name, term in vars(options).items() if isinstance(term, LossTerm)}
        return {name: term for name, term in terms.items() if term.weight and applies.get(name, True)}

    def _load_data(self) -> None:
        database, device = self.database, self.device
        self.values_a_case = len(self.layout.channels) * math.prod(self.layout.grid)
        self.storage = choose_storage(self.settings.data.storage, 4 * len(database) * self.values_a_case, device)
        read = partial(database.read_fields, channels=self.layout.channels)
        if self.storage != "device":
            log.info(f"Streaming the fields from {'the file' if self.storage == 'file' else 'host memory'}")
        for rows in chunks(np.arange(len(database)), self.values_a_case) if self.storage == "file" else ():
            read(rows)  # a NaN is reported now, not hours into the run
        self.fields = RowStore(read, len(database), self.storage, device)
        self.conditions = torch.from_numpy(database.read_conditions(self.layout.conditions)).float().to(device)
        self.series, airfoil = np.unique(database.series, return_inverse=True)
        self.airfoil = torch.from_numpy(airfoil).to(device)
        if "mass" in self.terms:
            self.meshes = RowStore(
                lambda rows: database.read_mesh(self.series[rows]), len(self.series), self.storage, device
            )

    def _tabulate_airfoils(self) -> None:
        """What depends on the airfoil alone is computed once."""
        shapes, walls = [], []
        for series in chunks(self.series, self.values_a_case) if self.layout.nodes else ():
            mesh = torch.from_numpy(self.database.read_mesh(series)).to(self.device)
            shapes += [self.model.shape(mesh)] if self.model.uses_mesh else []
            walls += [self.forces.wall(mesh).float()] if self.forces else []
        self.shapes = torch.cat(shapes) if shapes else None
        self.walls = torch.cat(walls) if walls else torch.empty(0)
        # Where the loss pulls towards N(0, 1) instead, these stay zero.
        for name, width in zip(
            ("prior_mean", "prior_log_variance"), self.model.network.concatenator.splits, strict=False
        ):
            self.model.tables[name] = torch.zeros(len(self.series), width, device=self.device)

    def _remember_training_data(self, base: dict[str, Any] | None) -> None:
        database, tables = self.database, self.model.tables
        rows = self.train_rows[:: math.ceil(len(self.train_rows) / familiarity.MOST_SIGNATURES)]
        inputs = (
            self.model.network_input(self.fields.take(r), self._shapes(r.to(self.device)))
            for r in self._in_chunks(rows)
        )
        signatures = torch.cat([familiarity.signature(values, self.model.is_field) for values in inputs])
        conditions = database.read_conditions(self.layout.conditions)[self.train_rows]
        ranges = familiarity.training_ranges(conditions, database.series[self.train_rows], self.layout)
        prints = {
            name: fingerprints(database, series, self.layout.channels) for name, series in self.split._asdict().items()
        }
        if base is None:
            tables["signatures"] = signatures
            tables["familiar_distance"] = familiarity.familiar_distance(signatures, self.airfoil[rows])
        else:
            tables["signatures"] = torch.cat([tables["signatures"], signatures])
            ranges = familiarity.merge_ranges(ranges, base["ranges"])
            prints["train"] += base["fingerprints"]["train"]
        self.description = {
            "interface": asdict(self.model.interface),
            "ranges": ranges,
            "cases": len(database),
            "split": self.split._asdict(),
            "fingerprints": prints,
        }

    def _fetch(self, sample: Batch) -> Batch:
        rows, prior_rows, _ = sample
        batch = (
            *(upload(column, self.device) for column in sample),
            self.fields.take(rows),
            self.fields.take(prior_rows),
        )
        if "mass" not in self.terms:
            return batch
        airfoil = (
            self.airfoil[rows]
            if self.storage == "device"
            else torch.from_numpy(np.searchsorted(self.series, self.database.series[rows.numpy()]))
        )
        return (*batch, self.meshes.take(airfoil))

    def _shapes(self, rows: Tensor) -> Tensor | None:
        return None if self.shapes is None else self.shapes[self.airfoil[rows]]

    def _in_chunks(self, rows: np.ndarray) -> Iterator[Tensor]:
        # Feature maps are some ten times the size of the field.
        return map(torch.from_numpy, chunks(rows, 4 * self.values_a_case))
