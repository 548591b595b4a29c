"""Each solver format, written independently and read back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flogen.errors import UserError
from flogen.formats.detect import read_zone, read_zones
from flogen.formats.numbers import parse_numbers
from tests.formats.writers import gzipped, seeded, write_cgns, write_plot3d, write_tecplot

SIZES = st.integers(4, 9)
SHAPES = st.one_of(
    st.tuples(SIZES, SIZES), st.tuples(SIZES, SIZES, st.integers(1, 2)), st.tuples(st.integers(1, 2), SIZES, SIZES)
)
RANDOM = st.integers(0, 2**16).map(np.random.default_rng)
FLAVOURS = st.fixed_dictionaries(
    {
        "form": st.sampled_from(["ascii", "stream", "records", "long records"]),
        "order": st.sampled_from("<>"),
        "size": st.sampled_from([4, 8]),
        "counts_blocks": st.booleans(),
    }
)


@pytest.mark.parametrize("content", ["grid", "grid with iblank", "solution"])
@seeded
@given(shape=SHAPES, count=st.integers(1, 3), flavour=FLAVOURS, packed=st.booleans(), random=RANDOM)
def test_plot3d(tmp_path, content, shape, count, flavour, packed, random):
    is_solution = content == "solution"
    variables = len(shape) + 2 * is_solution
    blocks = list(random.normal(size=(count if flavour["counts_blocks"] else 1, variables, *shape)))
    free_stream = [0.73, -2.5, 6.5e6, 0] if is_solution else None
    path = write_plot3d(tmp_path / "file", blocks, free_stream, iblank="iblank" in content, **flavour)
    for zone, block in zip(read_zones(gzipped(path) if packed else path), blocks, strict=True):
        assert zone.shape == shape
        assert zone.facts == ({"mach": 0.73, "aoa": -2.5, "reynolds": 6.5e6} if is_solution else {})
        read = [values for name, values in zone.variables.items() if name != "iblank"]
        np.testing.assert_array_equal(read, block.astype(f"f{flavour['size']}"))


@seeded
@given(
    shape=st.tuples(SIZES, SIZES) | st.tuples(SIZES) | st.tuples(SIZES, SIZES, st.just(2)),
    layout=st.sampled_from(["POINT", "BLOCK", "cells"]),
    per_line=st.integers(1, 7),
    random=RANDOM,
)
def test_tecplot(tmp_path, shape, layout, per_line, random):
    own = tuple(size - (layout == "cells") for size in shape)
    variables = {"X": random.normal(size=shape), "zone text": random.normal(size=own)}
    packing = layout.replace("cells", "BLOCK")
    zone = read_zone(write_tecplot(tmp_path / "file.dat", variables, packing, per_line, "alpha=-3.5"))
    assert (zone.shape, zone.facts) == (shape, {"aoa": -3.5})
    np.testing.assert_equal(zone.variables, variables)


def test_tecplot_zones_share_variables_and_skip_annotations(tmp_path):
    path = tmp_path / "file.dat"
    path.write_text(
        "variables = x, cp\nzone t=a, i=3, f=block\n0 1 2\n3*0.5\n"
        'GEOMETRY X=0, Y=0, T=LINE\n1\n2\n0 0\n1 1\nTEXT X=1, Y=1, T="note"\n'
        "zone t=b, i=3, f=block, varsharelist=([1]=1)\n\n1.0D0, 2.0D0, 0.3-100\n"
    )
    assert read_zone(path, "a").variables["cp"].tolist() == [0.5] * 3
    np.testing.assert_equal(read_zone(path, "2").variables, {"x": [0, 1, 2], "cp": [1, 2, 0.3e-100]})
    with pytest.raises(UserError, match=r"has 2 zones.*1 a, 2 b"):
        read_zone(path)


def test_tecplot_line_segments(tmp_path):
    path = tmp_path / "file.dat"
    header = 'VARIABLES = "x","cp"\nZONE NODES= 3, ELEMENTS= 2, DATAPACKING=POINT, ZONETYPE=FELINESEG\n'
    path.write_text(header + "0 4\n1 5\n2 6\n1 2\n2 3\n")
    assert read_zone(path).variables["cp"].tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("zone i=3\n0 1 2\n3 4 5\n", "line 3: the rows up to here"),
        ("zone\n0 1\n2\n3 4\n5\n", "line 5: the rows up to here"),
        ("zone i=2\n0 1\n2 ******\n", r"line 4: '2 \*+' is not a row"),
        ("zone i=2\n0 1\noops 3\n", "line 4: 'oops 3' is not a row"),
        ("zone n=3, e=1, f=fepoint, et=triangle\n0 1\n", "unstructured"),
    ],
)
def test_tecplot_that_could_be_misread_is_refused(tmp_path, body, message):
    (tmp_path / "file.dat").write_text("variables=x,cp\n" + body)
    with pytest.raises(UserError, match=message):
        read_zones(tmp_path / "file.dat")


@seeded
@given(shape=SHAPES, at_cells=st.booleans(), rind=st.integers(0, 2), packed=st.booleans(), random=RANDOM)
def test_cgns(tmp_path, shape, at_cells, rind, packed, random):
    coordinates = random.normal(size=(len(shape), *shape))
    density = random.normal(size=[max(size - at_cells, 1) for size in shape])
    path = write_cgns(tmp_path / "file.cgns", coordinates, {"Density": density}, rind, {"Mach": 0.5})
    zone = read_zone(gzipped(path) if packed else path)
    assert (zone.shape, zone.facts) == (shape, {"mach": 0.5})
    np.testing.assert_array_equal(zone.variables["Density"], density)
    np.testing.assert_array_equal(zone.variables["CoordinateY"], coordinates[1])


@seeded
@given(counts=st.tuples(SIZES, SIZES), form=st.sampled_from(["selig", "lednicer", "swapped"]), random=RANDOM)
def test_coordinates(tmp_path, counts, form, random):
    upper, lower = (np.stack([np.linspace(0, 1, count), random.normal(size=count) / 50], 1) for count in counts)
    selig = np.concatenate([upper[::-1], lower])
    header = [counts[::-1] if form == "swapped" else counts]
    rows = selig if form == "selig" else np.concatenate([header, upper, lower])
    np.savetxt(tmp_path / "foil.dat", rows, header="NACA 0012", comments="")
    zone = read_zone(tmp_path / "foil.dat")
    np.testing.assert_array_equal(np.transpose([zone.variables["x"], zone.variables["y"]]), selig)


@seeded
@given(values=st.lists(st.floats(allow_nan=False), max_size=9), letter=st.sampled_from("eEdD"))
def test_fortran_numbers(tmp_path, values, letter):
    text = "".join(f"{value:.17e}".replace("e", letter) + ", " for value in values)
    assert parse_numbers(text, tmp_path).tolist() == values
