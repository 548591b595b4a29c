"""The surrogate in physical units: scaling, geometry channels and residual learning around the network."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from flogen.airfoil.geometry import SHAPE_CHANNELS, SHAPE_SIGNS, shape_channels
from flogen.airfoil.layout import Layout
from flogen.airfoil.settings import Architecture, architecture_of
from flogen.config import parse
from flogen.models.base import DecoderOutput, EncoderInput, Signs
from flogen.models.concatenator import Concatenator, Latent, decoder_input_layer
from flogen.models.layers import planar
from flogen.models.surrogate import CONTEXT_PARTS, Surrogate
from flogen.targets import build
from flogen.training.checkpoint import Checkpoint

NEGATED_BY_MIRRORING = ("aoa", "y", "v", "cf")


@dataclass
class Interface:
    """What a model reads and writes. A prior has `layout.channels`: the inputs, and what the residual needs."""

    layout: Layout
    inputs: list[str]
    outputs: list[str]

    @property
    def output_layout(self) -> Layout:
        return replace(self.layout, channels=self.outputs)


class Scaler(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def fit(self, mean: Tensor, spread: Tensor) -> None:
        self.mean.copy_(mean)
        self.spread.copy_(spread)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread


class Tables(nn.Module):
    """Named tensors whose sizes depend on the training data, and so are taken from the checkpoint."""

    def __getitem__(self, name: str) -> Tensor:
        return self.get_buffer(name)

    def __setitem__(self, name: str, values: Tensor) -> None:
        self.register_buffer(name, values)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for key, values in state_dict.items():
            if key.startswith(prefix) and not hasattr(self, key.removeprefix(prefix)):
                self[key.removeprefix(prefix)] = torch.empty_like(values)
        super()._load_from_state_dict(state_dict, prefix, *rest)


class FlowModel(nn.Module):
    """Fields are (batch, channels, *grid) and conditions (batch, D), both in the database's units."""

    input_places: Tensor
    output_places: Tensor
    position: Tensor
    typical: Tensor
    """The mean output field in training."""
    gate_offset: Tensor
    """The best constant gate: -1 where a prior's departure from `typical` says nothing about the target's."""

    def __init__(self, architecture: Architecture, interface: Interface) -> None:
        super().__init__()
        self.interface, layout = interface, interface.layout
        self.residual, self.gated = architecture.residual, architecture.residual and architecture.gate
        self.uses_mesh = architecture.geometry and layout.nodes is not None
        self.is_field = len(layout.grid) == 2
        ones = [1] * len(layout.grid)
        self.field_scaler = Scaler(len(layout.channels), *ones)
        self.output_scaler = Scaler(len(interface.outputs), *ones)
        self.condition_scaler = Scaler(len(layout.conditions))
        self.shape_scaler = Scaler(SHAPE_CHANNELS * self.uses_mesh, layout.grid[0])
        self.tables = Tables()
        self.register_buffer("typical", torch.zeros(len(interface.outputs), *layout.grid))
        self.register_buffer("gate_offset", torch.zeros(len(interface.outputs), *ones))
        for name, chosen in {"input_places": interface.inputs, "output_places": interface.outputs}.items():
            self.register_buffer(name, torch.tensor([layout.channels.index(c) for c in chosen]), persistent=False)
        axes = torch.meshgrid([torch.linspace(-1, 1, n) for n in layout.grid], indexing="ij")
        self.register_buffer("position", torch.stack(axes)[: len(axes) * architecture.geometry], persistent=False)
        positions = (-1.0, 1.0)[: len(self.position)]
        inputs = _mirror_signs(interface.inputs) + SHAPE_SIGNS * self.uses_mesh + positions
        outputs = _mirror_signs(interface.outputs) + (1.0,) * len(interface.outputs) * self.gated
        self.network = _assemble(architecture, inputs, outputs, layout)

    def shape(self, mesh: Tensor) -> Tensor:
        """Scaled geometry channels, (batch, channels, values along i)."""
        return self.shape_scaler(shape_channels(mesh, self.interface.layout.at_nodes).to(self.position.dtype))

    def network_input(self, fields: Tensor, shape: Tensor | None) -> Tensor:
        parts = [self.field_scaler(fields).index_select(1, self.input_places)]
        if shape is not None:
            parts.append(shape[..., None].expand(-1, -1, -1, fields.shape[3]) if self.is_field else shape)
        parts.append(self.position.expand(fields.shape[0], *self.position.shape))
        stacked = torch.cat([part.movedim(1, -1) for part in parts], -1)
        return stacked.view(-1, *planar(self.interface.layout.grid), stacked.shape[-1]).permute(0, 3, 1, 2)

    def encode(self, fields: Tensor, conditions: Tensor, shape: Tensor | None) -> Latent:
        return self.network.encode(self.network_input(fields, shape), self.condition_scaler(conditions))

    def forward(
        self,
        prior: Tensor,
        prior_conditions: Tensor,
        conditions: Tensor,
        shape: Tensor | None,
        target: Tensor | None = None,
        noise: Tensor | None = None,
    ) -> tuple[Tensor, Latent]:
        """The output channels at `conditions`, and the latent."""
        output, latent = self.network(
            self.network_input(prior, shape),
            self.condition_scaler(prior_conditions),
            self.condition_scaler(conditions),
            None if target is None else self.network_input(target, shape),
            noise,
        )
        output = (output if self.is_field else output[:, :, 0]).to(prior.dtype)
        start = prior.index_select(1, self.output_places) if self.residual else self.output_scaler.mean
        if self.gated:
            # A moving shock must first be erased from the prior. Scaling does that exactly; adding cannot.
            output, gate = output.chunk(2, 1)
            # A channel that never changes within a series, such as y, must not be scaled at all.
            moves = self.output_scaler.spread > 1e-4 * self.field_scaler.spread.index_select(0, self.output_places)
            start = start + (gate + self.gate_offset) * moves * (start - self.typical)
        return torch.addcmul(start, output, self.output_scaler.spread), latent

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        state_dict.setdefault(f"{prefix}gate_offset", torch.zeros_like(self.gate_offset))  # optional in format 1
        super()._load_from_state_dict(state_dict, prefix, *rest)


