"""The whole model: current in, field out, both in the units of the training data."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from phylstm.network import Dynamics, Inputs, Network, Recurrent
from phylstm.physics import Physics
from phylstm.scan import change
from phylstm.settings import Settings
from phylstm.signals import Drive, State


class Fields(NamedTuple):
    field: Tensor
    field_rate: Tensor
    """The field's change since the sample before, over the time step; 0 at the first sample."""
    eddy_field: Tensor


class EddyMode(NamedTuple):
    time_constant: float
    gain: float
    """The eddy field that a steady ramp settles at, per unit of dI/dt."""


class PhyLSTM(nn.Module):
    """B = physics(I) + residual_mean + residual_std network(features of I).

    `depth` 2 adds the net of the equation of motion, and 3 that of the restoring term. They only
    constrain training.
    """

    residual_mean: Tensor
    residual_std: Tensor
    rate_scale: Tensor
    """Turns the scaled residual's change per typical step into a rate of unit size."""
    acceleration_scale: Tensor

    def __init__(
        self, physics: Physics, depth: int, hidden: int, layers: int, auxiliary_hidden: int, eddy_head: bool
    ) -> None:
        super().__init__()
        self.physics = physics
        self.network = Network(physics.feature_count, hidden, layers, eddy_head)
        self.dynamics = Dynamics(auxiliary_hidden) if depth >= 2 else None
        self.hysteresis_rate = Recurrent(2, auxiliary_hidden) if depth >= 3 else None
        for name in ("residual_mean", "residual_std", "rate_scale", "acceleration_scale"):
            self.register_buffer(name, torch.ones((), dtype=torch.float64))

    def initial_state(self, batch: int = 1) -> State:
        own = {name: self.residual_std.new_zeros(batch, 1, 1) for name in ("started", "field")}
        return {**own, **self.physics.initial_state(batch), **self.network.initial_state(batch)}

    def scale_residual(self, residual: Tensor) -> Tensor:
        return ((residual - self.residual_mean) / self.residual_std).float()

    def forward(self, drive: Drive, field: Tensor, measured: Tensor, state: State) -> tuple[Fields, State]:
        """Continue from `state`. `field` is read only where the boolean `measured` is true."""
        time_step = torch.cat([drive.time_step[:, :1] * state["started"], drive.time_step[:, 1:]], dim=1)
        physical, physics_state = self.physics(drive._replace(time_step=time_step), state)
        residual = self.scale_residual(field - physical.field).masked_fill(~measured, 0)
        inputs = Inputs(physical.features, physical.memory.travel.float(), residual, measured.float())
        outputs, network_state = self.network(inputs, state)
        total = physical.field + self.residual_mean + self.residual_std * outputs.field.double()
        rate = (change(total, state["field"]) / time_step).masked_fill(time_step == 0, 0)
        eddy_field = physical.eddy_field + self.residual_std * outputs.eddy_field.double()
        own = {"started": torch.ones_like(state["started"]), "field": total[:, -1:]}
        return Fields(total, rate, eddy_field), {**own, **physics_state, **network_state}

    @torch.no_grad()
    def eddy_modes(self) -> list[EddyMode]:
        """From the fastest to the slowest, in physical units."""
        physics, head = self.physics, self.network.eddy
        pairs = list(zip(physics.time_constants, physics.eddy_gains, strict=True))
        if head is not None:
            steps = head.log_time_constant.exp()
            pairs.append((steps, self.residual_std * head.coupling * head.drive * steps))
        unit_rate = physics.rate_rms * physics.current_std / physics.typical_step
        return sorted(EddyMode(float(steps * physics.typical_step), float(gain / unit_rate)) for steps, gain in pairs)


def build_model(physics: Physics, settings: Settings) -> PhyLSTM:
    own = settings.model
    return PhyLSTM(physics, own.depth, own.hidden, own.layers, own.auxiliary_hidden, settings.eddy.head)
