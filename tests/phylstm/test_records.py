"""Reading, checking and splitting records."""

from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flogen.errors import UserError
from phylstm.reading import read_input_records, read_training_records
from phylstm.splits import split_records
from tests.phylstm.magnet import settings_for, simulate, write_records

DATA = settings_for("unset").data
COLUMNS = simulate(0, samples=100)


def read(path, **options):
    return read_training_records(replace(DATA, path=path, **options))


def changed(name, rows, value):
    values = COLUMNS[name].copy()
    values[rows] = value
    return COLUMNS | {name: values}


def test_the_three_formats_give_the_same_record(tmp_path):
    pytest.importorskip("pyarrow")
    own = {"t": COLUMNS["time"], "I": COLUMNS["current"], "B": COLUMNS["field"], "T1": COLUMNS["temperature"]}
    write_records(tmp_path / "a.h5", {"test_a": own | {"T1": own["T1"][0], "B": own["B"][:, None]}})
    pd.DataFrame(own).to_csv(tmp_path / "train_b.csv", index=False, sep=";", decimal=",")
    pd.DataFrame(own).to_parquet(tmp_path / "val_c.parquet")
    records = read(tmp_path, time="t", current="I", field="B", covariates=["T1"])
    assert [record.split for record in records] == ["test", "train", "val"]
    for record in records:
        found = np.column_stack([record.time, record.current, record.field, record.covariates])
        assert_allclose(found, np.column_stack(list(own.values())), rtol=1e-12)


def test_files_with_the_same_record_names_stay_apart(tmp_path):
    for name in "ab":
        write_records(tmp_path / f"{name}.h5", {"train_0": COLUMNS})
    assert [record.name for record in read(f"{tmp_path}/*.h5")] == ["train_0", "train_0.2"]
    with pytest.raises(UserError, match="named twice"):
        read([tmp_path / "a.h5", tmp_path])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (changed("field", 17, np.nan), "record run, row 17: field is nan"),
        (changed("current", [3, 9], np.inf), r"row 3: current is inf \(the first of 2\)"),
        (changed("time", 40, 0.0), "record run, row 40: time runs backwards"),
        (changed("time", 40, COLUMNS["time"][39]), "row 40: time repeats"),
        (changed("time", slice(60, None), COLUMNS["time"][60:] + 9), "row 60: time has a gap"),
        (COLUMNS | {"field": COLUMNS["field"][:99]}, "field has 99 values"),
        (COLUMNS | {"field": np.zeros((100, 3))}, "has shape"),
        (COLUMNS | {"field": np.array([b"x"] * 100)}, "not numeric"),
        ({"current": COLUMNS["current"], "field": COLUMNS["field"]}, "data.time_step"),
        ({"amps": COLUMNS["current"]}, "it has amps"),
    ],
)
def test_faults_are_reported_with_record_and_row(tmp_path, columns, message):
    with pytest.raises(UserError, match=message):
        read(write_records(tmp_path / "m.h5", {"run": columns}))


def test_a_table_fault_names_its_line(tmp_path):
    pd.DataFrame(changed("time", 40, 0.0)).to_csv(tmp_path / "m.csv", index=False)
    with pytest.raises(UserError, match="line 42: time runs backwards"):
        read(tmp_path / "m.csv")


@pytest.mark.parametrize(("column", "remedy"), [("time", "Add it"), ("field", "warmup=0")])
def test_a_column_missing_from_an_input_has_a_remedy_that_needs_no_training(tmp_path, column, remedy):
    pd.DataFrame(COLUMNS).drop(columns=column).to_csv(tmp_path / "m.csv", index=False)
    with pytest.raises(UserError, match=f"no column {column}.*{remedy}"):
        read_input_records(tmp_path, DATA, 0.05, 10)


def test_an_empty_path_is_named():
    with pytest.raises(UserError, match=r"data\.path is empty"):
        read(None)


def test_gaps_can_split_a_record(tmp_path):
    path = write_records(tmp_path / "m.h5", {"run": changed("time", slice(60, None), COLUMNS["time"][60:] + 9)})
    assert [len(record) for record in read(path, split_at_gaps=True)] == [60, 40]
    assert [len(record) for record in read(path, max_gap=None)] == [100]


def test_time_may_be_dates_or_a_given_step(tmp_path):
    frame = pd.DataFrame(COLUMNS).drop(columns="time")
    frame.to_csv(tmp_path / "none.csv", index=False)
    frame.assign(time=pd.date_range("2024-01-31", periods=100, freq="50ms")).to_csv(tmp_path / "dates.csv")
    for record in read(tmp_path, time_step=0.05):
        assert_allclose(record.time, np.arange(100) * 0.05)


def test_records_in_different_units_are_refused(tmp_path):
    for name, unit in (("a", "T"), ("b", "mT")):
        with h5py.File(write_records(tmp_path / f"{name}.h5", {name: COLUMNS}), "a") as file:
            file.attrs["field_unit"] = unit
    with pytest.raises(UserError, match="field in mT"):
        read(tmp_path)


def test_input_is_down_sampled_to_the_models_step_and_no_further(tmp_path):
    path, data = write_records(tmp_path / "m.h5", {"run": COLUMNS}), replace(DATA, downsample=4)
    assert_array_equal(read(path, downsample=4)[0].current, COLUMNS["current"][::4])
    assert [len(read_input_records(path, data, step, 0)[0]) for step in (0.2, 0.05)] == [25, 100]


@pytest.mark.parametrize("blank", ["", "nan"])
@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}])
def test_a_warmup_needs_the_field_only_at_the_start(tmp_path, blank, dialect):
    frame = pd.DataFrame(changed("field", slice(10, None), np.nan))
    frame.to_csv(tmp_path / "m.csv", index=False, na_rep=blank, **dialect)
    assert_allclose(read_input_records(tmp_path, DATA, 0.05, 10)[0].field[:10], COLUMNS["field"][:10])
    with pytest.raises(UserError, match="line 12"):
        read_input_records(tmp_path, DATA, 0.05, 11)


@pytest.mark.parametrize(
    ("names", "sizes"),
    [
        (["a"], [70, 15, 15]),
        (["a", "b"], [140, 30, 30]),
        (["a", "b", "c"], [100, 100, 100]),
        ([f"r{index}" for index in range(20)], [1400, 300, 300]),
        (["train_0", "test_0"], [85, 15, 100]),
        (["train_0", "train_1", "val_0"], [200, 100, 0]),
    ],
)
def test_every_sample_is_in_exactly_one_split(tmp_path, names, sizes):
    splits = split_records(read(write_records(tmp_path / "m.h5", dict.fromkeys(names, COLUMNS))), DATA)
    samples = [
        [(r.name, time) for r in splits[name] for time in r.own_samples().time] for name in ("train", "val", "test")
    ]
    assert list(map(len, samples)) == sizes
    assert len({sample for split in samples for sample in split}) == 100 * len(names)
    if len(names) == 1:
        assert max(samples[0]) < min(samples[1]) < max(samples[1]) < min(samples[2])
