import pytest

from pixlogit.label.server import LabelServer
from pixlogit.label.session import Session


@pytest.fixture
def label(served, stand_in):
    """Starts `label` in this process, with the stand-in network."""
    servers = []

    def start(source="pile", classes=("disc", "plain"), read=True, crop=None):
        for earlier in servers:
            earlier.close()
        servers[:] = [server := LabelServer(Session(source, list(classes), crop=crop))]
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
