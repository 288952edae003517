"""The files of a folder that may have changed, for as long as it is watched and whatever happens to its disk."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchfiles import watch

from pixlogit.photos.read.source import holds, walk
from pixlogit.support.errors import Unreadable
from pixlogit.support.files import printable
from pixlogit.support.progress import RepeatedWarnings

_SECONDS_BETWEEN_LISTINGS = 0.25
_LISTING_SHARE = 0.025  # of the time, at most


class Changes(NamedTuple):
    """Paths inside the folder."""

    arrived: list[str]
    backlog: list[str]  # what was there at the start


def folder_changes(top: str, stopped: threading.Event) -> Iterator[Changes]:
    """Several times a second. Events bring the files quickly, and a listing finds those of which a share sends none."""
    absence = RepeatedWarnings()
    unlisted = RepeatedWarnings()
    last_listing = -float("inf")
    duration = 0.0
    for written in _events(top, stopped):
        is_first = last_listing == -float("inf")
        start = time.monotonic()
        listed = []
        if start >= last_listing + max(_SECONDS_BETWEEN_LISTINGS, duration / _LISTING_SHARE):
            try:
                listed = [inside for inside, _ in walk(top)]
                absence.end(f"{printable(top)} is back.")
            except (Unreadable, OSError):
                absence.tell(f"{printable(top)} is away, or cannot be read. The watch goes on when it is back.")
            last_listing = start
            duration = time.monotonic() - start
        for folder in (inside for inside in listed if inside.endswith("/")):
            unlisted.tell(f"{printable(top)}/{printable(folder)} cannot be read, so its photos wait.")
        yield Changes(written, listed) if is_first else Changes([*written, *listed], [])


def _events(top: str, stopped: threading.Event) -> Iterator[list[str]]:
    """Empty while the system sends none. It stops if the folder is replaced, or if a name in it is not UTF-8."""
    options = {
        "debounce": 50,
        "step": 10,
        "rust_timeout": 50,
        "yield_on_timeout": True,
        "ignore_permission_denied": True,
    }
    while not stopped.is_set():
        with suppress(OSError, RuntimeError, UnicodeError):
            folder = Path(top).stat()
            for events in watch(top, watch_filter=None, stop_event=stopped, **options):  # type: ignore[arg-type]
                yield [Path(place).relative_to(top).as_posix() for _, place in events if holds(top, place)]
                if not os.path.samestat(folder, Path(top).stat()):
                    break
        stopped.wait(_SECONDS_BETWEEN_LISTINGS)
        yield []
