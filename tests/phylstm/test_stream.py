"""What must hold for any weights: causality, chunking, and the rate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from flogen.errors import UserError
from phylstm.signals import CHUNK
from phylstm.stream import Stream, predict_record
from tests.phylstm.magnet import simulate, task_for

quick = settings(max_examples=12)
RECORD = simulate(9, samples=200, jitter=0.4)
TIME, CURRENT, FIELD = RECORD["time"], RECORD["current"], RECORD["field"]


@quick
@given(cuts=st.lists(st.integers(0, 200), max_size=5), warmup=st.integers(0, 200))
def test_chunked_streaming_equals_one_pass(new_stream, cuts, warmup):
    whole, stream = new_stream().feed(CURRENT, TIME, measured=FIELD[:warmup]), new_stream()
    parts = [
        stream.feed(CURRENT[rows], TIME[rows], measured=FIELD[rows[rows < warmup]])
        for rows in np.split(np.arange(200), sorted(cuts))
    ]
    assert_allclose(np.concatenate(parts, axis=1), whole, rtol=0, atol=1e-7)


def test_a_record_longer_than_the_inner_chunk_has_no_seam(new_stream):
    current, stream = 100 + 90 * np.sin(np.arange(CHUNK + 50) / 30), new_stream()
    stream.feed(current[:100])
    assert_allclose(stream.feed(current[100:]).field, new_stream().feed(current).field[100:], atol=1e-8, rtol=0)


@quick
@given(cut=st.integers(1, 199))
def test_no_output_depends_on_later_input(new_stream, cut):
    later = np.arange(200) >= cut
    before = np.array(new_stream().feed(CURRENT, TIME, measured=FIELD))
    after = np.array(new_stream().feed(CURRENT + 50 * later, TIME + later, measured=FIELD + later))
    assert_array_equal(after[:, :cut], before[:, :cut])
    assert abs(after[0, cut] - before[0, cut]) > 1e-3


def test_measured_field_counts_in_the_warmup_alone(stirred, new_stream):
    record = stirred.splits["test"][0]
    reference = predict_record(new_stream(), record, 30).field
    for row, counts in ((29, True), (30, False)):
        changed = replace(record, field=record.field + 1e-3 * (np.arange(len(record)) >= row))
        field = predict_record(new_stream(), changed, 30).field
        assert_array_equal(field[:30], reference[:30])
        assert np.array_equal(field, reference) != counts


def test_rate_is_the_derivative_of_the_field(new_stream):
    prediction = new_stream().feed(CURRENT, TIME)
    integral = np.cumsum(prediction.field_rate * np.diff(TIME, prepend=0))
    assert_allclose(integral, prediction.field - prediction.field[0], atol=1e-12)


def test_rate_on_a_ramp_is_in_tesla_per_second(new_stream):
    time = np.arange(200) * 0.05
    rate = new_stream().feed(20 * time, time).field_rate
    assert_allclose(rate[120:180], (20 * 1.5 / 300 / np.cosh(20 * time / 300) ** 2)[120:180], rtol=0.03)


def test_state_can_be_saved_restored_and_reset(new_stream, tmp_path):
    stream, other = new_stream(), new_stream()
    start = stream.feed(CURRENT[:90], TIME[:90], measured=FIELD[:20])
    stream.save(tmp_path / "state")
    snapshot, rest = stream.state, stream.feed(CURRENT[90:], TIME[90:])
    other.restore(tmp_path / "state")
    assert_array_equal(other.feed(CURRENT[90:], TIME[90:]), rest)
    stream.state = snapshot
    assert_array_equal(stream.feed(CURRENT[90:], TIME[90:]), rest)
    stream.reset()
    assert_array_equal(stream.feed(CURRENT[:90], TIME[:90], measured=FIELD[:20]), start)


def test_a_foreign_or_damaged_state_is_refused(new_stream, magnet_file, tmp_path):
    Stream([task_for(magnet_file, "eddy=none").model], []).save(tmp_path / "other")
    with pytest.raises(UserError, match="another model"):
        new_stream().restore(tmp_path / "other")
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:200])
    with pytest.raises(UserError, match="damaged"):
        new_stream().restore(tmp_path / "cut")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"current": [1, np.nan]}, "Sample 1: current is nan"),
        ({"current": [[1, 2]]}, "shape"),
        ({"current": [1, 2], "time": [5, 4]}, "backwards"),
        ({"current": [1, 2], "time": [0, 1]}, "the stream is at"),
        ({"current": [1], "measured": [1, 2]}, "Give fewer"),
        ({"current": [1], "covariates": {"temperature": 3}}, "covariates"),
    ],
)
def test_bad_input_leaves_the_state_alone(new_stream, arguments, message):
    stream = new_stream()
    stream.feed([1, 2, 3])
    before = stream.state
    with pytest.raises(UserError, match=message):
        stream.feed(**arguments)
    assert stream.state is before
