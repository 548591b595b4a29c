"""The LSTMs. They work in float32 on scaled values, and model what `Physics` leaves over."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from phylstm.scan import linear_recurrence
from phylstm.signals import State

FADING = (0.5, 3.0, 20.0)
"""Travels of the scaled current over which a measured residual loses its meaning."""
ANCHOR_WIDTH = 4
NEGLIGIBLE = 1e-9


class Inputs(NamedTuple):
    """Each (batch, time, width)."""

    features: Tensor
    travel: Tensor
    residual: Tensor
    """The measured field less the physical part. It is used only where `measured` is 1."""
    measured: Tensor


class Outputs(NamedTuple):
    """Each (batch, time, 1). The eddy terms are zero without the eddy head."""

    field: Tensor
    rate: Tensor
    hysteresis: Tensor
    """The Bouc-Wen restoring term r."""
    eddy_current: Tensor
    eddy_rate: Tensor
    eddy_field: Tensor


def head(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(), nn.Linear(width, outputs))


def silent_head(width: int, outputs: int) -> nn.Sequential:
    """A head that starts at zero, so that training starts from the least-squares fit."""
    layers = head(width, width, outputs)
    for parameter in layers[-1].parameters():
        nn.init.zeros_(parameter)
    return layers


def anchor(residual: Tensor, x: Tensor, travel: Tensor) -> Tensor:
    """What is kept of the latest measurement: 1, its residual, its current, and the travel since."""
    return torch.cat([torch.ones_like(residual), residual, x, travel], dim=-1)


class EddyHead(nn.Module):
    """(Ie, dIe) from the LSTM's output, with the a, b = -1/tau and c of dIe = a dI + b Ie, Be = c Ie."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.head = silent_head(width, 2)
        self.drive = nn.Parameter(torch.tensor(0.1))
        self.log_time_constant = nn.Parameter(torch.tensor(math.log(10.0)))
        self.coupling = nn.Parameter(torch.tensor(-1.0))

    def equation(self, current_rate: Tensor, eddy_current: Tensor) -> Tensor:
        """dIe per typical step, as the equation has it."""
        return self.drive * current_rate - eddy_current * torch.exp(-self.log_time_constant)


class Network(nn.Module):
    """The first net, and the only one that predicts."""

    feature_gain: Tensor
    """0 for a feature that was constant in training: its weights have learnt nothing."""

    def __init__(self, features: int, hidden: int, layers: int, eddy_head: bool) -> None:
        super().__init__()
        self.register_buffer("feature_gain", torch.ones(features))
        self.register_buffer("fading", torch.tensor(FADING), persistent=False)
        self.lstm = nn.LSTM(features + 2 * len(FADING) + 2, hidden, layers, batch_first=True)
        self.head = silent_head(hidden, 3 + len(FADING))
        self.eddy = EddyHead(hidden) if eddy_head else None

    def initial_state(self, batch: int = 1) -> State:
        memory = self.lstm.num_layers * self.lstm.hidden_size
        widths = {"hidden": memory, "cell": memory, "anchor": ANCHOR_WIDTH}
        return {name: self.feature_gain.new_zeros(batch, 1, width) for name, width in widths.items()}

    def forward(self, inputs: Inputs, state: State) -> tuple[Outputs, State]:
        x, measured = inputs.features[..., :1], inputs.measured
        latest = anchor(inputs.residual, x, torch.zeros_like(x)) * measured
        moved = nn.functional.pad(inputs.travel * (1 - measured), (ANCHOR_WIDTH - 1, 0))
        anchors = linear_recurrence(1 - measured, latest + moved, state["anchor"])
        # A sample's own measurement is withheld, so that the warm-up is a prediction one step ahead.
        known, residual, anchor_x, travel = torch.cat([state["anchor"], anchors], dim=1)[:, :-1].split(1, -1)
        trust = known * torch.exp(-(travel + inputs.travel) / self.fading)
        offsets = residual * trust
        read = [inputs.features * self.feature_gain, trust, offsets, (x - anchor_x) * trust[..., -1:], measured]
        # Arithmetic on the denormal numbers that faded features become is many times slower.
        hidden, memory = self._recur(nn.functional.hardshrink(torch.cat(read, dim=-1), NEGLIGIBLE).asinh(), state)
        field, rate, hysteresis, gates = self.head(hidden).split([1, 1, 1, len(FADING)], dim=-1)
        field = field + (gates * offsets).sum(-1, keepdim=True)
        eddy_current = eddy_rate = eddy_field = torch.zeros_like(field)
        if self.eddy is not None:
            eddy_current, eddy_rate = self.eddy.head(hidden).split(1, dim=-1)
            eddy_field = self.eddy.coupling * eddy_current
            field, rate = field + eddy_field, rate + self.eddy.coupling * eddy_rate
        outputs = Outputs(field, rate, hysteresis, eddy_current, eddy_rate, eddy_field)
        return outputs, {**memory, "anchor": anchors[:, -1:]}

    def _recur(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        names, shape = ("hidden", "cell"), (self.lstm.num_layers, self.lstm.hidden_size)
        start = tuple(state[name][:, 0].unflatten(1, shape).transpose(0, 1).contiguous() for name in names)
        hidden, end = self.lstm(inputs, start)
        return hidden, {name: part.transpose(0, 1).flatten(1)[:, None] for name, part in zip(names, end, strict=True)}


class Recurrent(nn.Module):
    """Head(LSTM(inputs)), from a zero state."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, batch_first=True)
        self.head = head(hidden, hidden, 1)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.head(self.lstm(torch.cat(inputs, dim=-1))[0])


class Dynamics(nn.Module):
    """The second net: G = MLP(g(B, dB, r), x), the force in the equation of motion d dB/dt = -G."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.restoring = Recurrent(3, hidden)
        self.force = head(2, hidden, 1)

    def forward(self, outputs: Outputs, x: Tensor) -> Tensor:
        restoring = self.restoring(outputs.field, outputs.rate, outputs.hysteresis)
        return self.force(torch.cat([restoring, x], dim=-1))
