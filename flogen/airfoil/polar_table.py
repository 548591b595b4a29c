"""A predicted database's polars, on the screen."""

from dataclasses import replace

import numpy as np

from flogen.airfoil import polar
from flogen.airfoil.database import Database
from flogen.airfoil.forces import drag_of
from flogen.report.tables import format_table

MOST_PRINTED_ROWS = 60


def with_uncertainty_columns(result: Database) -> Database:
    file, columns = result.fields.file, dict(result.coefficients)
    for kind in ("spread", "interval"):
        if (table := file.get(f"coefficients_{kind}")) is not None:
            columns |= {
                f"{name}_{kind}": column for name, column in zip(table.attrs["names"], table[()].T, strict=True)
            }
    return replace(result, coefficients=columns)


def print_polars(result: Database) -> None:
    if "cl" not in result.coefficients:
        return
    drag = drag_of(result.coefficients)
    shown = [name for name in ("cl", "cl_interval", drag, f"{drag}_interval", "cm") if name in result.coefficients]
    rows = [
        result.label(row) | {name: result.coefficients[name][row].item() for name in shown}
        for row in range(min(len(result), MOST_PRINTED_ROWS))
    ]
    print(format_table(rows))
    if len(result) > MOST_PRINTED_ROWS:
        print(f"... and {len(result) - MOST_PRINTED_ROWS} more cases; output=polar.csv lists them all.")
    onsets = []
    for cases in polar.polars_of(result, np.arange(len(result)))[:MOST_PRINTED_ROWS]:
        aoa = result.read_conditions(["aoa"])[cases, 0]
        if polar.can_break(aoa):
            onset = polar.buffet_onset(aoa, result.coefficients["cl"][cases])
            labels = {name: value for name, value in result.label(cases[0]).items() if name != "aoa"}
            onsets.append(labels | {"buffet onset (aoa)": "none in range" if onset is None else f"{onset:.2f}"})
    if onsets:
        print(f"\n{format_table(onsets)}")
