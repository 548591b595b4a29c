"""Muon and Adam, with the learning rate in a tensor so that a captured step sees it change."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from flogen.config import OptimizerSettings

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of each matrix of a stack towards one.

    This is Muon's iteration X <- (a + b G + c G^2) X with G = X X', carried out on the small square G
    alone. A convolution's matrix is three to nine times as wide as tall, so that saves most of the work.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    gram = matrices @ matrices.mT
    product = None
    for remaining in reversed(range(NEWTON_SCHULZ_STEPS)):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        product = factor if product is None else factor @ product
        if remaining:
            gram = factor @ gram @ factor
    assert product is not None
    return product @ matrices


class Muon(torch.optim.Optimizer):
    """Orthogonalised Nesterov momentum. Unlike torch's, it takes convolution kernels and can be captured."""

    def __init__(self, parameters: Iterable[Tensor], lr: Tensor, weight_decay: float, momentum: float = 0.95) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
                    if "momentum" not in self.state[weight]:
                        self.state[weight]["momentum"] = torch.zeros_like(weight)
            for weights in alike.values():
                self._update(weights, group)

    def _update(self, weights: list[Any], group: dict[str, Any]) -> None:
        gradients = [weight.grad for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
        ahead = torch._foreach_lerp(gradients, momenta, group["momentum"])
        # Moving the input channels last matches a channels-last kernel's memory, so nothing is transposed.
        stack = torch.stack([direction.movedim(1, -1) for direction in ahead])
        update = orthogonalise(stack.flatten(2))
        # This factor gives the update Adam's typical size, so that one learning rate serves both.
        update = update * (group["lr"] * 0.2 * max(update.shape[1:]) ** 0.5)
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_sub_(weights, [change.movedim(-1, 1) for change in update.reshape(stack.shape)])


class Optimizer:
    """Weight matrices go to Muon or Adam, with weight decay. Everything else goes to Adam, without."""

    def __init__(self, model: nn.Module, settings: OptimizerSettings) -> None:
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        device = self.parameters[0].device
        self.lr = torch.tensor(settings.lr, device=device)
        matrices = [parameter for parameter in self.parameters if _is_matrix(parameter)]
        others = [parameter for parameter in self.parameters if not _is_matrix(parameter)]
        groups = [{"params": others, "weight_decay": 0.0}]
        self.parts: list[torch.optim.Optimizer] = []
        if settings.name == "muon" and matrices:
            self.parts.append(Muon(matrices, self.lr, settings.weight_decay))
        else:
            groups.append({"params": matrices, "weight_decay": settings.weight_decay})
        warnings.filterwarnings("ignore", ".*constructed with capturable=True")  # the steps before capture are eager
        adam = torch.optim.Adam if settings.name == "adam" else torch.optim.AdamW
        betas = (settings.betas[0], settings.betas[1])
        self.parts.append(adam(groups, self.lr, betas, fused=True, capturable=device.type == "cuda"))

    def step(self) -> None:
        for part in self.parts:
            part.step()

    def clear_gradients(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict()["state"] for part in self.parts]

    def restore(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict({**part.state_dict(), "state": state})
            for group in part.param_groups:
                group["lr"] = self.lr  # loading left a copy there


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and 1 < len(parameter) < parameter.numel()
