"""The airfoil's shape as input channels."""

import torch
from torch import Tensor

from flogen.airfoil.layout import midpoints

SHAPE_SIGNS = (1.0, -1.0, -1.0, 1.0, 1.0)
"""What mirroring in the chord line, with i reversed, does to each channel."""
SHAPE_CHANNELS = len(SHAPE_SIGNS)


def shape_channels(mesh: Tensor, at_nodes: bool) -> Tensor:
    """x, y, the unit tangent and its turning along the mesh's first line: (batch, 5, values along i)."""
    line = mesh if mesh.ndim == 3 else mesh[..., 0]
    points = line if at_nodes else midpoints(line)
    steps = _central_difference(line) if at_nodes else line[..., 1:] - line[..., :-1]
    tangent = steps / steps.square().sum(1, keepdim=True).clamp_min(1e-30).sqrt()
    change = _central_difference(tangent)
    turning = tangent[:, 0] * change[:, 1] - tangent[:, 1] * change[:, 0]
    return torch.cat([points, tangent, turning[:, None]], 1)


def _central_difference(values: Tensor) -> Tensor:
    padded = torch.cat([values[..., :1], values, values[..., -1:]], -1)
    return (padded[..., 2:] - padded[..., :-2]) / 2
