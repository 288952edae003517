import threading
from contextlib import ExitStack, contextmanager

import pytest
from web.client import Client

from pixlogit.labelling.session import Session
from pixlogit.web.label import LabelServer
from pixlogit.web.server import LOOPBACK, listen, make_server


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
def label(served, stand_in):
    """Starts `label` in this process, with the stand-in network."""
    servers = []

    def start(source="pile", classes=("disc", "plain"), read=True):
        for earlier in servers:
            earlier.close()
        servers[:] = [server := LabelServer(Session(source, list(classes)))]
        client = served(server.app(), server.key)
        client.session = server.session
        if read:
            server.session.reader.start()
            client.until(lambda state: state["ready"])
            server.session.caught_up(None)
        return client

    yield start
    for server in servers:
        server.close()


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
