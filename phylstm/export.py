"""One step of the model, with its state, as an ONNX file."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor, nn

from flogen.onnx_export import write_onnx
from phylstm.model import Fields, PhyLSTM
from phylstm.predictor import Predictor
from phylstm.signals import Drive


class Step(nn.Module):
    """One sample for a batch of magnets, in float64. The state is one vector, all zeros at the start."""

    def __init__(self, models: Sequence[PhyLSTM]) -> None:
        super().__init__()
        self.models = nn.ModuleList(models)
        states = [model.initial_state() for model in models]
        self.layouts = [{name: part.dtype for name, part in state.items()} for state in states]
        self.widths = [part.shape[-1] for state in states for part in state.values()]

    def forward(
        self, current: Tensor, time_step: Tensor, measured: Tensor, state: Tensor, covariates: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """The first three are (batch,); `measured` is NaN where there is no measurement."""
        current, time_step, measured = (values[:, None, None] for values in (current, time_step, measured))
        drive = Drive(current, time_step, current[..., :0] if covariates is None else covariates[:, None])
        parts, fields, after = iter(state[:, None].split(self.widths, dim=-1)), [], []
        for model, layout in zip(self.models, self.layouts, strict=True):
            before = {name: next(parts).to(dtype) for name, dtype in layout.items()}
            own, new = model(drive, measured, measured == measured, before)  # ONNX Runtime's IsNaN lacks float64
            fields.append(torch.cat(own, dim=-1))
            after += [new[name].double() for name in layout]
        return *(sum(fields[1:], fields[0])[:, 0] / len(fields)).unbind(-1), torch.cat(after, dim=-1)[:, 0]


def write_step(predictor: Predictor, path: Path) -> None:
    step, covariates = Step(predictor.models), predictor.data.covariates
    shapes = {"current": (2,), "time_step": (2,), "measured": (2,), "state": (2, sum(step.widths))}
    shapes |= {"covariates": (2, len(covariates))} if covariates else {}
    metadata = {
        "units": asdict(predictor.units),
        "time_step": predictor.time_step,
        "covariates": covariates,
        "ranges": predictor.description["ranges"],
    }
    examples = {name: torch.ones(shape, dtype=torch.float64) for name, shape in shapes.items()}
    write_onnx(step, examples, [*Fields._fields, "next_state"], path, metadata)
