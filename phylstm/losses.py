"""The Bouc-Wen loss terms. D is the backward difference over the real time step, scaled to unit size."""

from collections.abc import Callable, Collection
from functools import partial

from torch import Tensor

from phylstm.model import PhyLSTM
from phylstm.network import Outputs
from phylstm.scan import change
from phylstm.windows import Window


def term_names(model: PhyLSTM) -> list[str]:
    names = ["field", "rate"]
    names += ["consistency", "dynamics"] if model.dynamics is not None else []
    names += ["hysteresis"] if model.hysteresis_rate is not None else []
    return names + (["eddy_consistency", "eddy_equation"] if model.network.eddy is not None else [])


def derivative(values: Tensor, step: Tensor, scale: Tensor) -> Tensor:
    return change(values, values[:, :1]) / step * scale.float()


def bouc_wen_losses(model: PhyLSTM, outputs: Outputs, window: Window, terms: Collection[str]) -> dict[str, Tensor]:
    # A difference needs the sample before it, and over a short step it is mostly noise.
    rate_weight = window.weight * window.step.clamp_max(1).square()
    rate_weight[:, :2] = 0
    # In the warm-up the field follows each measurement, which is no motion of the magnet.
    rate_weight = rate_weight * (1 - window.inputs.measured)
    misfits = _misfits(model, outputs, window)
    weights = {name: window.weight if name == "field" else rate_weight for name in terms}
    return {name: (misfits[name]().square() * weight).mean() for name, weight in weights.items()}


def _misfits(model: PhyLSTM, out: Outputs, window: Window) -> dict[str, Callable[[], Tensor]]:
    """Deferred, so that a term that is switched off does not run its net."""
    d = partial(derivative, step=window.step, scale=model.rate_scale)
    x, current_rate = window.inputs.features[..., :1], window.inputs.features[..., 1:2]
    misfits = {
        "field": lambda: out.field - window.inputs.residual,
        "rate": lambda: out.rate - d(window.inputs.residual),
    }
    if (dynamics := model.dynamics) is not None:
        misfits["consistency"] = lambda: d(out.field) - out.rate
        misfits["dynamics"] = lambda: d(out.rate, scale=model.acceleration_scale) + dynamics(out, x)
    if (hysteresis_rate := model.hysteresis_rate) is not None:
        misfits["hysteresis"] = lambda: d(out.hysteresis) - hysteresis_rate(out.rate, out.hysteresis)
    if (eddy := model.network.eddy) is not None:
        scale = model.rate_scale.float()
        misfits["eddy_consistency"] = lambda: d(out.eddy_current) - out.eddy_rate
        misfits["eddy_equation"] = lambda: out.eddy_rate - scale * eddy.equation(current_rate, out.eddy_current)
    return misfits
