"""What flogen's commands call; see `flogen.experiment.Experiment`."""

from collections.abc import Sequence
from pathlib import Path

import torch

from flogen.config import EvaluateRequest, PredictRequest
from flogen.files import refuse_overwriting
from flogen.report.metrics import CASE_ERRORS, Metric
from flogen.report.page import REPORT
from flogen.report.tables import write_csv
from flogen.training.checkpoint import Checkpoint
from flogen.training.hardware import choose_device
from phylstm.evaluation import case_rows, eddy_metrics, field_metrics, run_cases
from phylstm.export import write_step
from phylstm.prediction import write_prediction
from phylstm.predictor import Predictor
from phylstm.report import write_report
from phylstm.settings import Settings
from phylstm.sources import existing_files
from phylstm.task import HysteresisTask

__all__ = ["Settings", "create_task", "evaluate", "export", "load", "predict"]


def create_task(settings: Settings, device: torch.device) -> HysteresisTask:
    return HysteresisTask(settings, device)


def load(checkpoints: Sequence[Checkpoint], device: torch.device) -> Predictor:
    return Predictor(checkpoints, device)


def predict(checkpoints: Sequence[Checkpoint], request: PredictRequest, output: Path) -> None:
    write_prediction(load(checkpoints, choose_device(request.device)), request, output)


def evaluate(checkpoints: Sequence[Checkpoint], request: EvaluateRequest, output: Path) -> list[Metric]:
    predictor = load(checkpoints, choose_device(request.device))
    refuse_overwriting(output / CASE_ERRORS, existing_files(request.input, predictor.data.path))
    cases = run_cases(predictor, request)
    metrics = field_metrics(cases, predictor.units.field) + eddy_metrics(predictor)
    write_csv(output / CASE_ERRORS, case_rows(cases, predictor.units.field))
    write_report(output / REPORT, predictor, cases, metrics, checkpoints[0].history, request.warmup)
    return metrics


def export(checkpoints: Sequence[Checkpoint], output: Path) -> None:
    predictor = load(checkpoints, torch.device("cpu"))
    refuse_overwriting(output, existing_files(predictor.data.path))
    write_step(predictor, output)
