"""Training on clips, and labelling their frames."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from clips import discs, write_clip
from samples import kinds, part, put, rows_of, shape

import pixlogit
from pixlogit.photos.read.clip_groups import neighbours_in_time
from pixlogit.photos.read.source import as_photo
from pixlogit.photos.video.variety import varied_frames

NEAR = [*(("long.mp4", "#", time) for time in (0, 9, 11, 600)), *(("short.mp4", ".", time) for time in (0, 1, 4))]


def write_class_folders(root, count, first_seed=0):
    for number in range(2 * count):
        name, sign = [("disc", "#"), ("not_disc", ".")][number % 2]
        write_clip(Path(root, name, f"{number}.mp4"), discs(sign * 6, first_seed + 100 * number), rate=5)


def groups_by_clip(items):
    found = defaultdict(set)
    for row in rows_of(Path(items)):
        found[row["item"].partition("#")[0]].add(row["group"])
    return found


def test_frames_are_taken_where_the_picture_changes_and_also_elsewhere(tmp_path):
    still = discs(".")
    clip = write_clip(tmp_path / "a.mp4", still * 90 + discs("#" * 20) + still * 90, rate=5)
    times = np.array([frame.time for frame in varied_frames(as_photo(clip, 0), 30)])
    assert 14 <= np.sum((times >= 18) & (times <= 22)) <= 19
    assert np.diff([0, *times, 40]).max() < 3


def test_the_threshold_of_good_parts_is_set_without_the_frames_nearby(tmp_path):
    frames = [as_photo(f"{write_clip(tmp_path / name, discs(sign))}#t={time}", 0) for name, sign, time in NEAR]
    near = neighbours_in_time([*frames, as_photo("a.jpg", 0), as_photo("b.jpg", 0)])
    assert [np.flatnonzero(near(place)).tolist() for place in (0, 2, 4, 7)] == [[0, 1], [1, 2], [4, 5], []]


def test_each_clip_is_one_group_beside_the_photos(cli):
    write_class_folders("data", 4)
    put(shape(9000, True), "data/disc/IMG_1.jpg")
    write_clip("data/disc/IMG_1.MOV", discs("####"))
    Path("data/disc/broken.mp4").write_text("no video")
    result = cli("train", "data", "--features", "pixels", "--json").json
    assert "Took 48 frames from 9 clips." in result["notes"]
    assert (result["counts"]["train"], result["counts"]["skipped"]) == (49, 2)
    assert result["test"]["accuracy"] > 0.9
    assert {len(groups) for groups in groups_by_clip("data.items.csv").values()} == {1}
    assert "same_clip" not in [finding["kind"] for finding in result["findings"]]


def test_evaluate_knows_a_training_clip_under_another_name(cli):
    write_class_folders("data", 3)
    write_clip("data/disc/long.mp4", discs("#" * 200), rate=5)
    model = pixlogit.train("data", features="pixels").model
    write_class_folders("new", 1, first_seed=7000)
    assert "leak" not in kinds(pixlogit.evaluate(model, "new"))
    shutil.copy("data/disc/long.mp4", "new/disc/renamed.mp4")
    assert pixlogit.evaluate(model, "new").verdict.level == "stop"


def test_clips_in_a_list_or_a_table(cli):
    write_class_folders("data", 3)
    paths = sorted(Path("data").glob("*/*"))
    Path("list.csv").write_text("file,kind\n" + "".join(f"{path},{path.parent.name}\n" for path in paths))
    by_list = pixlogit.train(paths, [path.parent.name for path in paths], features="pixels")
    by_table = pixlogit.train("list.csv", photo_column="file", target="kind", features="pixels")
    assert by_list.test == by_table.test == pixlogit.train("data", features="pixels").test


def test_one_clip_for_each_class_cannot_show_that_the_classes_were_learned(cli):
    write_clip("data/disc/a.mp4", discs("#" * 60), rate=5)
    write_clip("data/not_disc/b.mp4", discs("." * 60, 100), rate=5)
    verdict = pixlogit.train("data", features="pixels").verdict
    assert verdict.level == "stop"
    assert "knows that recording" in verdict.message


def test_a_labels_file_names_frames_and_one_clip_is_held_out_in_stretches(cli):
    pattern = ("." * 15 + "#" * 15) * 4
    write_clip("a.mp4", discs(pattern), rate=5)
    lines = [f"a.mp4#t={number / 5},{'disc' if sign == '#' else 'not_disc'}," for number, sign in enumerate(pattern)]
    Path("a.labels.csv").write_text("\n".join(["photo,label,audit", *lines]))
    result = cli("train", "a.labels.csv", "--features", "pixels", "-o", "a.pixlogit", "--json").json
    assert result["verdict"]["level"] == "caution"
    assert "but not on another day" in result["verdict"]["message"]
    groups = np.array([row["group"] for row in rows_of(Path("a.items.csv"))])
    assert np.sum(groups[1:] != groups[:-1]) <= 18
    assert result["test"]["accuracy"] > 0.9


def test_a_bare_clip_is_never_taken_for_good_in_silence(cli):
    write_clip("a.mp4", discs("...."))
    said = cli("train", "a.mp4").err
    assert "pixlogit label 'a.mp4'" in said
    assert "--good NAME" in said


@pytest.mark.slow
def test_a_lone_clip_of_defects_is_only_measured(cli, stand_in):
    write_clip("data/good/a.mp4", [part(seed) for seed in range(60)], rate=5)
    write_clip("data/marked/b.mp4", [part(seed, "red", radius=14) for seed in range(100, 110)], rate=5)
    run = pixlogit.train("data", size=112)
    assert run.model.classes == ("good", "defective")
    assert run.to_json()["by_defect"]["marked"]["items"] == 10
    assert "but not on another day" in run.verdict.message
