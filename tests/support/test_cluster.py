import os
import shutil
import socket
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
import s3fs
from distributed import Client, LocalCluster
from samples import KILL, part, rows_of, write_shapes

import pixlogit

pytestmark = pytest.mark.slow


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, _stand_in_file):
    environment = {
        "PIXLOGIT_CACHE": str(tmp_path_factory.mktemp("workers")),
        "PIXLOGIT_WEIGHTS": str(_stand_in_file.parent),
    }
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, env=environment, **loopback) as cluster:
        yield cluster


def test_a_cluster_gives_the_local_result(cli, cluster, stand_in, monkeypatch):
    write_shapes("data/train", 10, 10)
    write_shapes("data/test", 5, 5, seed=500)
    Path("data/test/disc/empty.png").touch()
    local = cli("train", "data", "--size", 56, "--json").json
    rows = rows_of(cli("predict", "data.pixlogit", "data").out)
    address = ["--cluster", cluster.scheduler_address]
    assert cli("train", "data", "--size", 56, "--json", "-o", "far", *address).json["test"] == pytest.approx(
        local["test"], abs=0.01
    )
    assert cli("evaluate", "far", "data", "--json", *address).json["test"] == pytest.approx(local["test"], abs=0.01)
    monkeypatch.setattr("pixlogit.photos.features.embedding.content", None)  # the client must not read photos
    far = rows_of(cli("predict", "data.pixlogit", "data", *address).out)
    assert [(row["item"], row["error"]) for row in far] == [(row["item"], row["error"]) for row in rows]
    assert [float(row["probability"] or 0) for row in far] == pytest.approx(
        [float(row["probability"] or 0) for row in rows], abs=0.01
    )


def test_a_cluster_finds_the_same_spot(cluster, stand_in, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.features.items._TOKENS_IN_MEMORY", 0)
    images = [part(n, ("red", None)[n % 2]) for n in range(100)]
    labels = [n % 2 == 0 for n in range(100)]
    options = {"size": 112, "group_by": list(range(100))}
    local = pixlogit.train(images, labels, cluster=None, **options).model
    far = pixlogit.train(images, labels, cluster=cluster.scheduler_address, **options).model
    here = local.predict(images[:20:2])
    there = far.predict(images[:20:2], cluster=cluster.scheduler_address)
    assert all(one.spot for one in here)
    assert [one.spot for one in there] == [one.spot for one in here]
    assert [one.probability for one in there] == pytest.approx([one.probability for one in here], abs=0.01)


def test_killing_a_worker_loses_no_row_and_doubles_none(cluster, shapes):
    model = pixlogit.train(shapes, features="pixels").model
    with Client(cluster, set_as_default=False) as client:
        victim = next(iter(client.run(os.getpid).values()))
    predictions = []
    for prediction in model.stream([shapes] * 3, cluster=cluster.scheduler_address):
        predictions.append(prediction)
        if len(predictions) == 20:
            os.kill(victim, KILL)
    expected = model.predict([shapes] * 3)
    assert [p.item for p in predictions] == [p.item for p in expected]
    assert [p.probability for p in predictions] == pytest.approx([p.probability for p in expected], abs=1e-4)


def test_a_scheduler_that_does_not_answer_is_named(cli, shapes, monkeypatch):
    monkeypatch.setattr("pixlogit.support.cluster._CONNECT_SECONDS", 0.3)
    address = f"tcp://127.0.0.1:{free_port()}"
    result = cli("train", shapes, "--cluster", address)
    assert result.code == 1
    assert result.err.startswith(f"Error: No Dask scheduler answers at {address}")


def test_a_script_needs_no_main_guard_and_keeps_its_environment(shapes, tmp_path):
    pixlogit.train(shapes, features="contrast").model.save(tmp_path / "m")
    (tmp_path / "script.py").write_text(
        "import os, sys, pixlogit\n"
        "model, before = pixlogit.load('m'), dict(os.environ)\n"
        "print(len(model.predict(sys.argv[1], cluster='local')), before == os.environ)\n"
    )
    run = subprocess.run([sys.executable, "script.py", shapes], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("230 True\n", "")


@pytest.fixture
def scheduler(tmp_path):
    """A scheduler that cannot import pixlogit, and a way to start workers that can or cannot."""
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden" / "pixlogit.py").write_text("raise ImportError")
    address = f"tcp://127.0.0.1:{free_port()}"
    processes = []

    def start(*arguments, installed):
        environment = os.environ | ({} if installed else {"PYTHONPATH": str(tmp_path / "hidden")})
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *quiet]
        processes.append(subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL))

    def add_worker(installed=True):
        start("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", installed=installed)
        client.wait_for_workers(len(processes) - 1, timeout=60)

    start("scheduler", "--host", address, installed=False)
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            yield SimpleNamespace(address=address, add_worker=add_worker, client=client)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_scheduler_needs_no_pixlogit_and_late_workers_are_used_and_checked(scheduler, shapes):
    model = pixlogit.train(shapes, features="contrast").model
    scheduler.add_worker()
    predictions = model.stream([shapes] * 1000, cluster=scheduler.address)
    assert next(predictions).probability == pytest.approx(model.predict(shapes)[0].probability)
    scheduler.add_worker()
    assert len(list(islice(predictions, 1000))) == 1000
    assert min(scheduler.client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 5
    assert scheduler.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) > 4
    scheduler.add_worker(installed=False)
    with pytest.raises(pixlogit.PixlogitError, match=r"The worker tcp://127\S+ has pixlogit missing"):
        list(islice(predictions, 5000))


