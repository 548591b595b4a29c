"""A residual U-Net whose blocks are scaled and shifted by the operating condition (FiLM)."""

import math
import os

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from flogen.errors import require
from flogen.models.base import Decoder, DecoderOutput, Encoder, EncoderInput, MapShape
from flogen.models.layers import Size, as_vector, conv, perceptron, planar, require_widths

X = os.environ.get("X", "").split(",")


class ChannelNorm(nn.LayerNorm):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _norm(width: int) -> nn.Module:
    if "ln" in X:
        return ChannelNorm(width)
    return nn.GroupNorm(math.gcd(width, 8), width)


def _start_small(layer: nn.Conv2d | nn.Linear) -> None:
    """A residual branch that starts near zero lets training begin at a high rate."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(0.1)


class FilmBlock(nn.Module):
    def __init__(self, width: int, axes: int) -> None:
        super().__init__()
        self.first = nn.Sequential(_norm(width), nn.SiLU(), conv(width, width, (3,) * axes))
        self.norm = nn.Identity() if "onenorm" in X else _norm(width)
        self.second = conv(width, width, (3,) * axes)
        _start_small(self.second)

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        scale, shift = modulation[:, :, None, None].chunk(2, 1)
        return features + self.second(F.silu(torch.addcmul(shift, self.norm(self.first(features)), 1 + scale)))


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
    """Lets every point of the bottleneck see every other, as the two sides of an airfoil do."""

    def __init__(self, shape: MapShape) -> None:
        super().__init__()
        points = math.prod(shape.size)
        self.norm = _norm(shape.channels)
        self.mix = nn.Sequential(nn.Linear(points, 64), nn.SiLU(), nn.Linear(64, points))
        _start_small(self.mix[-1])

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mix(self.norm(features).flatten(2)).view(features.shape)


class FilmEncoder(Encoder):
    conditioned = True

    def __init__(self, input: EncoderInput, hidden_dims: list[int], embedding_dim: int, patch: int | None) -> None:
        super().__init__()
        require_widths(hidden_dims, "encoder.hidden_dims")
        axes = len(input.size)
        # Folding 2x2 cells into channels quarters the cost of a field, and is no less accurate.
        patch = axes if patch is None else patch
        require(patch > 0, f"encoder.patch={patch} is not possible. Give 1 or more.")
        self.patch = (patch,) * axes
        size = tuple(math.ceil(n / patch) for n in input.size)
        (short_h, short_w) = planar([n * patch - given for n, given in zip(size, input.size, strict=True)], 0)
        self.padding = (0, short_w, 0, short_h)
        stem = conv(input.channels, hidden_dims[0], (patch + 2,) * axes, self.patch, padding=(1,) * axes)
        self.entries = nn.ModuleList([stem])
        shapes = [MapShape(hidden_dims[0], size)]
        for width in hidden_dims[1:]:
            self.entries.append(conv(shapes[-1].channels, width, (3,) * axes, (2,) * axes))
            shapes.append(MapShape(width, tuple(math.ceil(n / 2) for n in shapes[-1].size)))
        self.blocks = nn.ModuleList(FilmBlock(width, axes) for width in hidden_dims)
        self.modulations = Modulations(input.context_width, embedding_dim, hidden_dims)
        self.mixer = Mixer(shapes[-1]) if "mix" in X else nn.Identity()
        self.position = nn.Parameter(torch.zeros(hidden_dims[0] * math.prod(size))) if "pos" in X else None
        self.skip_shapes, self.bottleneck, self.out_width = tuple(shapes), shapes[-1].size, shapes[-1].width

    def forward(self, field: Tensor, context: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = F.pad(field, self.padding, mode="replicate") if any(self.padding) else field
        skips = []
        for entry, block, modulation in zip(self.entries, self.blocks, self.modulations(context), strict=True):
            features = entry(features)
            if self.position is not None and not skips:
                features = features + 10 * self.position.view(1, *features.shape[2:], -1).permute(0, 3, 1, 2)
            features = block(features, modulation)
            skips.append(features)
        skips[-1] = self.mixer(features)
        if "nolatent" in X:
            return as_vector(skips[-1]) * 0, skips
        return as_vector(skips[-1]) * (0.1 if "smalllatent" in X else 1), skips


class FilmDecoder(Decoder):
    uses_skips = True

    def __init__(self, output: DecoderOutput, embedding_dim: int) -> None:
        super().__init__()
        encoder = output.encoder
        require(
            isinstance(encoder, FilmEncoder),
            "decoder=film needs the skip connections of encoder=film. Use that, or another decoder.",
        )
        assert isinstance(encoder, FilmEncoder)
        axes, widths = len(output.size), [shape.channels for shape in reversed(encoder.skip_shapes)]
        self.in_width, self.patch, self.size = output.latent_width, encoder.patch, output.size
        self.modulations = Modulations(self.in_width, embedding_dim, widths)
        self.blocks = nn.ModuleList(FilmBlock(width, axes) for width in widths)
        k = 2**axes if "shuffle" in X else 1
        self.narrow = nn.ModuleList(conv(a, b * k, (1,) * axes) for a, b in zip(widths, widths[1:], strict=False))
        head = conv(widths[-1], output.channels * math.prod(self.patch), (3,) * axes)
        _start_small(head)
        self.head = nn.Sequential(*([] if "nohead" in X else [_norm(widths[-1]), nn.SiLU()]), head)

    def forward(self, latent: Tensor, skips: list[Tensor]) -> Tensor:
        modulations = self.modulations(latent)
        features = self.blocks[0](skips[-1], modulations[0])
        for depth, narrow in enumerate(self.narrow, 1):
            skip = skips[-1 - depth]
            if "shuffle" in X:
                finer = _unfold(narrow(features), (2,) * len(self.size), skip.shape[2:])
            else:
                finer = F.interpolate(narrow(features), skip.shape[2:], mode="nearest")
            features = self.blocks[depth](skip + finer, modulations[depth])
        return _unfold(self.head(features), self.patch, planar(self.size))


def _unfold(features: Tensor, patch: Size, size: Size) -> Tensor:
    """Spread channels over patches of points, and trim the result to `size`."""
    (rows, columns), (_, channels, h, w) = planar(patch), features.shape
    channels //= rows * columns
    patches = features.permute(0, 2, 3, 1).reshape(-1, h, w, rows, columns * channels).transpose(2, 3)
    return patches.reshape(-1, h * rows, w * columns, channels)[:, : size[0], : size[1]].permute(0, 3, 1, 2)
