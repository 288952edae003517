"""`predict --watch`: each photo that arrives in a folder, once, when it is whole.

A thread of its own reads the photos as they arrive, so a camera may reuse their names while others are scored.
"""

import hashlib
import os
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pixlogit.photos.read.formats import named_like_a_photo, named_like_a_video
from pixlogit.photos.read.source import Photo, read_once, resolved
from pixlogit.photos.watch.completeness import (
    ENDED,
    GIVEN_UP,
    QUIET,
    has_grown,
    rewritten_start,
    seconds_to_wait,
)
from pixlogit.photos.watch.folder_changes import folder_changes
from pixlogit.photos.watch.journal import mark_of
from pixlogit.support.files import printable, with_slashes
from pixlogit.support.progress import RepeatedWarnings, log

_RENAMED = 0.5  # seconds within which a file that is gone would show under its new name
_REWRITING = 0.5  # seconds for which a camera may pause while it writes over a photo without emptying the file
_REMEMBERED = 8  # photos
_AT_ONCE = 64
_MAX_BYTES_HELD = 500_000_000


@dataclass(frozen=True)
class Arrival:
    photo: Photo  # with its bytes
    marks: tuple[str, str]  # by its size and time, and by its content
    since: float
    new_start: bytes | None = None  # where the rest is still that of the last photo under this name
    is_final: bool = False  # if it cannot be read now, it never will be

    @property
    def data(self) -> bytes:
        return self.photo.image or b""


@dataclass
class _Waiting:
    mark: str
    since: float
    patience: float = ENDED
    read: Arrival | None = None  # this version of the file, or an earlier one, while it is not known to be whole


