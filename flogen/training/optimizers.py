"""Muon and Adam, with the learning rate in a tensor so that a captured step sees it change."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from flogen.config import OptimizerSettings

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
# Up to this side, a matrix product costs a GPU less than launching it does.
SIDE_A_GPU_GETS_FREE = 128


def orthogonalise(stacks: list[Tensor]) -> list[Tensor]:
    """Push the singular values of each matrix towards one. Each stack holds matrices of one shape.

    This is Muon's iteration X <- (a + b G + c G^2) X with G = X X', carried out on the small square G
    alone. A convolution's matrix is three to nine times as wide as tall, so that saves most of the work.
    Padding G with zeros changes nothing, and lets all the stacks go through the iteration together.
    """
    wide = [stack.mT if stack.shape[1] > stack.shape[2] else stack for stack in stacks]
    counts, size = [len(stack) for stack in wide], max(stack.shape[1] for stack in wide)

    def corners(squares: Tensor) -> list[Tensor]:
        return [part[:, : x.shape[1], : x.shape[1]] for part, x in zip(squares.split(counts), wide, strict=True)]

    gram = wide[0].new_zeros(sum(counts), size, size)
    for corner, stack in zip(corners(gram), wide, strict=True):
        corner.copy_(stack @ stack.mT)
    squared_norm = gram.diagonal(dim1=1, dim2=2).sum(1).clamp_min(1e-24)[:, None, None]
    gram /= squared_norm
    a, b, c = NEWTON_SCHULZ
    product = None
    for remaining in reversed(range(NEWTON_SCHULZ_STEPS)):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        product = factor * squared_norm.rsqrt() if product is None else factor @ product
        if remaining:
            gram = factor @ gram @ factor
    assert product is not None
    return [
        corner @ stack if stack is turned else stack @ corner.mT
        for corner, stack, turned in zip(corners(product), stacks, wide, strict=True)
    ]


class Muon(torch.optim.Optimizer):
    """Orthogonalised Nesterov momentum. Unlike torch's, it takes convolution kernels and can be captured."""

    def __init__(self, parameters: Iterable[Tensor], lr: Tensor, weight_decay: float, momentum: float = 0.95) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            together: dict[int, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    side = min(len(weight), weight[0].numel())
                    together[max(side, SIDE_A_GPU_GETS_FREE) if weight.is_cuda else side].append(weight)
                    if "momentum" not in self.state[weight]:
                        self.state[weight]["momentum"] = torch.zeros_like(weight)
            for weights in together.values():
                self._update(sorted(weights, key=lambda weight: weight.shape), group)

    def _update(self, weights: list[Any], group: dict[str, Any]) -> None:
        gradients = [weight.grad for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
        ahead = torch._foreach_lerp(gradients, momenta, group["momentum"])
        # Moving the input channels last matches a channels-last kernel's memory, so nothing is transposed.
        stacks = [torch.stack([x.movedim(1, -1) for x in alike]) for _, alike in groupby(ahead, lambda x: x.shape)]
        updates = orthogonalise([stack.flatten(2) for stack in stacks])
        # This factor gives the update Adam's typical size, so that one learning rate serves both.
        torch._foreach_mul_(updates, [0.2 * max(update.shape[1:]) ** 0.5 for update in updates])
        torch._foreach_mul_(updates, group["lr"])
        changes = [
            x.movedim(-1, 1) for update, stack in zip(updates, stacks, strict=True) for x in update.view_as(stack)
        ]
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_sub_(weights, changes)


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
            self.parts.append(Muon(matrices, self.lr, settings.weight_decay, settings.momentum))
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
