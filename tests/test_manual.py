"""Runs the commands and the Python examples of the guide on generated data, and follows the manual's links."""

import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from clips import write_clip
from samples import COMMAND, cases, part, put, shape, wait_until

ROOT = Path(__file__).parents[1]
GUIDE = sorted((ROOT / "docs" / "guide").glob("*.md"))
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
USUAL_ADDRESS = "http://127.0.0.1:8000/"


def write_food(folder, first_seed):
    for n in range(30):
        put(shape(first_seed + n, n % 2), Path(folder, ("not_hot_dog", "hot_dog")[n % 2], f"{n}.jpg"))


def write_inputs():
    """The files that the guide takes for granted, in the current folder."""
    for number, folder in enumerate(["hotdog/train", "hotdog/test", "week-1", "week-2", "week-3", "dim"]):
        write_food(folder, 100 * number)
    answers = ["photo,label,audit"]
    for n in range(40):
        label = ("sound", "cracked")[n % 2]
        photo = part(n, (None, "black")[n % 2], radius=20)
        put(photo, f"pile/{n}.jpg")
        put(photo, f"parts/{label}/kos{n // 2}_{n}.jpg")
        answers.append(f"pile/{n}.jpg,{label},{'yes' if n >= 26 else 'no'}")
    Path("pile.labels.csv").write_text("\n".join(answers))
    leaves = pl.DataFrame({"id": [f"pile/{n}.jpg" for n in range(40)], "rust": np.arange(40) % 2})
    leaves.with_columns(miner=np.arange(40) // 2 % 2, severity=np.arange(40) % 3).write_csv("leaves.csv")
    leaves.with_columns(diseases=pl.Series(["", "rust", "miner", "rust;miner"] * 10)).write_csv("tagged.csv")
    for n in range(12):
        put(part(n), f"bottles/good/{n}.jpg")
    write_clip("road.mp4", [shape(n, n % 2, (960, 720)) for n in range(16)], rate=1)
    write_clip("belt.mp4", [part(n) for n in range(20)], rate=5)
    put(part(99, "black"), "part.jpg")
    put(part(98, "black"), "bottle.jpg")
    put(shape(998, True), "lunch.jpg")
    put(shape(999, False), "new/a.jpg")

    senior = np.arange(300) % 2
    customers = cases(300, SeniorCitizen=senior).rename({"y": "Churn", "x1": "TotalCharges"})
    customers.write_csv("churn.csv")
    customers.head(20).write_csv("new.csv")
    students = cases(200, rank=1 + np.arange(200) % 4)
    students.select("rank", admit="y", gpa=3 + pl.col("x0") / 3, gre=600 + 100 * pl.col("x1")).write_csv(
        "admissions.csv"
    )


class Reader:
    """Does what a page says, from top to bottom."""

    def __init__(self, cli, background):
        self.cli = cli
        self.background = background
        self.address = USUAL_ADDRESS
        self.variables = {}

    def follow(self, language, block):
        block = block.replace(USUAL_ADDRESS, self.address)
        if language == "python":
            exec(block, self.variables)
        elif language == "sh":
            for command in block.splitlines():
                self.run(command)
        else:
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
                printed = self.run(command)
                for line in re.findall(r"^(?:item,.*|Wrote [\w.-]+\w)", shown, re.MULTILINE):
                    assert line in printed

    def run(self, command):
        program, *arguments = shlex.split(command, comments=True)
        if program in ("pip", "npm", "make"):
            return ""
        if "--pyodide" in arguments:
            if not os.environ.get("PIXLOGIT_TEST_PYODIDE"):
                return ""
            arguments[-1] = os.environ["PIXLOGIT_TEST_PYODIDE"]
        if program != "pixlogit":
            path = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"
            return subprocess.check_output(command, shell=True, text=True, env=os.environ | {"PATH": path})
        if arguments[0] == "serve":
            self.address = self.start(*arguments, "--port", "0").stdout.readline().strip()
            return self.address
        if "--watch" in arguments:
            self.start(*arguments)
            wait_until(lambda: len(list(Path("sorted").glob("*/*.png"))) == 6)
            return ""
        result = self.cli(*arguments)
        assert result.code == 0, f"{command}: {result.err}"
        return result.out + result.err

    def start(self, *arguments):
        process = subprocess.Popen([COMMAND, *arguments], stdout=subprocess.PIPE, text=True)
        self.background.enter_context(process)
        self.background.callback(process.terminate)
        return process


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [*GUIDE, ROOT / "README.md", ROOT / "docs/reference/solver.md"], ids=lambda page: page.stem
)
def test_the_examples_run(page, cli, stand_in, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda _: True)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)  # as if `label` were stopped at once
    write_inputs()
    if page.stem == "video":  # what Finish would have written
        write_food("road", 0)
        Path("road/hot_dog").rename("road/car")
        Path("road/not_hot_dog").rename("road/no_car")
        assert cli("train", "road", "--features", "pixels").code == 0
    blocks = re.findall(r"^```(sh|console|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert blocks
    with ExitStack() as background:
        reader = Reader(cli, background)
        for language, block in blocks:
            reader.follow(language, block)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
