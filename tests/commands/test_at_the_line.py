import json
import os
import queue
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from samples import COMMAND, put, rows_of, scene, shape

import pixlogit


@pytest.fixture(autouse=True)
def _model(shapes, cli):
    pixlogit.train(shapes, features="pixels").model.save("m.pixlogit")
    Path("in").mkdir()


@contextmanager
def running(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, "predict", "m.pixlogit", *arguments], text=True, **pipes) as process:
        process.lines = queue.Queue()
        reader = threading.Thread(target=lambda: [*map(process.lines.put, process.stdout)])
        reader.start()
        try:
            yield process
        finally:
            process.kill()
            reader.join()
        assert "Traceback" not in process.stderr.read()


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
    from pixlogit.workflows import watch

    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(watch, "_QUIET", 0.1)
    monkeypatch.setattr(watch, "_GIVEN_UP", 0.3)
    monkeypatch.setattr(watch.Watcher, "done", stop)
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
