"""`flogen predict` for airfoils: which cases to predict, and writing them as a database."""

import itertools
import logging
import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from flogen.airfoil.cautions import caution
from flogen.airfoil.database import Database, create_database, open_database
from flogen.airfoil.polar_table import print_polars, with_uncertainty_columns
from flogen.airfoil.predictor import Prediction, Predictor
from flogen.airfoil.sources import open_input, open_training_data
from flogen.airfoil.storage import chunks
from flogen.config import PredictRequest, suggest
from flogen.errors import UserError, require
from flogen.training.checkpoint import Checkpoint
from flogen.training.hardware import choose_device

log = logging.getLogger(__name__)

MOST_CASES = 1_000_000
MOST_SAMPLES = 1000
SUFFIXES = (".h5", ".hdf5", ".csv", ".vts")


class Plan(NamedTuple):
    """The cases to predict: each one's conditions, and a row of the input whose series gives its prior."""

    rows: np.ndarray
    conditions: np.ndarray


@torch.no_grad()
def predict(checkpoints: Sequence[Checkpoint], request: PredictRequest, output: Path) -> None:
    require(output.suffix.lower() in SUFFIXES, f"output={output} must end in .h5, .csv or .vts.")
    require(
        0 <= request.samples <= MOST_SAMPLES, f"samples={request.samples} is out of range. Give 0 to {MOST_SAMPLES}."
    )
    predictor = Predictor(checkpoints, choose_device(request.device))
    if request.input is None:
        database, rows, split = open_training_data(checkpoints)
        log.info(f"Predicting the run's {split} airfoils from {database.path.name}")
    else:
        database = open_input(request.input, request.grid, request.prior, predictor.interface.layout)
        rows = np.arange(len(database))
    predictor.layout_of(database)
    plan = _plan(predictor, database, rows, request)
    caution(predictor, database, *plan)
    is_database = output.suffix.lower() in SUFFIXES[:2]
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".") as scratch:
        path = output if is_database else Path(scratch) / "prediction.h5"
        _write(path, predictor, database, plan, request)
        result = with_uncertainty_columns(open_database(path))
        if not is_database:
            from flogen.importing.convert import write_as

            write_as(result, output, [database.path])
        if request.plot:
            from flogen.airfoil.pictures import draw_prediction

            draw_prediction(result, output.with_suffix(".png"))
        print_polars(result)
        result.fields.file.close()
    if is_database or output.exists():  # otherwise the converter has named its several files
        print(f"\nWrote {len(plan.rows)} case{'s' * (len(plan.rows) > 1)} to {output}")
    if request.plot:
        print(f"Picture: {output.with_suffix('.png')}")


def parse_values(option: str, given: Any) -> np.ndarray:
    """A number, a list, or "range(start,stop,step)", which like Hydra's leaves out its stop."""
    remedy = f"{option}={given} is not understood. Give a number, a list such as [0,1,2], or 'range(0,4,0.5)'."
    try:
        span = re.fullmatch(r"range\((.*)\)", given) if isinstance(given, str) else None
        if span:
            start, stop, step = ([*map(float, span[1].split(",")), 1.0])[:3]
            count = math.ceil((stop - start) / step - 1e-9)
            require(count <= MOST_CASES, remedy)
            given = (start + step * np.arange(count)).round(12)
        values = np.atleast_1d(np.asarray(given, dtype=float))
    except (ValueError, TypeError, ArithmeticError) as error:
        raise UserError(remedy) from error
    require(values.ndim == 1 and len(values) and np.isfinite(values).all(), remedy)
    return values


def _plan(predictor: Predictor, database: Database, rows: np.ndarray, request: PredictRequest) -> Plan:
    known, names = database.read_conditions(predictor.conditions), predictor.conditions
    named = {name: parse_values(f"conditions.{name}", values) for name, values in request.conditions.items()}
    for name in named:
        require(name in names, f"The model has no condition {name}. {suggest(name, names)}")
    if request.target_cl is not None:
        require("aoa" not in named, "target_cl finds the angle of attack. Leave out conditions.aoa.")
        require("aoa" in names, "target_cl needs a model with aoa as a condition.")
        named["aoa"] = parse_values("target_cl", request.target_cl)
    if not named:
        return Plan(rows, known[rows])
    priors = rows[database.is_prior[rows]]
    priors = priors[np.argsort(database.series[priors])]
    count = len(priors) * math.prod(map(len, named.values()))
    require(
        count <= MOST_CASES, f"That makes {count:,} cases, and the limit is {MOST_CASES:,}. Ask for fewer at a time."
    )
    combinations = np.array(list(itertools.product(*named.values())))
    plan = Plan(np.repeat(priors, len(combinations)), np.repeat(known[priors], len(combinations), 0))
    plan.conditions[:, [names.index(name) for name in named]] = np.tile(combinations, (len(priors), 1))
    return plan if request.target_cl is None else _solve_angles(predictor, database, plan)


