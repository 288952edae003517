"""No input and no finished work is lost to an output."""

import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from samples import linux_only, posix_only, put, rows_of, shape, write_shapes
from steps import fit_model

import pixlogit
from pixlogit.support.files import AlreadyExists, atomic, write_text
from pixlogit.workflows import one_target


@pytest.fixture
def data(cli):
    write_shapes("data", 6, 6)
    fit_model("data", features="pixels").save("m")
    return "data"


@pytest.mark.parametrize(
    "command", [["train", "data"], ["predict", "m", "data"], ["evaluate", "m", "data"], ["export", "m", "data"]]
)
@pytest.mark.parametrize(
    "victim",
    ["data/disc/0000.png", "data/disc/scan", "data/disc/0000.xmp", "elsewhere", pytest.param("link", marks=posix_only)],
)
def test_an_output_never_replaces_a_photo_or_its_side_file(cli, data, command, victim):
    for name in ("data/disc/scan", "elsewhere"):
        put(shape(1, True), name, format="PNG")
    Path("data/disc/0000.xmp").write_text("five stars")
    Path("data/disc/linked.png").symlink_to("../../elsewhere")
    Path("link").symlink_to("data/disc/0001.png")
    before = Path(victim).read_bytes()
    assert "Name another" in cli(*command, "-o", victim, "--force").err
    assert Path(victim).read_bytes() == before


def test_an_earlier_output_inside_the_input_folder_can_be_replaced(cli, data):
    assert [cli("predict", "m", data, "-o", "data/out.csv", "--force").code for _ in range(2)] == [0, 0]


def test_a_program_cannot_save_over_its_input(tmp_path):
    (table := tmp_path / "a.items.csv").write_text("x,y\n" + "".join(f"{n % 7},{n % 2}\n" for n in range(40)))
    before = table.read_bytes()
    run = pixlogit.train(table, target="y")
    for path in (table, tmp_path / "a.pixlogit"):
        with pytest.raises(pixlogit.PixlogitError, match="also an input"):
            run.save(path)
    assert table.read_bytes() == before


@pytest.mark.parametrize("has_links", [True, False])
def test_of_two_writers_the_second_is_refused(tmp_path, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    with pytest.raises(AlreadyExists), atomic(tmp_path / "a", replace=False) as slow:
        slow.write(b"slow")
        with atomic(tmp_path / "a", replace=False) as quick:
            quick.write(b"quick")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"quick"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["predict", "m", "data"], "out.csv"),
        (["explain", "m", "data/disc/0000.png"], "out.html"),
        (["export", "m"], "out.onnx"),
        (["train", "data", "--features", "pixels"], "out.pixlogit"),
    ],
)
def test_a_file_that_appears_during_the_run_is_kept_and_force_keeps_its_mode(cli, data, monkeypatch, command, name):
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: Path(name).exists() or Path(name).write_text("the other run's"))
        result = cli(*command, "-o", name)
    assert (result.code, "already exists" in result.err, Path(name).read_text()) == (1, True, "the other run's")
    if command[0] == "train":
        assert "saved in out-2.pixlogit" in result.err
        assert pixlogit.load("out-2.pixlogit").positive == "disc"
    Path(name).chmod(0o600)
    mode = Path(name).stat().st_mode  # Windows keeps only whether it may be written
    assert cli(*command, "-o", name, "--force").code == 0
    assert (Path(name).stat().st_mode, Path(name).stat().st_size > 100) == (mode, True)


@posix_only
def test_a_looping_link_is_one_message(cli, data):
    Path("loop").symlink_to("loop")
    result = cli("predict", "m", data, "-o", "loop", "--force")
    assert (result.code, result.err) == (1, "Error: Cannot write loop: Too many levels of symbolic links.\n")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["photos", "table"])
@linux_only
def test_a_name_that_is_not_utf8(cli, kind, monkeypatch):
    monkeypatch.setattr("pixlogit.support.progress.log.propagate", False)  # xdist cannot pass such a log on
    name = os.fsdecode(b"caf\xe9")
    if kind == "photos":
        options = [write_shapes(name, 6, 6), "--features", "pixels"]
    else:
        Path(name).write_text("x,y\n" + "".join(f"{n % 7},{n % 2}\n" for n in range(40)))
        options = [name, "--target", "y"]
    assert cli("train", *options).code == 0
    assert cli("train", *options, "-o", f"{name}.pixlogit", "--json").code == 0
    assert len(list(Path().glob("*.report.html"))) == 2
    assert cli("predict", f"{name}.pixlogit", name, "-o", "out.csv").code == 0


@pytest.mark.parametrize("when", ["after training", "during training"])
def test_photos_that_have_moved_do_not_cost_the_model(cli, monkeypatch, when):
    for number in range(24):  # with mistakes and copies, so that the report wants pictures
        put(shape(number // 2 if number < 4 else number, number % 5 > 1), f"data/{number % 2}/{number}.png")
    if when == "during training":
        assess = one_target.assess
        monkeypatch.setattr(one_target, "assess", lambda *arguments: shutil.rmtree("data") or assess(*arguments))
    run = pixlogit.train("data", features="pixels")
    shutil.rmtree("data", ignore_errors=True)
    run.save("m.pixlogit")
    assert pixlogit.load("m.pixlogit").threshold == 0.5
    assert "Worst mistakes" in Path("m.report.html").read_text()
    assert len(rows_of(Path("m.items.csv"))) == 24


def test_a_list_that_is_open_in_a_spreadsheet_does_not_cost_the_model(cli, data, monkeypatch):
    replace = os.replace

    def locked(source, target):
        if str(target).endswith(".items.csv"):
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", locked)
    monkeypatch.setattr("pixlogit.support.files._PAUSES", [0.01])
    result = cli("train", data, "--features", "pixels", "--force")
    assert "The model is saved in data.pixlogit. Another program holds data.items.csv" in result.err
    assert "Accuracy" in result.out
    assert len(rows_of(Path("data.items-2.csv"))) == 12
    assert not list(Path().glob(".*"))


def test_a_file_that_a_reader_holds_for_a_moment_is_replaced(tmp_path, monkeypatch):
    replace = os.replace
    refusals = [PermissionError(13, "Access is denied")] * 3

    def held(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", held)
    write_text(tmp_path / "a.csv", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "new")]
