import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import COMMAND, put, rows_of, shape, write_shapes

import pixlogit


@pytest.fixture
def trained(cli, shapes):
    return cli("train", shapes, "--features", "pixels", "--json").json


@pytest.mark.slow
def test_train_writes_three_files_that_agree_with_predict(cli, trained, shapes):
    assert sorted(path.name for path in Path().iterdir()) == [
        "shapes.items.csv",
        "shapes.pixlogit",
        "shapes.report.html",
    ]
    assert (trained["positive"], trained["negative"], trained["threshold"]) == ("disc", "not_disc", 0.5)
    items = rows_of(Path("shapes.items.csv"))
    assert list(items[0]) == ["item", "label", "split", "group", "probability", "note"]
    predicted = rows_of(cli("predict", "shapes.pixlogit", shapes).out)
    assert [row["item"] for row in predicted] == [f"{shapes.as_posix()}/{row['item']}" for row in items]
    tested = [
        (a["probability"], b["probability"]) for a, b in zip(items, predicted, strict=True) if a["split"] == "test"
    ]
    assert len(tested) == trained["counts"]["test"] == 46
    assert all(a == b for a, b in tested)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["m.pixlogit", "m.report.html", "m.items.csv"])
def test_an_output_is_replaced_only_with_force_and_checked_first(cli, shapes, name):
    Path(name).write_text("mine")
    assert f"{name} already exists" in cli("train", "no such folder", "-o", "m.pixlogit").err
    assert Path(name).read_text() == "mine"
    assert cli("train", shapes, "-o", "m.pixlogit", "--features", "contrast", "--force").code == 0
    assert Path(name).stat().st_size > 100


def test_predict_gives_every_input_a_row_in_order(cli, trained):
    put(shape(900, True), "=1+1.png")
    put(shape(901, False), "b.png")
    result = cli("predict", "shapes.pixlogit", "b.png", "gone.png", "=1+1.png", "b.png", "-o", "out.csv")
    rows = rows_of(Path("out.csv"))
    assert (result.code, result.out) == (0, "")
    assert [row["item"] for row in rows] == ["b.png", "gone.png", "'=1+1.png", "b.png"]
    assert [row["label"] for row in rows] == ["not_disc", "", "disc", "not_disc"]
    assert list(rows[1].values()) == ["gone.png", "", "", "", "no such file", "review"]
    assert list(rows[1]) == ["item", "probability", "label", "unfamiliar", "error", "action"]
    assert rows_of(cli("predict", "shapes.pixlogit", "b.png", "--threshold", 0).out)[0]["label"] == "disc"


@pytest.mark.slow
def test_predict_streams(trained):
    taken = []
    endless = (taken.append(n) or shape(n, True) for n in range(10_000))
    next(pixlogit.load("shapes.pixlogit").stream(endless))
    assert 0 < len(taken) < 2000


@pytest.mark.slow
def test_a_table_that_lists_photos(cli):
    write_shapes("data/all", 12, 12)
    lines = [
        f"{n // 2:03};all/{'disc' if n < 12 else 'not_disc'}/{n:04}.png;{'../yes' if n < 12 else 'no'}"
        for n in range(24)
    ]
    Path("data/list.csv").write_text("\n".join(["lot;file;answer", *lines, "099;gone.png;no"]))
    options = ["--target", "answer", "--photo-column", "file", "--group-by", "lot", "--positive", "../yes"]
    counts = cli("train", "data/list.csv", *options, "--features", "pixels", "--json").json["counts"]
    assert (counts["train"], counts["groups"], counts["skipped"]) == (24, 12, 1)
    header, first, *_, last = cli("predict", "list.pixlogit", "data/list.csv", "--sort-into", "sorted").out.splitlines()
    assert header == "lot;file;answer;probability;label;unfamiliar;error;destination;also_in;action"
    assert first.startswith("000;all/disc/0000.png;../yes;0,")
    assert last == "099;gone.png;no;;;;no such file;;;review"
    assert {path.name for path in Path("sorted").iterdir()} == {"class .._yes", "no"}


@pytest.mark.slow
def test_info_shows_what_the_file_holds(cli, trained):
    about = cli("info", "shapes.pixlogit", "--json").json
    assert (about["format"], about["test"], about["counts"]["train"]) == (
        3,
        trained["test"],
        trained["counts"]["train"],
    )
    assert about["fingerprint"] in cli("info", "shapes.pixlogit").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "nowhere"], "no folder or table at nowhere"),
        (["train", "empty", "-o", "nowhere/m"], "does not exist"),
        (["predict", "shapes.items.csv", "empty"], "not a pixlogit model"),
        (["predict", "shapes.pixlogit", "empty"], "no files in empty"),
        (["predict", "shapes.pixlogit", "gone.png"], "No photo could be read"),
        (["predict", "shapes.pixlogit", "empty", "--threshold", 50], "--threshold is 50"),
        (["predict", "shapes.pixlogit", "empty", "--precision", "int8"], "--precision is 'int8'"),
        (["predict", "shapes.pixlogit", "empty", "-o", "shapes.pixlogit", "--force"], "also an input"),
        (["predict", "shapes.pixlogit", "shapes.items.csv"], "--photo-column"),
    ],
)
def test_bad_input_gets_one_message(cli, trained, arguments, cause):
    Path("empty").mkdir()
    result = cli(*arguments)
    assert result.code == 1
    assert cause in result.err
    assert result.err.count("\n") == 1


@pytest.mark.slow
def test_the_demo_runs_twice_and_spares_a_users_own_report(cli):
    first = cli("demo")
    second = cli("demo")
    assert (first.code, first.out) == (0, second.out)
    assert [line.split()[1] for line in first.out.splitlines()[-2:]] == ["label", "train"]
    assert pixlogit.load("pixlogit-demo/digits.pixlogit").metadata.test["accuracy"] > 0.9
    Path("demo.report.html").write_text("mine")
    assert "already exists" in cli("demo").err


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_demo_leaves_a_clone_clean(cli):
    subprocess.run(["git", "init", "-q"], check=True)
    shutil.copy(Path(__file__).parents[2] / ".gitignore", ".git/info/exclude")
    assert cli("demo").code == 0
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_on_windows_only_paths_are_expanded(cli, trained, shapes, monkeypatch):
    asked = {}
    with monkeypatch.context() as patch:
        patch.setattr("pixlogit.cli.main.app", lambda *_, **options: asked.update(options) or sys.exit())
        cli("summary")
    assert asked["windows_expand_args"] is False
    monkeypatch.setattr("pixlogit.cli.options.sys", SimpleNamespace(platform="win32"))
    assert len(rows_of(cli("predict", "shapes.pixlogit", shapes / "disc" / "000*.png").out)) == 10


def test_help_loads_nothing_heavy():
    code = "import sys, pixlogit.cli.main; print(*{'numpy', 'PIL', 'rich', 'polars'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.slow
def test_predicting_photos_loads_no_library_of_training(trained, shapes):
    command = [COMMAND, "predict", "shapes.pixlogit", shapes / "disc"]
    said = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split()[-1] for line in said.stderr.splitlines()}
    assert loaded & {"numpy", "scipy", "sklearn", "polars"} == {"numpy"}
