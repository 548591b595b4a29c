"""A new airfoil's prior, straight from the solver's file."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from flogen.airfoil.database import Database
from flogen.airfoil.layout import Layout
from flogen.config import suggest
from flogen.errors import require
from flogen.files import locate
from flogen.importing.cases import CONSTANTS, Case, is_cases_table, read_cases, standard_name
from flogen.importing.conforming import Conformer
from flogen.importing.flow import Flow
from flogen.importing.from_cases import require_conditions, solver_coefficients
from flogen.importing.reader import CaseReader, naming


def read_prior(path: str | Path, grid: str | None, conditions: dict[str, float], layout: Layout) -> Database:
    """A solver file, or every row of a cases table, in the form that `layout` describes.

    `conditions` stand in for what the file or table does not hold.
    """
    path = locate(path)
    wanted = [standard_name(name) for name in layout.conditions]
    given = {standard_name(name): value for name, value in conditions.items()}
    known = dict.fromkeys([*wanted, "aoa", "mach", *CONSTANTS, "zone", "wall_start", "wall_stop"])
    for name, value in given.items():
        require(name in known, f"There is no option prior.{name}. {suggest(name, known)}")
        require(math.isfinite(value), f"prior.{name}={value} is not possible. Give a finite number.")
    zone = f"{given.pop('zone'):g}" if "zone" in given else ""
    wall = [int(given.pop(name)) for name in ("wall_start", "wall_stop") if name in given]
    if is_cases_table(path):
        require(grid is None, f"{path} is a cases table, which names its own grids. Leave out grid=.")
        cases = [replace(case, stated=given | case.stated) for case in read_cases(path, wanted).cases]
    else:
        cases = [Case("", path, locate(grid) if grid else None, zone, stated=given)]
    reader, conformer = CaseReader(wall, _gas_of(layout)), Conformer(layout, "the checkpoint")
    flows, meshes = [], []
    for case in cases:
        with naming(case):
            flow, is_first = conformer.fit(reader.read(case), case.series)
            require_conditions(flow, wanted)
        _note_other_gas(flow, layout, reader)
        flows.append(flow)
        meshes += [flow.nodes] if is_first else []
    return Database(
        path=path,
        fields=np.stack([flow.values for flow in flows], dtype=np.float32),
        channels=list(layout.channels),
        series=np.array([conformer.series_numbers[case.series] for case in cases]),
        is_prior=np.array([case.is_prior for case in cases]),
        conditions=np.array([[flow.facts[name] for name in wanted] for flow in flows]),
        condition_names=list(layout.conditions),
        mesh=np.stack(meshes) if layout.nodes else None,
        coefficients=solver_coefficients(cases),
        attributes=dict(layout.attributes),
    )


def _gas_of(layout: Layout) -> dict[str, float]:
    return {name: layout.attributes[name] for name in CONSTANTS if name in layout.attributes}


def _note_other_gas(flow: Flow, layout: Layout, reader: CaseReader) -> None:
    for name, trained in layout.attributes.items():
        if not math.isclose(flow.facts.get(name, trained), trained, rel_tol=0.01):
            reader.say(f"{name} differs from {trained:g}, the only value in training, which is assumed.", flow.source)
