"""`flogen predict` for records: the predicted field, as HDF5 or CSV, and a picture of it."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from flogen.config import PredictRequest
from flogen.errors import require
from flogen.files import atomic_path, refuse_overwriting
from flogen.report.tables import format_table
from phylstm.pictures import overview, save
from phylstm.predictor import Predictor
from phylstm.records import QUANTITIES, Record
from phylstm.sources import HDF5_SUFFIXES, existing_files
from phylstm.stream import Prediction, predict_record

LISTED = 20
AIRFOIL_OPTIONS: dict[str, object] = {"conditions": {}, "target_cl": None, "samples": 0, "grid": None, "prior": {}}
"""Each with the value that it has when it is not given."""


def write_prediction(predictor: Predictor, request: PredictRequest, output: Path) -> None:
    _check(request, output)
    refuse_overwriting(output, existing_files(request.input, predictor.data.path))
    records = predictor.read(request.input, request.warmup)
    as_table = output.suffix.lower() == ".csv"
    require(not as_table or len(records) == 1, f"A CSV file holds one record, not {len(records)}. Use .h5.")
    predictions = [predict_record(predictor.stream(), record, request.warmup) for record in records]
    records = [record.own_samples() for record in records]
    columns = {
        record.name: _columns(record, prediction, predictor.data.covariates)
        for record, prediction in zip(records, predictions, strict=True)
    }
    with atomic_path(output) as scratch:
        if as_table:
            pd.DataFrame(columns[records[0].name]).to_csv(scratch, index=False)
        else:
            _write_groups(scratch, columns, astuple(predictor.units), request.warmup)
    unit = predictor.units.field
    rows = [
        {"record": name, "samples": len(own["field"])}
        | {f"least field ({unit})": own["field"].min(), f"greatest field ({unit})": own["field"].max()}
        for name, own in columns.items()
    ]
    more = f"\n... and {len(rows) - LISTED} more" if len(rows) > LISTED else ""
    print(f"{format_table(rows[:LISTED])}{more}\n\nWrote {output}")
    if request.plot:
        fields = [prediction.field for prediction in predictions]
        save(overview(records, fields, predictor.units), output.with_suffix(".png"))
        print(f"Picture: {output.with_suffix('.png')}")


def _check(request: PredictRequest, output: Path) -> None:
    for option, unset in AIRFOIL_OPTIONS.items():
        left_out = getattr(request, option) == unset
        require(left_out, f"{option} is for airfoil models, and this is a PhyLSTM. Leave it out.")
    require(request.warmup >= 0, f"warmup={request.warmup} is negative. Give 0 or more.")
    known = output.suffix.lower() in (*HDF5_SUFFIXES, ".csv")
    require(known, f"{output} is not a format for records. End it in .h5 or .csv.")


def _columns(record: Record, prediction: Prediction, covariates: Sequence[str]) -> dict[str, np.ndarray]:
    given = {"time": record.time, "current": record.current}
    return given | dict(zip(covariates, record.covariates.T, strict=True)) | prediction._asdict()


def _write_groups(path: Path, groups: dict[str, dict[str, np.ndarray]], units: Sequence[str], warmup: int) -> None:
    with h5py.File(path, "w", track_order=True) as file:
        file.attrs.update({f"{quantity}_unit": unit for quantity, unit in zip(QUANTITIES, units, strict=True)})
        file.attrs["warmup"] = warmup
        for name, columns in groups.items():
            file.require_group(name).update(columns)
