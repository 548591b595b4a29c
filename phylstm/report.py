"""The evaluation's page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from flogen.report.metrics import CASE_ERRORS, Metric, metric_rows
from flogen.report.page import BASELINE, MODEL, TRUTH, Section, learning_curves, new_figure, write_page
from phylstm.evaluation import Case, case_rows, root_mean_square
from phylstm.pictures import draw, label
from phylstm.predictor import Predictor
from phylstm.settings import Units

CLOSE_UP = 2000
"""Samples in the panels that would be a blur at a record's full length."""


def write_report(
    path: Path,
    predictor: Predictor,
    cases: Sequence[Case],
    metrics: Sequence[Metric],
    history: Sequence[Mapping[str, float]],
    warmup: int,
) -> None:
    units, shown = predictor.units, _worst_and_typical(cases)
    given = f"the current and the first {warmup} measured samples" if warmup else "the current alone"
    sections = [
        Section(
            "Errors",
            f"Predicted from {given}. The baselines have no memory: line is kI + m and curve is a "
            "spline in the current, both fitted to the training records.",
            [metric_rows(metrics)],
        ),
        Section(
            "Field and error against time",
            "Shaded samples are not scored.",
            [_against_time(case, title, units) for title, case in shown.items()],
        ),
        Section(
            "Hysteresis loop",
            "The field less the model's calibration is what a look-up table would miss.",
            [_loops(shown, predictor)],
        ),
        _eddy_section(predictor, next(iter(shown.values()))),
        Section("Records", f"Also in {CASE_ERRORS}.", [case_rows(cases, units.field)]),
        learning_curves(history),
    ]
    write_page(path, "PhyLSTM: the field from the current", sections)


def _worst_and_typical(cases: Sequence[Case]) -> dict[str, Case]:
    held_out = [case for case in cases if case.split != "train"] or cases
    ranked = sorted(held_out, key=lambda case: root_mean_square(case.errors()["model"]))
    worst, typical = ranked[-1], ranked[(len(ranked) - 1) // 2]
    if len(ranked) == 1:
        return {worst.record.name: worst}
    return {f"{typical.record.name} (median error)": typical, f"{worst.record.name} (largest error)": worst}


def _against_time(case: Case, title: str, units: Units) -> Figure:
    record, field = case.record, case.prediction.field
    figure = new_figure(11, 5.5)
    top, middle, bottom = figure.subplots(3, 1, sharex=True)
    draw(top, record.time, record.field, color=TRUTH, linewidth=1.6, label="data")
    draw(top, record.time, field, color=MODEL, label="model")
    draw(middle, record.time, case.baselines["line"] - record.field, color=BASELINE, label="line")
    draw(middle, record.time, case.baselines["curve"] - record.field, color=TRUTH, label="curve")
    draw(bottom, record.time, field - record.field, color=MODEL, label="model")
    for axes, name in ((top, "field"), (middle, "error"), (bottom, "error")):
        axes.axvspan(record.time[0], record.time[case.score_from], color=BASELINE, alpha=0.2, linewidth=0)
        axes.set(ylabel=label(name, units.field))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    top.set(title=title)
    bottom.set(xlabel=label("time", units.time))
    return figure


def _loops(shown: Mapping[str, Case], predictor: Predictor) -> Figure:
    units, figure = predictor.units, new_figure(11, 4)
    for axes, (title, case) in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown.items(), strict=True):
        rows = slice(case.score_from, case.score_from + 2 * CLOSE_UP)
        current = case.record.current[rows]
        curve = predictor.calibration(current)
        draw(axes, current, case.record.field[rows] - curve, color=TRUTH, linewidth=1.4, label="data")
        draw(axes, current, case.prediction.field[rows] - curve, color=MODEL, label="model")
        axes.set(
            title=title, xlabel=label("current", units.current), ylabel=label("field less calibration", units.field)
        )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    return figure


def _eddy_section(predictor: Predictor, case: Case) -> Section:
    units, modes = predictor.units, predictor.eddy_modes()
    if not modes:
        text = "The model has no eddy term: none was asked for, or none lowered the held-out error."
        return Section("Eddy currents", text, [])
    record, figure = case.record[:CLOSE_UP], new_figure(11, 3.6)
    top, bottom = figure.subplots(2, 1, sharex=True)
    draw(top, record.time[1:], np.diff(record.current) / np.diff(record.time), color=TRUTH)
    draw(bottom, record.time, case.prediction.eddy_field[:CLOSE_UP], color=MODEL)
    top.set(title=record.name, ylabel=label("dI/dt", f"{units.current}/{units.time}"))
    bottom.set(xlabel=label("time", units.time), ylabel=label("eddy field", units.field))
    names = label("time constant", units.time), label("gain", f"{units.field} {units.time}/{units.current}")
    text = (
        "On a steady ramp, each mode settles at its gain times dI/dt. "
        "A time constant below the time step says only that the mode is faster than the sampling."
    )
    return Section("Eddy currents", text, [[dict(zip(names, mode, strict=True)) for mode in modes], figure])