@pytest.fixture
def bucket(request, tmp_path, shapes, monkeypatch):
    """rclone's S3 server on loopback, with the shapes in it."""
    if (
        not shutil.which("rclone")
        or b"s3" not in subprocess.run(["rclone", "serve", "--help"], capture_output=True).stdout
    ):
        pytest.skip("needs rclone 1.65 or later")
    shutil.copytree(shapes, tmp_path / "store" / "bucket" / "shapes")
    port = free_port()
    public = getattr(request, "param", None) == "public"
    settings = {"ACCESS_KEY_ID": "" if public else "key", "SECRET_ACCESS_KEY": "" if public else "secret"}
    settings |= {"EC2_METADATA_DISABLED": "true", "SHARED_CREDENTIALS_FILE": os.devnull, "CONFIG_FILE": os.devnull}
    for name, value in (settings | {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "DEFAULT_REGION": "us-east-1"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3fs.S3FileSystem.clear_instance_cache()
    keys = [] if public else ["--auth-key", "key,secret"]
    command = ["rclone", "serve", "s3", "-q", "--addr", f"127.0.0.1:{port}", "--dir-cache-time", "0s", *keys]
    command.append(tmp_path / "store")
    with subprocess.Popen(command) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield "s3://bucket/shapes"
        server.terminate()


def test_photos_in_s3_on_local_workers(cli, bucket, shapes):
    local = pixlogit.train(shapes, features="contrast")
    far = cli("train", bucket, "--features", "contrast", "--cluster", "local", "--json").json
    assert (far["counts"], far["test"]) == (local.to_json()["counts"], pytest.approx(local.test))
    rows = rows_of(cli("predict", "shapes.pixlogit", f"{bucket}/disc", f"{bucket}/gone.png").out)
    assert (len(rows), rows[0]["item"], rows[-1]["error"]) == (111, f"{bucket}/disc/0000.png", "no such file")
    assert "no folder or table" in cli("train", "s3://nowhere/x").err


@pytest.mark.parametrize("bucket", ["public", "private"], indirect=True)
def test_a_photo_that_is_added_to_a_bucket_is_found(bucket, shapes, tmp_path):
    model = pixlogit.train(shapes, features="contrast").model
    assert [row.error for row in model.predict(f"{bucket}/disc")] == [None] * 110
    write_shapes(tmp_path / "store" / "bucket" / "shapes", 1, 0, seed=900)
    assert [row.error for row in model.predict(f"{bucket}/disc")] == [None] * 111


def test_a_cluster_gives_the_same_anomaly_scores(cluster, stand_in):
    photos = [part(seed, "red" if seed == 12 else None) for seed in range(13)]
    scores = []
    for address in (None, cluster.scheduler_address):
        model = pixlogit.train(photos[:12], ["good"] * 12, size=112, cluster=address).model
        scores.append([one.anomaly_score for one in model.predict(photos[10:], cluster=address)])
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
