"""The part of the model that least squares fits: calibration, hysteresis operators and eddy currents.

With x the scaled current,

    B = calibration(x) + opening(x) sum_k w_k(x) h_k + sum_j g_j e_j

where each h_k is a stop operator or a Bouc-Wen state of fixed radius, and each e_j a lag of dx/dt.
Everything is a float64 buffer, since the error of interest is a millionth of the field.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from phylstm.scan import change, clip_recurrence, linear_recurrence
from phylstm.signals import Drive, State
from phylstm.spline import Spline

SMALLEST_RADIUS, LARGEST_RADIUS = 0.02, 2.0
"""In standard deviations of the training current."""

SLOPE_REACH = 0.25
FAR = 1e6


class Memory(NamedTuple):
    """Dimensionless functions of the drive so far, each (batch, time, width)."""

    x: Tensor
    travel: Tensor
    """|x[n] - x[n-1]|"""
    step: Tensor
    """The time step over the typical one; 1 at a record's first sample."""
    rate: Tensor
    operators: Tensor
    unforgotten: Tensor
    """The share of each Bouc-Wen state that still comes from before the record began."""
    extremes: Tensor
    """The largest and smallest x so far, less x."""
    lags: Tensor
    covariates: Tensor


class Physical(NamedTuple):
    field: Tensor
    eddy_field: Tensor
    features: Tensor
    """What the network reads, in float32. Columns 0 and 1 are x and its rate."""
    memory: Memory


def lag_coefficients(rate: Tensor, step: Tensor, time_constants: Tensor) -> tuple[Tensor, Tensor]:
    """tau de/dt = rate - e over one step, exact when the current is straight between samples."""
    keep = torch.exp(-step / time_constants)
    return keep, (1 - keep) * rate


