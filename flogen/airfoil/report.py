"""The airfoil report: what a model gets right and wrong, beside CFD and beside copying the prior."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from flogen.airfoil import pictures
from flogen.airfoil.database import Database
from flogen.airfoil.polar import polars_of
from flogen.airfoil.predictor import Predictor
from flogen.airfoil.scores import COPY, MODEL, TRUTH, Scores
from flogen.report import page
from flogen.report.metrics import CASE_ERRORS, Metric, metric_rows
from flogen.report.page import Section, new_figure

STYLES: dict[str, dict[str, Any]] = {
    COPY: {"color": page.BASELINE, "lw": 1, "ls": ":"},
    TRUTH: {"color": page.TRUTH, "lw": 2.2},
    MODEL: {"color": page.MODEL, "lw": 1.3},
}
PANELS = 3
WORST_LISTED = 10


def write_report(
    folder: Path, predictor: Predictor, database: Database, scores: Scores, metrics: Sequence[Metric], notes: list[str]
) -> None:
    ranked = np.argsort(scores.errors[MODEL].case_nrmse().mean(1).numpy())
    typical = scores.rows[ranked[[len(ranked) * quarter // 4 for quarter in (1, 2, 3)]]]
    worst = ranked[::-1][:WORST_LISTED]
    cases = scores.case_rows(database, predictor.outputs)
    listed = (
        "series",
        *database.condition_names,
        "nrmse_percent",
        "copy_nrmse_percent",
        "cl",
        "cl_cfd",
        "cd",
        "cd_cfd",
    )
    worst_table = [{name: cases[case][name] for name in listed if name in cases[case]} for case in worst]
    summary = (
        f"{len(scores.rows)} off-design cases of {len(np.unique(database.series[scores.rows]))} airfoils "
        f"({metrics[0].split} split of {database.path.name}), each predicted from its airfoil's prior alone. "
        "NRMSE is a channel's RMS error over its standard deviation; a count is 0.0001."
    )
    sections = [
        Section("Errors", " ".join([summary, *notes]), [metric_rows(metrics)]),
        Section(
            "Typical cases",
            "The lower quartile, median and upper quartile by error.",
            [_profiles(predictor, database, typical)],
        ),
    ]
    if scores.coefficients[TRUTH] and "aoa" in database.condition_names:
        text = "The airfoils with the least, the median and the greatest error in lift."
        sections.append(Section("Polars", text, [_polars(database, scores)]))
    if database.fields.ndim == 4:
        for kind, row in {"median": typical[1], "worst": scores.rows[worst[0]]}.items():
            sections.append(
                Section(
                    f"Field of the {kind} case", pictures.label_case(database, row), [_fields(predictor, database, row)]
                )
            )
    worst_profiles = _profiles(predictor, database, scores.rows[worst[:PANELS]])
    sections.append(Section("Worst cases", f"{CASE_ERRORS} lists every case.", [worst_profiles, worst_table]))
    sections.append(page.learning_curves(predictor.checkpoints[0].history))
    page.write_page(folder / page.REPORT, f"flogen: {database.path.name}", sections)


def _versions(predictor: Predictor, database: Database, row: int) -> dict[str, np.ndarray]:
    rows = np.array([row])
    prior = predictor.priors_of(database, rows)
    conditions = torch.from_numpy(database.read_conditions(predictor.conditions)[rows]).to(prior.conditions)
    copied, true = database.read_fields(np.array([database.prior_row[row], row]), predictor.outputs)
    return {COPY: copied, TRUTH: true, MODEL: predictor.predict(prior, conditions).fields[0].cpu().numpy()}


def _profiles(predictor: Predictor, database: Database, rows: np.ndarray) -> Figure:
    figure, has_forces = new_figure(11, 3.5), predictor.integrator(database.layout) is not None
    for axes, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True):
        for source, values in _versions(predictor, database, row).items():
            profile = pictures.wall_profile(database, row, values, predictor.outputs)
            pictures.draw_profile(axes, profile, has_forces, label=source, **STYLES[source])
        axes.set_title(pictures.label_case(database, row), fontsize=10)
    figure.axes[0].legend(fontsize=9)
    return figure


def _polars(database: Database, scores: Scores) -> Figure:
    aoa = database.read_conditions(["aoa"])[scores.rows, 0]
    error = np.abs(scores.coefficients[MODEL]["cl"] - scores.coefficients[TRUTH]["cl"])
    ranked = sorted(polars_of(database, scores.rows), key=lambda cases: error[cases].mean())
    chosen = [ranked[place] for place in sorted({0, len(ranked) // 2, len(ranked) - 1})]
    figure = new_figure(11, 6)
    intervals = {f"{name}_interval": width for name, width in scores.coefficients["interval"].items()}
    for (lift, drag), cases in zip(figure.subplots(2, len(chosen), squeeze=False).T, chosen, strict=True):
        for source, style in STYLES.items():
            table = scores.coefficients[source] | (intervals if source == MODEL else {})
            coefficients = {name: values[cases] for name, values in table.items()}
            pictures.draw_polars(lift, drag, aoa[cases], coefficients, marker=".", label=source, **style)
        # The copied prior's drag turns negative as the wind swings round it, and would dwarf the other curves.
        counts = np.concatenate([line.get_xdata() for line in drag.lines[1:]])
        drag.set_xlim(counts.min() - 0.1 * np.ptp(counts) - 1, counts.max() + 0.1 * np.ptp(counts) + 1)
        lift.set_title(f"series {database.series[scores.rows[cases[0]]]}", fontsize=10)
    figure.axes[0].legend(fontsize=9)
    return figure


def _fields(predictor: Predictor, database: Database, row: int) -> Figure:
    versions, channels = _versions(predictor, database, row), predictor.outputs[:4]
    figure = new_figure(11, 2.3 * len(channels))
    for place, (name, panels) in enumerate(
        zip(channels, figure.subplots(len(channels), 3, squeeze=False), strict=True)
    ):
        true, predicted = versions[TRUTH][place], versions[MODEL][place]
        for axes, source in zip(panels, (TRUTH, MODEL), strict=False):
            values, title = versions[source][place], f"{name}: {source}"
            pictures.draw_contours(
                axes, database, row, values, title, source == MODEL, vmin=true.min(), vmax=true.max()
            )
        reach = max(np.quantile(np.abs(predicted - true), 0.999), 1e-12)
        pictures.draw_contours(
            panels[2], database, row, predicted - true, f"{name}: error", cmap="RdBu_r", vmin=-reach, vmax=reach
        )
    return figure
