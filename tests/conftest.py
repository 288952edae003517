import gc
import hashlib
import json
import os
import shutil
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from samples import stand_in_weights, write_shapes
from steps import fit_model
from threadpoolctl import threadpool_limits
from web.client import Client

from pixlogit.photos.backbone.weights import BACKBONES, Backbone
from pixlogit.web.server import LOOPBACK, listen, make_server

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIXLOGIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def two_threads():
    """The solver takes as many threads as BLAS is allowed, and `make test` allows one."""
    with threadpool_limits(2):
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PIXLOGIT_TEST_DATA"):
        pytest.skip("PIXLOGIT_TEST_DATA names no data folder")
    return Path(os.environ["PIXLOGIT_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def _stand_in_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    path.write_bytes(stand_in_weights(channels=32, layers=2))
    return path


@pytest.fixture
def stand_in(_stand_in_file, monkeypatch):
    """A tiny network with random weights takes the place of the default backbone."""
    digest = hashlib.sha256(_stand_in_file.read_bytes()).hexdigest()
    backbone = Backbone("dinov2-small", "stand/in", "0" * 40, digest, channels=32, heads=2, layers=2)
    monkeypatch.setitem(BACKBONES, backbone.name, backbone)
    monkeypatch.setenv("PIXLOGIT_WEIGHTS", str(_stand_in_file.parent))
    return backbone


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Two class folders, `disc` and `not_disc`, large enough for a test split. Do not change it."""
    return write_shapes(tmp_path_factory.mktemp("data") / "shapes", 110, 120)


@pytest.fixture(scope="session")
def shapes_model(shapes):
    return fit_model(shapes, features="pixels")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder."""
    from pixlogit.cli.main import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        code = stop.value.code or 0
        return Result(1, out, f"{err}{code}\n") if isinstance(code, str) else Result(code, out, err)

    return call


@pytest.fixture(scope="module")
def _browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # other tests share the cores
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet + camera)


@pytest.fixture
def page(_browser):
    with _browser.new_context(offline=True) as context:
        yield context.new_page()


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the libraries that the tests import


@contextmanager
def _running(app, key=None):
    listener, address = listen(LOOPBACK, 0)
    server = make_server(app)
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()

    def stop():
        server.should_exit = True
        thread.join()

    try:
        yield Client(address + (f"?key={key}" if key else ""), stop)
    finally:
        stop()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Runs an app on a free port of loopback."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        yield lambda app, key=None: stack.enter_context(_running(app, key))


@pytest.fixture
def tab(_browser):
    """Fails on any error in the page's script, and on any request to another server."""
    faults = []
    with _browser.new_context() as context:
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "request", lambda one: one.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(one)
        )
        yield context.new_page()
    assert not faults


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"real_data", "_browser"} & set(item.fixturenames):
            item.add_marker("slow")
