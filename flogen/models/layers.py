"""Layers that the networks share.

Every feature map is (batch, channels, H, W) in channels-last memory. A profile has H = 1, so one set of
layers serves profiles and fields. Sizes in options and in messages have the data's own one or two entries.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from flogen.config import require_choice
from flogen.errors import require

Size = tuple[int, ...]
# Below this, thousands of thin matrix products cost far more than transposing them into one.
FEWEST_COLUMNS_A_PRODUCT = 16

ACTIVATIONS = {
    "leaky_relu": nn.LeakyReLU,
    "relu": nn.ReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}


def activation(name: str | None, option: str = "actv") -> nn.Module:
    if name is None:
        return nn.Identity()
    require_choice(option, name, ACTIVATIONS)
    return ACTIVATIONS[name]()


def planar(size: Sequence[int], filler: int = 1) -> tuple[int, int]:
    """A size, kernel, stride or padding as torch's 2-D layers want it."""
    return (filler, size[0]) if len(size) == 1 else (size[0], size[1])


def per_axis(value: Any, dimension: int, option: str, least: float = 1, kind: Any = int) -> tuple[Any, ...]:
    """One number for all axes, or one for each."""
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * dimension
    valid = len(values) == dimension and all(isinstance(v, kind) and v >= least for v in values)
    require(valid, f"{option} has the entry {value}. Give a number of at least {least}, or a list of {dimension}.")
    return values


def per_block(values: Sequence[Any] | None, default: Any, blocks: int, option: str) -> list[Any]:
    values = [default] * blocks if values is None else list(values)
    require(len(values) == blocks, f"{option} has {len(values)} entries for {blocks} blocks. Give one a block.")
    return values


def require_widths(widths: Sequence[int], option: str, least: int = 1) -> None:
    valid = len(widths) >= least and all(width > 0 for width in widths)
    require(
        valid, f"{option}={list(widths)} is not possible. Give widths above 0{f', at least {least}' if least else ''}."
    )


def conv(in_channels: int, out_channels: int, kernel: Size, stride: Size | None = None, **options: Any) -> nn.Conv2d:
    """A convolution that, unless given a `padding`, keeps the size apart from its stride."""
    padding = planar(options.pop("padding", [k // 2 for k in kernel]), 0)
    return nn.Conv2d(in_channels, out_channels, planar(kernel), planar(stride or (1,)), padding, **options)


def strided_size(size: Size, kernel: Size, stride: Size, padding: Size) -> Size:
    return tuple((n - k + 2 * p) // s + 1 for n, k, s, p in zip(size, kernel, stride, padding, strict=True))


def perceptron(widths: Sequence[int], actv: str, bn: bool = False) -> nn.Sequential:
    """Linear layers from widths[0] to widths[-1], each followed by the activation."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), *([nn.BatchNorm1d(after)] if bn else []), activation(actv)]
    return nn.Sequential(*layers)


def as_map(flat: Tensor, channels: int, size: Size) -> Tensor:
    return flat.view(-1, *planar(size), channels).permute(0, 3, 1, 2)


def as_vector(features: Tensor) -> Tensor:
    return features.permute(0, 2, 3, 1).flatten(1)


def interpolation_matrix(before: int, after: int, taps: int = 1) -> Tensor:
    """Linear interpolation as a matrix (after, before x taps), each tap shifted as a convolution shifts it."""
    matrix = F.interpolate(torch.eye(before)[None], after, mode="linear")[0]
    shifted = F.pad(matrix, (taps // 2, taps // 2)).unfold(1, after, 1)
    return shifted.reshape(before * taps, after).T.contiguous()


class ResizeConv(nn.Module):
    """Linear interpolation to `after`, then a convolution that keeps that size.

    Interpolation is a product with a fixed matrix, many times faster than torch's kernel on a GPU. Both steps
    are linear, so the kernel's taps can also mix the channels first, on the small map. That gives the same
    result, and is done wherever it takes fewer multiplications.
    """

    along_h: Tensor
    along_w: Tensor

    def __init__(
        self, in_channels: int, out_channels: int, before: Size, after: Size, kernel: Size, bias: bool = True
    ) -> None:
        super().__init__()
        self.conv = conv(in_channels, out_channels, kernel, bias=bias)
        (h, w), (new_h, new_w), (taps_h, taps_w) = planar(before), planar(after), planar(kernel)
        self.resizes, self.is_field = before != after, len(before) == 2
        mixing = in_channels * out_channels * taps_h * taps_w
        first_pass, second_pass = h * w * new_w, h * new_h * new_w * self.is_field
        direct = new_h * new_w * mixing + (first_pass + second_pass) * in_channels
        early = h * w * mixing + (first_pass * taps_w + second_pass) * taps_h * out_channels
        self.mixes_first = self.resizes and early < direct
        self.register_buffer("along_h", interpolation_matrix(h, new_h, taps_h if self.mixes_first else 1), False)
        self.register_buffer("along_w", interpolation_matrix(w, new_w, taps_w if self.mixes_first else 1), False)

    def forward(self, features: Tensor) -> Tensor:
        if not self.resizes:
            return self.conv(features)
        values = features.permute(0, 2, 3, 1)
        if not self.mixes_first:
            return self.conv(self._interpolate(values))
        out_channels, in_channels, taps_h, taps_w = self.conv.weight.shape
        taps = F.linear(values, self.conv.weight.permute(2, 3, 0, 1).reshape(-1, in_channels))
        h, w = values.shape[1:3]
        taps = taps.view(-1, h, w, taps_h, taps_w * out_channels).transpose(2, 3)
        result = self._interpolate(taps.reshape(-1, h * taps_h, w * taps_w, out_channels))
        return result if self.conv.bias is None else result + self.conv.bias.to(result.dtype)[:, None, None]

    def _interpolate(self, values: Tensor) -> Tensor:
        """From (batch, h, w, channels) to a feature map."""
        h, w, channels = values.shape[1:]
        new_h, new_w = len(self.along_h), len(self.along_w)
        values = _multiply(self.along_w, values.reshape(-1, w, channels))
        if self.is_field:
            values = _multiply(self.along_h, values.view(-1, h, new_w * channels))
        return values.view(-1, new_h, new_w, channels).permute(0, 3, 1, 2)


def _multiply(matrix: Tensor, stack: Tensor) -> Tensor:
    if stack.shape[2] < FEWEST_COLUMNS_A_PRODUCT:
        return F.linear(stack.mT.contiguous(), matrix).mT.contiguous()
    # Broadcasting with @ would transpose and copy the stack; casting after expanding would copy the matrix.
    device = stack.device.type
    if device != "meta" and torch.is_autocast_enabled(device):
        matrix = matrix.to(torch.get_autocast_dtype(device))
    return torch.bmm(matrix.expand(stack.shape[0], -1, -1), stack)


def sizes_between(small: Size, large: Size, steps: int) -> list[Size]:
    """`steps` sizes that grow by one factor from `small`, and end at `large`."""
    return [
        tuple(round(a * math.pow(b / a, step / steps)) for a, b in zip(small, large, strict=True))
        for step in range(1, steps + 1)
    ]
