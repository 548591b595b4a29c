"""The reconstruction loss and the physics losses. Each is a mean over the batch."""

import torch
from torch import Tensor

from flogen.airfoil.forces import ForceIntegrator
from flogen.airfoil.layout import Layout, midpoints

MASS_CHANNELS = ("p", "T", "u", "v")
# An error in drag matters about this much more than the same error in lift.
DRAG_EMPHASIS = 20.0


def reconstruction_loss(scaled_error: Tensor, norm: str) -> Tensor:
    """With "rms", each case and channel counts by its RMS error, so a few shocks do not drown the rest."""
    squares = scaled_error.square().flatten(2).mean(2)
    return (squares + 1e-12).sqrt().mean() if norm == "rms" else squares.mean() / 2


def force_losses(
    forces: ForceIntegrator,
    predicted: Tensor,
    true: Tensor,
    wall: Tensor,
    conditions: Tensor,
    floors: tuple[float, float],
) -> tuple[Tensor, Tensor]:
    """The absolute and the relative error of lift and drag. The floors keep the second finite at zero lift."""
    both = forces.integrate(torch.cat([predicted, true]), wall.repeat(2, 1, 1), conditions.repeat(2, 1))
    (cl, true_cl), (cd, true_cd) = both["cl"].chunk(2), both[forces.drag].chunk(2)
    lift_error, drag_error = (cl - true_cl).abs(), (cd - true_cd).abs()
    relative = lift_error / true_cl.abs().clamp_min(floors[0]) + drag_error / true_cd.abs().clamp_min(floors[1])
    return (lift_error + DRAG_EMPHASIS * drag_error).mean(), relative.mean()


def missing_for_mass(layout: Layout) -> list[str]:
    missing = [] if len(layout.grid) == 2 else ["a 2-D field"]
    missing += [] if layout.nodes else ["a mesh"]
    return missing + [f"the channel {name}" for name in MASS_CHANNELS if name not in layout.channels]


def mass_residual(fields: Tensor, mesh: Tensor, layout: Layout) -> Tensor:
    """The sum over cells of |net mass flux|, (batch,), with rho = p / T.

    A face takes the mean of the two values beside or on it. With cell-centred values the outermost cells
    lack a neighbour, and are left out.
    """
    p, temperature, u, v = (fields[:, layout.channels.index(name)] for name in MASS_CHANNELS)
    flow = torch.stack([u, v], 1) * (p / temperature.clamp_min(1e-3))[:, None]
    if layout.at_nodes:
        on_i_faces, on_j_faces = midpoints(flow, 3), midpoints(flow, 2)
    else:
        mesh = mesh[:, :, 1:-1, 1:-1]
        on_i_faces, on_j_faces = midpoints(flow, 2)[..., 1:-1], midpoints(flow, 3)[:, :, 1:-1]
    along_j, along_i = (mesh.diff(dim=axis).to(fields.dtype) for axis in (3, 2))
    through_i = on_i_faces[:, 0] * along_j[:, 1] - on_i_faces[:, 1] * along_j[:, 0]
    through_j = on_j_faces[:, 1] * along_i[:, 0] - on_j_faces[:, 0] * along_i[:, 1]
    return (through_i.diff(dim=1) + through_j.diff(dim=2)).abs().sum((1, 2))


def mass_loss(predicted: Tensor, true: Tensor, mesh: Tensor, layout: Layout) -> Tensor:
    """Only what exceeds the CFD field's own residual counts."""
    return (mass_residual(predicted, mesh, layout) - mass_residual(true, mesh, layout)).clamp_min(0).mean()
