"""Between encoder and decoder: the latent, the condition code, and the index losses that shape the latent."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from flogen.config import require_choice
from flogen.errors import require
from flogen.models.base import Signs
from flogen.models.layers import perceptron

LOG_VARIANCE_LIMIT = 15.0
# Starting with a narrow latent keeps its noise from drowning the signal early on.
INITIAL_LOG_VARIANCE = -4.0


@dataclass
class ConcatMode:
    """One of conf/concat/, described as data."""

    reads: str
    """What the encoder reads in training: "prior" or "target"."""
    stochastic: bool
    code: str
    """ "given" to the decoder alone, "joined" to the encoder's features too, "estimated" by the encoder,
    or "decoded": estimated, and in training that estimate is what the decoder gets."""
    index_loss: str | None
    index_weight: float
    code_std: float

    def __post_init__(self) -> None:
        require_choice("concat.reads", self.reads, ["prior", "target"])
        require_choice("concat.code", self.code, ["given", "joined", "estimated", "decoded"])
        if self.index_loss is not None:
            require_choice("concat.index_loss", self.index_loss, ["kl_prior", "mse_prior", "kl_normal"])
            valid = self.stochastic or self.index_loss == "mse_prior"
            require(valid, f"concat.index_loss={self.index_loss} needs a distribution. Set concat.stochastic=true.")

    @property
    def estimates_code(self) -> bool:
        return self.code in ("estimated", "decoded")

    @property
    def uses_prior_latents(self) -> bool:
        return self.index_loss in ("kl_prior", "mse_prior")


class Latent(NamedTuple):
    """Each is (batch, width). A part that the mode does not have is zero wide."""

    mean: Tensor
    log_variance: Tensor
    code: Tensor


class Concatenator(nn.Module):
    """`latent_dim` counts the code. The decoder also gets the code's change from the prior's."""

    def __init__(self, mode: ConcatMode, features: int, latent_dim: int, code_dim: int, code_layer: list[int]) -> None:
        super().__init__()
        require(
            latent_dim > code_dim, f"latent_dim={latent_dim} counts the {code_dim} conditions. Give more than that."
        )
        self.mode, self.flow_dim = mode, latent_dim - code_dim
        self.splits = [self.flow_dim, self.flow_dim * mode.stochastic, code_dim * mode.estimates_code]
        self.head = nn.Linear(features + code_dim * (mode.code == "joined"), sum(self.splits))
        self.code_layer = perceptron([code_dim, *code_layer], "leaky_relu")
        self.out_width = self.flow_dim + [code_dim, *code_layer][-1] + code_dim

    def out_signs(self, code_signs: Signs) -> Signs:
        """How a mirror acts on the decoder's input. It leaves alone whatever is learnt."""
        known = code_signs if self.code_layer else 2 * code_signs
        return (1.0,) * (self.out_width - len(known)) + known

    def latent(self, features: Tensor, code: Tensor) -> Latent:
        """`code` is that of the field which the features came from."""
        if self.mode.code == "joined":
            features = torch.cat([features, code.to(features.dtype)], 1)
        mean, log_variance, estimate = self.head(features).to(code.dtype).split(self.splits, 1)
        if self.mode.stochastic:
            log_variance = (log_variance + INITIAL_LOG_VARIANCE).clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
        return Latent(mean, log_variance, estimate)

    def forward(self, latent: Latent, code: Tensor, prior_code: Tensor, noise: Tensor | None) -> Tensor:
        """The decoder's input. Without `noise`, a standard normal draw, it holds the latent's mean."""
        flow = latent.mean
        if self.mode.stochastic and noise is not None:
            flow = flow + (latent.log_variance / 2).exp() * noise[:, : self.flow_dim]
        return torch.cat([flow, self.code_layer(code).to(code.dtype), code - prior_code], 1)


def index_loss(kind: str | None, latent: Latent, prior_mean: Tensor, prior_log_variance: Tensor) -> Tensor:
    """Summed over the latent and averaged over the batch. For "kl_normal" the prior's values are zeros."""
    drift = (latent.mean - prior_mean).square()
    if kind == "mse_prior":
        return drift.sum(1).mean() / 2
    ratio = latent.log_variance - prior_log_variance
    return (ratio.exp() - ratio - 1 + drift * (-prior_log_variance).exp()).sum(1).mean() / 2


def decoder_input_layer(widths: list[int] | None, linear: bool | None, latent_width: int, needed: int) -> nn.Module:
    """The bridge from the latent to what the decoder starts from. `widths` are multiples of the latent's."""
    if widths:
        return perceptron([latent_width, *(factor * latent_width for factor in widths), needed], "leaky_relu", bn=True)
    if linear or (linear is None and needed != latent_width):
        return nn.Linear(latent_width, needed)
    require(
        needed == latent_width,
        f"decoder_input_layer=0 hands over {latent_width} values, but this decoder starts from {needed}. "
        "Use decoder_input_layer=1, or decoder=mlp or film.",
    )
    return nn.Identity()
