"""`predict --watch`: each photo that arrives in a folder, once, when it is whole."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from watchfiles import watch

from pixlogit.data.photos.formats import Unreadable, named_like_a_photo
from pixlogit.data.photos.source import Photo, content, holds, is_url, resolved, walk
from pixlogit.support.errors import PixlogitError

# Seconds for which a file must not have changed: if it ends as its format should, if not, and if it cannot be decoded.
_ENDED, _QUIET, _GIVEN_UP = 0.05, 2.0, 10.0
_AT_ONCE = 64


class Arrival(NamedTuple):
    photo: Photo
    marks: list[str]  # by its size and time, and by its content
    is_final: bool  # if it cannot be read now, it never will be


@dataclass
class _Waiting:
    mark: str
    since: float
    patience: float = _ENDED


def _mark(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


class Watcher:
    """Its journal lists what has been handled. Each model, folder and destination have one of their own."""

    def __init__(self, folder: str, destination: Path | None, *purpose: Path | None) -> None:
        if is_url(folder) or not Path(folder).is_dir():
            raise PixlogitError(f"--watch needs one folder on this computer, and {folder} is none.")
        self._folder, self._top = folder.rstrip("/"), resolved(folder)
        self._apart = resolved(str(destination)) if destination else None
        name = _mark(self._top, self._apart, *(path and path.absolute() for path in purpose))
        self.journal = user_state_path("pixlogit", ensure_exists=True) / f"watch-{name}.txt"
        self._lock = FileLock(self.journal.with_suffix(".lock"), blocking=False)
        self._waiting: dict[str, _Waiting] = {}
        self.has_side_files = False

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout:
            raise PixlogitError(f"Another pixlogit is watching {self._folder} for the same purpose.") from None
        self._file = self.journal.open("a+", encoding="ascii", errors="replace")
        self._file.seek(0)
        self._handled = set(self._file.read().split())
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._file.close()
        self._lock.release()

    def done(self, arrival: Arrival, for_good: bool = True) -> None:
        if for_good:
            self._file.write(f"\n{' '.join(arrival.marks)}")
            self._file.flush()
        self._handled.update(arrival.marks)
        self._waiting.pop(str(arrival.photo.inside), None)

    def later(self, arrival: Arrival) -> None:
        """Its writer may only have paused."""
        self._waiting[str(arrival.photo.inside)].patience = _GIVEN_UP

    def batches(self) -> Iterator[list[Arrival]]:
        """For ever. Events bring the photos quickly; a listing now and then finds those of which a share sends none."""
        next_listing = 0.0
        for events in watch(self._top, watch_filter=None, debounce=50, step=10, rust_timeout=50, yield_on_timeout=True):
            for _, place in events:
                if holds(self._top, place):
                    self._notice(Path(place).relative_to(self._top).as_posix())
            if (start := time.monotonic()) >= next_listing:
                for inside, _ in walk(self._top):
                    self._notice(inside)
                next_listing = start + max(2, 20 * (time.monotonic() - start))
            ready = filter(None, map(self._if_whole, list(self._waiting)))
            if batch := [arrival for _, arrival in zip(range(_AT_ONCE), ready, strict=False)]:
                yield batch
                os.fsync(self._file.fileno())

    def _notice(self, inside: str) -> None:
        path = f"{self._top}/{inside}"
        if self._apart and path.startswith(f"{self._apart}/"):
            return
        if not named_like_a_photo(inside):
            self.has_side_files |= os.path.isfile(path)  # noqa: PTH113 (it never raises)
            return
        mark = ""
        with suppress(OSError):
            status = Path(path).stat()
            mark = _mark(inside, status.st_size, status.st_mtime_ns)
        if not mark or mark in self._handled:
            self._waiting.pop(inside, None)
        elif inside not in self._waiting or self._waiting[inside].mark != mark:
            self._waiting[inside] = _Waiting(mark, time.monotonic())

    def _if_whole(self, inside: str) -> Arrival | None:
        self._notice(inside)
        if (waiting := self._waiting.get(inside)) is None or (
            age := time.monotonic() - waiting.since
        ) < waiting.patience:
            return None
        photo, data = Photo(f"{self._folder}/{inside}", f"{self._top}/{inside}", inside=inside), b""
        with suppress(Unreadable):
            data = content(photo)
        if age < _QUIET and not data.endswith((b"\xff\xd9", b"IEND\xaeB`\x82")):
            waiting.patience = _QUIET
            return None
        if age < _GIVEN_UP and not data[-4096:].strip(b"\0") and data[:1] in (b"\xff", b"\x89"):
            waiting.patience = _GIVEN_UP  # Windows makes a copy at its full size, and then fills it
            return None
        arrival = Arrival(photo, [waiting.mark, _mark(inside, hashlib.sha256(data).digest())], age >= _GIVEN_UP)
        if arrival.marks[1] in self._handled:  # it was only touched
            self.done(arrival)
            return None
        return arrival
