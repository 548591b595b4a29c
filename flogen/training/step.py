"""One optimiser step, run eagerly or replayed as a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from flogen.training import distributed
from flogen.training.optimizers import Optimizer
from flogen.training.task import Batch, Task

EAGER_STEPS_BEFORE_CAPTURE = 3


class Step:
    """Loss, gradients, clipping and update. Returns each term, then the gradient norm, as one tensor.

    Nothing here waits for the device.
    """

    def __init__(
        self,
        task: Task,
        optimizer: Optimizer,
        weights: dict[str, float],
        clip: float | None,
        bf16: bool = False,
        compile: bool = False,
    ) -> None:
        self.optimizer, self.clip, self.bf16 = optimizer, clip, bf16
        self.device = task.device
        self.terms = tuple(weights)
        self.weights = torch.tensor(list(weights.values()), device=task.device)
        # Compiling the function rather than the module leaves the checkpoint's keys as they are.
        self.losses = torch.compile(task.losses, dynamic=False) if compile else task.losses

    def __call__(self, batch: Batch) -> Tensor:
        self.optimizer.clear_gradients()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False):
            losses = self.losses(batch, self.terms)
        values = torch.stack([losses[term].float() for term in self.terms])
        (values * self.weights).sum().backward()
        values = values.detach()
        gradients = [p.grad for p in self.optimizer.parameters if p.grad is not None]
        distributed.average([*gradients, values])
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        if self.clip is not None:
            torch.nn.utils.clip_grads_with_norm_(self.optimizer.parameters, self.clip, norm, foreach=True)
        self.optimizer.step()
        return torch.cat([values, norm[None].float()])


class GraphedStep:
    """Replays a step as one CUDA graph. The result is overwritten by the next call.

    The first calls are ordinary steps, which create the optimiser's state and let cuDNN choose its
    kernels. Capturing runs nothing, so no step is lost or taken twice.
    """

    def __init__(self, step: Callable[[Batch], Tensor]) -> None:
        self.step = step
        self.calls = 0
        self.inputs: Batch = ()
        self.stream = torch.cuda.Stream()
        self.graph = torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> Tensor:
        self.calls += 1
        # The eager steps read these too: other strides would make torch.compile start again during capture.
        self.inputs = self.inputs or tuple(map(torch.empty_like, batch))
        for fixed, fresh in zip(self.inputs, batch, strict=True):
            fixed.copy_(fresh)
        if self.calls <= EAGER_STEPS_BEFORE_CAPTURE:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                result = self.step(self.inputs)
            torch.cuda.synchronize()
            return result
        if self.calls == EAGER_STEPS_BEFORE_CAPTURE + 1:
            # A prefetching thread may pin memory while this one captures.
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                self.result = self.step(self.inputs)
        self.graph.replay()
        return self.result
