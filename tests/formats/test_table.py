"""Tables as people save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flogen.errors import UserError
from flogen.formats.table import read_table
from tests.formats.writers import gzipped, seeded

PLAIN = "time,current\n0.0,1000.5\n0.25,-12.0\n0.5,7.0\n"


def table_of(folder, text):
    (folder / "table.csv").write_bytes(text.encode())
    return read_table(folder / "table.csv")


@seeded
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e30, 1e30, allow_subnormal=False)] * 3), min_size=1, max_size=8),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Run 7\n\n", "# made by a logger\n", "\ufeff"]),
    packed=st.booleans(),
)
def test_round_trip(tmp_path, rows, style, line_end, title, packed):
    frame = pd.DataFrame(rows, columns=["a", "b", "c"])
    text = title + frame.to_csv(index=False, sep=style[0], decimal=style[1], float_format="%.16e")
    path = tmp_path / "table.txt"
    path.write_bytes(text.replace("\n", line_end).encode())
    table = read_table(gzipped(path) if packed else path)
    np.testing.assert_allclose(np.transpose([table.numbers(name) for name in "ABC"]), rows, rtol=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("current\n", "current\ns,A\n"),
        PLAIN.replace("time,current", "Time [s], CURRENT (A) "),
        PLAIN.replace("\n", ",\n") + ",,\n",
        PLAIN.replace("-", "\u2212"),
        PLAIN.replace("0.5,7.0", "# paused\n \t\n5.0D-1,7"),
        PLAIN.replace("1000.5", '"1,000.5"'),
        PLAIN.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
        PLAIN.replace(",", ";").replace(".", ",").replace("1000", "1\u00a0000"),
        "Values,\n" + PLAIN,
        "Sample rate,50\nOperator,Ada\n" + PLAIN,
        "sep=;\n" + PLAIN.replace(",", ";"),
        "# " + PLAIN.replace(",", "   "),
        '"time","current"\n"0,0","1000,5"\n"0,25","-12"\n"0,5","7"\n',
    ],
)
def test_other_ways_to_save_one_table(tmp_path, text):
    table = table_of(tmp_path, text)
    assert table.numbers("time").tolist() == [0, 0.25, 0.5]
    assert table.numbers("current").tolist() == [1000.5, -12, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("0.25", "#DIV/0!"), "line 3: time is '#DIV/0!'"),
        (PLAIN.replace("0.0,", "n/a,"), "line 2: time is 'n/a'"),
        (PLAIN.replace("0.25", "\ninf"), "line 4: time is 'inf'"),
        (PLAIN.replace("0.25", ""), "line 3: time is empty"),
        (PLAIN.replace("1000.5", "1,000.5"), "line 2: 3 cells"),
        (PLAIN.replace("0.25,", ""), "line 3: 1 cells"),
        ("time;current\n1,250;1\n2,500;2\n", "line 2: time is '1,250', which is ambiguous"),
        ("time;current\n1.250;0,5\n2.500;0,25\n3;0,75\n", "line 2: time is '1.250', which is ambiguous"),
        (PLAIN.replace("current", "time"), "2 columns named time"),
        (PLAIN.replace("time", "tim"), "no column time. Did you mean tim"),
        (PLAIN.replace("0.25", '"0.25'), "quotation mark"),
        ("time,current\n", "no rows"),
        ("", "empty"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        table_of(tmp_path, text).numbers("time")


def test_text_stays_as_typed(tmp_path):
    table = table_of(tmp_path, 'series,solution\n0012,"a, b.q"\nNA,c.q\n')
    assert table.text("series") == ["0012", "NA"]
    assert table.text("solution") == ["a, b.q", "c.q"]


def test_a_negated_column_is_another_column(tmp_path):
    assert "cp" not in table_of(tmp_path, "x,-Cp\n0,1\n")


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"Time": [0.0, 1.0], "current": [1.0, None]}).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert table.numbers("time").tolist() == [0, 1]
    with pytest.raises(UserError, match="row 2: current is empty"):
        table.numbers("current")
