"""From scored frames to events, and their page."""

import gc
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from clips import SIZE, discs, write_clip
from PIL import Image
from samples import cases, part, put, rows_of, shape

import pixlogit
from pixlogit.core.prediction import Prediction
from pixlogit.photos.read.source import Photo
from pixlogit.photos.video.events import ScoredFrame, stretches_in
from pixlogit.report import timeline

PATTERN = "." * 14 + "#" * 21 + "." * 10 + "##" + "." * 13  # at 10 frames a second
EVENTS = [("not_disc", 0, 1.4), ("disc", 1.4, 3.5), ("not_disc", 3.5, 4.5), ("disc", 4.5, 4.7), ("not_disc", 4.7, 6)]


@pytest.fixture
def model_file(shapes_model, cli):
    shapes_model.save("m.pixlogit")
    return "m.pixlogit"


def scored(signs):
    """Five a second. A capital is far from any other action, and a small letter near them all. A ? is r, near y."""
    for number, sign in enumerate(signs):
        photo = Photo("clip", time=number / 5, until=(number + 1) / 5)
        action = sign.lower().replace("?", "r")
        columns = Prediction("clip", 0.5, action, False)._asdict() | {"action": action}
        (prediction,) = Prediction.of_each({name: [value] for name, value in columns.items()})
        near = {action} if sign.isupper() else set("yr" if sign == "?" else "nyr")
        yield ScoredFrame(SimpleNamespace(photos=[photo]), prediction, near, sign.isupper())


@pytest.mark.parametrize(
    ("signs", "events"),
    [
        ("NNyNN", "nnnnn"),
        ("NNYNN", "nnynn"),
        ("YYnYY", "yyyyy"),
        ("YYNYY", "yynyy"),
        ("NyyYnN", "nyyynn"),
        ("NynynynynN", "nnnnnnnnnn"),
        ("NyyyyN", "nnnnnn"),
        ("NyyyyyN", "nyyyyyn"),
        ("NryyryyN", "nnyyyyyn"),
        ("yNN", "nnn"),
        ("YNN", "ynn"),
        ("rYY", "yyy"),
        ("NNy", "nnn"),
        ("yy", "yy"),
        ("N?YY", "nyyy"),
        ("NRYY", "nryy"),
        ("N?NN", "nrnn"),
        ("N?????YY", "nrrrrryy"),
    ],
)
def test_hysteresis(signs, events):
    found = list(stretches_in(scored(signs), passing="n"))
    assert [one.start for one in found] == [0, *(one.end for one in found[:-1])]
    assert "".join(one.surest.prediction.action * round(5 * (one.end - one.start)) for one in found) == events
    assert len(found) == len(re.findall(r"(.)\1*", events))


def test_a_hold_joins_events_and_outlasts_the_last():
    found = stretches_in(scored("NYNNYNNNNRN"), passing="n", hold=0.4)
    assert [(one.surest.prediction.action, one.end) for one in found] == [
        ("n", 0.2),
        ("y", 1.4),
        ("n", 1.8),
        ("r", 2.2),
    ]


def test_ctrl_c_in_a_program_first_gives_the_open_event():
    def interrupted():
        yield from scored("NNYY")
        raise KeyboardInterrupt

    found = []
    with pytest.raises(KeyboardInterrupt):
        found.extend(stretches_in(interrupted(), "n"))
    assert [(one.start, one.end) for one in found] == [(0, 0.4), (0.4, 0.8)]


def test_a_real_score_just_past_the_threshold_starts_no_event(shapes_model, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", discs("......##......"))
    disc = max(one.probability for one in shapes_model.predict(clip))
    odds = disc / (1 - disc)

    def actions(times_the_threshold):
        threshold = odds / (odds + times_the_threshold)
        assert "disc" in [one.label for one in shapes_model.predict(clip, threshold=threshold)]
        return [event.action for event in shapes_model.events(clip, threshold=threshold)]

    assert actions(2) == ["not_disc"]
    assert actions(5) == ["not_disc", "disc", "not_disc"]


@pytest.mark.parametrize("way", ["plain", "turned", "varying"])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mov", "libx265"), ("a.webm", "libvpx-vp9"), ("a.mkv", "mjpeg")]
)
def test_known_photos_give_their_events(shapes_model, tmp_path, name, codec, way):
    pictures = discs(PATTERN)
    options = {}
    if way == "turned":
        pictures = [picture.rotate(90, expand=True) for picture in pictures]
        options["prepare"] = lambda stream: stream.set_display_rotation(-90)
    if way == "varying":
        kept = [n for n in range(len(PATTERN)) if PATTERN[n] != PATTERN[n - 1] or n % 7 in (0, 1, 4) or n > 43]
        pictures = [pictures[n] for n in kept]
        options["times"] = [n / 10 for n in kept]
    events = list(shapes_model.events(write_clip(tmp_path / name, pictures, codec=codec, **options)))
    assert [event.action for event in events] == [action for action, *_ in EVENTS]
    found = [(event.start, event.end) for event in events]
    assert np.abs(np.array(found) - [times for _, *times in EVENTS]).max() < 0.201
    assert all(event.start <= event.time < event.end for event in events)


