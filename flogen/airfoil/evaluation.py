"""`flogen evaluate` for airfoils: the errors of a model, and of copying the prior, on off-design cases."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from flogen.airfoil import polar
from flogen.airfoil.cautions import caution
from flogen.airfoil.database import Database
from flogen.airfoil.forces import COUNT
from flogen.airfoil.losses import mass_loss, missing_for_mass
from flogen.airfoil.predicting import pieces
from flogen.airfoil.predictor import Predictor
from flogen.airfoil.scores import COPY, MODEL, TRUTH, FieldErrors, Scores
from flogen.airfoil.sources import open_input, open_training_data
from flogen.airfoil.split import fingerprints
from flogen.config import EvaluateRequest
from flogen.errors import require
from flogen.report.metrics import CASE_ERRORS, Metric
from flogen.report.tables import write_csv
from flogen.training.checkpoint import Checkpoint
from flogen.training.hardware import choose_device

log = logging.getLogger(__name__)


@torch.no_grad()
def evaluate(checkpoints: Sequence[Checkpoint], request: EvaluateRequest, output: Path) -> list[Metric]:
    from flogen.airfoil.report import write_report  # here, so that loading a model does not load matplotlib

    predictor = Predictor(checkpoints, choose_device(request.device))
    if request.input is None:
        database, rows, split = open_training_data(checkpoints)
    else:
        database = open_input(request.input, None, {}, predictor.interface.layout)
        rows, split = np.arange(len(database)), "input"
    predictor.layout_of(database)
    rows = rows[~database.is_prior[rows]]
    require(len(rows), f"{database.path} holds only priors, so there is nothing to score. Use `flogen predict`.")
    notes = _note_training_airfoils(predictor, database, rows)
    notes += caution(predictor, database, rows, database.read_conditions(predictor.conditions)[rows])
    scores = score(predictor, database, rows)
    metrics = _metrics(scores, predictor.outputs, split) + _buffet_metrics(scores, database, split)
    write_csv(output / CASE_ERRORS, scores.case_rows(database, predictor.outputs))
    write_report(output, predictor, database, scores, metrics, notes)
    return metrics


def score(predictor: Predictor, database: Database, rows: np.ndarray) -> Scores:
    errors = {MODEL: FieldErrors(), COPY: FieldErrors()}
    columns: dict[str, dict[str, list[torch.Tensor]]] = defaultdict(lambda: defaultdict(list))
    mass: dict[str, float] = defaultdict(float)
    layout = replace(predictor.layout_of(database), channels=predictor.outputs)
    forces, known = predictor.integrator(layout), database.read_conditions(predictor.conditions)
    for piece in pieces(predictor, len(rows)):
        prior = predictor.priors_of(database, rows[piece])
        conditions = torch.from_numpy(known[rows[piece]]).to(prior.conditions)
        prediction = predictor.predict(prior, conditions)
        true = torch.from_numpy(database.read_fields(rows[piece], predictor.outputs)).to(prior.fields)
        copied = prior.fields[:, predictor.members[0].output_places]
        errors[MODEL].add(prediction.fields, true)
        errors[COPY].add(copied, true)
        if prior.mesh is not None and not missing_for_mass(layout):
            for source, fields in {MODEL: prediction.fields, COPY: copied}.items():
                mass[source] += mass_loss(fields, true, prior.mesh, layout).item() * len(piece) / len(rows)
        if forces is not None and prior.mesh is not None:
            found = {
                MODEL: prediction.coefficients,
                TRUTH: forces(true, prior.mesh, conditions),
                COPY: forces(copied, prior.mesh, conditions),
                "interval": {name: width for name, width in prediction.interval.items() if name != "fields"},
            }
            for source, coefficients in found.items():
                for name, values in coefficients.items():
                    columns[source][name].append(values.cpu())
    joined = {
        source: {name: torch.cat(parts).double().numpy() for name, parts in table.items()}
        for source, table in columns.items()
    }
    return Scores(rows, errors, defaultdict(dict, joined), mass)


def _metrics(scores: Scores, channels: list[str], split: str) -> list[Metric]:
    """The mean NRMSE, lift and drag come first."""
    metrics, truth = [], scores.coefficients[TRUTH]
    for predictor, errors in scores.errors.items():
        figures = [("nrmse", "mean", 100 * errors.nrmse().mean().item(), "%")]
        for name, true in truth.items():
            error = np.abs(scores.coefficients[predictor][name] - true).mean()
            figures.append(
                ("mae", name, error / COUNT, "counts") if name.startswith("cd") else ("mae", name, error, "1")
            )
        figures += [
            ("nrmse", name, 100 * value, "%") for name, value in zip(channels, errors.nrmse().tolist(), strict=True)
        ]
        figures += [
            ("rmse", name, value, "as stored") for name, value in zip(channels, errors.rmse().tolist(), strict=True)
        ]
        if predictor in scores.mass_excess:
            figures.append(("excess", "mass residual", scores.mass_excess[predictor], "1"))
        for name, width in scores.coefficients["interval"].items() if predictor == MODEL else ():
            figures.append(
                ("coverage", name, 100 * np.mean(np.abs(scores.coefficients[MODEL][name] - truth[name]) <= width), "%")
            )
        metrics += [
            Metric(name, channel, float(value), unit, split, len(scores.rows), predictor)
            for name, channel, value, unit in figures
        ]
    return metrics


def _buffet_metrics(scores: Scores, database: Database, split: str) -> list[Metric]:
    """One rule on the predicted and the true polar, at the same angles."""
    if "aoa" not in database.condition_names or not scores.coefficients[TRUTH]:
        return []
    aoa, pairs = database.read_conditions(["aoa"])[scores.rows, 0], []
    for cases in polar.polars_of(database, scores.rows):
        if polar.can_break(aoa[cases]):
            pairs.append([polar.buffet_onset(aoa[cases], scores.coefficients[s]["cl"][cases]) for s in (MODEL, TRUTH)])
    gaps = [abs(ours - theirs) for ours, theirs in pairs if ours is not None and theirs is not None]
    if not gaps:
        return []
    agreeing = 100 * float(np.mean([(ours is None) == (theirs is None) for ours, theirs in pairs]))
    return [
        Metric("mae", "buffet onset", float(np.mean(gaps)), "deg", split, len(gaps)),
        Metric("agreement", "buffet in range", agreeing, "%", split, len(pairs)),
    ]


def _note_training_airfoils(predictor: Predictor, database: Database, rows: np.ndarray) -> list[str]:
    trained = {name for checkpoint in predictor.checkpoints for name in checkpoint.description["fingerprints"]["train"]}
    present = fingerprints(database, np.unique(database.series[rows]).tolist(), predictor.channels)
    seen = sum(name in trained for name in present)
    if not seen:
        return []
    note = f"{seen} of these {len(present)} airfoils were in training, so the errors are lower than on new ones."
    log.warning(f"Caution: {note}")
    return [note]
