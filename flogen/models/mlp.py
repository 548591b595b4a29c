"""Densely connected encoder and decoder."""

import math

from torch import Tensor, nn

from flogen.models.base import Decoder, DecoderOutput, Encoder, EncoderInput
from flogen.models.layers import as_map, as_vector, perceptron, require_widths


class MlpEncoder(Encoder):
    def __init__(self, input: EncoderInput, hidden_dims: list[int], actv: str, bn: bool) -> None:
        super().__init__()
        require_widths(hidden_dims, "encoder.hidden_dims")
        self.layers = perceptron([input.channels * math.prod(input.size), *hidden_dims], actv, bn)
        self.out_width = hidden_dims[-1]

    def forward(self, field: Tensor, context: Tensor) -> tuple[Tensor, list[Tensor]]:
        return self.layers(as_vector(field)), []


class MlpDecoder(Decoder):
    def __init__(self, output: DecoderOutput, hidden_dims: list[int], actv: str, bn: bool) -> None:
        super().__init__()
        require_widths(hidden_dims, "decoder.hidden_dims")
        self.in_width, self.channels, self.size = output.latent_width, output.channels, output.size
        self.layers = perceptron([self.in_width, *hidden_dims], actv, bn)
        self.head = nn.Linear(hidden_dims[-1], output.channels * math.prod(output.size))

    def forward(self, latent: Tensor, skips: list[Tensor]) -> Tensor:
        return as_map(self.head(self.layers(latent)), self.channels, self.size)
