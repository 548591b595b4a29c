"""Smooth functions of the current, written as a basis times their values at a few nodes."""

import numpy as np
import torch
from torch import Tensor, nn


class Spline(nn.Module):
    """The not-a-knot cubic spline through `count` nodes; with four or fewer, the polynomial through them.

    Beyond the end nodes it goes on as a straight line, so that it cannot run away.
    """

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

    def clamp(self, x: Tensor) -> Tensor:
        # The ONNX optimiser writes an invalid graph when one value is clamped twice with min and max.
        low, high = self.nodes[:1], self.nodes[-1:]
        return torch.where(x < low, low, torch.where(x > high, high, x))

    def forward(self, x: Tensor) -> Tensor:
        """The basis at `x`: (..., 1) to (..., count)."""
        return self._powers(x) @ self.to_nodes

    def roughness(self) -> Tensor:
        """The matrix R for which v R v sums the squared changes of slope of the node values v."""
        slopes = torch.eye(self.count, dtype=torch.float64).diff(dim=0) / self.nodes.diff()[:, None]
        bends = slopes.diff(dim=0)
        return bends.T @ bends

    def _powers(self, x: Tensor) -> Tensor:
        inside = self.clamp(x)
        beyond = x - inside
        past_knot = (inside - self.nodes[2:-2]).relu()
        low = [torch.ones_like(x), x, inside * (inside + 2 * beyond), inside * inside * (inside + 3 * beyond)]
        return torch.cat([*low[: self.count], past_knot * past_knot * (past_knot + 3 * beyond)], dim=-1)
