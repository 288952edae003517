"""A video's frames: their times, their pixels, and what goes wrong with the file."""

import socket
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import SIZE, discs, write_clip
from PIL import Image
from samples import put, rows_of, scene, shape

import pixlogit
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.source import content, photos_in
from pixlogit.photos.video.clips import photos_and_frames

PICTURE = scene(3, SIZE, low=0, high=256)
LOSSLESS = {"format": "yuv444p", "options": {"crf": "0"}}


@pytest.fixture
def model_file(shapes_model, cli):
    shapes_model.save("m.pixlogit")
    return "m.pixlogit"


def frames(path, fps=1000):
    return list(photos_and_frames(path, fps))


def gap(image, wanted):
    assert image.size == wanted.size
    return np.abs(np.asarray(image, float) - np.asarray(wanted)).mean()


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709", "BT2020"])
@pytest.mark.parametrize("colour_range", ["MPEG", "JPEG"])
def test_the_colour_matrix_and_range_are_obeyed(tmp_path, matrix, colour_range):
    clip = write_clip(
        tmp_path / "a.mp4", [PICTURE] * 2, dst_colorspace=matrix, dst_color_range=colour_range, **LOSSLESS
    )
    assert gap(frames(clip)[0].image, PICTURE) < 0.7


def test_high_dynamic_range_becomes_ordinary_colour(tmp_path):
    ordinary = av.VideoFrame.from_image(PICTURE)
    ordinary.color_trc = ordinary.color_primaries = 1
    as_stored = ordinary.reformat(format="rgb24", dst_color_trc=18, dst_color_primaries=9).to_image()

    def mark(stream):
        stream.codec_context.color_trc = 18
        stream.codec_context.color_primaries = 9

    tags = {"format": "yuv420p10le", "dst_colorspace": "BT2020"}
    frame, *_ = frames(write_clip(tmp_path / "a.mov", [as_stored] * 5, codec="libx265", prepare=mark, **tags))
    assert gap(frame.image, PICTURE) < gap(as_stored, PICTURE) / 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_turned_or_mirrored_clip_is_set_upright(tmp_path, degrees, mirrored):
    """PyAV's angle is counter-clockwise, and its flip follows the turn."""
    clip = write_clip(
        tmp_path / "a.mp4",
        [PICTURE] * 2,
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
        **LOSSLESS,
    )
    shown = PICTURE.rotate(degrees, expand=True)
    shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else shown
    assert [gap(frame.image, shown) < 0.7 for frame in frames(clip)] == [True, True]


def test_wide_pixels_are_stretched(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    clip = write_clip(tmp_path / "a.mp4", [PICTURE.resize((64, 96))], prepare=widen, **LOSSLESS)
    assert gap(frames(clip)[0].image, PICTURE) < 1.5


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    def name(stream):
        stream.metadata["title"] = "Forderband"
        stream.container.metadata["title"] = "Forderband"

    clip = write_clip(tmp_path / "a.avi", discs("..."), codec="mjpeg", prepare=name)
    assert clip.read_bytes().count(b"Forderband") == 2
    clip.write_bytes(clip.read_bytes().replace(b"Forderband", "Förderband".encode("latin-1")))
    assert [frame.error for frame in frames(clip)] == [None] * 3


def test_times_are_the_files_own_at_a_varying_rate(tmp_path):
    times = [0, 0.04, 0.08, 0.21, 0.3, 1.5, 1.55, 1.6, 4.0]
    clip = write_clip(tmp_path / "a.mkv", discs("." * len(times)), times)
    assert [frame.time for frame in frames(clip)] == times
    assert [frame.time for frame in frames(clip, fps=5)] == [0, 0.21, 1.5, 1.6, 4.0]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ts", "libx264"), ("a.avi", "libx264"), ("a.avi", "mjpeg"), ("a.h264", "libx264"), ("a.wmv", "wmv2")],
)
def test_other_containers_count_from_zero_and_find_a_frame_again(tmp_path, name, codec):
    clip = write_clip(tmp_path / name, discs("." * 150), codec=codec)
    found = frames(clip, fps=0.25)
    assert [(frame.time, frame.error) for frame in found] == [(pytest.approx(n, abs=0.11), None) for n in (0, 4, 8, 12)]
    (named,) = photos_in(f"{clip}#t={found[3].time}")
    assert gap(decode(content(named), None).image, found[3].image) == 0


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.mpg", "mpeg2video")])
def test_frames_that_are_stored_out_of_order_keep_their_times(tmp_path, name, codec):
    pictures = [picture for picture in discs("." * 10) for _ in range(10)]
    clip = write_clip(tmp_path / name, pictures, codec=codec, rate=25, options={"bf": "2"})
    assert np.abs([frame.time for frame in frames(clip)] - np.arange(100) / 25).max() < 0.041


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_clip_that_starts_late_is_whole(tmp_path, name):
    clip = write_clip(tmp_path / name, discs("." * 30), [100 + number / 10 for number in range(30)])
    assert [(frame.time, frame.error) for frame in frames(clip, fps=1)] == [(0, None), (1, None), (2, None)]


