"""Plain convolutional encoder and decoder, and the U-Net that joins them with skip connections."""

from typing import Any

import torch
from torch import Tensor, nn

from flogen.config import require_choice
from flogen.errors import require
from flogen.models.base import (
    SMALLEST_LONG_AXIS,
    Decoder,
    DecoderOutput,
    Encoder,
    EncoderInput,
    MapShape,
    require_last_size,
    starting_size,
)
from flogen.models.layers import (
    ResizeConv,
    Size,
    activation,
    as_map,
    as_vector,
    conv,
    per_axis,
    per_block,
    planar,
    require_widths,
    sizes_between,
    strided_size,
)

POOLS = {"avg": nn.AvgPool2d, "max": nn.MaxPool2d}


class ConvEncoder(Encoder):
    """Blocks of strided convolution, batch norm, activation and pooling."""

    def __init__(
        self,
        input: EncoderInput,
        hidden_dims: list[int],
        kernel_sizes: list[Any] | None,
        strides: list[Any] | None,
        paddings: list[Any] | None,
        pool_kernels: list[Any] | None,
        pool_strides: list[Any] | None,
        pool: str,
        actv: str,
        bn: bool,
        last_size: list[int] | None,
    ) -> None:
        super().__init__()
        require_widths(hidden_dims, "encoder.hidden_dims")
        require_choice("encoder.pool", pool, POOLS)
        blocks, axes = len(hidden_dims), len(input.size)

        def sizes(values: list[Any] | None, default: int, name: str, least: float = 1) -> list[Size]:
            option = f"encoder.{name}"
            return [per_axis(value, axes, option, least) for value in per_block(values, default, blocks, option)]

        kernels = sizes(kernel_sizes, 3, "kernel_sizes")
        pads = sizes(paddings, 0, "paddings", 0) if paddings else [tuple(k // 2 for k in ks) for ks in kernels]
        convs = list(zip(kernels, sizes(strides, 2, "strides"), pads, strict=True))
        pool_steps = sizes(pool_strides, 2, "pool_strides", 0)
        windows = (
            sizes(pool_kernels, 3, "pool_kernels", -1)
            if pool_kernels
            else _fitting_pools(input.size, convs, pool_steps)
        )
        self.blocks = nn.ModuleList()
        self.shapes = [MapShape(input.channels, input.size)]
        for width, (kernel, stride, padding), window, step in zip(hidden_dims, convs, windows, pool_steps, strict=True):
            layers = [conv(self.shapes[-1].channels, width, kernel, stride, padding=padding, bias=not bn)]
            block = nn.Sequential(*layers, *_norm_and_activation(width, bn, actv))
            window, step = _pooling(window, step)
            if max(window + step) > 1:
                block.append(POOLS[pool](planar(window), planar(step)))
            size = _block_size(self.shapes[-1].size, (kernel, stride, padding), window, step)
            require(
                min(size) > 0, f"The encoder shrinks {list(input.size)} points to nothing. Use fewer blocks or pools."
            )
            self.blocks.append(block)
            self.shapes.append(MapShape(width, size))
        self.bottleneck, self.out_width = self.shapes[-1].size, self.shapes[-1].width
        require_last_size(last_size, self.bottleneck)

    def forward(self, field: Tensor, context: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps = [field]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return as_vector(maps[-1]), maps if self.skip_shapes else []


class UnetEncoder(ConvEncoder):
    """Also hands its input and each block's output to the decoder."""

    @property
    def skip_shapes(self) -> tuple[MapShape, ...]:  # type: ignore[override]
        return tuple(self.shapes)


class ConvDecoder(Decoder):
    """Blocks of interpolation, convolution, batch norm and activation, then a convolution to the output."""

    def __init__(
        self,
        output: DecoderOutput,
        hidden_dims: list[int],
        sizes: list[Any] | None,
        kernel_sizes: list[Any] | None,
        last_size: list[int] | None,
        actv: str,
        bn: bool,
        last_actv: str | None,
    ) -> None:
        super().__init__()
        require_widths(hidden_dims, "decoder.hidden_dims", least=2)
        blocks, axes = len(hidden_dims) - 1, len(output.size)
        skips = self._skip_shapes(output, blocks)
        start = skips[0].size if skips and last_size is None else starting_size(output, last_size)
        derived = [skip.size for skip in skips[1:]] or sizes_between(start, output.size, blocks)
        given = [
            per_axis(size, axes, "decoder.sizes") for size in per_block(sizes or derived, 0, blocks, "decoder.sizes")
        ]
        require(
            not skips or [start, *given] == [skip.size for skip in skips],
            "decoder.sizes and decoder.last_size of a U-Net must be the encoder's. Leave them null.",
        )
        self.start = MapShape(hidden_dims[0], start)
        self.in_width = self.start.width
        joined = [width + skip.channels for width, skip in zip(hidden_dims, skips, strict=False)] or hidden_dims
        self.blocks = nn.ModuleList()
        for block, kernel in enumerate(per_block(kernel_sizes, 3, blocks, "decoder.kernel_sizes")):
            kernel, width = per_axis(kernel, axes, "decoder.kernel_sizes"), hidden_dims[block + 1]
            require(all(k % 2 for k in kernel), "decoder.kernel_sizes must keep the size. Give odd numbers.")
            resize = ResizeConv(joined[block], width, [start, *given][block], given[block], kernel, bias=not bn)
            self.blocks.append(nn.Sequential(resize, *_norm_and_activation(width, bn, actv)))
        head = ResizeConv(joined[-1], output.channels, given[-1], output.size, (3,) * axes)
        self.blocks.append(nn.Sequential(head, activation(last_actv, "decoder.last_actv")))

    def _skip_shapes(self, output: DecoderOutput, blocks: int) -> list[MapShape]:
        return []

    def forward(self, latent: Tensor, skips: list[Tensor]) -> Tensor:
        features = as_map(latent, *self.start)
        for depth, block in enumerate(self.blocks):
            if self.uses_skips:
                features = torch.cat([features, skips[-1 - depth].to(features.dtype)], 1)
            features = block(features)
        return features


class UnetDecoder(ConvDecoder):
    """Joins the encoder's map of the same size to the input of each block."""

    uses_skips = True

    def _skip_shapes(self, output: DecoderOutput, blocks: int) -> list[MapShape]:
        shapes = output.encoder.skip_shapes
        require(
            shapes and shapes[0].size == output.size and not output.encoder.conditioned,
            "decoder=unet needs the skip connections of encoder=unet. Use that, or decoder=conv.",
        )
        require(
            len(shapes) == blocks + 1,
            f"decoder.hidden_dims of a U-Net needs one more entry than the encoder's. Give {len(shapes)}.",
        )
        return list(reversed(shapes))


def _norm_and_activation(width: int, bn: bool, actv: str) -> list[nn.Module]:
    return [*([nn.BatchNorm2d(width)] if bn else []), activation(actv)]


def _pooling(window: Size, step: Size) -> tuple[Size, Size]:
    """A window of 0 or less means no pooling along that axis."""
    return tuple(max(k, 1) for k in window), tuple(max(s, 1) if k > 0 else 1 for k, s in zip(window, step, strict=True))


def _block_size(size: Size, convolution: tuple[Size, Size, Size], window: Size, step: Size) -> Size:
    return strided_size(strided_size(size, *convolution), window, step, (0,) * len(size))


def _fitting_pools(size: Size, convs: list[tuple[Size, Size, Size]], steps: list[Size]) -> list[Size]:
    """Pool along each axis in as many of the first blocks as leave the bottleneck a useful size."""

    def bottleneck(pooled_blocks: int) -> Size:
        left = size
        for block, (convolution, step) in enumerate(zip(convs, steps, strict=True)):
            left = _block_size(left, convolution, *_pooling((3 * (block < pooled_blocks),) * len(size), step))
        return left

    least = [SMALLEST_LONG_AXIS if n == max(size) else 2 for n in size]
    counts = [
        max((count for count in range(len(convs) + 1) if bottleneck(count)[axis] >= least[axis]), default=0)
        for axis in range(len(size))
    ]
    return [tuple(3 * (block < count) for count in counts) for block in range(len(convs))]
