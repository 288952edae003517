"""Labelling the frames of clips."""

import io
from pathlib import Path

import pytest
from clips import SIZE, write_clip
from PIL import Image
from samples import put, rows_of, scene
from web.client import saved

import pixlogit

pytestmark = pytest.mark.slow

CROP = "64x96+64+0"


def is_dark(time):
    return time % 2 < 1


def write_pile_clip(path="pile.mp4", seconds=60, first_seed=0):
    """Its right half is dark and light in turns."""
    pictures = []
    for number in range(2 * seconds):
        low = 0 if is_dark(number / 2) else 150
        picture = scene(first_seed + number, SIZE)
        picture.paste(scene(first_seed + number, (64, 96), low, low + 100), (64, 0))
        pictures.append(picture)
    return write_clip(path, pictures, rate=2)


def answer(client, count):
    for _ in range(count):
        (photo,) = client.photos()
        client.answer(photo, "disc" if is_dark(float(photo["name"].split()[-2])) else "plain")


def test_from_one_clip_to_a_model_of_its_region(label):
    write_pile_clip()
    client = label("pile.mp4", crop=CROP)
    assert client.json("/state")["total"] == 120
    answer(client, 60)
    (guessed,) = client.photos("oddest")
    for query in ("", "?heat"):
        width, height = Image.open(io.BytesIO(client.call(f"/photo/{guessed['id']}{query}").content)).size
        assert width / height == pytest.approx(2 / 3, abs=0.01)
    finish = client.finish()
    assert finish["error"] is None
    assert "but not on another day" in finish["verdict"]["message"]
    assert pixlogit.load(finish["model"]).scorer.encoder.config.crop == (0.5, 0, 1, 1)

    by_stretch = {}
    for name, row in saved().items():
        by_stretch.setdefault(int(float(name.removeprefix("pile.mp4#t=")) * 30 / 59.501), set()).add(row["audit"])
    assert sorted(map(sorted, {frozenset(marks) for marks in by_stretch.values()})) == [["no"], ["yes"]]
    rows = rows_of(Path(finish["predictions"]))
    right = [(row["action"] == "disc") == is_dark(float(row["item"].partition("=")[2])) for row in rows]
    assert sum(right) >= 110
    client.json("/sort", b"")
    client.until(lambda state: not state["finish"]["doing"])
    assert len(list(Path("pile.sorted").glob("*/pile.mp4-*s.png"))) == 120

    again = label("pile.labels.csv")
    assert (again.session.crop, again.json("/state")["total"]) == (CROP, 120)


def test_in_a_folder_each_clip_is_one_group(label):
    for number in range(3):
        write_pile_clip(f"pile/{number}.mp4", seconds=6, first_seed=100 * number)
    put(scene(999), "pile/IMG_1.jpg")
    write_pile_clip("pile/IMG_1.MOV", seconds=1)
    session = label().session
    assert len(session.pile.photos) == 37
    for number in range(3):
        rows = [row for name, row in session.rows.items() if name.startswith(f"pile/{number}.mp4#")]
        assert (len(rows), len(set(session.index.groups[rows]))) == (12, 1)


def test_clips_in_class_folders_start_with_their_labels(label):
    for number, name in enumerate(["disc", "plain"]):
        write_pile_clip(f"pile/{name}/a.mp4", seconds=3, first_seed=100 * number)
    assert [one["count"] for one in label(classes=()).json("/state")["classes"]] == [6, 6]
