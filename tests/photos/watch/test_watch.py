import json
import os
import queue
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image
from samples import COMMAND, linux_only, posix_only, put, rows_of, scene, shape

import pixlogit

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _model(shapes_model, cli):
    shapes_model.save("m.pixlogit")
    Path("in").mkdir()


@contextmanager
def running(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, "predict", "m.pixlogit", *arguments], encoding="utf-8", **pipes) as process:
        process.lines = queue.Queue()
        process.messages = []
        readers = [
            threading.Thread(target=lambda: [*map(process.lines.put, process.stdout)]),
            threading.Thread(target=lambda: [*map(process.messages.append, process.stderr)]),
        ]
        for reader in readers:
            reader.start()
        try:
            yield process
        finally:
            process.kill()
            for reader in readers:
                reader.join()
        assert "Traceback" not in "".join(process.messages)


def rows_soon(path, count):
    deadline = time.monotonic() + 20
    while not (Path(path).exists() and len(rows := rows_of(Path(path))) >= count):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return rows


def test_each_photo_is_handled_once_when_it_is_whole_also_across_a_restart(cli):
    put(shape(900, True), "in/before.png")
    data = put(shape(901, False), "slow.jpg", quality=95).read_bytes()
    options = ("in", "--watch", "-o", "out.csv", "--sort-into", "in/sorted")
    with running(*options):
        rows_soon("out.csv", 1)
        assert "Another pixlogit" in cli("predict", "m.pixlogit", *options).err
        Path("in/slow.jpg").write_bytes(data[:900])
        Path("in/filled.jpg").write_bytes(data[:900].ljust(len(data) + 5000, b"\0"))
        Path("in/next.jpg.part").write_bytes(data)
        put(shape(902, True), "in/sub/a.png")
        rows_soon("out.csv", 2)
        time.sleep(2.3)  # longer than any format is waited for
        for name in ("slow", "filled"):
            Path(f"in/{name}.jpg").write_bytes(data)
        Path("in/next.jpg.part").rename("in/next.jpg")
        rows_soon("out.csv", 5)
        time.sleep(0.2)
    os.utime("in/before.png")
    put(shape(903, False), "in/sub/a.png")  # another photo under a name that was handled
    with running(*options):
        rows = rows_soon("out.csv", 6)
        Path("out.csv").rename("yesterday.csv")
        put(shape(904, True), "in/last.png")
        rows += rows_soon("out.csv", 1)
    assert sorted(row["item"][3:] for row in rows) == sorted(
        ["before.png", "sub/a.png", "slow.jpg", "filled.jpg", "next.jpg", "sub/a.png", "last.png"]
    )
    assert not any(row["error"] for row in rows)
    assert Path("in/sorted/not_disc/slow.jpg").read_bytes() == data


