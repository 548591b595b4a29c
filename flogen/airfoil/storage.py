"""Where training reads its fields: on the device, in host memory or in the file. All give the same batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from flogen.training.hardware import memory_bytes

Item = TypeVar("Item")
Result = TypeVar("Result")

SHARE_OF_MEMORY = 0.4
BATCHES_AHEAD = 3
VALUES_A_CHUNK = 2_000_000


def choose_storage(requested: str, size_bytes: int, device: torch.device) -> str:
    if requested != "auto":
        return requested
    if size_bytes < SHARE_OF_MEMORY * memory_bytes(device):
        return "device"
    return "host" if size_bytes < SHARE_OF_MEMORY * memory_bytes(torch.device("cpu")) else "file"


def chunks(rows: np.ndarray, values_a_row: int, device: torch.device | None = None) -> Iterator[np.ndarray]:
    """`rows` in pieces small enough for memory. A GPU needs larger ones to be kept busy."""
    size = max(1, VALUES_A_CHUNK * (8 if device is not None and device.type == "cuda" else 1) // values_a_row)
    return (rows[start : start + size] for start in range(0, len(rows), size))


class RowStore:
    """Rows 0 to `count` of whatever `read` returns, on the device."""

    def __init__(
        self, read: Callable[[np.ndarray], np.ndarray], count: int, storage: str, device: torch.device
    ) -> None:
        self.read, self.device = read, device
        self.values: Tensor | None = None
        if storage != "file":
            row = torch.from_numpy(read(np.arange(1))[0])
            self.values = row.new_empty(count, *row.shape, device=device if storage == "device" else "cpu")
            for rows in chunks(np.arange(count), row.numel()):
                self.values[rows[0] : rows[-1] + 1] = torch.from_numpy(read(rows))

    def take(self, rows: Tensor) -> Tensor:
        if self.values is None:
            values = torch.from_numpy(self.read(rows.numpy()))
        else:
            values = self.values.index_select(0, rows.to(self.values.device))
        return upload(values, self.device)


def upload(values: Tensor, device: torch.device) -> Tensor:
    """Copy to a GPU without waiting for the steps queued there."""
    return (
        values.pin_memory().to(device, non_blocking=True)
        if values.is_cpu and device.type == "cuda"
        else values.to(device)
    )


def prefetch(load: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(load, items)`, computed a few items ahead on another thread."""
    with ThreadPoolExecutor(1) as worker:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(worker.submit(load, item))
            if len(pending) > BATCHES_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
