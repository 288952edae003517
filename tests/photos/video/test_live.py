"""Live sources, against a camera that the test itself serves on loopback."""

import logging
import signal
import subprocess
import sys
import time
import traceback
from itertools import islice
from pathlib import Path

import pytest
from clips import Camera, discs
from samples import COMMAND, cases, posix_only, rows_of, wait_until

import pixlogit
from pixlogit.photos.video import live
from pixlogit.support.errors import without_passwords

pytestmark = pytest.mark.slow

PICTURES = discs("." * 20 + "#" * 20)  # a second of each


def test_a_slow_reader_gets_the_newest_frame_and_is_told_of_the_rest(shapes_model, caplog):
    caplog.set_level(logging.INFO, "pixlogit")
    with Camera(PICTURES) as camera:
        stream = shapes_model.stream(camera.address)
        first = next(stream)
        time.sleep(2)
        second = next(stream)
        stream.close()
    assert second.time - first.time > 1.5
    wait_until(lambda: "Answered 2 frames" in caplog.text)
    assert int(caplog.text.split("dropped ")[1].split()[0]) >= 7


def test_it_reconnects_and_tells_of_the_gap(shapes_model):
    with Camera(PICTURES) as camera:
        stream = shapes_model.stream(camera.address)
        before = list(islice(stream, 3))
        camera.hang_up()
        gap = next(one for one in stream if one.error)
        after = list(islice(stream, 3))
        stream.close()
    assert (camera.connections, gap.action) == (2, "review")
    assert all(one.label for one in before + after)
    assert before[-1].time < gap.time <= after[0].time


def test_silence_is_a_break_and_gives_no_old_frame(shapes_model, monkeypatch):
    monkeypatch.setattr(live, "_SECONDS_OF_SILENCE", 2.0)
    with Camera(PICTURES) as camera:
        stream = shapes_model.stream(camera.address)
        last = list(islice(stream, 3))[-1]
        camera.is_silent = True
        gap = next(one for one in stream if one.error)
        stream.close()
    assert gap.time < last.time + 1.5


@posix_only
@pytest.mark.parametrize("output", ["events.csv", "events.html"])
def test_ctrl_c_closes_the_open_event_and_no_output_has_the_password(shapes_model, tmp_path, output):
    shapes_model.save(tmp_path / "m")
    with Camera(discs("." * 40 + "#" * 600), login="admin:s3cr@t") as camera:
        address = f"rtsp://admin:s3cr@t@{camera.host}/live?password=s3cr"
        command = [COMMAND, "predict", "m", address, "--events", "-o", output, "--sort-into", "to"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: list(tmp_path.glob("to/not_disc/*.png")))
            process.send_signal(signal.SIGINT)
            said = process.stderr.read()
    assert process.returncode == 0, said
    assert len(list(tmp_path.glob("to/disc/*.png"))) == 1
    written = (tmp_path / output).read_text()
    assert "s3cr" not in said + written + str(list(tmp_path.rglob("*")))
    assert "dropped" in said
    if output.endswith(".csv"):
        closed, still_open = rows_of(written)
        assert (closed["action"], still_open["action"]) == ("not_disc", "disc")
        assert float(still_open["end"]) > float(closed["end"]) == float(still_open["start"])


def test_rows_are_written_as_they_come_until_the_command_is_stopped(shapes_model, tmp_path):
    shapes_model.save(tmp_path / "m")
    with Camera(PICTURES) as camera:
        command = [COMMAND, "predict", tmp_path / "m", camera.address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            lines = list(islice(process.stdout, 13))
            process.terminate()
    rows = rows_of("".join(lines))
    assert {row["action"] for row in rows} == {"disc", "not_disc"}
    assert float(rows[-1]["time"]) >= 2.2 - 0.001


def test_a_wrong_password_fails_at_once_and_is_not_shown(shapes_model):
    with Camera(PICTURES, login="admin:right") as camera, pytest.raises(pixlogit.PixlogitError, match="401") as caught:
        next(shapes_model.stream(f"rtsp://admin:{'mis' + 'taken'}@{camera.host}/live"))
    assert "mistaken" not in "".join(traceback.format_exception(caught.value))


def test_no_refusal_shows_a_password(cli, shapes_model):
    shapes_model.save("m")
    pixlogit.train(cases(100), target="y").model.save("t")
    with Camera(PICTURES) as camera:
        address = f"rtsp://admin:s3cret@{camera.host}/live"
        for arguments in (
            ["predict", "m", address, "a.jpg"],
            ["predict", "m", address, "--watch"],
            ["predict", "m", address.replace("s3cret", "s3cret/#?")],
            ["predict", "t", address],
            ["predict", address, "m"],
            ["explain", "m", address],
            ["evaluate", "m", address],
            ["train", address],
            ["label", address],
            ["info", "m", address],
        ):
            result = cli(*arguments)
            assert result.code
            assert "s3cret" not in result.out + result.err, arguments
        with pytest.raises(pixlogit.PixlogitError, match="never ends"):
            shapes_model.predict(address)
        assert camera.connections == 0


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://me:a@b c@cam/1", "rtsp://cam/1"),
        ("rtsp://cam/user=me&password=x&channel=1", "rtsp://cam/user=me&password=***&channel=1"),
        ("See https://me:x@host/a@2x.jpg.", "See https://host/a@2x.jpg."),
        ("photos/passed=yes/a@2x.jpg", "photos/passed=yes/a@2x.jpg"),
        ("C:/photos/passed=yes/a.jpg", "C:/photos/passed=yes/a.jpg"),
        ("s3://bucket/passed=yes/a.jpg", "s3://bucket/passed=yes/a.jpg"),
    ],
)
def test_only_passwords_are_hidden(text, shown):
    assert without_passwords(text) == shown


def test_a_camera_is_read_like_a_stream(shapes_model, monkeypatch):
    """FFmpeg's test pattern stands in for the device."""
    monkeypatch.setattr(live, "_source", lambda _: ("testsrc=size=64x48:rate=20,realtime", "lavfi", {}))
    assert [one.item for one in islice(shapes_model.stream("camera:0"), 3)] == ["camera:0"] * 3


@pytest.mark.skipif(sys.platform != "linux" or Path("/dev/video99").exists(), reason="needs a missing device")
def test_a_camera_that_is_not_there(cli, shapes_model):
    shapes_model.save("m")
    result = cli("predict", "m", "camera:99")
    assert (result.code, result.out) == (1, "")
    assert "Cannot open camera:99" in result.err


def test_a_crash_of_the_receiver_is_not_taken_for_the_end_of_the_stream(shapes_model, monkeypatch):
    def out_of_memory(address):
        raise MemoryError

    monkeypatch.setattr(live, "_opened", out_of_memory)
    with pytest.raises(MemoryError):
        list(shapes_model.stream("camera:0"))
