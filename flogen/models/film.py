"""A residual U-Net whose blocks are scaled and shifted by the operating condition (FiLM)."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from flogen.errors import UserError
from flogen.models.base import Decoder, DecoderOutput, Encoder, EncoderInput, MapShape
from flogen.models.layers import Size, as_map, as_vector, conv, per_axis, perceptron, planar, require_widths
from flogen.models.sides import Sides, opposite

MIXER_WIDTH = 64
# The optimiser moves every weight at about one rate, so a gain sets how fast a part takes effect.
LATENT_GAIN = 0.1


class Norm(nn.GroupNorm):
    """Up to eight groups, of at least two channels each."""

    def __init__(self, width: int) -> None:
        super().__init__(math.gcd(width // 2, 8) if width % 2 == 0 else 1, width)

    def forward(self, features: Tensor) -> Tensor:
        # torch's CPU kernel crashes on the backward pass of a channels-last map from a frozen encoder.
        is_frozen = self.weight.requires_grad and not features.requires_grad
        return super().forward(features.contiguous() if is_frozen and self.training else features)


def _start_small(layer: nn.Module) -> None:
    """A residual branch that starts near zero lets training begin at a high rate."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(0.1)


class FilmBlock(nn.Module):
    def __init__(self, width: int, axes: int) -> None:
        super().__init__()
        self.first = nn.Sequential(Norm(width), nn.SiLU(), conv(width, width, (3,) * axes))
        self.second = conv(width, width, (3,) * axes)
        _start_small(self.second)

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        scale, shift = modulation[:, :, None, None].chunk(2, 1)
        return features + self.second(F.silu(torch.addcmul(shift, self.first(features), 1 + scale)))


class Modulations(nn.Module):
    """From a vector to a scale and a shift for the channels of each block."""

    def __init__(self, in_width: int, embedding_dim: int, widths: list[int]) -> None:
        super().__init__()
        require_widths([embedding_dim], "embedding_dim")
        self.splits = [2 * width for width in widths]
        self.embed = perceptron([in_width, embedding_dim, embedding_dim], "silu")
        self.project = nn.Linear(embedding_dim, sum(self.splits))

    def forward(self, vector: Tensor) -> tuple[Tensor, ...]:
        return self.project(self.embed(vector)).split(self.splits, 1)


class Mixer(nn.Module):
    """Lets every point of the bottleneck see every other, on both sides."""

    def __init__(self, shape: MapShape, sides: int) -> None:
        super().__init__()
        points, self.sides = math.prod(shape.size), sides
        self.norm = Norm(shape.channels)
        self.mix = nn.Sequential(nn.Linear(sides * points, MIXER_WIDTH), nn.SiLU(), nn.Linear(MIXER_WIDTH, points))
        _start_small(self.mix[-1])

    def forward(self, features: Tensor) -> Tensor:
        seen = self.norm(features).flatten(2)
        seen = torch.cat([seen, opposite(seen)], 2) if self.sides == 2 else seen
        return features + self.mix(seen).view(features.shape)