class Physics(nn.Module):
    current_mean: Tensor
    current_std: Tensor
    typical_step: Tensor
    rate_rms: Tensor
    field_std: Tensor
    covariate_mean: Tensor
    covariate_gain: Tensor
    stop_radii: Tensor
    bouc_wen_radii: Tensor
    line: Tensor
    """The straight line fitted alone: its value at x = 0 and its slope."""
    curve: Tensor
    """The calibration curve fitted alone: its values at the spline's nodes."""
    near_end: Tensor
    near_side: Tensor
    near_sum: Tensor
    """The curve at `near_end` plus the curve at its opposite, which keeps the continuation unbroken."""
    open_slope: Tensor
    """Below this slope of the calibration the loop narrows; 0 keeps it open."""
    weights: Tensor
    time_constants: Tensor
    """In typical steps."""
    eddy_gains: Tensor

    def __init__(
        self, calibration: str, nodes: int, gain_nodes: int, stops: int, bouc_wen: int, lags: int, covariates: int
    ) -> None:
        super().__init__()
        self.curved = calibration == "curve"
        self.spline, self.gain_spline = Spline(nodes), Spline(gain_nodes)
        operators = stops + bouc_wen
        self.block_widths = (
            nodes * self.curved,
            operators + bouc_wen,
            operators * gain_nodes + covariates * (operators + gain_nodes),
        )
        self.feature_count = 7 + operators + bouc_wen + lags + covariates
        scales = ("current_mean", "current_std", "typical_step", "rate_rms", "field_std")
        for name in (*scales, "near_end", "near_side", "near_sum", "open_slope"):
            self.register_buffer(name, torch.ones((), dtype=torch.float64))
        sizes = {"covariate_mean": covariates, "covariate_gain": covariates, "line": 2, "curve": nodes}
        sizes |= {"weights": sum(self.block_widths), "time_constants": lags, "eddy_gains": lags}
        for name, size in sizes.items():
            self.register_buffer(name, torch.zeros(size, dtype=torch.float64))
        for name, count in (("stop_radii", stops), ("bouc_wen_radii", bouc_wen)):
            exponents = torch.linspace(0, 1, count, dtype=torch.float64)
            self.register_buffer(name, LARGEST_RADIUS * (SMALLEST_RADIUS / LARGEST_RADIUS) ** exponents)

    def initial_state(self, batch: int = 1) -> State:
        widths = {"x": 1, "clipped": len(self.stop_radii) + 2}
        widths["relaxed"] = 2 * len(self.bouc_wen_radii) + len(self.time_constants)
        return {name: self.line.new_zeros(batch, 1, width) for name, width in widths.items()}

    def scale(self, current: Tensor) -> Tensor:
        return (current - self.current_mean) / self.current_std

    def line_field(self, x: Tensor) -> Tensor:
        return self.line[0] + self.line[1] * x

    def curve_field(self, x: Tensor) -> Tensor:
        """Iron is odd, so past the end that is nearer zero current, the curve follows the other polarity's."""
        beyond = (x - self.near_end) * self.near_side > 0
        field = self.spline(torch.where(beyond, self.opposite(x), x)) @ self.curve[:, None]
        return torch.where(beyond, self.near_sum - field, field)

    def opposite(self, x: Tensor) -> Tensor:
        """The x of the negated current."""
        return -x - 2 * self.current_mean / self.current_std

    def set_curve(self, values: Tensor) -> None:
        low, high = self.spline.nodes[[0, -1]]
        high_is_near = high < self.opposite(low)
        self.curve.copy_(values)
        self.near_end.copy_(high if high_is_near else low)
        self.near_side.fill_(1 if high_is_near else -1)
        pair = torch.stack([self.near_end, self.opposite(self.near_end)])
        self.near_sum.copy_((self.spline(pair[:, None]) @ values).sum())

    def calibration(self, x: Tensor) -> Tensor:
        return self.curve_field(x) if self.curved else self.line_field(x)

    def refined_calibration(self, x: Tensor) -> Tensor:
        """With the correction that was fitted along with the operators: the field with no memory at all."""
        if not self.curved:
            return self.line_field(x)
        correction = self.spline.inside(x) @ self.weights[: self.spline.count, None]
        return self.curve_field(x) + self.opening(x) * correction

    def remember(self, drive: Drive, state: State) -> tuple[Memory, State]:
        first = drive.time_step == 0
        x = self.scale(drive.current)
        move = change(x, state["x"]).masked_fill(first, 0)
        step = (drive.time_step / self.typical_step).masked_fill(first, 1)
        rate = move / step / self.rate_rms
        clipped = self._clip(x, first, state["clipped"])
        relaxed = self._relax(move, rate, step, first, state["relaxed"])
        count = len(self.bouc_wen_radii)
        memory = Memory(
            x=x,
            travel=move.abs(),
            step=step,
            rate=rate,
            operators=torch.cat([(x - clipped[..., 2:]) / self.stop_radii, relaxed[..., :count]], dim=-1),
            unforgotten=relaxed[..., count : 2 * count],
            extremes=clipped[..., :2] - x,
            lags=relaxed[..., 2 * count :],
            covariates=(drive.covariates - self.covariate_mean) * self.covariate_gain,
        )
        return memory, {"x": x[:, -1:], "clipped": clipped[:, -1:], "relaxed": relaxed[:, -1:]}

    def slope(self, x: Tensor) -> Tensor:
        """The size of the calibration's slope, over a span that is wide enough to hide its ripples."""
        ends = self.calibration(torch.stack([x - SLOPE_REACH, x + SLOPE_REACH]))
        return (ends[1] - ends[0]).abs() / (2 * SLOPE_REACH)

    def opening(self, x: Tensor) -> Tensor:
        """From 1 down to 0: hysteresis shifts the current that the iron feels, which saturation hides."""
        slope = self.slope(x)
        return torch.where(slope < self.open_slope, slope / self.open_slope, 1.0)

    def design(self, memory: Memory, opening: Tensor) -> Tensor:
        """The columns that `weights` multiplies, in the three blocks of `block_widths`."""
        gains, operators = self.gain_spline.inside(memory.x), memory.operators * opening
        columns = [self.spline.inside(memory.x) * opening] if self.curved else []
        columns += [operators, memory.unforgotten * opening, _products(operators, gains)]
        if memory.covariates.shape[-1]:
            columns.append(_products(memory.covariates, torch.cat([operators, gains], dim=-1)))
        return torch.cat(columns, dim=-1)

    def forward(self, drive: Drive, state: State) -> tuple[Physical, State]:
        memory, state = self.remember(drive, state)
        calibration, opening = self.calibration(memory.x), self.opening(memory.x)
        eddy_field = (memory.lags * self.eddy_gains).sum(-1, keepdim=True)
        field = calibration + self.design(memory, opening) @ self.weights[:, None] + eddy_field
        level = (calibration - self.line[0]) / self.field_std
        features = [memory.x, memory.rate, level, opening, memory.step.log(), memory.extremes]
        features += [memory.operators, memory.unforgotten, memory.lags, memory.covariates]
        return Physical(field, eddy_field, torch.cat(features, dim=-1).float(), memory), state

    def _clip(self, x: Tensor, first: Tensor, start: Tensor) -> Tensor:
        """The running maximum and minimum, then each stop's complement x - s, which lies within r of x."""
        below = torch.cat([x.new_tensor([0, FAR]), self.stop_radii])
        above = torch.cat([x.new_tensor([FAR, 0]), self.stop_radii])
        return clip_recurrence(x - below * ~first, x + above * ~first, start)

    def _relax(self, move: Tensor, rate: Tensor, step: Tensor, first: Tensor, start: Tensor) -> Tensor:
        """Bouc-Wen states r dz = dx - |dx| z, which are lags in travel, their unforgotten share, and lags."""
        keep = torch.exp(-move.abs() / self.bouc_wen_radii)
        lag_keep, lag_add = lag_coefficients(rate, step, self.time_constants)
        keeps = torch.cat([keep, keep, lag_keep], dim=-1)
        adds = torch.cat([(1 - keep) * move.sign(), keep * first, lag_add], dim=-1)
        return linear_recurrence(keeps * ~first, adds, start)


def _products(left: Tensor, right: Tensor) -> Tensor:
    return (left[..., None] * right[..., None, :]).flatten(-2)
