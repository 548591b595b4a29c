"""Encoder, concatenator and decoder as one network, on scaled values."""

import torch
from torch import Tensor, nn

from flogen.models.base import Decoder, Encoder
from flogen.models.concatenator import Concatenator, Latent

CONTEXT_PARTS = 3
"""A conditioned encoder reads the target's code, the prior's, and their difference."""


class Surrogate(nn.Module):
    def __init__(self, encoder: Encoder, concatenator: Concatenator, bridge: nn.Module, decoder: Decoder) -> None:
        super().__init__()
        self.encoder, self.concatenator, self.bridge, self.decoder = encoder, concatenator, bridge, decoder
        self.mode = concatenator.mode
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, field: Tensor, code: Tensor) -> Latent:
        """The latent of a field on its own. The context is blank, or it would give away the code to estimate."""
        features, _ = self.encoder(field, code.new_zeros(code.shape[0], CONTEXT_PARTS * code.shape[1]))
        return self.concatenator.latent(features, code)

    def forward(
        self, prior: Tensor, prior_code: Tensor, code: Tensor, target: Tensor | None = None, noise: Tensor | None = None
    ) -> tuple[Tensor, Latent]:
        """The output map and the latent. `target` is for training the modes that read it.

        Skip connections always come from the prior: from the target they would leak the answer.
        """
        latent = None
        if target is not None:
            latent = self.encode(target, code)
            code = latent.code if self.mode.code == "decoded" else code
        elif self.mode.reads == "target" and self.encoder.conditioned:
            latent = self.encode(prior, prior_code)
        if noise is not None and self.mode.code_std:
            code = code + self.mode.code_std * noise[:, self.concatenator.flow_dim :]
        skips: list[Tensor] = []
        if latent is None or self.decoder.uses_skips:
            features, skips = self.encoder(prior, torch.cat([code, prior_code, code - prior_code], 1))
            latent = latent or self.concatenator.latent(features, prior_code)
        return self.decoder(self.bridge(self.concatenator(latent, code, prior_code, noise)), skips), latent
