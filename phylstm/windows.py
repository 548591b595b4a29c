"""The training records as the network sees them, and the windows that are cut from them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from phylstm.model import PhyLSTM
from phylstm.network import Inputs, anchor
from phylstm.physics import Physics
from phylstm.records import Record, burn_in_of, sample_weights
from phylstm.scan import change
from phylstm.signals import CHUNK, Drive, join, rms

PASSES = 8
"""An epoch's windows add up to this many times the training samples."""
FEWEST_WINDOWS, MOST_WINDOWS = 64, 2048
WARMED_UP = 0.5
"""The share of windows that are given a measured warm-up."""
WARMUP_REACH = 4
"""How many window lengths before a window its warm-up may end."""


class Window(NamedTuple):
    """Each (batch, time, width), but `anchor`, which is the network's state."""

    inputs: Inputs
    anchor: Tensor
    step: Tensor
    weight: Tensor
    """0 in the burn-in and past the record's end."""


class Windows:
    """The physical part does not change in training, so it is run once, over whole records.

    A window therefore starts with the true long memory of its record; only the LSTM needs a burn-in.
    """

    def __init__(
        self, model: PhyLSTM, records: Sequence[Record], window: int, burn_in: int, device: torch.device
    ) -> None:
        lengths = torch.tensor([len(record) for record in records])
        self.lengths, self.ends = lengths, lengths.cumsum(0)
        self.window = min(window, int(lengths.max()))
        self.burn_in = burn_in if window <= lengths.max() else burn_in_of(self.window, burn_in)
        drive, field = join(records)
        features, physical_field, travel, step = _run(model.physics, drive)
        _fit_scaling(model, features, field - physical_field, step, drive.time_step > 0)
        self.features = features[0].to(device)
        self.residual = model.scale_residual(field - physical_field)[0].to(device)
        self.travel, self.step = travel[0].float().to(device), step[0].float().to(device)
        self.travelled = travel[0].cumsum(0).to(device)
        self.weight = torch.from_numpy(sample_weights(records, burn_in)).float()[:, None].to(device)
        self.offsets = torch.arange(self.window, device=device)

    def count(self, samples: int) -> int:
        return min(max(PASSES * samples // self.window, FEWEST_WINDOWS), MOST_WINDOWS)

    def draw(self, count: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Rows of the joined records: where each window's record begins and ends, and where the window
        begins and its warm-up ends. A warm-up that ends where the record begins is none."""
        place, warmed, inside, reach = torch.rand(4, count, generator=generator, dtype=torch.float64)
        record = torch.multinomial(self.lengths.double(), count, replacement=True, generator=generator)
        end, length = self.ends[record], self.lengths[record]
        begin = end - length
        # Starts that would overhang the record are moved inside it, so that its ends get their share.
        overhang = self.window // 2
        last = (length - self.window).clamp_min(0)
        start = begin + ((place * (last + 2 * overhang)).long() - overhang).clamp_min(0).minimum(last)
        within = start + 1 + (reach * self.window / 2).long()
        before = start - (reach * (start - begin).clamp_max(WARMUP_REACH * self.window)).long()
        warmup_end = torch.where((inside < 0.5) | (start == begin), within, before)
        return begin, end, start, torch.where(warmed < WARMED_UP, warmup_end, begin)

    def cut(self, begin: Tensor, end: Tensor, start: Tensor, warmup_end: Tensor) -> Window:
        wanted = start[:, None] + self.offsets
        rows = wanted.minimum(end[:, None] - 1)
        counted = (wanted < end[:, None]) & ((start == begin)[:, None] | (self.offsets >= self.burn_in))
        measured = (wanted < warmup_end[:, None])[..., None].float()
        inputs = Inputs(self.features[rows], self.travel[rows], self.residual[rows], measured)
        after = warmup_end.minimum(start)
        latest, previous = (after - 1).clamp_min(0), (start - 1).clamp_min(0)
        since = (self.travelled[previous] - self.travelled[latest]).float()
        held = anchor(self.residual[latest], self.features[latest, :1], since) * (after > begin)[:, None]
        return Window(inputs, held[:, None], self.step[rows], self.weight[rows] * counted[..., None])


def _run(physics: Physics, drive: Drive) -> list[Tensor]:
    state, parts = physics.initial_state(), []
    for chunk in zip(*(signal.split(CHUNK, dim=1) for signal in drive), strict=True):
        physical, state = physics(Drive(*chunk), state)
        parts.append((physical.features, physical.field, physical.memory.travel, physical.memory.step))
    return [torch.cat(pieces, dim=1) for pieces in zip(*parts, strict=True)]


def _fit_scaling(model: PhyLSTM, features: Tensor, residual: Tensor, step: Tensor, later: Tensor) -> None:
    """From the residual itself. Its variance is a tiny difference of the variances of field and current."""
    model.network.feature_gain.copy_(features[0].std(0) > 0.01)
    model.residual_mean.copy_(residual.mean())
    model.residual_std.copy_(residual.std(correction=0).clamp_min(1e-9 * model.physics.field_std))
    values = (residual - model.residual_mean) / model.residual_std
    for scale in (model.rate_scale, model.acceleration_scale):
        values = change(values, values[:, :1]) * later / step
        scale.copy_(1 / rms(values * step.clamp_max(1)).clamp_min(1e-6))
        values = values * scale * step.clamp_max(1)
