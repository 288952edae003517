"""A plain HTTP client, and a pile whose names tell the tests the truth."""

import io
import json
import time
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from samples import put, rows_of, scene, shape


class Client:
    def __init__(self, address, stop=None):
        self.address = address
        self.stop = stop
        self._parts = urlsplit(address)

    def call(self, path, body=None, headers=None, keyed=True):
        key = ("&" if "?" in path else "?") + self._parts.query if keyed and self._parts.query else ""
        body = json.dumps(body) if isinstance(body, dict | list) else body
        connection = HTTPConnection(self._parts.netloc, timeout=30)
        try:
            connection.request("GET" if body is None else "POST", path + key, body, headers or {})
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        data = json.loads(content) if response.getheader("content-type") == "application/json" else None
        return SimpleNamespace(status=response.status, content=content, json=data, headers=response.headers)

    def json(self, path, body=None):
        response = self.call(path, body)
        assert response.status == 200, response.content
        return response.json

    def until(self, holds):
        deadline = time.monotonic() + 60
        while not holds(state := self.json("/state")):
            assert time.monotonic() < deadline, state
            time.sleep(0.02)
        return state

    def photos(self, view="next", count=1, of=""):
        self.session.caught_up(None)
        return self.json(f"/state?view={view}&count={count}&of={of}")["photos"]

    def answer(self, photo, label=None):
        label = truth(photo["name"]) if label is None else label
        return self.json("/answer", {"label": label, "photos": [photo["id"]], "audit": [photo["id"]] * photo["audit"]})

    def skip(self, photo, query):
        return self.json(f"/answer?{query}", {"label": "", "photos": [photo["id"]], "audit": []})

    def answer_some(self, count, view="next"):
        for _ in range(count):
            self.answer(self.photos(view)[0])

    def finish(self, query=""):
        self.json(f"/finish{query}", b"")
        return self.until(lambda state: not state["finish"]["doing"])["finish"]


def truth(name):
    return Path(name).name.partition("-")[0]


def write_pile(discs, others, folder="pile", **options):
    for number in range(discs + others):
        put(shape(number, number < discs), f"{folder}/{'disc' if number < discs else 'plain'}-{number}.png", **options)


def write_plain_to_see(count, folders=False):
    """Every `disc` is dark and every `plain` light, which a weak network tells apart without fail."""
    for number in range(count):
        name = ("disc", "plain")[number % 2]
        low = 150 * (number % 2)
        put(scene(number, low=low, high=low + 100), Path("pile", name if folders else "", f"{name}-{number}.png"))


def saved():
    return {row["photo"]: row for row in rows_of(Path("pile.labels.csv").read_text("utf-8-sig"))}


def encoded(image, kind="PNG"):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()
