"""Fitting a model's scaling to the training airfoils, one series at a time."""

import numpy as np
import torch

from flogen.airfoil.database import Database
from flogen.airfoil.geometry import shape_channels
from flogen.airfoil.model import FlowModel
from flogen.airfoil.scores import usable_spread
from flogen.airfoil.split import rows_of
from flogen.airfoil.storage import RowStore


def fit_scaling(model: FlowModel, database: Database, series: list[int], fields: RowStore) -> None:
    layout = model.interface.layout
    counts = torch.tensor([len(database.rows_of[number]) for number in series], dtype=torch.float64)
    share = counts / counts.sum()
    # Filled in place: small results kept between large temporaries would fragment the heap without bound.
    means, variances, changes = torch.empty(3, len(series), len(layout.channels), dtype=torch.float64)
    for place, number in enumerate(series):
        values = fields.take(torch.from_numpy(database.rows_of[number])).flatten(2)
        typical = values.mean(0)
        model.typical += typical.view(-1, *layout.grid).cpu()[model.output_places] * share[place].item()
        within = (values - typical).square_().mean((0, 2)).double()
        between, means[place] = torch.var_mean(typical.double(), 1, correction=0)
        variances[place] = within + between
        # The mean squared difference over all ordered pairs of cases is twice their unbiased variance.
        changes[place] = 2 * within * len(values) / (len(values) - 1)
    mean = share @ means
    spread = usable_spread((share @ (variances + (means - mean).square())).sqrt(), mean)
    change = (share @ changes).sqrt()
    shape, outputs = (-1, *[1] * len(layout.grid)), model.output_places.cpu()
    model.field_scaler.fit(mean.view(shape), spread.view(shape))
    # A channel that never changes within a series is thereby copied from the prior, all but exactly.
    output_spread = change.maximum(1e-6 * spread) if model.residual else spread
    model.output_scaler.fit(mean[outputs].view(shape), output_spread[outputs].view(shape))
    # Least squares of (target - typical) on (prior - typical), over the pairs, gives a slope of 1 + this.
    round_typical = spread[outputs].square() - model.typical.flatten(1).double().var(1, correction=0)
    slope_loss = change[outputs].square() / (2 * round_typical).clamp_min(1e-30)
    model.gate_offset.copy_(-slope_loss.clamp(0, 1).view(shape))
    conditions = torch.from_numpy(database.read_conditions(layout.conditions)[rows_of(database, series)])
    model.condition_scaler.fit(conditions.mean(0), usable_spread(conditions.std(0, correction=0), conditions.mean(0)))
    if model.uses_mesh:
        meshes = (torch.from_numpy(database.read_mesh(np.array([number]))) for number in series)
        shapes = torch.cat([shape_channels(mesh, layout.at_nodes) for mesh in meshes])
        # What tells airfoils apart is their difference from the mean airfoil, which is small beside the shape.
        between = (shapes - shapes.mean(0)).square().mean((0, 2)).sqrt()
        whole = shapes.std((0, 2), correction=0).clamp_min(1e-3)
        unit = torch.where(between > 1e-3 * whole, between, whole) / model.network.encoder.shape_gain
        model.shape_scaler.fit(shapes.mean(0), unit[:, None])
