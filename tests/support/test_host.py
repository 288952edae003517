"""The library inside another program: threads, forks, limits and settings."""

import os
import subprocess
import sys

import pytest
from samples import posix_only, put, shape, write_shapes

import pixlogit

pytestmark = pytest.mark.slow

START = """
import sys, numpy as np, pixlogit
from pixlogit.photos.backbone.weights import BACKBONES, Backbone
BACKBONES["dinov2-small"] = {backbone!r}
frame = np.zeros((40, 40, 3), np.uint8)
"""


@pytest.fixture
def program(tmp_path, stand_in):
    pixlogit.train(write_shapes(tmp_path / "data", 6, 6), size=28).model.save(tmp_path / "photos")
    pixlogit.train({"x": list("aab") * 9, "y": [0, 0, 1] * 9}, target="y").model.save(tmp_path / "table")

    def run(code):
        environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
        command = [sys.executable, "-c", START.format(backbone=stand_in) + code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_threads_may_all_make_the_first_prediction(program):
    code = """
from concurrent.futures import ThreadPoolExecutor
model = pixlogit.load("photos")
print(len(set(ThreadPoolExecutor(4).map(model.predict_one, [frame] * 8))))
"""
    assert program(code) == "1\n"


@pytest.mark.parametrize(("model", "item"), [("photos", "frame"), ("table", "{'x': ['a'] * 5000}")])
@posix_only
def test_a_forked_worker_works_or_says_at_once_what_to_do(program, model, item):
    code = f"""
import multiprocessing
model = pixlogit.load("{model}")
def work(_):
    return model.predict({item})[0].probability
def in_a_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map_async(work, [0]).get(30)[0]
print(in_a_pool() == work(0))
try:
    in_a_pool()
except pixlogit.PixlogitError as error:
    print('get_context("spawn")' in str(error))
"""
    assert program(code) == "True\nTrue\n"


def test_a_model_can_be_sent_to_a_spawned_worker(program):
    code = """
import multiprocessing
model = pixlogit.load("table")
here = model.predict({"x": "a"})
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply(model.predict, [{"x": "a"}]) == here)
"""
    assert program(code) == "True\n"


def test_the_hosts_settings_are_left_alone(program, tmp_path):
    pytest.importorskip("pillow_heif").from_pillow(shape(1, True)).save(tmp_path / "a.heic")
    put(shape(1, True), tmp_path / "a.tiff")
    (tmp_path / "a.csv").write_text("x\na\n")
    code = """
import csv, logging, os, pillow_heif, polars
from PIL import Image, PngImagePlugin
Image.init()
Image.MAX_IMAGE_PIXELS = 1000
def settings():
    limits = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, csv.field_size_limit()
    return limits, list(Image.ID), pillow_heif.options.THUMBNAILS, dict(os.environ), logging.root.handlers[:]
before = settings()
rows = pixlogit.load("photos").predict(["a.heic", "a.tiff", "data"]) + pixlogit.load("table").predict("a.csv")
pixlogit.load("table").export("table.onnx")
print({row.error for row in rows}, settings() == before)
"""
    assert program(code) == "{None} True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
def test_a_container_gets_as_many_streams_as_it_may_use_cores(program):
    code = """
import builtins, io, os
from pixlogit.photos.features.embedding import ExtractionConfig
from pixlogit.support.parallel import Runtime
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: set(range(64))
limit, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
builtins.open = lambda path, *a, **k: io.StringIO("300000 100000") if path == limit else real_open(path, *a, **k)
os.path.exists = lambda path: path == limit or exists(path)
print(ExtractionConfig.of(pixlogit.load("photos").scorer.encoder.config, Runtime("f32")).inference.streams)
"""
    assert program(code) == "3\n"