def test_joined_recordings_run_on(tmp_path):
    part = write_clip(tmp_path / "a.ts", discs("." * 20)).read_bytes()
    (tmp_path / "both.ts").write_bytes(2 * part)
    found = frames(tmp_path / "both.ts")
    assert {frame.error for frame in found} == {None}
    times = [frame.time for frame in found]
    assert times == sorted(set(times))
    assert times[-1] == pytest.approx(3.9, abs=0.25)


def test_a_frame_scores_as_its_saved_copy_and_as_its_name(cli, model_file):
    write_clip("a.mp4", discs("..##" * 40), options={"g": "30"})
    rows = rows_of(cli("predict", model_file, "a.mp4", "--fps", 0.4, "--sort-into", "to").out)
    assert [float(row["time"]) for row in rows] == [2.5 * n for n in range(7)]
    assert list(rows[0])[-1] == "action"
    for names in ([row["destination"] for row in rows], [f"a.mp4#t={float(row['time']) + 0.05}" for row in rows]):
        again = rows_of(cli("predict", model_file, *names).out)
        assert [row["probability"] for row in again] == [row["probability"] for row in rows]
    trace = cli("explain", model_file, "a.mp4#t=15", "--json").json
    assert trace["probability"] == pytest.approx(float(rows[-1]["probability"]), abs=1e-5)
    assert "no frame at 99 s" in cli("explain", model_file, "a.mp4#t=99").err
    assert "name one of its frames" in cli("explain", model_file, "a.mp4").err


