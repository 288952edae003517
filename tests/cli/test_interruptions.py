"""Whatever stops a run, it leaves no half-written output and no traceback, and loses nothing finished."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest
from samples import COMMAND, rows_of, write_shapes
from steps import fit_model

import pixlogit

pytestmark = pytest.mark.slow
resource = pytest.importorskip("resource", reason="these tests need the signals and limits of POSIX")


@pytest.fixture
def folder(tmp_path, shapes, monkeypatch):
    pixlogit.train(shapes, features="pixels").save(tmp_path / "m.pixlogit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache").mkdir()
    return tmp_path


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def start(*arguments, **options):
    return subprocess.Popen(
        [COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def entries():
    return {path: path.stat().st_ino for path in Path("cache").rglob("*.entry")}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("command", ["train", "predict"])
def test_a_stopped_run_changes_no_output_and_resumes(folder, shapes, stop, command):
    before = files()
    arguments = {
        "train": [shapes, "--features", "pixels", "-o", "m.pixlogit", "--force"],
        "predict": ["m.pixlogit", *[shapes] * 50, "-o", "m.items.csv", "--force"],
    }
    process = start(command, *arguments[command], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while len(entries()) < 10 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    _, err = process.communicate(timeout=60)
    assert process.returncode != 0
    assert "Traceback" not in err
    assert files() == before
    finished = entries()
    assert len(finished) >= 10
    pixlogit.load("m.pixlogit").predict(shapes)
    assert entries().items() >= finished.items()  # none was written again


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_ends_though_a_thread_does_not(stop):
    script = f"""
import signal, threading
from pixlogit.cli import main
from pixlogit.support.parallel import map_threads

def stuck(_):
    signal.pthread_kill(threading.main_thread().ident, {stop:d})
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
main._SECONDS_TO_STOP, main.run = 0.2, lambda: list(map_threads(stuck, [1]))
main.main()
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=30).returncode == 128 + stop


def test_the_model_is_saved_though_its_report_does_not_fit(folder, shapes):
    before = files()

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))  # room for this model, but not its report

    process = start("train", shapes, "--features", "contrast", "-o", "m.pixlogit", "--force", preexec_fn=small_disk)
    _, err = process.communicate(timeout=120)
    assert (process.returncode, err.count("\n")) == (1, 1)
    assert "The model is saved in m.pixlogit. Cannot write m.report.html" in err
    assert "not from this run" in err
    assert pixlogit.load("m.pixlogit").scorer.name == "contrast"
    assert (files().keys(), files()["m.report.html"]) == (before.keys(), before["m.report.html"])


@pytest.mark.parametrize("room", [3_000, 200_000])
def test_a_workbook_on_a_full_disk(folder, room):
    Path("t.csv").write_text("x,y\n" + "".join(f"{n * 7919 % 1000 / 7},{n % 3 % 2}\n" for n in range(3000)))
    fit_model("t.csv", target="y").save("t.pixlogit")
    Path("scratch").mkdir()
    before = files()
    process = start(
        *("predict", "t.pixlogit", "t.csv", "-o", "out.xlsx"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"TMPDIR": str(folder / "scratch")},
    )
    lines = process.communicate(timeout=60)[1].splitlines()
    assert (process.returncode, len(lines), lines[1][:36]) == (1, 2, "Error: Cannot write out.xlsx: File t")
    assert (files(), list(Path("scratch").iterdir())) == (before, [])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_local_cluster_ends_quietly_with_its_command(folder, shapes, stop):
    Path("scratch").mkdir()
    process = start(
        *("predict", "m.pixlogit", *[shapes] * 200, "--cluster", "local"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        start_new_session=True,
        env=os.environ | {"TMPDIR": str(folder / "scratch")},
    )
    assert process.stdout.readline().startswith("item,")
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, stop)  # as a terminal does
    assert process.communicate(timeout=60)[1].strip() in ("", "Aborted!", "Aborted.")
    left = psutil.wait_procs(children, timeout=20)[1]
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    assert list(Path("scratch").iterdir()) == []


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("can't start new thread"), RuntimeError("Failed to allocate 9 bytes")]
)
def test_too_little_memory_is_one_message(cli, shapes, monkeypatch, error):
    monkeypatch.setattr("pixlogit.photos.features.thumbnails.Pixels.extract", Mock(side_effect=error))
    result = cli("train", shapes, "--features", "pixels", "--size", 5)
    assert (result.code, result.err) == (1, "Error: there is not enough memory for this.\n")


def test_a_table_is_refused_where_it_cannot_fit_in_memory(folder):
    Path("t.csv").write_text("x,y\n1,0\n")
    process = start(
        "train", "t.csv", "--target", "y", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30,) * 2)
    )
    err = process.communicate(timeout=60)[1]
    assert (process.returncode, err.count("\n"), "not enough memory" in err) == (1, 1, True)


def test_a_closed_pipe_ends_quietly(folder, shapes):
    with start("predict", "m.pixlogit", *[shapes] * 20) as process:
        assert process.stdout.readline().startswith("item,")
        process.stdout.close()
        assert process.stderr.read() == ""


def test_two_runs_share_one_cache(folder):
    write_shapes("new", 100, 100, seed=1000)
    first, second = (
        process.communicate(timeout=120) for process in [start("predict", "m.pixlogit", "new") for _ in range(2)]
    )
    assert first == second
    assert len(rows_of(first[0])) == len(entries()) == 200
    assert not list(Path("cache").rglob("*.partial"))


def test_a_device_is_written_to_and_not_replaced(folder, shapes):
    os.mkfifo("pipe")
    with start("predict", "m.pixlogit", shapes, "-o", "pipe"):
        assert len(rows_of(Path("pipe"))) == 230
    assert Path("pipe").is_fifo()
