"""Making more flows out of few, by sliding each side's flow along the wall.

A database has a shock in only so many places, and a long run learns those places by heart. Moving the prior and the
target alike keeps what the one says about the other, and puts the shock somewhere new.
"""

import math

import torch
from torch import Tensor

from flogen.airfoil.layout import Layout

# As shares of a side, from the nose. The suction peak and the trailing edge stay where they are.
MOVING_PART = (0.12, 0.95)


class Warp:
    def __init__(self, layout: Layout, device: torch.device) -> None:
        points = layout.grid[0]
        start = layout.attributes.get("wall_start", 0)
        stop = layout.attributes.get("wall_stop", points - layout.at_nodes) + layout.at_nodes
        self.side_length = (stop - start) / 2
        self.places = torch.arange(points, device=device)
        along = (self.places - (start + stop - 1) / 2) / self.side_length
        first, last = MOVING_PART
        arch = torch.sin(math.pi * ((along.abs() - first) / (last - first)).clamp(0, 1))
        # With a flat top, most of a side moves by whole points, which leaves a shock exactly as sharp as it was.
        self.profiles = (1.5 * arch).clamp(0, 1) * torch.stack([along < 0, along > 0])

    def draw(self, count: int, spread: float, generator: torch.Generator) -> Tensor:
        """Shifts in whole points, (count, 2 sides). `spread` is their standard deviation as a share of a side."""
        return (spread * self.side_length * torch.randn(count, 2, generator=generator)).round()

    def __call__(self, fields: Tensor, shifts: Tensor) -> Tensor:
        """Resample (batch, channels, *grid) along i with Catmull-Rom cubics."""
        sources = (self.places + shifts @ self.profiles).view(len(fields), 1, -1, *[1] * (fields.ndim - 3))
        below, t = sources.floor().long(), sources - sources.floor()
        weights = (((2 - t) * t - 1) * t, (3 * t - 5) * t * t + 2, ((4 - 3 * t) * t + 1) * t, (t - 1) * t * t)
        warped = torch.zeros_like(fields)
        for offset, weight in enumerate(weights, -1):
            neighbours = (below + offset).clamp(0, len(self.places) - 1).expand_as(fields)
            warped.addcmul_(fields.gather(2, neighbours), weight / 2)
        return warped