class Watcher:
    def __init__(self, folder: str, destination: Path | None, handled: set[str]) -> None:
        """`handled` holds the marks of the photos that an earlier watch has dealt with."""
        self._folder = with_slashes(folder).rstrip("/")
        self._top = resolved(folder)
        self._apart = f"{resolved(str(destination))}/" if destination else None
        self._handled = handled
        self._taken: dict[str, tuple[str, str]] = {}  # the marks of the latest photo under each name
        self._latest: deque[Arrival] = deque(maxlen=_REMEMBERED)
        self._new: dict[str, _Waiting] = {}
        self._backlog: dict[str, _Waiting] = {}
        self._ready: deque[Arrival] = deque()
        self._failed: deque[Arrival] = deque()
        self._has_news = threading.Event()
        self._stopped = threading.Event()
        self._vanished: list[tuple[Arrival, float]] = []  # each with the time at which its file was missed
        self._other_files: dict[str, str] = {}  # the marks of those that are no photos
        self._notes = RepeatedWarnings()
        self.other_file_changed_at: float | None = None

    def batches(self) -> Generator[list[Arrival], None, None]:
        """For ever, and several times a second even if there is none."""
        with ThreadPoolExecutor(1) as thread:
            reading = thread.submit(self._read)
            try:
                while not reading.done():
                    self._has_news.wait(0 if self._ready else 0.2)
                    self._has_news.clear()
                    yield [self._ready.popleft() for _ in range(min(len(self._ready), _AT_ONCE))]
                reading.result()
            finally:
                self._stopped.set()

    def later(self, arrival: Arrival) -> None:
        """For one that cannot be decoded. Its writer may only have paused."""
        self._failed.append(arrival)

    def irreplaceable(self, unfinished: Iterable[Arrival]) -> list[Arrival]:
        """At the end: the photos that have no row yet, and that a restart could not read again."""
        held = [*self._failed, *unfinished, *self._ready, *(arrival for arrival, _ in self._vanished)]
        return [replace(one, is_final=True) for one in held if self._mark(str(one.photo.inside)) != one.marks[0]]

    def _read(self) -> None:
        for changes in folder_changes(self._top, self._stopped):
            for inside in changes.arrived:
                self._notice(inside, self._new)
            for inside in changes.backlog:
                self._notice(inside, self._backlog)
            for inside in list(self._new):
                self._look_at(inside, self._new)
            for inside in list(self._backlog):
                if len(self._ready) >= _AT_ONCE or self._bytes_held() > _MAX_BYTES_HELD / 2:
                    break
                self._look_at(inside, self._backlog)
            while self._vanished and time.monotonic() > self._vanished[0][1] + _RENAMED:
                vanished, _ = self._vanished.pop(0)
                self._taken.setdefault(str(vanished.photo.inside), vanished.marks)  # its folder may only be away
                self._ready.append(replace(vanished, is_final=True))
            while self._failed and time.monotonic() > self._failed[0].since + GIVEN_UP:
                failed = self._failed.popleft()
                self._take_unless_continued(failed, read_once(replace(failed.photo, image=None, error=None)))

    def _notice(self, inside: str, queue: dict[str, _Waiting]) -> None:
        path = f"{self._top}/{inside}"
        if self._apart and path.startswith(self._apart):
            return
        mark = self._mark(inside)
        if named_like_a_video(inside):
            self._notes.tell("Videos get no row in a watch. To score one, give it to predict without --watch.")
        if not named_like_a_photo(inside):
            if self._other_files.get(inside, "") != mark and os.path.isfile(path):  # noqa: PTH113 (it never raises)
                self._other_files[inside] = mark
                self.other_file_changed_at = time.monotonic()
            return
        waiting = self._new.get(inside) or self._backlog.get(inside)
        if waiting and waiting.mark == mark:
            return
        self._new.pop(inside, None)
        self._backlog.pop(inside, None)
        was_due = waiting and not waiting.read and time.monotonic() - waiting.since > QUIET
        if was_due and Path(self._top).is_dir():
            log.warning(f"{self._folder}/{printable(inside)} was replaced or removed before it could be read.")
        if waiting and waiting.read and not mark:
            self._vanished.append((waiting.read, time.monotonic()))
        if mark and mark not in self._handled and mark not in self._taken.get(inside, ()):
            queue[inside] = _Waiting(mark, time.monotonic(), read=waiting.read if waiting else None)

    def _mark(self, inside: str) -> str:
        """Empty if there is no such file."""
        with suppress(OSError):
            status = Path(self._top, inside).stat()
            return mark_of(inside, status.st_size, status.st_mtime_ns)
        return ""

    def _bytes_held(self) -> int:
        waiting = [one.read for one in self._new.values() if one.read]
        return sum(len(one.data) for one in (*self._ready.copy(), *waiting))

    def _look_at(self, inside: str, queue: dict[str, _Waiting]) -> None:
        waiting = queue[inside]
        age = time.monotonic() - waiting.since
        if age < waiting.patience or (not waiting.read and self._bytes_held() > _MAX_BYTES_HELD):
            return
        photo = read_once(Photo(f"{self._folder}/{inside}", f"{self._top}/{inside}", inside=inside))
        if self._mark(inside) != waiting.mark:
            self._notice(inside, queue)
            return
        data = photo.image or b""
        earlier = waiting.read
        if earlier and earlier.marks[0] != waiting.mark and not _was_half_rewritten(earlier, data, waiting.since):
            self._take_unless_continued(earlier, photo)
        self._vanished = [one for one in self._vanished if not _is_renamed(one[0], photo)]
        last = next((one.data for one in reversed(self._latest) if one.photo.inside == inside), b"")
        marks = waiting.mark, mark_of(inside, hashlib.sha256(data).digest())
        arrival = Arrival(photo, marks, waiting.since, rewritten_start(last, data))
        waiting.patience = max(seconds_to_wait(photo), _REWRITING if arrival.new_start else 0)
        if age < waiting.patience:
            waiting.read = arrival if queue is self._new and not photo.error else None
        else:
            del queue[inside]
            self._take(replace(arrival, is_final=age >= GIVEN_UP))

    def _take(self, arrival: Arrival) -> None:
        inside = str(arrival.photo.inside)
        was_only_touched = arrival.marks[1] in self._taken.get(inside, self._handled)
        self._taken[inside] = arrival.marks
        self._latest.append(arrival)
        if not was_only_touched:
            self._ready.append(arrival)
            self._has_news.set()

    def _take_unless_continued(self, earlier: Arrival, now: Photo) -> None:
        """If the file has not merely grown since, what it held was all of a photo."""
        if not has_grown(earlier.data, now.image or b""):
            self._latest.append(earlier)
            self._ready.append(replace(earlier, is_final=True))


def _was_half_rewritten(earlier: Arrival, now: bytes, changed_at: float) -> bool:
    """Whether it was the start of the photo that is there now, and the end of the one before."""
    is_prompt = changed_at - earlier.since < _REWRITING
    return is_prompt and earlier.new_start is not None and now.startswith(earlier.new_start)


def _is_renamed(vanished: Arrival, now: Photo) -> bool:
    return vanished.data == now.image or has_grown(vanished.data, now.image or b"")
