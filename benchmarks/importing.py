"""Time and peak memory of `flogen import` as the number of 331x75 cases grows.

    python benchmarks/importing.py [CASES ...]

Needs Linux, and 0.5 MB of temporary disk space a case.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import FortranFile
from scipy.ndimage import zoom

from flogen.files import locate
from flogen.formats.detect import read_zone
from flogen.report.tables import format_table

SHAPE = (331, 75)
CASES_AN_AIRFOIL = 10
# The child reports its own peak, because ru_maxrss starts from the parent's.
MEASURED = """
import re, sys, time
from flogen.cli import main
status = main()
print(time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


def refine(name: str, folder: Path) -> None:
    """Write one of the example's Plot3D files again, interpolated to SHAPE."""
    zone = read_zone(locate(f"package://flogen/examples/plot3d/{name}"))
    arrays = [values for variable, values in zone.variables.items() if variable != "iblank"]
    refined = [zoom(values, np.divide(SHAPE, zone.shape), order=1, mode="nearest").T for values in arrays]
    with FortranFile(folder / name, "w") as file:
        file.write_record(np.array(SHAPE, np.int32))
        if zone.facts:
            file.write_record(np.float32([zone.facts["mach"], zone.facts["aoa"], zone.facts["reynolds"], 0]))
        file.write_record(np.float32(refined).ravel())


def write_cases(folder: Path, count: int) -> Path:
    """Each case has its own files, as links to one pair."""
    lines = ["series,grid,solution,prior"]
    for suffix in ("xyz", "q"):
        refine(f"foil0_case0.{suffix}", folder)
        for case in range(count):
            (folder / f"{case}.{suffix}").hardlink_to(folder / f"foil0_case0.{suffix}")
    for case in range(count):
        series, number = divmod(case, CASES_AN_AIRFOIL)
        lines.append(f"{series},{case}.xyz,{case}.q,{int(number == 0)}")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder / "cases.csv"


def measure(count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        table, output = write_cases(Path(folder), count), Path(folder, "db.h5")
        command = [sys.executable, "-c", MEASURED, "import", f"cases={table}", f"output={output}"]
        report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        seconds, kibibytes = map(float, report.split()[-2:])
        return {
            "cases": count,
            "CPU seconds": seconds,
            "peak MB": kibibytes * 1024 / 1e6,
            "database MB": output.stat().st_size / 1e6,
        }


if __name__ == "__main__":
    print(format_table([measure(int(count)) for count in sys.argv[1:] or (20, 200, 1000, 2000)]))
