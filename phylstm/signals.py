"""What the model reads and carries. Signals are (batch, time, channels), in physical units and float64."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phylstm.records import Record

CHUNK = 8192
"""Long records are run this many samples at a time, which bounds the memory and stays in the cache."""

State = dict[str, Tensor]
"""What the past leaves behind, each part (batch, 1, width). All zeros before the first sample."""


class Drive(NamedTuple):
    current: Tensor
    time_step: Tensor
    """Time since the sample before. Zero marks a record's first sample, which forgets the past."""
    covariates: Tensor


def column(values: np.ndarray) -> Tensor:
    """(time,) as (1, time, 1)."""
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float64).reshape(1, -1, 1)


def join(records: Sequence[Record]) -> tuple[Drive, Tensor]:
    """The drive and the measured field of records laid end to end, as a batch of one."""
    drive = Drive(
        column(np.concatenate([record.current for record in records])),
        column(np.concatenate([np.diff(record.time, prepend=record.time[0]) for record in records])),
        torch.from_numpy(np.concatenate([record.covariates for record in records]))[None],
    )
    return drive, column(np.concatenate([record.field for record in records]))


def rms(values: Tensor) -> Tensor:
    return values.square().mean().sqrt()