def test_the_command_saves_the_surest_frame_of_each_event(cli, model_file):
    write_clip("in/a.mp4", discs(PATTERN))
    write_clip("in/b.mp4", discs("...."))
    put(shape(1, True), "in/photo.jpg")
    Path("in/c.mp4").write_text("no video")
    result = cli("predict", model_file, "in", "--events", "--sort-into", "to", "--heat-maps", "maps")
    *rows, other, broken = rows_of(result.out)
    assert list(other)[:6] + list(other)[-1:] == ["item", "start", "end", "label", "probability", "time", "action"]
    assert (other["item"], float(other["start"]), float(other["end"])) == ("in/b.mp4", 0, 0.4)
    assert (broken["start"], broken["action"], bool(broken["error"])) == ("", "review", True)
    assert "other files are skipped" in result.err
    frames = rows_of(cli("predict", model_file, "in/a.mp4").out)
    assert rows[1]["probability"] == max(row["probability"] for row in frames if float(row["time"]) < 4)
    assert [len(list(Path(folder).iterdir())) for folder in ("to/disc", "to/not_disc", "maps")] == [2, 4, 2]
    assert Image.open(rows[1]["destination"]).size == SIZE
    assert [bool(row["heat_map"]) for row in rows] == [False, True, False, True, False]
    in_json = cli("predict", model_file, "in/a.mp4", "--events", "--json").json["events"]
    assert in_json == [event.to_dict() for event in pixlogit.load(model_file).events("in/a.mp4")]


def test_events_need_a_video_and_a_model_of_photos(cli, model_file):
    put(shape(1, True), "a.jpg")
    result = cli("predict", model_file, "a.jpg", "--events")
    assert (result.code, result.out) == (1, "")
    assert "no video among the inputs" in result.err
    with pytest.raises(pixlogit.PixlogitError, match="for tables"):
        pixlogit.train(cases(100), target="y").model.events("a.mp4")


def test_a_covered_camera_is_an_event_to_review(shapes_model, tmp_path):
    pictures = [*discs("...."), *[Image.new("RGB", SIZE)] * 2, *discs("....")]
    events = shapes_model.events(write_clip(tmp_path / "a.mp4", pictures))
    assert [event.action for event in events] == ["not_disc", "review", "not_disc"]


@pytest.mark.slow
def test_good_parts_alone_give_events_by_the_anomaly_score(stand_in, cli):
    write_clip("running.mp4", [part(seed) for seed in range(120)], rate=5)
    assert cli("train", "running.mp4", "--good", "ok", "--size", 112).code == 0
    later = [part(500 + n) for n in range(12)]
    later[6].paste(Image.fromarray(np.indices((42, 42)).sum(axis=0) // 3 % 2 == 0), (28, 28))
    write_clip("a.mp4", later, rate=5)
    rows = rows_of(cli("predict", "running.pixlogit", "a.mp4", "--events").out)
    assert [(row["action"], float(row["start"])) for row in rows] == [("ok", 0), ("defective", 1.2), ("ok", 1.4)]
    assert cli("predict", "running.pixlogit", "a.mp4", "--events", "-o", "a.html").code == 0
    assert "the anomaly score is" in Path("a.html").read_text()


def test_the_page_shows_each_event_and_keeps_names_as_text(cli, model_file, page):
    write_clip("a & 'b'.mp4", discs(PATTERN))
    assert cli("predict", model_file, "a & 'b'.mp4", "--events", "-o", "events.html").code == 0
    assert "a &amp; &#39;b&#39;.mp4" in Path("events.html").read_text()
    page.goto(Path("events.html").absolute().as_uri())
    assert page.locator("figure img").count() == page.locator("svg rect").count() == 5
    page.locator("svg rect").nth(1).click()
    assert page.locator("figure:target figcaption").inner_text().startswith("disc, 1.4 s to 3.6 s")


def test_a_long_timeline_stays_small_and_keeps_a_single_peak():
    clip = timeline._Line(0.2)
    for number in range(50_000):
        clip.add(number / 5, 0.9 if number == 31_234 else 0.1)
    assert len(clip.bins) <= 1000
    (peak,) = [place for place, (_, high) in clip.bins.items() if high == 0.9]
    assert peak * clip.bin_seconds == pytest.approx(31_234 / 5, abs=clip.bin_seconds)
    assert [*map(timeline.clock, (0, 14.4, 125.2, 3725))] == ["0 s", "14.4 s", "2:05.2", "1:02:05"]


def test_frames_are_let_go_as_the_clip_goes_on(shapes_model, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", discs("." * 150 + "#" * 150), rate=5)

    def held():
        return sum(isinstance(one, Photo) and one.until is not None for one in gc.get_objects())

    assert max(held() for _ in shapes_model.events(clip)) < 140
