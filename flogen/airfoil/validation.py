"""Validation as a user would predict: from each airfoil's own prior alone, with the latent's mean."""

import itertools
import math

import numpy as np
import torch

from flogen.airfoil.cases import Cases
from flogen.airfoil.forces import COUNT
from flogen.airfoil.model import FlowModel
from flogen.airfoil.scores import FieldErrors

CALIBRATION_POINTS = 8192


def validate(model: FlowModel, cases: Cases, rows: np.ndarray) -> dict[str, float]:
    """Also leaves errors in the model's tables, from which prediction calibrates its intervals."""
    errors, sampled, force_errors, forces = FieldErrors(), [], [], cases.forces
    points = math.prod(model.interface.layout.grid)
    # A stride that shares no factor with the grid visits every part of it.
    stride = next(n for n in itertools.count(points * len(rows) // CALIBRATION_POINTS + 1) if math.gcd(n, points) == 1)
    for target, prior in zip(cases.in_pieces(rows), cases.in_pieces(cases.database.prior_row[rows]), strict=True):
        predicted, _ = model(prior.fields, prior.conditions, target.conditions, prior.shape)
        true = target.fields.index_select(1, model.output_places)
        errors.add(predicted, true)
        sampled.append((predicted - true).movedim(1, -1).flatten(0, -2)[::stride].clone())
        if forces is not None:
            wall = cases.walls[target.airfoil]
            ours, theirs = (forces.integrate(fields, wall, target.conditions) for fields in (predicted, true))
            force_errors.append(torch.stack([ours[name] - theirs[name] for name in forces.names], 1))
    model.tables["field_errors"] = torch.cat(sampled)
    result = {"error": errors.nrmse().mean().item()}
    if forces is not None:
        model.tables["force_errors"] = torch.cat(force_errors)
        mean = dict(zip(forces.names, model.tables["force_errors"].abs().mean(0).tolist(), strict=True))
        result |= {"cl": mean["cl"], f"{forces.drag}_counts": mean[forces.drag] / COUNT}
    return result
