"""The manual's examples run, and print what the manual says."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from sklearn_cvrisk import plots
from sklearn_cvrisk._diagnostics import CODES
from sklearn_cvrisk.losses._table import LOSSES

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


def read(path):
    return path.read_text(encoding="utf-8")


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if EXAMPLE.search(read(page))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for code, shown in EXAMPLE.findall(read(page)):
        if "sksurv" in code:  # it lags behind scikit-learn, so one job runs without it
            pytest.importorskip("sksurv")
        exec(code, names)
        assert capsys.readouterr().out.split() == shown.split()


def test_the_scripts(capsys, tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "docs/examples/quickstart.py"))
    assert capsys.readouterr().out.count("at 95% confidence") == 2
    monkeypatch.setattr(sys, "argv", ["gallery.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "docs/examples/gallery.py"))
    gallery = read(ROOT / "docs/gallery.md")
    assert {path.name for path in tmp_path.iterdir()} == set(re.findall(r"\w+\.png", gallery))
    assert set(re.findall(r"(\w+Display)\.from_", gallery)) == set(plots.__all__)


def test_every_loss_is_documented():
    losses = read(ROOT / "docs/losses.md")
    assert [name for name in LOSSES if f"`{name.removeprefix('one_minus_')}`" not in losses] == []


def test_the_table_of_codes_is_that_of_the_manual_and_of_the_source():
    sections = (part.split("\n", 1) for part in read(ROOT / "docs/diagnostics.md").split("\n## "))
    listed = {title: tuple(re.findall(r"^\| `(\w+)`", text, re.M)) for title, text in sections}
    assert {title: codes for title, codes in listed.items() if codes} == CODES
    source = "".join(map(read, ROOT.glob("sklearn_cvrisk/**/*.py")))
    raised = set(re.findall(r'code(?:=|, outcome = )"(\w+)"', source))
    assert raised == {code for codes in CODES.values() for code in codes}
