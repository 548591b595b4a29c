"""`flogen predict`, `evaluate` and `export` on a trained run."""

import json
import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

import flogen as package
from flogen.airfoil.database import open_database
from flogen.airfoil.forces import ForceIntegrator
from tests.support import SMALL, write_database


@pytest.fixture
def predict(flogen, run):
    def command(*options, checkpoint=run):
        flogen("predict", f"checkpoint={checkpoint}", "output=out.h5", "plot=false", *options)
        with h5py.File("out.h5") as file:
            return {name: values[()] for name, values in file.items()}

    return command


def test_every_row_is_predicted_in_order_with_its_forces(predict, profiles):
    found, source = predict(f"input={profiles}"), open_database(profiles)
    for name in ("series", "is_prior", "conditions"):
        assert (found[name] == getattr(source, name)).all()
    assert np.abs(found["fields"] - source.fields[()]).mean() < 0.02
    arrays = (found["fields"], found["mesh"][found["series"]], found["conditions"].astype("f4"))
    forces = ForceIntegrator(open_database("out.h5").layout)(*map(torch.from_numpy, arrays))
    assert found["coefficients"] == pytest.approx(torch.stack(list(forces.values()), 1).numpy(), abs=1e-6)


@pytest.mark.parametrize("mode", ["im", "semi", "ex", "ae", "ed", "ved", "ved1"])
def test_rows_other_than_the_prior_cannot_change_a_prediction(flogen, predict, profiles, mode, no_report):
    network = SMALL if mode in ("im", "ed") else ["encoder=unet", "encoder.bn=true"]
    flogen("train", f"data.path={profiles}", *network, f"concat={mode}", "trainer.epochs=1", "hydra.run.dir=run")
    ruined = write_database(
        Path("ruined.h5"), edit=lambda content: content["fields"].__setitem__(~content["is_prior"], np.nan)
    )
    assert (
        predict(f"input={profiles}", checkpoint="run")["fields"]
        == predict(f"input={ruined}", checkpoint="run")["fields"]
    ).all()


def test_named_conditions_apply_to_every_series_and_others_keep_the_priors(predict, profiles):
    found, source = predict(f"input={profiles}", "conditions.aoa=range(0,1.5,0.5)"), open_database(profiles)
    assert found["conditions"][:, 0].tolist() == [0, 0.5, 1] * 10
    assert (found["conditions"][::3, 1] == source.conditions[source.is_prior, 1]).all()
    assert len(open_database("out.h5")) == 30


def test_target_lift_is_met_or_reported(flogen, run):
    output = flogen("predict", f"checkpoint={run}", "target_cl=[0.3,9,0.5]", "output=out.h5")
    assert "CL 9 is unreachable" in output
    assert open_database("out.h5").coefficients["cl"] == pytest.approx([0.3, 0.5], abs=1e-3)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_going_beyond_training_is_said(flogen, run, profiles):
    def output(*options):
        return flogen("predict", f"checkpoint={run}", "output=out.h5", "plot=false", *options)

    assert "aoa outside the training range" in output("conditions.aoa=12")
    assert "where it changed never" in output("conditions.mach=0.65", f"input={profiles}")
    assert "none in range" in output("conditions.aoa=[0,0.5,1,1.5,2]")
    assert "aoa outside" not in output("conditions.aoa=1")


def test_channels_in_another_order_just_work(predict, profiles):
    def swap(content):
        content.update(fields=content["fields"][:, ::-1], conditions=content["conditions"][:, ::-1])
        content["names"] = {"fields": ["cf", "cp"], "conditions": ["mach", "aoa"]}

    swapped = write_database(Path("swapped.h5"), edit=swap)
    assert (predict(f"input={swapped}")["fields"] == predict(f"input={profiles}")["fields"]).all()


def test_a_lone_checkpoint_needs_no_training_data(flogen, predict, profiles, no_report):
    data = write_database(Path("gone.h5"))
    flogen(
        "train",
        f"data.path={data}",
        *SMALL,
        "data.inputs=[cf]",
        "data.outputs=[cp]",
        "trainer.epochs=1",
        "hydra.run.dir=run",
    )
    expected = predict(f"input={profiles}", checkpoint="run")["fields"]
    shutil.move("run/best.pt", "lone.pt")
    data.unlink()
    assert expected.shape[1] == 1
    assert (predict(f"input={profiles}", checkpoint="lone.pt")["fields"] == expected).all()
    assert "give input=FILE" in flogen("predict", "checkpoint=lone.pt", fails=True)
    write_database(data, cases=5)
    assert "has changed" in flogen("predict", "checkpoint=lone.pt", fails=True)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ({"grid": (30,)}, "values on 30 points, but the model was trained on 24"),
        ({"edit": lambda content: content["names"].update(fields=["cp", "q"])}, "the model needs cp, cf"),
        ({"edit": lambda content: content.pop("mesh")}, "needs a mesh of 25 nodes"),
        ({"edit": lambda content: content.update(mesh=content["mesh"][..., ::-1])}, "the other way"),
    ],
)
def test_an_input_that_does_not_fit_is_refused(flogen, run, kind, message):
    assert message in flogen(
        "predict", f"checkpoint={run}", f"input={write_database(Path('in.h5'), **kind)}", fails=True
    )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("conditions.alpha=1", "no condition alpha"),
        ("conditions.aoa=high", "not understood"),
        ("conditions.aoa=range(0,1,0)", "not understood"),
        ("conditions.aoa=range(0,1e12)", "not understood"),
        ("target_cl=9", "unreachable"),
        ("output=out.txt", "must end in"),
        ("inputs=a.h5", "Did you mean input"),
        ("checkpoint=nowhere", "does not exist"),
        (f"checkpoint={__file__}", "not a flogen checkpoint"),
    ],
)
def test_mistakes(flogen, run, option, message):
    assert message in flogen("predict", f"checkpoint={run}", option, fails=True)


