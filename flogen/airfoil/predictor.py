"""What `flogen.load` returns for airfoils: batched, differentiable predictions in physical units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from flogen.airfoil import familiarity, polar
from flogen.airfoil.compatibility import matching_interface
from flogen.airfoil.database import Database
from flogen.airfoil.forces import ForceIntegrator, find_integrator, missing_for_forces
from flogen.airfoil.layout import Layout
from flogen.airfoil.model import FlowModel, restore_model
from flogen.airfoil.sources import open_input, open_training_data
from flogen.airfoil.uncertainty import Calibrations, calibrate_members
from flogen.config import suggest
from flogen.errors import require
from flogen.training.checkpoint import Checkpoint


@dataclass
class Prior:
    """Design-point flowfields. Indexing selects from the batch."""

    fields: Tensor
    """(batch, channels, *grid), in the order of `Predictor.channels`."""
    conditions: Tensor
    """(batch, D), in the order of `Predictor.conditions`."""
    mesh: Tensor | None = None
    """(batch, 2, *nodes)."""
    layout: Layout | None = None
    """Gives the forces this data's own wall and gas. None means the training data's."""

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, index: Any) -> "Prior":
        index = [index] if isinstance(index, int) else index
        mesh = None if self.mesh is None else self.mesh[index]
        return Prior(self.fields[index], self.conditions[index], mesh, self.layout)


@dataclass
class Prediction:
    fields: Tensor
    """(batch, outputs, *grid)."""
    conditions: Tensor
    coefficients: dict[str, Tensor]
    """cl, cd, cd_pressure, cd_friction and cm, each (batch,), as far as the data gives them."""
    spread: dict[str, Tensor] = field(default_factory=dict)
    """For "fields" and each coefficient: the standard deviation over members and samples, if there are several."""
    interval: dict[str, Tensor] = field(default_factory=dict)
    """For the same: the half-width of the 90 % interval."""


class Predictor:
    """One model, or the mean of an ensemble."""

    def __init__(self, checkpoints: Sequence[Checkpoint], device: torch.device) -> None:
        self.checkpoints, self.device = checkpoints, device
        self.members = [restore_model(checkpoint).to(device).eval().requires_grad_(False) for checkpoint in checkpoints]
        self.interface = self.members[0].interface
        for member, checkpoint in zip(self.members, checkpoints, strict=True):
            require(
                replace(member.interface, inputs=[]) == replace(self.interface, inputs=[]),
                f"{checkpoint.path} and {checkpoints[0].path} differ in channels, conditions or grid. "
                "An ensemble's members must share them.",
            )
        self.channels, self.conditions = self.interface.layout.channels, self.interface.layout.conditions
        self.outputs = self.interface.outputs
        self.ranges = reduce(familiarity.merge_ranges, (checkpoint.description["ranges"] for checkpoint in checkpoints))

    def read(self, path: str | Path | None = None, grid: str | None = None, **conditions: float) -> Prior:
        """The priors of a database, by series, or that of a solver file. Without a path, the test airfoils'.

        `grid` and `conditions` supply what a solver file does not hold.
        """
        if path is None:
            database, rows, _ = open_training_data(self.checkpoints)
        else:
            database = open_input(path, grid, conditions, self.interface.layout)
            rows = np.arange(len(database))
        rows = rows[database.is_prior[rows]]
        return self.priors_of(database, rows[np.argsort(database.series[rows])])

    def layout_of(self, database: Database) -> Layout:
        """Check that the model can read this database."""
        return matching_interface(database, self.interface, any(member.uses_mesh for member in self.members)).layout

    def priors_of(self, database: Database, rows: np.ndarray) -> Prior:
        layout, prior_rows = self.layout_of(database), database.prior_row[rows]
        fields = torch.from_numpy(database.read_fields(prior_rows, self.channels)).to(self.device)
        conditions = torch.from_numpy(database.read_conditions(self.conditions)[prior_rows]).to(fields)
        mesh = torch.from_numpy(database.read_mesh(database.series[rows])).to(self.device) if layout.nodes else None
        return Prior(fields, conditions, mesh, layout)

    def __call__(self, prior: Prior, **conditions: Any) -> Prediction:
        """Predict at the named conditions; the others keep the prior's. Batches of one are broadcast."""
        return self.predict(prior, self.fill(prior, conditions))

    def fill(self, prior: Prior, named: Mapping[str, Any]) -> Tensor:
        """Whole rows of conditions, (batch, D), from those that are named and the prior's."""
        for name in named:
            require(name in self.conditions, f"The model has no condition {name}. {suggest(name, self.conditions)}")
        columns = dict(zip(self.conditions, prior.conditions.unbind(1), strict=True)) | dict(named)
        values = [
            torch.as_tensor(v, dtype=prior.conditions.dtype, device=self.device).reshape(-1) for v in columns.values()
        ]
        lengths = {len(prior), *map(len, values)}
        require(
            len(lengths - {1}) <= 1, f"Priors and conditions come in batches of {sorted(lengths)}. Give one size, or 1."
        )
        return torch.stack([column.expand(max(lengths)) for column in values], 1)

    def predict(
        self, prior: Prior, conditions: Tensor, samples: int = 0, generator: torch.Generator | None = None
    ) -> Prediction:
        """`samples` draws that many latents from each stochastic member, in place of the latent's mean."""
        require(
            not samples or all(member.network.mode.stochastic for member in self.members),
            f"samples={samples} needs a stochastic concat mode (ved, ved1, im, semi or ex). Use an ensemble instead.",
        )
        self._check(prior)
        draws = torch.stack([self._draw(member, prior, conditions, samples, generator) for member in self.members])
        prediction = Prediction(draws.mean((0, 1)), conditions, {})
        is_uncertain = len(self.members) > 1 or samples > 1
        if is_uncertain:
            prediction.spread["fields"], prediction.interval["fields"] = self.calibration.fields.describe(draws)
        forces = self.integrator(prior.layout)
        if forces is None or prior.mesh is None:
            return prediction
        wall = forces.wall(prior.mesh).to(draws).expand(len(conditions), -1, -1)
        prediction.coefficients = forces.integrate(prediction.fields, wall, conditions)
        if is_uncertain:
            each = [forces.integrate(draw, wall, conditions) for draw in draws.flatten(0, 1)]
            for name in filter(self.calibration.coefficients.__contains__, forces.names):
                values = torch.stack([draw[name] for draw in each]).view(*draws.shape[:3], 1)
                spread, interval = self.calibration.coefficients[name].describe(values)
                prediction.spread[name], prediction.interval[name] = spread[:, 0], interval[:, 0]
        return prediction

    @cached_property
    def calibration(self) -> Calibrations:
        forces = self.integrator()
        return calibrate_members(self.members, self.checkpoints, forces.names if forces else [])

    def integrator(self, layout: Layout | None = None) -> ForceIntegrator | None:
        return find_integrator(replace(layout or self.interface.layout, channels=self.outputs))

    def solve_aoa(self, prior: Prior, target_cl: Any, **conditions: Any) -> Tensor:
        """The angle of attack that gives each target lift; NaN where no angle of the training range does.

        The result is differentiable, so that drag at fixed lift can be optimised.
        """
        self._require_lift_curve(prior)
        rows = self.fill(prior, {**conditions, "aoa": target_cl})
        target = rows[:, self.conditions.index("aoa")]

        def lift(aoa: Tensor) -> Tensor:
            return self(prior, **conditions, aoa=aoa).coefficients["cl"]

        with torch.no_grad():
            aoa = polar.solve_for_lift(lift, target, *self.ranges["aoa"][:2])
        inputs = (rows, prior.fields, prior.conditions, prior.mesh)
        if not (torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs)):
            return aoa
        # By the implicit function theorem, the root moves as a Newton step from it does.
        start = aoa.nan_to_num().requires_grad_()
        (slope,) = torch.autograd.grad(lift(start).sum(), start)
        miss = lift(start.detach()) - target
        return aoa - (miss - miss.detach()) / slope

    @torch.no_grad()
    def buffet_onset(self, prior: Prior, aoa: Sequence[float] | None = None) -> list[float | None]:
        """Each prior's lift-curve break in degrees, or None. By default, over the training range of angles."""
        self._require_lift_curve(prior)
        least, greatest, _ = self.ranges["aoa"]
        angles = np.linspace(least, greatest, 36) if aoa is None else np.asarray(aoa)
        lifts = (self(prior[index], aoa=angles).coefficients["cl"] for index in range(len(prior)))
        return [polar.buffet_onset(angles, cl.cpu().numpy()) for cl in lifts]

    @torch.no_grad()
    def novelty(self, prior: Prior) -> Tensor:
        """Each prior's distance from the nearest training case. Above 1, it is unlike any of them."""
        ratios = [familiarity.novelty(member, prior.fields, self._shape(member, prior)) for member in self.members]
        return torch.stack(ratios).mean(0)

    def to(self, dtype: torch.dtype) -> "Predictor":
        """Compute in another precision; float64 suits finite differences. Priors must then have it too."""
        for member in self.members:
            member.to(dtype)
        return self

    def _require_lift_curve(self, prior: Prior) -> None:
        missing = missing_for_forces(replace(prior.layout or self.interface.layout, channels=self.outputs))
        missing += [] if "aoa" in self.conditions else ["aoa as a condition"]
        require(not missing, f"A lift curve needs {', '.join(missing)}. Train on data that has it.")

    def _check(self, prior: Prior) -> None:
        layout = self.interface.layout
        expected = {"fields": (len(self.channels), *layout.grid), "conditions": (len(self.conditions),)}
        if any(member.uses_mesh for member in self.members):
            expected["mesh"] = (2, *(layout.nodes or []))
        for name, shape in expected.items():
            found = getattr(getattr(prior, name), "shape", None)
            require(found == (len(prior), *shape), f"prior.{name} has shape {found}, but needs {(len(prior), *shape)}.")

    def _shape(self, member: FlowModel, prior: Prior) -> Tensor | None:
        return member.shape(prior.mesh) if member.uses_mesh and prior.mesh is not None else None

    def _draw(
        self, member: FlowModel, prior: Prior, conditions: Tensor, samples: int, generator: torch.Generator | None
    ) -> Tensor:
        """(samples, batch, outputs, *grid)."""
        count, shape = len(conditions), self._shape(member, prior)
        given = (prior.fields, prior.conditions, conditions, shape)
        inputs = [None if values is None else values.expand(count, *values.shape[1:]) for values in given]
        size = (count, member.network.concatenator.flow_dim + len(self.conditions))
        noises: list[Tensor | None] = [torch.randn(size, generator=generator).to(conditions) for _ in range(samples)]
        return torch.stack([member(*inputs, noise=noise)[0] for noise in noises or [None]])
