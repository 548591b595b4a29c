"""`flogen inspect` for record files: what they hold, and what would stop or mislead training."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from flogen.compose import compose
from flogen.config import parse
from flogen.errors import UserError
from flogen.report.tables import format_table
from phylstm.pictures import label, overview, save
from phylstm.reading import to_record, units_of
from phylstm.records import Record, describe_gaps, find_gaps, time_faults, value_faults
from phylstm.settings import DataSettings, Units
from phylstm.sources import Source, open_sources

SPIKE = 10
"""How far a lone sample must stand off both neighbours, in units of the record's larger usual changes."""


def recognises(path: Path) -> bool:
    """Whether this is an HDF5 file or a table with a column named current."""
    try:
        return path.is_file() and any(source.has("current") for source in open_sources(path, ["current"]))
    except UserError:
        return False


def inspect(path: Path, picture: Path) -> None:
    data = parse(DataSettings, compose("train", ["experiment=phylstm"])["data"])
    records, notes, others = [], [], set()
    for source in open_sources(path, [data.time, data.current, data.field]):
        field = source.numbers_or_nan(data.field) if source.has(data.field) else None
        records.append(to_record(source, replace(data, time_step=1.0), field))
        notes += _notes(source, records[-1], data)
        others |= {name for name in source.names if not name.casefold().startswith(("time", "current", "field"))}
    units = Units(*units_of(records, data))
    print(f"{path}: {len(records)} hysteresis record{'s' * (len(records) > 1)}\n")
    print(format_table([_summary(record, units) for record in records]))
    if others:
        print(f"\nOther columns, which data.covariates can name: {', '.join(sorted(others))}")
    print("", *(notes or ["Nothing suspicious."]), sep="\n")
    save(overview(records, [record.field for record in records], units), picture)
    print(f"\nPicture: {picture}")


def _summary(record: Record, units: Units) -> dict[str, object]:
    return {
        "record": record.name,
        "split": record.split,
        "samples": len(record),
        label("time", units.time): _span(record.time),
        "step": _span(np.diff(record.time)),
        label("current", units.current): _span(record.current),
        label("field", units.field): _span(record.field),
    }


def _span(values: np.ndarray) -> str:
    values = values[np.isfinite(values)]
    return " to ".join(dict.fromkeys(f"{end:.5g}" for end in (values.min(), values.max()))) if len(values) else ""


def _notes(source: Source, record: Record, data: DataSettings) -> list[str]:
    columns = {data.time: record.time, data.current: record.current, data.field: record.field}
    needs = {data.time: "data.time or data.time_step", data.field: "data.field"}
    notes = [
        f"{source.label} has no column {name}. Training needs {option}."
        for name, option in needs.items()
        if not source.has(name)
    ]
    columns = {name: values for name, values in columns.items() if source.has(name)}
    notes += value_faults(columns, source.place) + time_faults(record.time, source.place)
    if len(gaps := find_gaps(record.time, data.max_gap)):
        notes.append(describe_gaps(record.time, gaps, source.place))
    for name, values in columns.items():
        if len(values) > 1 and values.min() == values.max():
            notes.append(f"{source.label}: {name} never changes.")
        notes += [f"{source.place(row)}: {name} has a spike, to {values[row]:.5g}." for row in _spikes(values)[:1]]
    return notes


def _spikes(values: np.ndarray) -> np.ndarray:
    changes = np.diff(np.where(np.isfinite(values), values, np.nan))
    moves = np.abs(changes[np.abs(changes) > 0])
    if len(moves) < 20:
        return np.zeros(0, dtype=int)
    large = np.abs(changes) > SPIKE * np.quantile(moves, 0.9)
    return np.flatnonzero(large[:-1] & large[1:] & (changes[:-1] * changes[1:] < 0)) + 1
