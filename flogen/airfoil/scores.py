"""Field errors, summed piece by piece so that they do not depend on the batch size or the memory."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from flogen.airfoil.database import Database

MODEL, TRUTH, COPY = "model", "CFD", "copy the prior"


class FieldErrors:
    """NRMSE is a channel's RMSE over all cases and points, over its standard deviation across the same."""

    def __init__(self) -> None:
        # Plain numbers: small tensors kept between large temporaries would fragment the heap.
        self._cases: list[list[list[float]]] = []

    def add(self, predicted: Tensor, true: Tensor) -> None:
        predicted, true = predicted.double().flatten(2), true.double().flatten(2)
        moments = [(predicted - true).square().mean(2), true.mean(2), true.var(2, correction=0)]
        self._cases += torch.stack(moments, 1).tolist()

    def rmse(self) -> Tensor:
        return self._moments()[0].mean(0).sqrt()

    def nrmse(self) -> Tensor:
        """One figure a channel."""
        return self.rmse() / self._spread()

    def case_nrmse(self) -> Tensor:
        """(cases, channels), over the same standard deviations."""
        return self._moments()[0].sqrt() / self._spread()

    def _moments(self) -> Tensor:
        return torch.tensor(self._cases, dtype=torch.float64).transpose(0, 1)

    def _spread(self) -> Tensor:
        _, means, variances = self._moments()
        return usable_spread((variances.mean(0) + means.var(0, correction=0)).sqrt(), means.mean(0))


def usable_spread(spread: Tensor, mean: Tensor) -> Tensor:
    """A constant has no spread to divide by. Its own size, or one, stands in."""
    return torch.where(spread > 1e-6 * mean.abs(), spread, torch.where(mean == 0, 1.0, mean.abs()))


@dataclass
class Scores:
    """What an evaluation keeps of each case."""

    rows: np.ndarray
    errors: dict[str, FieldErrors]
    """For MODEL and COPY."""
    coefficients: dict[str, dict[str, np.ndarray]]
    """For MODEL, TRUTH, COPY and "interval". Each is empty where the data gives no forces."""
    mass_excess: dict[str, float]
    """The mean mass loss of MODEL and COPY, where the data gives one."""

    def case_rows(self, database: Database, channels: list[str]) -> list[dict[str, object]]:
        ours, copied = (100 * self.errors[source].case_nrmse().numpy() for source in (MODEL, COPY))
        columns = {"nrmse_percent": ours.mean(1), "copy_nrmse_percent": copied.mean(1)}
        columns |= {f"{name}_nrmse_percent": values for name, values in zip(channels, ours.T, strict=True)}
        for name in self.coefficients[TRUTH]:
            suffixes = {MODEL: "", TRUTH: "_cfd", COPY: "_copy", "interval": "_interval"}
            columns |= {
                name + suffix: self.coefficients[s][name]
                for s, suffix in suffixes.items()
                if name in self.coefficients[s]
            }
        return [
            {"row": row, **database.label(row), **{name: values[case].item() for name, values in columns.items()}}
            for case, row in enumerate(self.rows.tolist())
        ]
