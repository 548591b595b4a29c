"""`flogen evaluate` for records: the errors of the model and of its two baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flogen.config import EvaluateRequest
from flogen.errors import require
from flogen.report.metrics import Metric
from phylstm.predictor import Predictor
from phylstm.records import SPLITS, Record, burn_in_of
from phylstm.stream import Prediction, predict_record


@dataclass
class Case:
    record: Record
    prediction: Prediction
    baselines: dict[str, np.ndarray]
    score_from: int

    @property
    def split(self) -> str:
        return self.record.split or "input"

    def errors(self) -> dict[str, np.ndarray]:
        """Predicted less measured field on the scored samples, for the model and each baseline."""
        fields = {"model": self.prediction.field, **self.baselines}
        return {name: (field - self.record.field)[self.score_from :] for name, field in fields.items()}


def root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def run_cases(predictor: Predictor, request: EvaluateRequest) -> list[Case]:
    warmup, score_from = request.warmup, request.score_from
    require(warmup >= 0, f"warmup={warmup} is negative. Give 0 or more.")
    require(
        score_from is None or score_from >= warmup,
        f"score_from={score_from} would score samples that the model was shown. Give {warmup} or more.",
    )
    cases = []
    for whole in predictor.read(request.input, None):
        record = whole.own_samples()
        settling = 0 if whole.lead else burn_in_of(len(record), predictor.data.burn_in)
        first = max(warmup, settling) if score_from is None else score_from
        require(
            first < len(record),
            f"Record {record.name} has {len(record)} samples, so none is scored from {first}. "
            "Lower score_from and warmup.",
        )
        prediction = predict_record(predictor.stream(), whole, warmup)
        cases.append(Case(record, prediction, predictor.baselines(record.current), first))
    return cases


def field_metrics(cases: Sequence[Case], unit: str) -> list[Metric]:
    """Over all scored samples of each split, the test split first."""
    metrics = []
    for split in ("input", *reversed(SPLITS)):
        errors = [case.errors() for case in cases if case.split == split]
        for predictor in errors[0] if errors else ():
            error = np.concatenate([own[predictor] for own in errors])
            figures = {"rmse": root_mean_square(error), "max_error": float(np.abs(error).max())}
            metrics += [
                Metric(name, "field", value, unit, split, len(error), predictor) for name, value in figures.items()
            ]
    return metrics


def eddy_metrics(predictor: Predictor) -> list[Metric]:
    """The slowest time constant is the first."""
    return [
        Metric("time_constant", f"eddy_{number}", mode.time_constant, predictor.units.time, "train", 1)
        for number, mode in enumerate(reversed(predictor.eddy_modes()), start=1)
    ]


def case_rows(cases: Sequence[Case], unit: str) -> list[dict[str, object]]:
    rows = []
    for case in cases:
        errors = case.errors()
        model = errors.pop("model")
        row = {"record": case.record.name, "split": case.split, "score_from": case.score_from, "samples": len(model)}
        row |= {"unit": unit, "rmse": root_mean_square(model), "max_error": float(np.abs(model).max())}
        rows.append(row | {f"rmse_{name}": root_mean_square(error) for name, error in errors.items()})
    return rows
