"""A predicted database's polars, on the screen."""

from dataclasses import replace

import numpy as np

from flogen.airfoil import polar
from flogen.airfoil.database import Database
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
    shown = {name: values for name, values in result.coefficients.items() if _is_headline(name, result)}
    columns = {"series": result.series, **dict(zip(result.condition_names, result.conditions.T, strict=True)), **shown}
    if not shown:
        return
    print(
        format_table(
            [
                {name: values[row].item() for name, values in columns.items()}
                for row in range(min(len(result), MOST_PRINTED_ROWS))
            ]
        )
    )
    if len(result) > MOST_PRINTED_ROWS:
        print(f"... and {len(result) - MOST_PRINTED_ROWS} more cases; output=polar.csv lists them all.")
    onsets = []
    for series, rows in result.rows_of.items() if "aoa" in columns else ():
        others = np.delete(result.conditions[rows], result.condition_names.index("aoa"), 1)
        if polar.can_break(columns["aoa"][rows]) and (others == others[0]).all():
            onset = polar.buffet_onset(columns["aoa"][rows], columns["cl"][rows])
            onsets.append(
                {"series": series, "buffet onset (aoa)": "none in range" if onset is None else f"{onset:.2f}"}
            )
    if onsets:
        print(f"\n{format_table(onsets[:MOST_PRINTED_ROWS])}")


def _is_headline(name: str, result: Database) -> bool:
    drag = "cd" if "cd" in result.coefficients else "cd_pressure"
    return name in ("cl", drag, "cm", "cl_interval", f"{drag}_interval")
