"""ResNet-18 encoder and decoder."""

from typing import Any

from torch import Tensor, nn

from flogen.errors import require
from flogen.models.base import Decoder, DecoderOutput, Encoder, EncoderInput, MapShape, require_last_size, starting_size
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


class ResidualBlock(nn.Module):
    """Two convolutions beside a shortcut.

    A block that changes the size is given `resample`, a layer to twice `width` channels. One half starts the
    main path and the other is the shortcut, so the two strided or interpolating convolutions run as one.
    """

    def __init__(
        self, in_width: int, width: int, axes: int, actv: str, preactive: bool, resample: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.resamples, self.preactive = resample is not None, preactive
        self.first = resample or conv(width, width, (3,) * axes, bias=False)
        self.second = conv(width, width, (3,) * axes, bias=False)
        self.first_norm = nn.BatchNorm2d(in_width if preactive else width * (1 + self.resamples))
        self.second_norm = nn.BatchNorm2d(width)
        self.actv = activation(actv)

    def forward(self, features: Tensor) -> Tensor:
        if self.preactive:
            main = self.first(self.actv(self.first_norm(features)))
        else:
            main = self.first_norm(self.first(features))
        main, shortcut = main.chunk(2, 1) if self.resamples else (main, features)
        if self.preactive:
            return self.second(self.actv(self.second_norm(main))) + shortcut
        return self.actv(self.second_norm(self.second(self.actv(main))) + shortcut)


def _group(
    in_width: int, width: int, count: int, resample: nn.Module, axes: int, actv: str, preactive: bool
) -> list[ResidualBlock]:
    require(count >= 1, f"num_blocks has the entry {count}. Give 1 or more for each group.")
    first = ResidualBlock(in_width, width, axes, actv, preactive, resample)
    return [first, *(ResidualBlock(width, width, axes, actv, preactive) for _ in range(count - 1))]


class Resnet18Encoder(Encoder):
    def __init__(
        self,
        input: EncoderInput,
        hidden_dims: list[int],
        num_blocks: list[int] | None,
        strides: list[Any] | None,
        extra_first_conv: list[int] | None,
        force_last_size: bool,
        last_size: list[int] | None,
        preactive: bool,
        actv: str,
    ) -> None:
        super().__init__()
        require_widths(hidden_dims, "encoder.hidden_dims")
        axes, channels, size = len(input.size), input.channels, input.size
        self.layers = nn.Sequential()
        if extra_first_conv is not None:
            valid = len(extra_first_conv) == 4 and min(extra_first_conv[:3]) > 0 and extra_first_conv[3] >= 0
            require(valid, "encoder.extra_first_conv needs four numbers: [channels, kernel, stride, padding].")
            channels, (kernel, stride, padding) = extra_first_conv[0], ((n,) * axes for n in extra_first_conv[1:])
            first = conv(input.channels, channels, kernel, stride, padding=padding, bias=False)
            self.layers.extend([first, nn.BatchNorm2d(channels), activation(actv)])
            size = strided_size(size, kernel, stride, padding)
            require(min(size) > 0, "encoder.extra_first_conv is larger than the data. Give a smaller kernel.")
        counts = per_block(num_blocks, 2, len(hidden_dims), "encoder.num_blocks")
        steps = per_block(strides, 2, len(hidden_dims), "encoder.strides")
        for width, count, step in zip(hidden_dims, counts, steps, strict=True):
            stride = per_axis(step, axes, "encoder.strides")
            down = conv(channels, 2 * width, (3,) * axes, stride, bias=False)
            self.layers.extend(_group(channels, width, count, down, axes, actv, preactive))
            channels, size = width, strided_size(size, (3,) * axes, stride, (1,) * axes)
        if force_last_size:
            require(last_size, "encoder.force_last_size needs a size. Give encoder.last_size too.")
            size = per_axis(last_size, axes, "encoder.last_size")
            self.layers.append(nn.AdaptiveAvgPool2d(planar(size)))
        require_last_size(last_size, size)
        self.bottleneck, self.out_width = size, MapShape(channels, size).width

    def forward(self, field: Tensor, context: Tensor) -> tuple[Tensor, list[Tensor]]:
        return as_vector(self.layers(field)), []


class Resnet18Decoder(Decoder):
    def __init__(
        self,
        output: DecoderOutput,
        hidden_dims: list[int],
        num_blocks: list[int] | None,
        scales: list[Any] | None,
        last_size: list[int] | None,
        output_size: list[int] | None,
        preactive: bool,
        actv: str,
        last_actv: str | None,
    ) -> None:
        super().__init__()
        require_widths(hidden_dims, "decoder.hidden_dims", least=2)
        require(
            output_size is None or tuple(output_size) == output.size,
            f"decoder.output_size={output_size}, but the data has {list(output.size)}. Leave it null.",
        )
        axes, groups = len(output.size), len(hidden_dims) - 1
        kernel = (3,) * axes
        self.start = MapShape(hidden_dims[0], starting_size(output, last_size))
        self.in_width = self.start.width
        sizes = [self.start.size, *_scaled_sizes(self.start.size, output.size, scales, groups)]
        self.layers = nn.Sequential()
        for group, count in enumerate(per_block(num_blocks, 2, groups, "decoder.num_blocks")):
            before, after = hidden_dims[group : group + 2]
            up = ResizeConv(before, 2 * after, sizes[group], sizes[group + 1], kernel, bias=False)
            self.layers.extend(_group(before, after, count, up, axes, actv, preactive))
        self.layers.append(ResizeConv(hidden_dims[-1], output.channels, sizes[-1], output.size, kernel))
        self.layers.append(activation(last_actv, "decoder.last_actv"))

    def forward(self, latent: Tensor, skips: list[Tensor]) -> Tensor:
        return self.layers(as_map(latent, *self.start))


def _scaled_sizes(start: Size, end: Size, scales: list[Any] | None, groups: int) -> list[Size]:
    """A field doubles in each group. A profile is cheap enough to reach its full size, which keeps shocks sharp."""
    if scales is None and len(end) == 1:
        return sizes_between(start, end, groups)
    sizes = [start]
    for scale in per_block(scales, 2, groups, "decoder.scales"):
        factors = per_axis(scale, len(end), "decoder.scales", kind=int | float)
        sizes.append(tuple(int(n * factor) for n, factor in zip(sizes[-1], factors, strict=True)))
    return sizes[1:]