def test_no_input_is_ever_overwritten(flogen, run, profiles):
    other = write_database(Path("other.h5"))
    for output in (other, profiles, run / "last.pt"):
        assert "is an input" in flogen("predict", f"checkpoint={run}", f"input={other}", f"output={output}", fails=True)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_a_stored_checkpoint_of_format_1_predicts_as_when_it_was_written(tmp_path):
    model = package.load(Path(__file__).with_name("format_1.pt"))
    found = model(model.read(write_database(tmp_path / "flow.h5", (12, 5)))[0], aoa=[0, 3]).coefficients
    assert found["cl"].tolist() == pytest.approx([0.318490, 0.319481], abs=5e-6)
    assert found["cd"].tolist() == pytest.approx([0.005428, 0.022151], abs=5e-6)


def test_opening_a_checkpoint_runs_no_code(flogen, run):
    content = torch.load(run / "best.pt", weights_only=True)
    torch.save(content | {"history": Trap()}, "pickled.pt")
    content["config"]["encoder"] = {"_target_": "os.mkdir", "path": "sprung"}
    torch.save(content, "named.pt")
    assert "not a flogen checkpoint" in flogen("predict", "checkpoint=pickled.pt", fails=True)
    assert "trust=true" in flogen("predict", "checkpoint=named.pt", fails=True)
    assert not Path("sprung").exists()


def test_evaluation_agrees_with_numpy_and_says_what_was_trained_on(flogen, predict, run, profiles):
    name = Path(shutil.copy(profiles, "<b>&.h5"))
    assert "8 of these 10 airfoils were in training" in flogen(
        "evaluate", f"checkpoint={run}", f"input={name}", "output=scores"
    )
    source = open_database(profiles)
    predicted, true = (
        values[~source.is_prior] for values in (predict(f"input={profiles}")["fields"], source.fields[()])
    )
    nrmse = 100 * np.mean(np.sqrt(((predicted - true) ** 2).mean((0, 2))) / true.std((0, 2)))
    first = json.loads(Path("scores/metrics.json").read_text())["metrics"][0]
    assert (first["value"], first["unit"], first["count"]) == (pytest.approx(nrmse, rel=1e-4), "%", 30)
    assert Path("scores/errors.csv").read_text().count("\n") == 31
    report = Path("scores/report.html").read_text()
    assert "<b>" not in report
    assert set(re.findall(r'src="(\w+):', report)) == {"data"}


@pytest.mark.parametrize(
    ("data", "network"), [("flowfields", SMALL), ("profiles", ["encoder=unet", "concat=ex", "encoder.bn=true"])]
)
def test_onnx_matches_torch_at_several_batch_sizes(flogen, request, data, network):
    onnxruntime = pytest.importorskip("onnxruntime")
    path = request.getfixturevalue(data)
    flogen("train", f"data.path={path}", *network, "trainer.epochs=2", "hydra.run.dir=run")
    flogen("export", "checkpoint=run", "output=model.onnx")
    session, model = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"]), package.load("run")
    for count in (1, 5):
        prior = model.read(path)[:count]
        expected = model(prior, aoa=3.0)
        inputs = {
            "prior": prior.fields,
            "prior_conditions": prior.conditions,
            "conditions": expected.conditions,
            "mesh": prior.mesh,
        }
        fields, coefficients = session.run(None, {name: values.float().numpy() for name, values in inputs.items()})
        spread = expected.fields.transpose(0, 1).flatten(1).std(1)
        assert (
            (expected.fields - torch.from_numpy(fields)).abs().transpose(0, 1).flatten(1).amax(1) < 1e-4 * spread
        ).all()
        assert coefficients[:, 0] == pytest.approx(expected.coefficients["cl"].numpy(), abs=1e-5)


def test_each_mach_number_has_its_own_polar(flogen, run):
    options = ["conditions.aoa=[0,0.5,1,1.5,2]", "conditions.mach=[0.62,0.66]", "output=out.h5", "plot=false"]
    assert flogen("predict", f"checkpoint={run}", *options).count("none in range") == 2


def test_conditions_may_have_any_name(flogen, no_report):
    names = np.array(["é (deg)".encode(), b"cl"])
    data = write_database(Path("odd.h5"), edit=lambda content: content["names"].update(conditions=names))
    flogen("train", f"data.path={data}", *SMALL, "trainer.epochs=1", "hydra.run.dir=run")
    flogen("predict", "checkpoint=run", "conditions.é (deg)=[1,2]", "output=out.csv")
    assert Path("out.csv").read_text("utf-8").startswith("case,series,é (deg),condition cl")
