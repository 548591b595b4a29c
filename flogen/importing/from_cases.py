"""Building a database from a cases table, one case in memory at a time."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from flogen.airfoil.database import create_database
from flogen.errors import require
from flogen.importing.cases import COEFFICIENTS, Case, CasesTable
from flogen.importing.conforming import Conformer
from flogen.importing.flow import Flow, as_labels, ask_for
from flogen.importing.loads import extract_surface
from flogen.importing.reader import CaseReader, naming
from flogen.importing.resampling import cosine_stations, resample

log = logging.getLogger(__name__)

_FLIGHT = ("aoa", "mach")
_GAS = ("reynolds", "t_inf", "gamma")


@dataclass(frozen=True)
class Wishes:
    """What the database should hold. None leaves it to the files."""

    kind: str = "auto"
    channels: list[str] | None = None
    conditions: list[str] | None = None
    points: int | None = None
    wall: list[int] | None = None


def import_cases(table: CasesTable, output: Path, wishes: Wishes) -> None:
    reader = CaseReader(wishes.wall)
    model = _model_flow(table.cases, reader, wishes)
    layout = replace(model.layout, channels=wishes.channels or model.names)
    conformer = Conformer(layout, model.source)
    conditions = wishes.conditions or _default_conditions(table, model)
    names = {"fields": layout.channels}
    attributes: dict[str, float] = {"wall_start": model.wall[0], "wall_stop": model.wall[1]}
    facts = []
    with create_database(output, names, attributes) as append:
        for case in tqdm(table.cases, unit="case", leave=False, disable=None):
            with naming(case):
                flow = reader.read(case)
                if "cf" in flow.names and "cf" not in layout.channels and not wishes.channels:
                    reader.say(f"cf is left out, because {model.source} has none.", flow.source)
                flow, is_first = conformer.fit(flow, case.series)
                require_conditions(flow, conditions)
            facts.append(flow.facts)
            append(fields=flow.values[None].astype(np.float32))
            if is_first:
                append(mesh=flow.nodes[None])
        names["conditions"] = _sort_facts(table.cases, facts, conditions, attributes, wishes)
        append(
            series=np.array([conformer.series_numbers[case.series] for case in table.cases], np.int32),
            is_prior=np.array([case.is_prior for case in table.cases]),
            conditions=np.array([[own[name] for name in names["conditions"]] for own in facts]),
            series_names=as_labels(conformer.series_numbers),
        )
        if coefficients := solver_coefficients(table.cases):
            names["coefficients"] = list(coefficients)
            append(coefficients=np.stack(list(coefficients.values()), axis=1))


def require_conditions(flow: Flow, names: list[str]) -> None:
    for name in names:
        require(name in flow.facts, f"{name} is not given, and {flow.source} does not hold it. {ask_for(name)}")


def solver_coefficients(cases: list[Case]) -> dict[str, np.ndarray]:
    """The columns that have any value. An empty cell is NaN."""
    columns = {name: np.array([case.stated.get(name, np.nan) for case in cases]) for name in COEFFICIENTS}
    return {name: values for name, values in columns.items() if not np.isnan(values).all()}


def _model_flow(cases: list[Case], reader: CaseReader, wishes: Wishes) -> Flow:
    """The case that all others are fitted to: the first field, or the prior with the finest profile."""
    finest = None
    for case in (case for case in cases if case.is_prior):
        with naming(case):
            flow = reader.read(case)
            require(flow.is_field or wishes.kind != "field", f"{flow.source} is a surface. Leave out kind=field.")
            if finest is None and flow.is_field and wishes.kind != "surface":
                require(not wishes.points, "points= resamples profiles only. Add kind=surface, or leave it out.")
                return flow
            flow = extract_surface(flow) if flow.is_field else flow
        if wishes.points:
            return resample(flow, cosine_stations(wishes.points), at_cells=False)
        if finest is None or flow.nodes.shape[1] > finest.nodes.shape[1]:
            finest = flow
    assert finest is not None
    return finest


def _default_conditions(table: CasesTable, model: Flow) -> list[str]:
    flight = [name for name in _FLIGHT if name in model.facts or name in table.conditions]
    conditions = list(dict.fromkeys([*flight, *table.conditions]))
    require(conditions, f"Neither the table nor {model.source} gives a condition. Add a column such as aoa.")
    return conditions


def _sort_facts(
    cases: list[Case],
    facts: list[dict[str, float]],
    conditions: list[str],
    attributes: dict[str, float],
    wishes: Wishes,
) -> list[str]:
    """What is the same for all cases goes into `attributes`. What varies joins the conditions."""
    conditions = list(conditions)
    for name in (name for name in (*_FLIGHT, *_GAS) if name not in conditions):
        values = np.array([own.get(name, np.nan) for own in facts])
        if np.isnan(values).all():
            continue
        if np.isnan(values).any():
            where = cases[int(np.isnan(values).argmax())].where
            log.warning("Note: %s is left out, because %s does not give it.", name, where)
        elif np.allclose(values, values[0], rtol=1e-6, atol=0):
            attributes[name] = float(values[0])
        elif wishes.conditions:
            log.warning("Note: %s varies but is not in conditions=, so it is left out.", name)
        else:
            conditions.append(name)
    return conditions