def test_python_gives_the_same_frames(shapes_model, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", discs("....####"))
    predictions = shapes_model.predict(clip)
    assert [(one.time, one.label) for one in predictions] == [
        (0, "not_disc"),
        (0.2, "not_disc"),
        (0.4, "disc"),
        (0.6, "disc"),
    ]
    assert predictions.to_polars()["time"].to_list() == [0, 0.2, 0.4, 0.6]
    assert [one.time for one in shapes_model.stream(str(clip), fps=2)] == [0, 0.5]


def test_a_folder_has_its_videos_beside_its_photos_but_not_those_of_live_photos(cli, model_file):
    put(shape(1, True), "in/IMG_1.jpg")
    write_clip("in/IMG_1.MOV", discs("####"))
    write_clip("in/belt.mov", discs("...."))
    rows = rows_of(cli("predict", model_file, "in", "--sort-into", "to").out)
    assert [(row["item"], row["time"], row["label"]) for row in rows] == [
        ("in/IMG_1.MOV", "", ""),
        ("in/IMG_1.jpg", "", "disc"),
        ("in/belt.mov", "0.000000", "not_disc"),
        ("in/belt.mov", "0.200000", "not_disc"),
    ]
    assert sorted(path.name for path in Path("to/disc").iterdir()) == ["IMG_1.MOV", "IMG_1.jpg"]
    Path("in/belt.mov").unlink()
    assert "time" not in rows_of(cli("predict", model_file, "in").out)[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_file_gives_its_frames_and_then_an_error(cli, model_file, name):
    muxing = {"movflags": "faststart"} if name == "a.mp4" else None
    whole = write_clip(name, discs("#" * 60), muxing=muxing).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    result = cli("predict", model_file, name)
    *scored, last = rows_of(result.out)
    assert result.code == 0
    assert 10 < len(scored) < 20
    assert {row["label"] for row in scored} == {"disc"}
    assert ("cut short" in last["error"], last["action"]) == (True, "review")


def test_a_hole_in_the_middle_loses_only_its_frames(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", discs("#" * 60), options={"g": "5"})
    data = bytearray(clip.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 5000] = bytes(5000)
    clip.write_bytes(data)
    *scored, last = frames(clip)
    assert 45 < len(scored) < 60
    assert scored[-1].time == 5.9
    assert last.error.startswith("damaged")


@pytest.mark.parametrize("data", [b"", b"no video", "without its index"])
def test_a_file_that_gives_no_frame_fails_clearly(cli, model_file, data):
    Path("a.mp4").write_bytes(
        data if isinstance(data, bytes) else write_clip("a.mp4", discs("#" * 9)).read_bytes()[:9000]
    )
    result = cli("predict", model_file, "a.mp4")
    assert (result.code, len(rows_of(result.out))) == (1, 1)
    assert "not a video" in result.err


def test_too_large_a_frame_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.read.video.MAX_FRAME_PIXELS", 10_000)
    (only,) = frames(write_clip(tmp_path / "a.mp4", [PICTURE]))
    assert "the limit" in only.error


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{}/a.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.mp4\nfile http://{}/a.mp4\n",
        "v=0\nc=IN IP4 127.0.0.1\nm=video 5004 RTP/AVP 96\na=control:rtsp://{}/a\n",
    ],
)
def test_a_playlist_opens_nothing(tmp_path, text):
    write_clip(tmp_path / "other.mp4", [PICTURE])
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / "a.mp4").write_text(text.format(f"127.0.0.1:{server.getsockname()[1]}"))
        (only,) = frames(tmp_path / "a.mp4")
        assert "not a video" in only.error
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_without_the_extra_a_named_video_gets_the_command_and_others_a_note(cli, model_file, shapes, monkeypatch):
    put(shape(1, True), "in/disc/a.jpg")
    write_clip("in/disc/b.mp4", discs("##"))
    monkeypatch.setitem(sys.modules, "av", None)
    for command in (["predict", model_file], ["predict", model_file, "--events"], ["train"], ["label"]):
        result = cli(*command, "in/disc/b.mp4")
        assert (result.code, result.out) == (1, "")
        assert 'pip install ".[video]"' in result.err
    result = cli("predict", model_file, "in")
    assert [row["item"] for row in rows_of(result.out)] == ["in/disc/a.jpg"]
    assert "Skipping the videos" in result.err
    assert "Skipping the videos" in cli("evaluate", model_file, "in").err


def test_options_that_do_not_fit_are_refused(cli, model_file):
    write_clip("a.mp4", discs("##"))
    assert "--fps is 0" in cli("predict", model_file, "a.mp4", "--fps", 0).err
    assert "add --events" in cli("predict", model_file, "a.mp4", "-o", "a.html").err
    assert "names a video" in cli("predict", model_file, "a.mp4", "-o", "b.mp4").err
    with pytest.raises(pixlogit.PixlogitError, match="exactly one"):
        pixlogit.load(model_file).predict_one(write_clip("b.mp4", discs("####")))
