import ast
import inspect
import math
import re
import webbrowser
from importlib import resources

import numpy as np
import pytest

from pixlogit.lesson import experiment, pyodide
from pixlogit.photos.features.thumbnails import contrast

FIGURES = """\
w = 5.111395
b = 0.000000
loss before = 0.693147
loss after  = 0.039145

c = +0.4 centred  p = 0.983522  yes
c = -0.4 centred  p = 0.016478  no
c = +0.1 centred  p = 0.735416  yes
c = +0.4 shifted  p = 0.500000  tie
"""


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    addresses = []
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    return addresses


def test_no_browser_prints_the_figures(cli, tmp_path, opened):
    result = cli("lesson", "--no-browser")
    assert (result.code, result.out, opened) == (0, FIGURES, [])
    assert [file.name for file in tmp_path.glob("lesson*")] == ["lesson.html"]


def test_the_page_is_opened_or_else_its_place_is_given(cli, tmp_path, opened):
    result = cli("lesson", "-o", "my lesson.html")
    assert opened == [(tmp_path / "my lesson.html").resolve().as_uri()]
    assert result.code == 0
    assert "No browser could be started" in result.err


def test_only_an_untouched_page_is_replaced(cli, tmp_path):
    page = tmp_path / "lesson.html"
    assert cli("lesson").code == cli("lesson").code == 0
    edited = page.read_bytes().replace(b"Paint something", b"Class 4B: paint something")
    page.write_bytes(edited)
    refused = cli("lesson")
    assert refused.code != 0
    assert "--force" in refused.err
    assert page.read_bytes() == edited
    assert cli("lesson", "--force").code == 0
    assert b"Class 4B" not in page.read_bytes()


@pytest.mark.parametrize(
    ("files", "message"),
    [(None, "not a folder"), (["pyodide.mjs"], "pyodide.asm.wasm"), (pyodide.FILES, "another version")],
)
def test_a_wrong_pyodide_folder_writes_nothing(cli, tmp_path, files, message):
    folder = tmp_path / "python"
    for name in files or []:
        folder.mkdir(exist_ok=True)
        (folder / name).write_text('version = "0.1.0"')
    result = cli("lesson", "--pyodide", str(folder))
    assert result.code != 0
    assert message in result.err
    assert not list(tmp_path.glob("lesson*"))


def test_the_product_measures_the_same_contrast():
    images = [experiment.image(*probe) for probe in experiment.PROBES]
    for pixels in [*images, np.random.default_rng(0).random(64).tolist()]:
        assert contrast(np.reshape(pixels, (8, 8))) == pytest.approx(experiment.feature(pixels), abs=1e-6)


def test_the_checklist_names_real_commands_options_and_report_sections(cli, tmp_path):
    cli("lesson")
    checklist = re.search(r'<ol class="checklist">.*?</ol>', (tmp_path / "lesson.html").read_text("utf-8"), re.S)[0]
    commands = re.findall(r"<code>pixlogit (\w+)", checklist)
    options = re.findall(r"--[\w-]+", checklist)
    assert {cli(command, "--help").code for command in commands} == {0}
    assert set(options) <= set(cli("train", "--help").out.split())
    templates = (resources.files("pixlogit.report") / "templates").iterdir()
    report = "".join(template.read_text("utf-8") for template in templates if template.is_file())
    assert {f">{section}<" in report for section in re.findall("“(.*?)”", checklist)} == {True}


def test_the_cell_needs_only_math():
    nodes = ast.walk(ast.parse(inspect.getsource(experiment)))
    assert [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)] == ["import math"]


@pytest.mark.parametrize("rate", [1e6, -1e6, 1e300])
def test_the_cell_cannot_overflow(monkeypatch, rate):
    monkeypatch.setattr(experiment, "LEARNING_RATE", rate)
    assert math.isfinite(experiment.loss(*experiment.train(300)))


def test_rounding_error_does_not_break_a_tie():
    assert [experiment.decision(0.5 + e) for e in (-1e-6, -1e-15, 1e-15, 1e-6)] == ["no", "tie", "tie", "yes"]
