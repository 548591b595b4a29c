from pathlib import Path
from unittest.mock import patch

import pytest

from flogen.cli import main
from phylstm import experiment
from phylstm.stream import Stream
from phylstm.task import HysteresisTask
from tests.phylstm.magnet import SMALL, named_records, stir, task_for, write_records


@pytest.fixture(scope="session")
def magnet_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_records(tmp_path_factory.mktemp("magnet") / "magnet.h5", named_records(jitter=0.4))


@pytest.fixture(scope="session")
def stirred(magnet_file: Path) -> HysteresisTask:
    """Every part is present, and none is zero."""
    return stir(task_for(magnet_file, "eddy.head=true", "model.layers=2"))


@pytest.fixture(scope="session")
def new_stream(stirred: HysteresisTask):
    return lambda: Stream([stirred.model], [])


@pytest.fixture(scope="session")
def magnet_run(tmp_path_factory: pytest.TempPathFactory, magnet_file: Path) -> Path:
    folder = tmp_path_factory.mktemp("runs") / "run"
    options = [f"data.path={magnet_file}", "data.covariates=[temperature]", "trainer.epochs=2"]
    with patch.object(experiment, "write_report"):
        assert main(["train", *SMALL, *options, f"hydra.run.dir={folder}"]) == 0
    return folder
