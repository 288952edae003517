import os
from pathlib import Path

import pytest
from samples import linux_only, posix_only, put, rows_of, scene, shape, write_shapes

import pixlogit
from pixlogit import PixlogitError
from pixlogit.core.classes import evident_positive
from pixlogit.photos.read.folders import read_folders


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return str(root)


def test_clutter_is_neither_a_class_nor_a_photo(tmp_path):
    clutter = [".ipynb_checkpoints/a.jpg", ".DS_Store", "._photo.jpg", "__MACOSX/a.jpg", "Thumbs.db"]
    touch(tmp_path, *(f"{place}{name}" for place in ("", "a/", "a/deep/") for name in clutter))
    dataset = read_folders(touch(tmp_path, "a/1.jpg", "b/2.jpg", "README.txt"))
    assert (dataset.classes, dataset.names) == (["a", "b"], ["a/1.jpg", "b/2.jpg"])


@posix_only
def test_links_are_read_once_and_never_cross_classes(tmp_path):
    touch(tmp_path, "data/a/sub/1.jpg", "data/b/2.jpg", "elsewhere/3.jpg")
    links = {"a/loop": "..", "a/sub/up": "..", "a/again": "sub", "a/other": "../b", "a/same.jpg": "sub/1.jpg"}
    links |= {"b/out": "../../elsewhere", "b/out2": "../../elsewhere", "b/z.jpg": "../../elsewhere/3.jpg"}
    for name, target in (links | {"self": ".", "alias": "a"}).items():
        (tmp_path / "data" / name).symlink_to(target)
    assert read_folders(str(tmp_path / "data")).names == ["a/sub/1.jpg", "b/2.jpg", "b/out/3.jpg"]


@pytest.mark.parametrize(
    ("parts", "tested"),
    [
        (["Train", "test"], "test"),
        (["train", "val"], "val"),
        (["train", "valid", "test"], "test"),
        (["train"], None),
        (["training_set", "test_set"], "test_set"),
    ],
)
def test_train_and_test_folders(tmp_path, parts, tested):
    for part in parts:
        touch(tmp_path, f"{part}/{'Cat' if part == parts[0] else 'cat'}/1.jpg", f"{part}/dog/2.jpg")
    dataset = read_folders(str(tmp_path))
    assert dataset.classes == ["Cat", "dog"]
    assert dataset.labels.tolist() == [0, 1] * len(parts)
    assert [n.startswith(f"{tested}/") for n in dataset.names] == (dataset.in_test.tolist() if tested else [False] * 2)


def test_a_class_may_be_called_train(tmp_path):
    assert read_folders(touch(tmp_path, "train/1.jpg", "bus/2.jpg")).classes == ["bus", "train"]


def test_classes_called_train_and_bus_may_have_sub_folders(tmp_path):
    assert read_folders(touch(tmp_path, "train/red/1.jpg", "bus/red/2.jpg")).classes == ["bus", "train"]


def test_photos_outside_the_classes_are_accounted_for(tmp_path):
    dataset = read_folders(touch(tmp_path, "a/1.jpg", "b/2.jpg", "stray.jpg"))
    assert {dataset.names[row]: why for row, why in dataset.unlabelled.items()} == {
        "stray.jpg": "not inside a class folder"
    }


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a/1.jpg", "b/1.jpg", "c/1.jpg"], r"4 more of 'c'.*--positive"),
        (["a/1.jpg"], r"only one class \('a'\)"),
        (["a/1.jpg", "b/.DS_Store"], "'b' is empty"),
        (["1.jpg"], "no class folders"),
        (["train/1.jpg", "test/1.jpg"], "hold no class folders"),
        (["train/a/1.jpg", "train/b/1.jpg", "new/a/1.jpg", "new/b/1.jpg"], "not clear which are the classes"),
        (["train/a/1.jpg", "train/b/1.jpg", "test/c/1.jpg"], "test folder has the class 'c'"),
        (["a/1.jpg", "a/2.jpg", "b/1.jpg"], "4 more of 'b'"),
    ],
)
def test_a_layout_that_cannot_train_names_the_way_out(tmp_path, files, message):
    with pytest.raises(PixlogitError, match=message):
        pixlogit.train(touch(tmp_path, *files), features="pixels")


def test_the_documented_least_is_enough(tmp_path):
    assert pixlogit.train(write_shapes(tmp_path, 5, 5), features="pixels").to_json()["counts"]["train"] == 10


@pytest.mark.slow
def test_a_review_folder_is_no_class_unless_it_is_asked_for(tmp_path):
    write_shapes(tmp_path, 6, 6)
    write_shapes(tmp_path, 6, 0, seed=100, names=("review", ""))
    for positive in (None, "disc"):
        run = pixlogit.train(tmp_path, features="pixels", positive=positive)
        assert run.to_json()["counts"]["train"] == 12
        assert "Left out review/" in str(run)
    assert pixlogit.train(tmp_path, features="pixels", positive="review").to_json()["counts"]["train"] == 18
    with pytest.raises(PixlogitError, match=r"Too few classes are left\. Left out review/"):
        read_folders(touch(tmp_path / "other", "cracked/1.jpg", "review/2.jpg"))


@linux_only
def test_folders_side_by_side_are_one_class_only_if_they_evidently_are(tmp_path):
    dataset = read_folders(touch(tmp_path, "AA/1.jpg", "Aa/1.jpg", "Cat/1.jpg", "cat/1.jpg"))
    assert (dataset.classes, dataset.labels.tolist()) == (["AA", "Aa", "Cat"], [0, 1, 2, 2])