def _mirror_signs(names: list[str]) -> Signs:
    return tuple(-1.0 if name in NEGATED_BY_MIRRORING else 1.0 for name in names)


def _assemble(architecture: Architecture, inputs: Signs, outputs: Signs, layout: Layout) -> Surrogate:
    size, code = tuple(layout.grid), _mirror_signs(layout.conditions)
    context = CONTEXT_PARTS * code
    encoder = build(architecture.encoder, "encoder", EncoderInput(len(inputs), size, len(context), inputs, context))
    concatenator = Concatenator(
        architecture.concat, encoder.out_width, architecture.latent_dim, len(code), architecture.code_layer.widths
    )
    output = DecoderOutput(len(outputs), size, concatenator.out_width, encoder, outputs, concatenator.out_signs(code))
    decoder = build(architecture.decoder, "decoder", output)
    layer = architecture.decoder_input_layer
    bridge = decoder_input_layer(layer.widths, layer.linear, concatenator.out_width, decoder.in_width)
    return Surrogate(encoder, concatenator, bridge, decoder)


def interface_of(description: dict[str, Any]) -> Interface:
    saved = description["interface"]
    return Interface(Layout(**saved["layout"]), saved["inputs"], saved["outputs"])


def restore_model(checkpoint: Checkpoint) -> FlowModel:
    # Initial weights are about to be replaced, and must not disturb the caller's random numbers.
    with torch.random.fork_rng(devices=[]):
        model = FlowModel(parse(Architecture, architecture_of(checkpoint.config)), interface_of(checkpoint.description))
    model.load_state_dict(checkpoint.weights)
    return model
