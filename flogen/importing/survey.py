"""One pass over a database: each case's ranges and forces, and the cases that look wrong."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from flogen.airfoil.database import Database
from flogen.errors import UserError
from flogen.importing.loads import coefficients_of

_BATCH_VALUES = 2**20
_OUTLIER_SPREADS = 12
_LIFT_OFF_TREND = 0.2
FORCE_TOLERANCES = {"cl": 0.01, "cd": 0.001, "cd_pressure": 0.001, "cm": 0.005}

Findings = Iterator[tuple[int, str]]


@dataclass
class Survey:
    least: np.ndarray
    greatest: np.ndarray
    """(cases, channels)"""
    digests: list[bytes]
    forces: dict[str, np.ndarray]
    why_no_forces: str


def take_survey(database: Database) -> Survey:
    least, greatest, digests, forces = [], [], [], []
    layout, why_no_forces = database.layout, ""
    batch = max(_BATCH_VALUES // int(np.prod(database.fields.shape[1:])), 1)
    for start in range(0, len(database), batch):
        rows = slice(start, start + batch)
        # Not read_fields, which stops at the first NaN: here every bad case is to be listed.
        fields = np.asarray(database.fields[rows], np.float64)
        flat = fields.reshape(*fields.shape[:2], -1)
        least.append(flat.min(axis=2))
        greatest.append(flat.max(axis=2))
        digests += [hashlib.sha256(case.tobytes()).digest() for case in fields]
        mesh = np.zeros(0) if database.mesh is None else database.read_mesh(database.series[rows])
        try:
            forces.append(coefficients_of(layout, fields, mesh, database.conditions[rows]))
        except UserError as error:
            why_no_forces = str(error)
    joined = {name: np.concatenate([own[name] for own in forces]) for name in (forces[0] if forces else ())}
    return Survey(np.concatenate(least), np.concatenate(greatest), digests, joined, why_no_forces)


def suspicious_cases(database: Database, survey: Survey) -> list[tuple[int, str]]:
    """Rows with what is odd about each, the gravest kinds first."""
    checks = (_bad_values, _repeats, _force_mismatches, _lift_off_trend, _lone_priors)
    return [finding for check in checks for finding in check(database, survey)]


def _bad_values(database: Database, survey: Survey) -> Findings:
    for name, least, greatest in zip(database.channels, survey.least.T, survey.greatest.T, strict=True):
        finite = np.isfinite(least) & np.isfinite(greatest)
        yield from ((row, f"{name} has NaN or infinity") for row in np.flatnonzero(~finite).tolist())
        if not finite.any():
            continue
        usual_least, usual_greatest = np.median(least[finite]), np.median(greatest[finite])
        reach = _OUTLIER_SPREADS * (usual_greatest - usual_least)
        for row in np.flatnonzero(finite).tolist():
            span = f"{name} runs from {least[row]:.4g} to {greatest[row]:.4g}"
            if name in ("p", "T") and least[row] <= 0:
                yield row, f"{span}, but must be positive"
            elif reach and (least[row] < usual_least - reach or greatest[row] > usual_greatest + reach):
                yield row, f"{span}, far beyond the other cases: diverged, or in other units?"


def _repeats(database: Database, survey: Survey) -> Findings:
    same_values: dict[bytes, int] = {}
    same_conditions: dict[tuple[float, ...], int] = {}
    for row, digest in enumerate(survey.digests):
        if (first := same_values.setdefault(digest, row)) != row:
            yield row, f"has exactly the values of row {first}"
        elif (first := same_conditions.setdefault((database.series[row], *database.conditions[row]), row)) != row:
            yield row, f"has the airfoil and conditions of row {first}, but other values"


def _force_mismatches(database: Database, survey: Survey) -> Findings:
    for name, tolerance in FORCE_TOLERANCES.items():
        if name in survey.forces and name in database.coefficients:
            ours, theirs = survey.forces[name], database.coefficients[name]
            for row in np.flatnonzero(np.abs(ours - theirs) > tolerance + 0.01 * np.abs(theirs)).tolist():
                yield row, f"{name} integrates to {ours[row]:.5g}, but the solver gave {theirs[row]:.5g}"
    for row in np.flatnonzero(survey.forces.get("cd", np.zeros(0)) < 0).tolist():
        yield row, f"has negative drag, {survey.forces['cd'][row]:.5g}"


def _lift_off_trend(database: Database, survey: Survey) -> Findings:
    """Compare each case with its neighbours in angle, among cases that differ in nothing else."""
    if "cl" not in survey.forces or "aoa" not in database.condition_names:
        return
    column = database.condition_names.index("aoa")
    polars: dict[tuple[float, ...], list[int]] = {}
    for row in np.argsort(database.conditions[:, column]).tolist():
        polars.setdefault((database.series[row], *np.delete(database.conditions[row], column)), []).append(row)
    for rows in polars.values():
        aoa, cl = database.conditions[rows, column], survey.forces["cl"][rows]
        for middle in range(1, len(rows) - 1):
            around = [middle - 1, middle + 1]
            expected = np.interp(aoa[middle], aoa[around], cl[around])
            if abs(cl[middle] - expected) > _LIFT_OFF_TREND:
                yield rows[middle], f"cl is {cl[middle]:.3g} where its neighbours suggest {expected:.3g}"


def _lone_priors(database: Database, survey: Survey) -> Findings:
    lone = [int(rows[0]) for rows in database.rows_of.values() if len(rows) == 1]
    # A database of priors alone is the usual input of predict.
    if len(lone) < len(database):
        yield from ((row, "is the only case of its series, so it teaches nothing off design") for row in lone)