class FilmEncoder(Encoder):
    """With `fold`, its skips hold each case's two sides, which only `FilmDecoder` can join."""

    conditioned = True
    # At full size, this network learns each training airfoil by its shape, and predicts new ones' forces worse.
    shape_gain = 0.15

    def __init__(
        self,
        input: EncoderInput,
        hidden_dims: list[int],
        embedding_dim: int,
        patch: Any,
        fold: bool = False,
        position_gain: float = 10.0,
    ) -> None:
        super().__init__()
        require_widths(hidden_dims, "encoder.hidden_dims")
        axes = len(input.size)
        self.sides = sides = Sides(fold, input.size, input.signs, input.context_signs)
        # Gathering four cells into channels quarters the cost of a field. Doing so along j keeps shocks sharp.
        patch = patch[:axes] if isinstance(patch, list) else axes if patch is None else patch
        self.patch = patch = per_axis(patch, axes, "encoder.patch")
        self.position_gain = position_gain
        missing_h, missing_w = planar([-n % step for n, step in zip(sides.size, patch, strict=True)], 0)
        self.padding = (0, missing_w, 0, missing_h)
        stem = conv(input.channels, hidden_dims[0], tuple(step + 2 for step in patch), patch, padding=(1,) * axes)
        self.entries = nn.ModuleList([stem, *(conv(a, b, (3,) * axes, (2,) * axes) for a, b in pairwise(hidden_dims))])
        self.skip_shapes = tuple(
            MapShape(width, tuple(math.ceil(n / (step * 2**level)) for n, step in zip(sides.size, patch, strict=True)))
            for level, width in enumerate(hidden_dims)
        )
        coarsest = self.skip_shapes[-1]
        self.bottleneck = (sides.count * coarsest.size[0], *coarsest.size[1:])
        self.out_width = sides.count * coarsest.width
        self.position = nn.Parameter(torch.zeros(sides.count * self.skip_shapes[0].width))
        self.exchanges = nn.ModuleList(conv(width, width, (1,) * axes) for width in hidden_dims if fold)
        _start_small(self.exchanges)
        self.blocks = nn.ModuleList(FilmBlock(width, axes) for width in hidden_dims)
        self.modulations = Modulations(sides.vector_width, embedding_dim, hidden_dims)
        self.mixer = Mixer(coarsest, sides.count)

    def forward(self, field: Tensor, context: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = self.sides.split(field)
        features = F.pad(features, self.padding, mode="replicate") if any(self.padding) else features
        skips: list[Tensor] = []
        for level, modulation in enumerate(self.modulations(self.sides.describe(context))):
            features = self.entries[level](features)
            if level == 0:
                placed = as_vector(features).view(-1, len(self.position))
                features = as_map(placed + (self.position_gain * self.position).to(placed.dtype), *self.skip_shapes[0])
            if self.exchanges:
                features = features + opposite(self.exchanges[level](features))
            features = self.blocks[level](features, modulation)
            skips.append(features)
        skips[-1] = self.mixer(features)
        return LATENT_GAIN * as_vector(skips[-1]).reshape(-1, self.out_width), skips


class FilmDecoder(Decoder):
    """No norm or activation lies on the path from the skips to the output, so that path stays linear."""

    uses_skips = True

    def __init__(self, output: DecoderOutput, embedding_dim: int) -> None:
        super().__init__()
        encoder = output.encoder
        if not isinstance(encoder, FilmEncoder):
            raise UserError("decoder=film needs the skip connections of encoder=film. Use that, or another decoder.")
        axes, widths = len(output.size), [shape.channels for shape in reversed(encoder.skip_shapes)]
        self.in_width, self.patch = output.latent_width, encoder.patch
        self.sides = Sides(encoder.sides.count == 2, output.size, output.signs, output.latent_signs)
        self.modulations = Modulations(self.sides.vector_width, embedding_dim, widths)
        self.blocks = nn.ModuleList(FilmBlock(width, axes) for width in widths)
        self.narrow = nn.ModuleList(conv(a, b, (1,) * axes) for a, b in pairwise(widths))
        self.head = conv(widths[-1], output.channels * math.prod(self.patch), (3,) * axes)
        _start_small(self.head)

    def forward(self, latent: Tensor, skips: list[Tensor]) -> Tensor:
        modulations = self.modulations(self.sides.describe(latent))
        features = self.blocks[0](skips[-1], modulations[0])
        for depth, narrow in enumerate(self.narrow, 1):
            skip = skips[-1 - depth]
            features = self.blocks[depth](skip + _doubled(narrow(features), skip.shape[2:]), modulations[depth])
        return self.sides.join(_spread(self.head(features), self.patch, planar(self.sides.size)))


def _doubled(features: Tensor, size: Size) -> Tensor:
    """Nearest-neighbour upsampling. Unlike torch's, it stays on the encoder's points when a size is odd."""
    values, rows = features.permute(0, 2, 3, 1), 1 + (size[0] > 1)
    _, h, w, channels = values.shape
    repeated = values[:, :, None, :, None].expand(-1, h, rows, w, 2, channels).reshape(-1, h * rows, 2 * w, channels)
    return repeated[:, : size[0], : size[1]].permute(0, 3, 1, 2)


def _spread(features: Tensor, patch: Size, size: Size) -> Tensor:
    """Spread channels over patches of points, and trim the result to `size`."""
    (rows, columns), (_, channels, h, w) = planar(patch), features.shape
    channels //= rows * columns
    patches = features.permute(0, 2, 3, 1).reshape(-1, h, w, rows, columns * channels).transpose(2, 3)
    return patches.reshape(-1, h * rows, w * columns, channels)[:, : size[0], : size[1]].permute(0, 3, 1, 2)
