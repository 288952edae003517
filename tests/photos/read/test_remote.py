"""Over a network too, one bad photo costs one row."""

import io
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from samples import shape

import pixlogit


class Photos(BaseHTTPRequestHandler):
    """Serves `/HOW/NUMBER`, and knows neither HEAD nor ranges."""

    def do_GET(self):
        _, how, number = self.path.removesuffix(".png").split("/")
        self.server.asked[how] += 1
        file = io.BytesIO()
        shape(int(number), int(number) % 2).save(file, "PNG")
        first = self.server.asked[how] == 1
        self.send_response(int(how) if how.isdigit() else 429 if how == "busy" and first else 200)
        self.send_header("Retry-After", "0")
        if how != "unsized":
            self.send_header("Content-Length", file.tell())
        self.end_headers()
        self.wfile.write(file.getvalue()[: 100 if how == "cut" and first else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Photos) as server:
        server.asked = Counter()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_what_may_pass_is_tried_again_and_the_rest_is_an_error_row(server, shapes_model):
    model = shapes_model
    ways = ["403", "404", "429", "busy", "cut", "unsized"]
    rows = model.predict([*(f"{server.url}/{how}/901.png" for how in ways), f"{server.url}/plain/901"])
    assert [row.error for row in rows[:3]] == [
        "cannot be fetched: the server answers 403",
        "no such file",
        "cannot be fetched: the server answers 429",
    ]
    assert [row.probability for row in rows[3:]] == [model.predict(shape(901, True))[0].probability] * 4
    assert [server.asked[how] for how in ways] == [1, 1, 4, 2, 2, 1]


@pytest.mark.slow
def test_training_skips_a_photo_that_is_refused(server):
    urls = [f"{server.url}/{403 if number == 3 else 'plain'}/{number}" for number in range(14)]
    run = pixlogit.train({"url": urls, "y": [0, 1] * 7}, target="y", photo_column="url", features="pixels")
    assert run.result.data.skipped == {3: "cannot be fetched: the server answers 403"}
