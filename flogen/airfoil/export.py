"""An airfoil model as one ONNX file, with its scaling, geometry channels, residual and forces inside."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from flogen.airfoil.predictor import Predictor
from flogen.onnx_export import write_onnx
from flogen.training.checkpoint import Checkpoint


class _Exported(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.members, self.forces = nn.ModuleList(predictor.members), predictor.integrator()

    def forward(
        self, prior: Tensor, prior_conditions: Tensor, conditions: Tensor, mesh: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        each = [
            member(prior, prior_conditions, conditions, member.shape(mesh) if member.uses_mesh else None)[0]  # type: ignore[operator]
            for member in self.members
        ]
        fields = torch.stack(each).mean(0)
        if self.forces is None or mesh is None:
            return (fields,)
        return fields, torch.stack(list(self.forces(fields, mesh, conditions).values()), 1)


def export(checkpoints: Sequence[Checkpoint], output: Path) -> None:
    predictor = Predictor(checkpoints, torch.device("cpu"))
    layout, forces = predictor.interface.layout, predictor.integrator()
    inputs = {"prior": torch.ones(2, len(layout.channels), *layout.grid)}
    inputs |= {name: torch.ones(2, len(layout.conditions)) for name in ("prior_conditions", "conditions")}
    if layout.nodes and (forces or any(member.uses_mesh for member in predictor.members)):
        inputs["mesh"] = torch.ones(2, 2, *layout.nodes)
    names = {"prior": layout.channels, "conditions": layout.conditions, "fields": predictor.outputs}
    names |= {"coefficients": forces.names} if forces else {}
    write_onnx(_Exported(predictor), inputs, list(names)[2:], output, names)