def test_a_list_may_omit_the_ending_if_only_one_file_fits(tmp_path):
    write_shapes(tmp_path, 8, 8, names=("img", "img"))
    put(scene(0), tmp_path / "img" / "0003.jpg")
    (tmp_path / "img" / "0004.png").rename(tmp_path / "img" / "0004.PNG")
    (tmp_path / "img" / "0005.txt").touch()
    (tmp_path / "list.csv").write_text("id,y\n" + "".join(f"img/{n:04},{int(n < 8)}\n" for n in range(16)))
    run = pixlogit.train(tmp_path / "list.csv", target="y", photo_column="id", features="pixels")
    assert list(run.result.data.skipped.values()) == [
        "it could be any of '0003.jpg', '0003.png': give the whole name, with its extension"
    ]
    (tmp_path / "list.csv").write_text("id,y\n" + "".join(f"{n:04},{int(n < 8)}\n" for n in range(16)))
    again = pixlogit.train(tmp_path / "list.csv", target="y", photo_column="id", features="pixels")
    assert again.test == run.test


def test_the_folder_of_a_list_is_found_or_named(cli, tmp_path):
    for folder, seed in (("images/train", 0), ("images/test", 100)):
        for n in range(16):
            put(shape(seed + n, n < 8), f"{folder}/{n}.png")
    Path("lists").mkdir()
    for path in ("list.csv", "lists/list.csv"):
        Path(path).write_text("id,y\n" + "".join(f"{n},{int(n < 8)}\n" for n in range(16)))
    options = ("--target", "y", "--photo-column", "id", "--features", "pixels")
    assert (
        "any of 'images/test', 'images/train'. Name their folder with --photo-folder"
        in cli("train", "list.csv", *options).err
    )
    assert f"no such file in {tmp_path / 'lists'}, or in the folders" in cli("train", "lists/list.csv", *options).err
    assert (
        cli("train", "lists/list.csv", *options, "--photo-folder", "images/train", "--json").json["counts"]["train"]
        == 16
    )
    assert b"images" not in Path("list.pixlogit").read_bytes()
    assert len(rows_of(cli("predict", "list.pixlogit", "lists/list.csv").out)) == 16
    scored = rows_of(cli("predict", "list.pixlogit", "list.csv", "--photo-folder", "images/test").out)
    assert [row["error"] for row in scored] == [""] * 16


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--photo-folder", "images")])
def test_the_photos_of_a_list_may_lie_in_several_folders(cli, options):
    for n in range(30):
        put(shape(n, n < 8), f"images/{'disc' if n < 8 else 'other'}/{n}.png")
    put(shape(99, False), "0.png")  # a stray namesake
    Path("list.csv").write_text("id,y\n" + "".join(f"{n},{int(n < 8)}\n" for n in range(30)))
    arguments = ("list.csv", "--target", "y", "--photo-column", "id", "--features", "pixels", "--json", *options)
    result = cli("train", *arguments).json
    assert (result["counts"]["train"], result["test"]["auc"]) == (30, 1)


def test_one_class_against_the_rest(tmp_path):
    write_shapes(tmp_path, 8, 6, names=("disc", "b"))
    write_shapes(tmp_path, 0, 6, seed=100, names=("disc", "c"))
    run = pixlogit.train(tmp_path, features="pixels", positive="DISC")
    assert (run.model.positive, run.model.negative, run.result.data.y.sum()) == ("disc", "not disc", 8)


@pytest.mark.parametrize(
    "pair",
    [
        *[
            ("hot_dog", "not_hot_dog"),
            ("Hotdog", "not hot dog"),
            ("defective", "non-defective"),
            ("mask", "without_mask"),
        ],
        *[("Yes", "no"), ("TRUE", "false"), ("1", "0"), ("cracked", "good"), ("not_ok", "OK"), ("abnormal", "normal")],
        *[("1_bad", "0_good"), ("BadParts", "GoodParts"), ("porosity", "good_weld"), ("scratch", "no_defect")],
        *[("1 - Yes", "0 - No"), ("+", "-"), ("fraud", "legit"), ("non-compliant", "compliant")],
    ],
)
def test_the_evident_yes(pair):
    assert (evident_positive(pair), evident_positive(pair[::-1])) == (0, 1)


@pytest.mark.parametrize("counts", [(6, 9), (9, 6)])
def test_otherwise_the_rarer_class_is_the_yes(tmp_path, counts):
    run = pixlogit.train(write_shapes(tmp_path, *counts, names=("m", "f")), features="pixels")
    assert run.model.positive == ("m" if counts[0] < counts[1] else "f")
    assert "the rarer class" in str(run)


@linux_only
def test_names_in_any_script_are_kept(cli, tmp_path):
    onnx = pytest.importorskip("onnx")
    write_shapes(tmp_path / "照片 é", 8, 9, names=("热狗", "не хот-дог"))
    put(scene(0), tmp_path / "照片 é" / "热狗" / "café 猫.png")
    put(scene(1), os.fsdecode(os.fsencode(tmp_path / "照片 é" / "热狗") + b"/latin\xe9.png"))
    assert cli("train", "照片 é", "--features", "pixels", "--positive", "热狗").code == 0
    names = {row["item"] for row in rows_of(tmp_path / "照片 é.items.csv")}
    assert {"热狗/café 猫.png", "热狗/latin\\xe9.png"} <= names
    assert "не хот-дог" in (tmp_path / "照片 é.report.html").read_text(encoding="utf-8")
    assert {row["label"] for row in rows_of(cli("predict", "照片 é.pixlogit", "照片 é").out)} == {"热狗", "не хот-дог"}
    assert cli("export", "照片 é.pixlogit").code == 0
    assert "热狗" in [entry.value for entry in onnx.load(tmp_path / "照片 é.onnx").metadata_props]
