"""Truncated files and absurd headers are refused, and cost no memory."""

import gzip
import subprocess
import sys

import h5py
import numpy as np
import pytest

from flogen.errors import UserError
from flogen.formats import source
from flogen.formats.detect import read_zones
from tests.formats.writers import gzipped, write_cgns, write_plot3d, write_tecplot

BLOCK = np.random.default_rng(0).uniform(1, 2, (4, 7, 5))
WRITERS = {
    "ascii": lambda path: write_plot3d(path, [BLOCK], [0.7, 1, 1e6, 0], "ascii"),
    "stream": lambda path: write_plot3d(path, [BLOCK], [0.7, 1, 1e6, 0], "stream"),
    "records": lambda path: write_plot3d(path, [BLOCK], [0.7, 1, 1e6, 0], "records"),
    "gzip": lambda path: gzipped(write_plot3d(path, [BLOCK], [0.7, 1, 1e6, 0])),
    "tecplot": lambda path: write_tecplot(path, dict(zip("xyuv", BLOCK, strict=True))),
    "cgns": lambda path: write_cgns(path, BLOCK[:2], {"Density": BLOCK[2]}),
}
READ_UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from flogen.errors import UserError
from flogen.formats.detect import read_zones
from flogen.importing.from_arrays import ArrayPair, import_arrays

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))
for path in Path(sys.argv[1]).iterdir():
    try:
        if path.suffix == ".npy":
            import_arrays(ArrayPair(path, path, None, ["aoa"]), path.with_suffix(".h5"), {})
        read_zones(path)
    except UserError:
        print(path.name)
"""


@pytest.mark.parametrize("form", WRITERS)
def test_truncation_anywhere_is_refused(tmp_path, form):
    path = WRITERS[form](tmp_path / "file")
    content = path.read_bytes()
    for length in np.linspace(60, len(content) - 25, 23, dtype=int):
        path.write_bytes(content[:length])
        # A text solution cut after exactly two or three arrays' worth of numbers is a valid grid.
        if form != "ascii" or (len(content[:length].split()) - 3) % BLOCK[0].size:
            with pytest.raises(UserError, match="file"):
                read_zones(path)


def test_a_cut_inside_the_last_number_is_refused(tmp_path):
    (tmp_path / "grid").write_text("2 2\n" + " 0.125000E+01" * 7 + " 0.12")
    with pytest.raises(UserError, match="ends inside a number"):
        read_zones(tmp_path / "grid")


def test_gzip_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "file.gz").write_bytes(gzip.compress(b"1 " * 2**20))
    with pytest.raises(UserError, match="more than 1 MiB"):
        read_zones(tmp_path / "file.gz")


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_absurd_headers_are_refused_under_a_memory_cap(tmp_path):
    huge = 2_000_000_000
    files = {
        "ascii.xyz": f"1\n{huge} {huge}\n0.0 1.0\n".encode(),
        "blocks.xyz": np.array([huge, 5, 5, 0], "<i4").tobytes(),
        "stream.xyz": np.array([1, 4000, 4000, 0, 0], ">i4").tobytes(),
        "records.xyz": np.array([4, 1, 4, 8, huge, huge, 8, huge, 0], "<i4").tobytes(),
        "repeat.xyz": f"1\n4 4\n{huge}*0.0\n".encode(),
        "tecplot.dat": f"variables=x,y\nzone i={huge}, j={huge}, f=block\n0 1\n".encode(),
        "modest.dat": b"variables=x,y\nzone i=4000, j=4000, f=block\n0 1\n",
        "grid.vts": f'<VTKFile type="StructuredGrid"><a WholeExtent="0 {huge} 0 9 0 0"/></VTKFile>'.encode(),
        "lednicer.dat": f"foil\n{huge}. {huge}.\n0 0\n.5 .1\n1 0\n0 0\n.5 -.1\n1 0\n".encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "sparse.q").open("wb") as file:
        file.truncate(source.MAX_FILE_BYTES + 1)
    with (tmp_path / "data.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (huge, 6, 99)})
    with h5py.File(write_cgns(tmp_path / "zone.cgns", BLOCK[:2], {"Density": BLOCK[2]}), "r+") as file:
        file["Base/Zone/ data"][0] = huge
    command = [sys.executable, "-c", READ_UNDER_A_CAP, str(tmp_path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert set(result.stdout.split()) == {path.name for path in tmp_path.iterdir()}, result.stderr
