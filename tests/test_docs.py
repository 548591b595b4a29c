"""The docs' `sh` and `python` examples run, page by page. A `shell` fence marks one that is not run here."""

import re
import shlex
from pathlib import Path
from string import Template

import pytest

from tests.phylstm.magnet import SMALL as SMALL_MAGNET
from tests.support import ROOT, SMALL

PAGES = [
    page for page in sorted((ROOT / "docs").glob("*.md")) if re.search("```(sh|python)\n", page.read_text("utf-8"))
]


def shortened(arguments):
    """Examples are checked for working, not for accuracy, so training is brief and the default network small."""
    if arguments[0] != "train" or any(argument.startswith("resume=") for argument in arguments):
        return arguments
    if "experiment=phylstm" in arguments:
        return [*arguments, *SMALL_MAGNET, "trainer.epochs=1"]
    if any(argument.startswith("encoder=") for argument in arguments):
        return [*arguments, "trainer.epochs=1", "data.val_fraction=0.8"]
    return [*arguments, *SMALL, "optimizer.lr=0.01", "trainer.epochs=2"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, flogen, no_report):
    text, variables, namespace = page.read_text("utf-8"), {}, {}
    if "onnx" in text:
        pytest.importorskip("onnxruntime")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            first, *arguments = shlex.split(Template(line).safe_substitute(variables), comments=True)
            if "=" in first:
                variables.update([first.split("=", 1)])
            else:
                assert first == "flogen"
                flogen(*shortened(arguments))
    assert any(Path().iterdir())


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
