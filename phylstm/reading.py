"""Checked records from files."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from itertools import pairwise
from typing import Any

import numpy as np

from flogen.errors import UserError, require
from phylstm.records import QUANTITIES, SPLITS, Record, describe_gaps, find_gaps, time_faults, value_faults
from phylstm.settings import DataSettings
from phylstm.sources import Source, find_files, open_sources

log = logging.getLogger(__name__)

SYNONYMS = {"sec": "s", "second": "s", "seconds": "s", "amp": "a", "amps": "a", "ampere": "a", "tesla": "t"}


def read_training_records(data: DataSettings) -> list[Record]:
    """The records of `data.path`: split at gaps if asked, and down-sampled."""
    require(data.path is not None, "data.path is empty. Give a file, a folder, a pattern with *, or a list.")
    records = []
    for source, record in _read(data.path, data, None, _training_remedy):
        gaps = find_gaps(record.time, data.max_gap)
        if len(gaps) and not data.split_at_gaps:
            raise UserError(
                f"{describe_gaps(record.time, gaps, source.place)} Add data.split_at_gaps=true to begin a "
                "new record after each gap, or data.max_gap=null if the current is straight across them."
            )
        for number, (start, stop) in enumerate(pairwise([0, *gaps, len(record)]), start=1):
            piece = replace(record[start:stop], name=f"{record.name}_part{number}") if len(gaps) else record
            records.append(piece[:: data.downsample])
    require_units(records, units_of(records, data), "an earlier one in")
    stated = {_spelling(units_of([record], data)) for record in records}
    require(len(stated) == 1, "Only some of the files state their units. Give the others' with data.units.")
    return _distinctly_named(records)


def read_input_records(paths: Any, data: DataSettings, step: float, field_samples: int | None) -> list[Record]:
    """Records for a model trained at `step`. The field is kept for `field_samples` samples; None is all."""
    records = []
    for source, record in _read(paths, data, field_samples, _input_remedy):
        if len(gaps := find_gaps(record.time, data.max_gap)):
            log.warning(
                "%s The current is taken as straight across it.", describe_gaps(record.time, gaps, source.place)
            )
        stride = round(min(max(step / record.step, 1), data.downsample)) if len(record) > 1 else 1
        record = record[::stride]
        if field_samples is not None:
            for row in np.flatnonzero(~np.isfinite(record.field[:field_samples]))[:1]:
                raise UserError(
                    f"{source.place(row * stride)}: {data.field} has no finite value. Fill it in, or lower warmup=."
                )
            record = replace(record, field=np.where(np.arange(len(record)) < field_samples, record.field, np.nan))
        records.append(record)
    return _distinctly_named(records)


def units_of(records: Sequence[Record], data: DataSettings) -> tuple[str, ...]:
    """What the files state, or else `data.units`. Units are labels: nothing is converted."""
    stated = zip(*(record.units for record in records), strict=True)
    return tuple(next(filter(None, own), default) for own, default in zip(stated, astuple(data.units), strict=True))


def require_units(records: Sequence[Record], units: Sequence[str], owner: str) -> None:
    for record in records:
        for quantity, own, wanted in zip(QUANTITIES, record.units, units, strict=True):
            same = not own or _spelling([own]) == _spelling([wanted])
            require(same, f"Record {record.name} has its {quantity} in {own}, but {owner} {wanted}. Convert it.")


def to_record(source: Source, data: DataSettings, field: np.ndarray | None) -> Record:
    """A source's columns, of one length but otherwise unchecked."""
    current = source.numbers(data.current).reshape(-1)
    time = np.arange(len(current)) * data.time_step if data.time_step and not source.has(data.time) else None
    time = source.times(data.time) if time is None else time
    field = np.full(len(current), np.nan) if field is None else field
    covariates = [source.numbers(name) for name in data.covariates]
    covariates = [np.full(len(current), values) if values.size == 1 else values for values in covariates]
    require(len(current), f"{source.label} has no samples. Remove it.")
    for name, values in zip([data.time, data.field, *data.covariates], [time, field, *covariates], strict=True):
        require(
            values.shape == current.shape,
            f"{source.label}: {name} has {values.size} values and {data.current} has {len(current)}. "
            "Store one of each a sample.",
        )
    columns = (data.time, data.current, data.field)
    return Record(
        source.name,
        time,
        current,
        field,
        np.array(covariates, dtype=np.float64).reshape(-1, len(current)).T,
        split=_named_split(source.name),
        units=tuple(source.unit(*pair) for pair in zip(columns, QUANTITIES, strict=True)),
    )


def _read(
    paths: Any, data: DataSettings, field_samples: int | None, remedy: Callable[[str], str]
) -> Iterator[tuple[Source, Record]]:
    whole_field, any_field = field_samples is None, field_samples != 0
    for path in find_files(paths):
        for source in open_sources(path, [data.time, data.current, data.field]):
            _require_columns(source, data, any_field, remedy)
            field = _field(source, data, whole_field) if any_field else None
            record = to_record(source, data, field)
            checked = {data.time: record.time, data.current: record.current}
            checked |= dict(zip(data.covariates, record.covariates.T, strict=True))
            checked |= {data.field: record.field} if whole_field else {}
            for fault in value_faults(checked, source.place) + time_faults(record.time, source.place):
                raise UserError(fault)
            yield source, record


def _field(source: Source, data: DataSettings, whole: bool) -> np.ndarray:
    """A field that serves only as a warm-up may stop early."""
    if whole:
        return source.numbers(data.field)
    field = source.numbers_or_nan(data.field).reshape(-1)
    missing = max(source.numbers(data.current).size - len(field), 0)
    return np.pad(field, (0, missing), constant_values=np.nan)


def _require_columns(source: Source, data: DataSettings, field: bool, remedy: Callable[[str], str]) -> None:
    wanted = [("current", data.current), *(("covariates", name) for name in data.covariates)]
    wanted += [("field", data.field)] * field + [("time", data.time)] * (data.time_step is None)
    for option, name in wanted:
        require(
            source.has(name),
            f"{source.label} has no column {name}, only {', '.join(source.names[:20])}. {remedy(option)}",
        )


def _training_remedy(option: str) -> str:
    other = ", or give the time between samples as data.time_step" if option == "time" else ""
    return f"Rename one, or train with data.{option} set to its name{other}."


def _input_remedy(option: str) -> str:
    """A trained model's column names are fixed, so only the file can change."""
    other = " Only predict with warmup=0 needs no measured field." if option == "field" else ""
    return f"Add it, under the name that the model was trained with.{other}"


def _named_split(name: str) -> str | None:
    """train_3, and train/3 where the groups are nested."""
    found = re.match(rf"({'|'.join(SPLITS)})([_/]|$)", name.lower())
    return found[1] if found else None


def _spelling(units: Sequence[str]) -> tuple[str, ...]:
    return tuple(SYNONYMS.get(unit.casefold(), unit.casefold()) for unit in units)


def _distinctly_named(records: Sequence[Record]) -> list[Record]:
    """Files may use the same names. The second train_0 becomes train_0.2."""
    taken, seen, named = {record.name for record in records}, Counter[str](), []
    for record in records:
        seen[record.name] += 1
        name = record.name
        while seen[record.name] > 1 and name in taken:
            name = f"{name}.{seen[record.name]}"
        taken.add(name)
        named.append(replace(record, name=name))
    return named
