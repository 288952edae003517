"""Frames that are known by their clip and their time, as in training and labelling.

They are read many times and in any order, and each would have to be decoded from the key frame before it. So they are
kept in the cache, as the bytes of a PPM photo.
"""

import hashlib
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pixlogit.photos.cache import Cache
from pixlogit.photos.read.formats import named_like_a_video
from pixlogit.photos.read.video import TimedFrame, Video, open_video, pyav
from pixlogit.support.errors import Unreadable
from pixlogit.support.files import stamp

_FRAME_NAME = re.compile(r"(.+)#t=(\d{1,9}(?:\.\d*)?)", re.DOTALL)  # as in a browser's address
_SECONDS_WORTH_A_SEEK = 10.0
_BYTES_TO_HASH = 1 << 20


def frame_name(clip: str, time: float) -> str:
    return f"{clip}#t={time:.3f}"


def clip_and_time(name: str) -> tuple[str, float | None]:
    """`a.mp4#t=14.4` gives both. Any other name stays whole."""
    match = _FRAME_NAME.fullmatch(name)
    return (match[1], float(match[2])) if match and named_like_a_video(match[1]) else (name, None)


def clip_digest(path: str) -> str:
    """Of its size and both of its ends, by which a clip is known under any name. Empty if it cannot be read."""
    with suppress(OSError):
        return _digest(path, stamp(Path(path)))
    return ""


@lru_cache(maxsize=4096)
def _digest(path: str, version: object) -> str:
    with Path(path).open("rb") as file:
        head = file.read(_BYTES_TO_HASH)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _BYTES_TO_HASH, 0))
        return hashlib.sha256(head + file.read() + str(size).encode()).hexdigest()


def clip_key(path: str) -> str:
    """Names what is cached about a clip."""
    return f"{path} {stamp(Path(path))} {pyav().__version__}"


def frame_bytes(path: str, time: float) -> bytes:
    entry = Cache().get(frame_name(clip_key(path), time), large=True)
    if entry is not None:
        return entry["photo"].tobytes()
    (photo,) = store_frames(path, [time])
    return photo


def store_missing_frames(path: str, times: Iterable[float]) -> Iterator[bytes]:
    """In one pass, which is far quicker than one by one."""
    missing = [time for time in times if not Cache().has(frame_name(clip_key(path), time), large=True)]
    with suppress(Unreadable):  # each frame will say so when it is read
        yield from store_frames(path, missing) if missing else ()


def store_frames(path: str, times: Iterable[float]) -> Iterator[bytes]:
    """The frames that show at these times, the earliest first."""
    with open_video(path) as video:
        player = _Player(video)
        for time in sorted(set(times)):
            file = io.BytesIO()
            video.picture(player.frame_at(time)).save(file, "PPM")
            entry = {"photo": np.frombuffer(file.getvalue(), np.uint8)}
            Cache().put(frame_name(clip_key(path), time), entry, large=True)
            yield file.getvalue()


class _Player:
    """Goes forward through a clip."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._play()

    def _play(self) -> None:
        self._frames = self._video.frames()
        self._showing = next(self._frames)
        self._coming = self._next()

    def _next(self) -> TimedFrame | None:
        with suppress(Unreadable):  # what could be decoded may still be used
            return next(self._frames, None)
        return None

    def frame_at(self, time: float) -> Any:
        video = self._video
        if video.has_an_index and self._showing.time + _SECONDS_WORTH_A_SEEK < time <= video.seconds:
            video.seek(time)
            self._play()
        while self._coming and self._coming.time <= time:
            self._showing = self._coming
            self._coming = self._next()
        if self._coming is None and time > max(video.seconds_read, self._showing.time):
            raise Unreadable(f"the clip has no frame at {time:g} s")
        return self._showing.frame
