"""Fine-tuning on ten airfoils of a Mach range that training left out, against training on those ten alone.

python benchmarks/finetuning.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from flogen.airfoil.database import create_database, open_database
from flogen.cli import main
from flogen.report.metrics import read_metrics
from flogen.report.tables import format_table

SOURCE = open_database("package://flogen/examples/surface.h5")
HIGHEST_OLD_MACH = 0.735


def write_subset(path: Path, series: np.ndarray) -> Path:
    rows = np.flatnonzero(np.isin(SOURCE.series, series))
    with create_database(
        path, {"fields": SOURCE.channels, "conditions": SOURCE.condition_names}, SOURCE.attributes
    ) as append:
        append(fields=SOURCE.read_fields(rows), mesh=SOURCE.mesh[()])
        append(**{name: getattr(SOURCE, name)[rows] for name in ("series", "is_prior", "conditions")})
    return path


def compare(folder: Path) -> list[dict]:
    series, mach = SOURCE.series[SOURCE.is_prior], SOURCE.read_conditions(["mach"])[SOURCE.is_prior, 0]
    new = series[mach > HIGHEST_OLD_MACH]
    old, ten, unseen = (
        write_subset(folder / f"{name}.h5", part)
        for name, part in {"old": series[mach <= HIGHEST_OLD_MACH], "ten": new[:10], "unseen": new[10:]}.items()
    )
    tuning = [f"data.path={ten}", f"finetune.checkpoint={folder / 'base'}", "optimizer.lr=5e-4", "trainer.steps=300"]
    runs = {
        "base": [f"data.path={old}", "trainer.steps=1000"],
        "scratch": [f"data.path={ten}", "trainer.steps=1000"],
        "tuned": tuning,
        "frozen": [*tuning, "finetune.freeze_encoder=true"],
    }
    rows = []
    for name, options in runs.items():
        scores = folder / name / "unseen"
        assert main(["train", *options, "data.test_fraction=0", f"hydra.run.dir={folder / name}"]) == 0
        assert main(["evaluate", f"checkpoint={folder / name}", f"input={unseen}", f"output={scores}"]) == 0
        rows.append({"run": name} | {f"{m.channel} {m.name} ({m.unit})": m.value for m in read_metrics(scores)[:3]})
    print(f"{len(series) - len(new)} old airfoils, {len(new) - 10} unseen")
    return rows


if __name__ == "__main__":
    print(format_table(compare(Path(sys.argv[1]))))
