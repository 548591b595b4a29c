"""Smooth functions of the current, written as a basis times their values at a few nodes."""

import numpy as np
import torch
from torch import Tensor, nn


class Spline(nn.Module):
    """The not-a-knot cubic spline through `count` nodes; with four or fewer, their polynomial."""

    nodes: Tensor
    to_nodes: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count
        self.register_buffer("nodes", torch.zeros(count, dtype=torch.float64))
        self.register_buffer("to_nodes", torch.zeros(count, count, dtype=torch.float64))

    def place(self, x: Tensor, travel: Tensor) -> None:
        """Spread half the nodes evenly, and half where `x` travels. Time spent on plateaus draws none."""
        values, order = x.flatten().sort()
        travelled = travel.flatten()[order].cumsum(0)
        share = travelled / travelled[-1] + (values - values[0]) / (values[-1] - values[0])
        levels = np.linspace(float(share[0]), float(share[-1]), self.count)
        nodes = torch.from_numpy(np.interp(levels, share.numpy(), values.numpy()))
        # A current with few distinct levels would put several nodes on one of them.
        self.nodes.copy_(nodes.lerp(torch.linspace(values[0], values[-1], self.count, dtype=x.dtype), 0.1))
        self.to_nodes.copy_(torch.linalg.inv(self._powers(self.nodes[:, None])))

    def inside(self, x: Tensor) -> Tensor:
        """The basis at `x`, held constant beyond the end nodes: (..., 1) to (..., count)."""
        return self._powers(self._clamp(x)) @ self.to_nodes

    def forward(self, x: Tensor) -> Tensor:
        """The basis, continued along the outermost chords. The end tangents rest on too few samples."""
        chords = self._chords()
        below, above = (self.nodes[:1] - x).relu(), (x - self.nodes[-1:]).relu()
        return self.inside(x) - below * chords[0] + above * chords[-1]

    def roughness(self) -> Tensor:
        """The matrix R for which v R v sums the squared changes of slope of the node values v."""
        bends = self._chords().diff(dim=0)
        return bends.T @ bends

    def _chords(self) -> Tensor:
        """The matrix that takes node values to the slopes between them."""
        unit = torch.eye(self.count, dtype=self.nodes.dtype, device=self.nodes.device)
        return (unit[1:] - unit[:-1]) / (self.nodes[1:] - self.nodes[:-1])[:, None]

    def _clamp(self, x: Tensor) -> Tensor:
        # The ONNX optimiser writes an invalid graph when one value is clamped twice with min and max.
        low, high = self.nodes[:1], self.nodes[-1:]
        return torch.where(x < low, low, torch.where(x > high, high, x))

    def _powers(self, x: Tensor) -> Tensor:
        past_knot = (x - self.nodes[2:-2]).relu()
        low = [torch.ones_like(x), x, x * x, x * x * x]
        return torch.cat([*low[: self.count], past_knot * past_knot * past_knot], dim=-1)