def test_a_file_that_never_becomes_whole_gets_an_error_row(cli, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    for module in ("completeness", "watcher"):
        monkeypatch.setattr(f"pixlogit.photos.watch.{module}.QUIET", 0.1)
        monkeypatch.setattr(f"pixlogit.photos.watch.{module}.GIVEN_UP", 0.3)
    monkeypatch.setattr("pixlogit.photos.watch.journal.Journal.add", stop)
    Path("in/a.jpg").write_bytes(b"\xff\xd8\xff")
    row = json.loads(cli("predict", "m.pixlogit", "in", "--watch", "--json").out)
    assert (row["action"], row["error"][:7]) == ("review", "damaged")


def test_each_path_on_standard_input_is_answered_at_once():
    put(shape(900, True), "a b.png")
    with running("-") as process:
        answers = []
        for line in ("\ufeffa b.png\r\n", '\n"a b.png"\n', "gone.png\n"):
            process.stdin.write(line)
            process.stdin.flush()
            answers += [process.lines.get(timeout=20) for _ in range(1 if answers else 2)]
        process.stdin.close()
        assert process.wait() == 0
    assert [row["action"] for row in rows_of("".join(answers))] == ["disc", "disc", "review"]


@pytest.mark.parametrize("band", [(0.8, 0.2), (20, 80), 0.2, "0.2,0.8", ("0.2", "0.8")])
def test_python_refuses_what_is_no_band(band):
    with pytest.raises(pixlogit.PixlogitError, match="the lower first"):
        pixlogit.load("m.pixlogit").predict(shape(900, True), review=band)


def test_links_and_a_band_for_review(cli):
    put(shape(900, True), "in/a.png")
    put(shape(901, False), "in/b.png")
    put(scene(0).resize((1, 1)), "in/blank.png")
    rows = rows_of(cli("predict", "m.pixlogit", "in", "--sort-into", "out", "--link", "--review", "0.5,1").out)
    assert [(row["action"], list(row)[-1]) for row in rows] == [(a, "action") for a in ("review", "not_disc", "review")]
    assert rows[0]["label"] == "disc"
    assert Path("out/review/a.png").samefile("in/a.png")
    assert Path("out/not_disc/b.png").samefile("in/b.png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in", "--review", "0.8,0.2"], "the lower first"),
        (["in", "--link"], "--sort-into"),
        (["in", "-"], "stands alone"),
        (["gone", "--watch"], "is none"),
        (["in", "--watch", "-o", "other.csv"], "something else"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("other.csv").write_text("mine\n")
    assert message in cli("predict", "m.pixlogit", *arguments).err
    assert Path("other.csv").read_text() == "mine\n"


def said_soon(process, text):
    deadline = time.monotonic() + 20
    while text not in "".join(process.messages):
        assert time.monotonic() < deadline, process.messages
        time.sleep(0.02)


def test_what_was_scored_is_what_is_copied(cli, monkeypatch):
    from pixlogit.photos.sort.sorter import Sorter

    scored = put(shape(900, False), "in/a.png").read_bytes()
    place = Sorter.place

    def after_the_camera(self, photo, label):
        put(shape(901, True), "in/a.png")
        return place(self, photo, label)

    monkeypatch.setattr(Sorter, "place", after_the_camera)
    for options in (["--sort-into", "copies"], ["--sort-into", "links", "--link"]):
        Path("in/a.png").write_bytes(scored)
        cli("predict", "m.pixlogit", "in", *options)
        assert Path(options[1], "not_disc", "a.png").read_bytes() == scored


@pytest.mark.parametrize("name", ["frame.bmp", "frame.tif", "frame.pgm", "frame.jpg"])
def test_every_frame_of_a_camera_that_reuses_its_name_is_scored(name):
    put(shape(899, True), "in/first.png")
    frames = [put(shape(900 + n % 4, n % 2), f"{n}/{name}").read_bytes() for n in range(6)]
    with running("in", "--watch", "-o", "out.csv", "--sort-into", "out"):
        rows_soon("out.csv", 1)
        for frame in frames:
            Path("in", name).write_bytes(frame)
            time.sleep(0.7)
        rows = rows_soon("out.csv", 7)[1:]
    assert [row["label"] for row in rows] == ["not_disc", "disc"] * 3
    assert [Path(row["destination"]).read_bytes() for row in rows] == frames


@pytest.mark.parametrize("name", ["frame.bmp", "frame.pgm"])
def test_a_black_frame_is_not_taken_for_the_start_of_the_next(name):
    put(shape(899, True), "in/first.png")
    frames = [Image.new("RGB", (64, 48)), shape(900, True)]
    with running("in", "--watch", "-o", "out.csv"):
        rows_soon("out.csv", 1)
        for frame in frames:
            put(frame, f"in/{name}")
            time.sleep(0.7)
        assert [row["action"] for row in rows_soon("out.csv", 3)[1:]] == ["review", "disc"]


def test_a_photo_that_is_half_written_over_another_is_not_scored():
    frames = [put(shape(900 + n, n % 2), f"{n}.bmp").read_bytes() for n in range(3)]
    Path("in/a.bmp").write_bytes(frames[0])
    with running("in", "--watch", "-o", "out.csv", "--sort-into", "out"):
        for count, frame in enumerate(frames[1:], 1):
            rows_soon("out.csv", count)
            with Path("in/a.bmp").open("r+b", buffering=0) as file:
                file.write(frame[:4000])
                time.sleep(0.2)
                file.write(frame[4000:])
        rows = rows_soon("out.csv", 3)
    assert [Path(row["destination"]).read_bytes() for row in rows] == frames


def test_a_photo_that_is_soon_removed_gets_its_row_and_one_that_is_renamed_gets_one():
    put(shape(899, True), "in/first.png")
    with running("in", "--watch", "-o", "out.csv"):
        rows_soon("out.csv", 1)
        put(shape(900, True), "in/removed.tif")
        put(shape(901, False), "in/writing.tif")
        time.sleep(0.7)
        Path("in/removed.tif").unlink()
        Path("in/writing.tif").rename("in/done.tif")
        assert [row["item"] for row in rows_soon("out.csv", 3)[1:]] == ["in/removed.tif", "in/done.tif"]


@pytest.mark.parametrize("order", [1, -1], ids=["after its photo", "before its photo"])
def test_a_side_file_follows_its_own_photo_also_across_a_restart(order):
    photos = [put(shape(900 + n, n % 2), f"{n}.png").read_bytes() for n in range(4)]
    for numbers in ([0, 1], [2, 3]):
        with running("in", "--watch", "-o", "out.csv", "--sort-into", "out") as process:
            said_soon(process, "Watching")
            for n in numbers:
                for name, data in [("in/a.png", photos[n]), ("in/a.json", b"%d" % n)][::order]:
                    Path(name).write_bytes(data)
                    time.sleep(0.8)
            rows = rows_soon("out.csv", numbers[-1] + 1)
    assert [Path(row["destination"]).with_suffix(".json").read_text() for row in rows] == ["0", "1", "2", "3"]


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_stopping_gives_a_row_to_a_photo_that_no_restart_could_read(stop):
    data = put(shape(900, True), "in/first.jpg").read_bytes()
    with running("in", "--watch", "-o", "out.csv") as process:
        rows_soon("out.csv", 1)
        Path("in/a.jpg").write_bytes(data[:100] + b"\xff\xd9")
        time.sleep(0.7)
        put(shape(901, False), "in/a.jpg")
        rows_soon("out.csv", 2)
        process.send_signal(getattr(signal, stop))
        process.wait(20)
    assert [row["action"] for row in rows_of(Path("out.csv"))] == ["disc", "not_disc", "review"]


def test_a_watch_says_once_that_it_skips_videos():
    for name in ("a.mp4", "b.mp4"):
        Path("in", name).write_bytes(b"a clip")
    put(shape(900, True), "in/c.png")
    with running("in", "--watch", "-o", "out.csv") as process:
        rows = rows_soon("out.csv", 1)
    assert [row["item"] for row in rows] == ["in/c.png"]
    assert sum("Videos get no row" in message for message in process.messages) == 1


def test_a_file_of_other_columns_is_refused_before_the_watch_begins(cli):
    put(shape(900, True), "a.png")
    cli("predict", "m.pixlogit", "a.png", "-o", "out.csv")
    assert "has other columns" in cli("predict", "m.pixlogit", "in", "--watch", "--spot", "-o", "out.csv").err


def test_a_damaged_photo_goes_to_review(cli):
    data = put(shape(900, True), "in/whole.jpg").read_bytes()
    for name, content in {"cut.jpg": data[:700], "empty.jpg": b"", "notes.txt": b"x", "whole.nef": b"x"}.items():
        Path("in", name).write_bytes(content)
    cli("predict", "m.pixlogit", "in", "--sort-into", "out")
    copies = sorted(path.as_posix() for path in Path("out").glob("*/*"))
    assert copies == ["out/disc/whole.jpg", "out/disc/whole.nef", "out/review/cut.jpg", "out/review/empty.jpg"]


@linux_only
def test_a_watch_outlives_its_folder_and_odd_names(tmp_path, monkeypatch):
    tmp_path.joinpath("home").mkdir()
    tmp_path.joinpath("home").chmod(0o777)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_STATE_HOME")
    put(shape(900, True), "in/a.png")
    with running("in", "--watch", "-o", "out.csv") as process:
        said_soon(process, "Watching")
        time.sleep(0.5)
        Path("in").rename("away")
        said_soon(process, "is away")
        put(shape(901, True), "away/b.png")
        Path("away").rename("in")
        said_soon(process, "is back")
        put(shape(902, True), os.fsdecode(b"in/caf\xe9.png"))
        time.sleep(0.5)
        put(shape(903, True), "in/c.png")
        items = [row["item"] for row in rows_soon("out.csv", 4)]
    assert sorted(items) == ["in/a.png", "in/b.png", "in/c.png", "in/caf\\xe9.png"]


def test_a_folder_that_cannot_be_listed_is_named_once(caplog, monkeypatch):
    from pixlogit.photos.watch import folder_changes

    scandir = os.scandir

    def denied(path):
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    put(shape(900, True), "in/private/a.png")
    put(shape(900, True), "in/b.png")
    monkeypatch.setattr(os, "scandir", denied)
    monkeypatch.setattr(folder_changes, "_SECONDS_BETWEEN_LISTINGS", 0)
    changes = folder_changes.folder_changes(str(Path("in").resolve()), threading.Event())
    assert "b.png" in next(changes).backlog
    assert any("b.png" in next(changes).arrived for _ in range(20))
    assert caplog.text.count("private/ cannot be read") == 1


def test_rows_wait_while_their_file_is_held(caplog, monkeypatch):
    from pixlogit.core.output import Output
    from pixlogit.photos.appender import Appender

    held = set()
    written = []
    open_path = Path.open

    def open_unless_held(path, *arguments, **options):
        if path.name in held:
            raise PermissionError(13, "Permission denied")
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_held)
    with Appender(Output(Path("out.csv")), ["item", "probability"]) as appender:
        for number, is_held in enumerate([False, True, True, False, True]):
            held = {"out.csv"} if is_held else set()
            appender.write({"item": number, "probability": 0.5}, lambda number=number: written.append(number))
            assert (number in written) != is_held
    held = set()
    assert [row["item"] for row in rows_of(Path("out.csv"))] == ["0", "1", "2", "3"]
    assert [row["item"] for row in rows_of(Path("out-2.csv"))] == ["4"]
    assert caplog.text.count("The rows wait") == 2


def test_a_frame_has_the_columns_of_the_command(cli):
    put(shape(900, True), "in/a.png")
    Path("in/b.png").touch()
    cli("predict", "m.pixlogit", "in", "--spot", "-o", "out.tsv")
    predictions = pixlogit.load("m.pixlogit").predict("in", spot=True)
    header = Path("out.tsv").read_text().splitlines()[0].split("\t")
    assert list(predictions.to_pandas().columns) == predictions.to_polars().columns == header
    assert predictions.to_pandas()["action"].tolist() == ["disc", "review"]
    assert "action='disc'" in repr(predictions)


def test_a_misspelt_keyword_is_named():
    model = pixlogit.load("m.pixlogit")
    for name, call in {
        "predict": lambda: model.predict("in", treshold=0.3),
        "stream": lambda: list(model.stream("in", treshold=0.3)),
        "evaluate": lambda: pixlogit.evaluate(model, "in", treshold=0.3),
        "train": lambda: pixlogit.train("in", treshold=0.3),
    }.items():
        with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword argument 'treshold'"):
            call()
