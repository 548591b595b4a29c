import pytest
import torch
from hypothesis import settings

from flogen.cli import main
from tests.support import SMALL, write_database

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# The tests' tensors are too small to gain from threads, and results then match those of spawned runs.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def profiles(tmp_path_factory):
    return write_database(tmp_path_factory.mktemp("data") / "profiles.h5")


@pytest.fixture(scope="session")
def flowfields(tmp_path_factory):
    return write_database(tmp_path_factory.mktemp("data") / "flowfields.h5", grid=(21, 7), airfoils=5)


@pytest.fixture(scope="session")
def run(profiles, tmp_path_factory):
    """A small stochastic model that has learnt the profiles. Tests must not change its folder."""
    folder = tmp_path_factory.mktemp("run")
    options = [
        "concat=ved",
        "trainer.epochs=40",
        "trainer.batch_size=8",
        "optimizer.lr=0.01",
        "trainer.precision=float32",
    ]
    assert main(["train", f"data.path={profiles}", f"hydra.run.dir={folder}", *SMALL, *options]) == 0
    return folder


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than these tests' training."""
    monkeypatch.setattr("flogen.airfoil.report.write_report", lambda *arguments: None)


@pytest.fixture
def flogen(capsys, tmp_path, monkeypatch):
    """Run a command in a fresh folder. Returns its output or, given `fails=True`, its one-line error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, fails=False):
        status = main(list(map(str, arguments)))
        output, error = capsys.readouterr()
        assert status == fails, error
        assert not fails or (error.count("\n") == 1 and len(error) < 600), error
        return error if fails else output

    return command
