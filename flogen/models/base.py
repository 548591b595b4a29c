"""What an encoder and a decoder are. A new one subclasses these and gets one YAML file."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor, nn

from flogen.errors import require
from flogen.models.layers import Size

SMALLEST_LONG_AXIS = 4
"""A bottleneck of one point interpolates to a constant, from which a decoder cannot learn."""

Signs = tuple[float, ...]
"""For each channel or entry, -1 if a mirror image of the flow negates it, and otherwise 1."""


class MapShape(NamedTuple):
    channels: int
    size: Size

    @property
    def width(self) -> int:
        return self.channels * math.prod(self.size)


@dataclass
class EncoderInput:
    """What an encoder is told of the data."""

    channels: int
    size: Size
    context_width: int
    signs: Signs
    context_signs: Signs


@dataclass
class DecoderOutput:
    """What a decoder is told of the data and of the rest of the network."""

    channels: int
    size: Size
    latent_width: int
    encoder: "Encoder"
    signs: Signs
    latent_signs: Signs


class Encoder(nn.Module):
    """`forward(field, context)` returns the flat features, and the maps for skip connections.

    `context` describes the operating conditions. Only a `conditioned` encoder reads it.
    """

    out_width: int
    bottleneck: Size | None = None
    skip_shapes: tuple[MapShape, ...] = ()
    """From the finest to the coarsest."""
    conditioned = False
    shape_gain = 1.0
    """The size of the geometry channels beside the field's, which have unit spread."""

    def forward(self, field: Tensor, context: Tensor) -> tuple[Tensor, list[Tensor]]:
        raise NotImplementedError


class Decoder(nn.Module):
    """`forward(latent, skips)` returns the output map from a vector of `in_width` and the encoder's maps."""

    in_width: int
    uses_skips = False

    def forward(self, latent: Tensor, skips: list[Tensor]) -> Tensor:
        raise NotImplementedError


def starting_size(output: DecoderOutput, last_size: list[int] | None) -> Size:
    """Where a convolutional decoder starts: as given, else at the encoder's bottleneck, else at a sixteenth."""
    if last_size is not None:
        valid = len(last_size) == len(output.size) and min(last_size) > 0
        require(valid, f"decoder.last_size={last_size} does not fit the data. Give {len(output.size)} sizes, or null.")
        return tuple(last_size)
    size = output.encoder.bottleneck or tuple(math.ceil(n / 16) for n in output.size)
    long_axis = output.size.index(max(output.size))
    return tuple(max(n, SMALLEST_LONG_AXIS) if axis == long_axis else n for axis, n in enumerate(size))


def require_last_size(last_size: list[int] | None, found: Size) -> None:
    require(
        last_size is None or tuple(last_size) == found,
        f"encoder.last_size={last_size}, but the layers give {list(found)}. Leave it null to follow the data.",
    )
