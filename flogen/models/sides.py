"""The two sides of an airfoil as two cases, so that one set of weights learns from both."""

import math

import torch
from torch import Tensor, nn

from flogen.models.base import Signs
from flogen.models.layers import Size


class Sides(nn.Module):
    """Cuts maps at the middle of i, and mirrors the first half to look like the second.

    A lower side at a negative angle is an upper side at a positive one. Few cases have a shock underneath,
    but many have one on top. The sides of a case follow each other in a batch of twice the length.
    Without `fold`, there is one side, which is the whole map.
    """

    channel_signs: Tensor
    vector_signs: Tensor

    def __init__(self, fold: bool, size: Size, channel_signs: Signs, vector_signs: Signs) -> None:
        super().__init__()
        self.count, self.length = 1 + fold, size[0]
        self.size = (math.ceil(size[0] / self.count), *size[1:])
        self.axis = 3 - len(size)
        self.vector_width = len(vector_signs) + fold
        self.register_buffer("channel_signs", torch.tensor(channel_signs), persistent=False)
        both = [[1.0] * self.vector_width, [*vector_signs, -1.0][: self.vector_width]]
        self.register_buffer("vector_signs", torch.tensor(both), persistent=False)

    def split(self, whole: Tensor) -> Tensor:
        if self.count == 1:
            return whole
        values, half = whole.permute(0, 2, 3, 1), self.size[0]
        sides = values.narrow(self.axis, self.length - half, half), self._mirror(values.narrow(self.axis, 0, half))
        return torch.stack(sides, 1).flatten(0, 1).permute(0, 3, 1, 2)

    def join(self, sides: Tensor) -> Tensor:
        """Undo `split`. Of an odd number of points, the middle one comes from the unmirrored side."""
        if self.count == 1:
            return sides
        kept, mirrored = sides.permute(0, 2, 3, 1).unflatten(0, (-1, 2)).unbind(1)
        first = self._mirror(mirrored).narrow(self.axis, 0, self.length // 2)
        return torch.cat([first, kept], self.axis).permute(0, 3, 1, 2)

    def describe(self, vector: Tensor) -> Tensor:
        """A case's vector as each side sees it, with one more entry that says which side that is."""
        if self.count == 1:
            return vector
        return (nn.functional.pad(vector, (0, 1), value=1.0)[:, None] * self.vector_signs).flatten(0, 1)

    def _mirror(self, values: Tensor) -> Tensor:
        return values.flip(self.axis) * self.channel_signs.to(values.dtype)


def opposite(sides: Tensor) -> Tensor:
    """For each side, the other one: its neighbour round the nose, and across the wake cut."""
    return sides.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