def _solve_angles(predictor: Predictor, database: Database, plan: Plan) -> Plan:
    """The plan comes with the target lifts in the place of the angles."""
    column = predictor.conditions.index("aoa")
    targets = plan.conditions[:, column].copy()
    for piece in pieces(predictor, len(plan.rows)):
        named = dict(zip(predictor.conditions, plan.conditions[piece].T.copy(), strict=True))
        prior = predictor.priors_of(database, plan.rows[piece])
        plan.conditions[piece, column] = predictor.solve_aoa(prior, named.pop("aoa"), **named).cpu().numpy()
    reached = np.isfinite(plan.conditions[:, column])
    least, greatest = predictor.ranges["aoa"][:2]
    span = f"the trained angles, {least:.3g} to {greatest:.3g} degrees"
    require(reached.any(), f"Every target_cl is unreachable within {span}. Ask for another lift.")
    for target in np.unique(targets[~reached]):
        series = np.unique(database.series[plan.rows[~reached & (targets == target)]])
        log.warning(
            f"CL {target:g} is unreachable within {span}, and is left out, for series {', '.join(map(str, series))}."
        )
    return Plan(plan.rows[reached], plan.conditions[reached])


def pieces(predictor: Predictor, count: int, samples: int = 0) -> list[np.ndarray]:
    """Places 0 to `count` in batches that keep the network's memory small."""
    values = len(predictor.channels) * math.prod(predictor.interface.layout.grid)
    return list(chunks(np.arange(count), max(4, len(predictor.members) * samples) * values, predictor.device))


def _write(path: Path, predictor: Predictor, database: Database, plan: Plan, request: PredictRequest) -> None:
    names = {"fields": predictor.outputs, "conditions": predictor.conditions}
    generator = torch.Generator().manual_seed(request.seed)
    with create_database(path, names, predictor.layout_of(database).attributes) as append:
        append(
            series=database.series[plan.rows],
            conditions=plan.conditions,
            is_prior=_nearest_to_prior(predictor, database, plan),
        )
        for series in pieces(predictor, len(database.mesh)) if database.mesh is not None else ():
            append(mesh=database.mesh[series[0] : series[-1] + 1])
        for piece in pieces(predictor, len(plan.rows), request.samples):
            prior = predictor.priors_of(database, plan.rows[piece])
            conditions = torch.from_numpy(plan.conditions[piece]).to(prior.conditions)
            arrays = _arrays(predictor.predict(prior, conditions, request.samples, generator), names)
            require(
                arrays["fields"].isfinite().all(),
                "The prediction is not finite. Ask for conditions nearer to training.",
            )
            append(**{name: values.cpu().numpy() for name, values in arrays.items()})


def _arrays(prediction: Prediction, names: dict[str, list[str]]) -> dict[str, Tensor]:
    """The datasets that a prediction adds rows to. Their columns are noted in `names`."""
    arrays = {}
    kinds = {
        "": {"fields": prediction.fields, **prediction.coefficients},
        "_spread": prediction.spread,
        "_interval": prediction.interval,
    }
    for suffix, values in kinds.items():
        coefficients = {name: column for name, column in values.items() if name != "fields"}
        if values:
            arrays[f"fields{suffix}"], names[f"fields{suffix}"] = values["fields"], names["fields"]
        if coefficients:
            arrays[f"coefficients{suffix}"] = torch.stack(list(coefficients.values()), 1).double()
            names[f"coefficients{suffix}"] = list(coefficients)
    return arrays


def _nearest_to_prior(predictor: Predictor, database: Database, plan: Plan) -> np.ndarray:
    """A database has one prior a series. Where its own row is not predicted, the nearest case stands in."""
    prior_rows = database.prior_row[plan.rows]
    distance = np.abs(plan.conditions - database.read_conditions(predictor.conditions)[prior_rows]).sum(1)
    order = np.lexsort((plan.rows != prior_rows, distance, prior_rows))
    return np.isin(np.arange(len(order)), order[np.unique(prior_rows[order], return_index=True)[1]])
