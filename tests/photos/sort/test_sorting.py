"""`--sort-into` loses nothing, and changes no input."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import COMMAND, posix_only, put, rows_of, shape, write_shapes

from pixlogit.photos.sort import sorter as sorting


@pytest.fixture(scope="module")
def model(shapes_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("sorting") / "m.pixlogit"
    shapes_model.save(path)
    return path


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_library_keeps_its_folders_dates_and_side_files(cli, model):
    put(shape(900, True), "new/2024/a.png")
    put(Image.fromarray(np.tile(np.repeat(np.array([0, 255], np.uint8), 6), (48, 5))), "new/odd.png")
    put(shape(902, False), "new/sorted/disc/2024/a.png")
    for name in ("a.xmp", "a.png.json", "a.NEF", "other.xmp"):
        Path("new/2024", name).write_text(name)
    for path in Path("new/2024").iterdir():
        os.utime(path, (1e9, 1e9))
    before = tree("new")
    for _ in range(2):
        rows = rows_of(cli("predict", model, "new", "--sort-into", "new/sorted").out)
        assert {row["item"]: row["destination"] for row in rows if row["label"]} == {
            "new/2024/a.png": "new/sorted/disc/2024/a-2.png",
            "new/odd.png": "new/sorted/review/odd.png",
        }
    copies = {f"sorted/disc/2024/a-2{end}": before[f"2024/a{end}"] for end in (".png", ".xmp", ".png.json", ".NEF")}
    assert tree("new") == before | copies | {"sorted/review/odd.png": before["odd.png"]}
    assert {Path("new", name).stat().st_mtime for name in copies} == {1e9}


def test_no_side_file_is_left_out_for_its_name(cli, model):
    sides = {"one/a.xmp": "a.xmp", "two/a.xmp": "a-2.xmp", "one/a.NEF.xmp": "a.NEF.xmp"}
    put(shape(900, True), "one/a.png")
    put(shape(902, True), "two/a.bmp")
    for name in sides:
        Path(name).write_text(name)
    cli("predict", model, "one/a.png", "two/a.bmp", "--sort-into", "sorted")
    assert {path.read_text(): path.name for path in Path("sorted/disc").glob("*.xmp")} == sides


@pytest.mark.slow
def test_two_runs_at_once_lose_no_photo(model, tmp_path):
    for run in (0, 1):
        for number in range(300):
            put(shape(1000 + 300 * run + number, True), tmp_path / f"{run}" / f"{number}.png")
    runs = [
        subprocess.Popen([COMMAND, "predict", model, run, "--sort-into", "sorted", "-o", f"{run}.csv"], cwd=tmp_path)
        for run in "01"
    ]
    assert [run.wait() for run in runs] == [0, 0]
    rows = rows_of(tmp_path / "0.csv") + rows_of(tmp_path / "1.csv")
    assert len(rows) == len(tree(tmp_path / "sorted")) == 600
    assert all((tmp_path / row["item"]).read_bytes() == (tmp_path / row["destination"]).read_bytes() for row in rows)


def test_another_threshold_says_which_photos_are_in_both_folders(cli, model):
    write_shapes("new", 2, 3, seed=900, names=("a", "b"))
    assert "both" not in cli("predict", model, "new", "--sort-into", "sorted").err
    result = cli("predict", model, "new", "--sort-into", "sorted", "--threshold", 0)
    assert "3 of 5 photos are now in both" in result.err
    assert [row["also_in"] for row in rows_of(result.out)] == ["", ""] + [
        f"sorted/not_disc/b/090{n}.png" for n in "234"
    ]


@pytest.mark.parametrize(
    ("given", "target"),
    [
        ("data/train", "data/train"),
        ("data/train", "data/train/disc"),
        ("data/train", "data/train/disc/more"),
        ("data/train/disc", "data/train"),
        ("data/train/disc/0000.png", "data/train"),
        ("data", "data/train"),
        ("data", "data/other"),
        pytest.param("data", "linked", marks=posix_only),
    ],
)
def test_copies_never_go_among_the_inputs(cli, model, given, target):
    write_shapes("data/train", 2, 2)
    write_shapes("data", 1, 0, names=("other", ""))
    Path("linked").mkdir()
    Path("linked/disc").symlink_to("../data/train/disc")
    before = tree("data")
    result = cli("predict", model, given, "--sort-into", target)
    assert (result.code, "Name a new folder" in result.err, tree("data")) == (1, True, before)


def test_many_files_of_one_name_are_each_read_once(cli, model, monkeypatch):
    photos = [put(shape(900 + number, True), f"new/{number}/image.png") for number in range(100)]
    read = []
    digest = sorting._digest
    monkeypatch.setattr(sorting, "_digest", lambda path: read.append(path) or digest(path))
    for _ in range(2):
        read.clear()
        assert cli("predict", model, *photos, "--sort-into", "sorted").code == 0
        assert len(read) <= 200
        assert sorted(tree("sorted").values()) == sorted(tree("new").values())


@pytest.mark.skipif(sys.platform == "win32", reason="the whole path is too long for Windows")
def test_a_name_that_cannot_be_numbered_costs_one_row(cli, model):
    photos = [put(shape(900 + number, True), f"{number}/{'x' * 251}.png") for number in range(2)]
    result = cli("predict", model, *photos, put(shape(902, True), "last.png"), "--sort-into", "sorted")
    rows = rows_of(result.out)
    assert (result.code, [bool(row["destination"]) for row in rows]) == (0, [True, False, True])
    assert rows[1]["error"].startswith("not copied")


def test_a_class_gets_a_folder_that_any_system_allows():
    classes = [">5mm", "<5mm", "a/b", "a:b", "NUL", "Review", "etc.", "..", "AA", "Aa", "x" * 300]
    assert list(sorting.folder_names(classes).values()) == [
        *("＞5mm", "＜5mm", "a_b", "a_b-2", "class NUL", "class Review", "etc", "class", "AA", "Aa-2", "x" * 60)
    ]
