"""A camera or a stream, which is always answered on its newest frame."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from pixlogit.core.options import PredictOptions
from pixlogit.photos.read.source import Photo
from pixlogit.photos.read.video import Video, interval_of, pyav
from pixlogit.support.errors import PixlogitError, Unreadable, counted, without_passwords
from pixlogit.support.progress import RepeatedWarnings, log

_LIVE = re.compile(r"camera:\d+|rtsps?://.*", re.IGNORECASE | re.DOTALL)
_AMBIGUOUS = re.compile(r"\w+://[^/?#]*[/?#].*@", re.DOTALL)
_SECONDS_TO_OPEN = 10.0
_SECONDS_OF_SILENCE = 5.0  # after which a stream counts as broken
_SECONDS_BETWEEN_TRIES = 1.0
_SECONDS_TO_WAIT = 0.1  # at a time, as Windows delivers Ctrl-C only between waits
_SECONDS_BETWEEN_COUNTS = 60.0
# Over TCP the frames come through the one connection, and none is lost to a full buffer.
_RTSP = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}


def is_live(item: Any) -> bool:
    return isinstance(item, LiveSource) or (isinstance(item, str) and _LIVE.fullmatch(item) is not None)


def live_source(inputs: Sequence[str], options: PredictOptions) -> "LiveSource | None":
    """The one that the command names, if it does."""
    if not any(map(is_live, inputs)):
        return None
    if inputs[1:] or options.cluster or options.watch or options.photo_column:
        raise PixlogitError("A live source stands alone: without other inputs, --watch, --cluster or --photo-column.")
    return LiveSource(inputs[0], options.frames_a_second)


class _Arrival(NamedTuple):
    time: float
    video: Video
    frame: Any


class LiveSource:
    """One thread decodes every frame as it comes, and keeps only the newest. Times count from the first frame."""

    def __init__(self, address: str, fps: float) -> None:
        self.name = without_passwords(address)
        if _AMBIGUOUS.match(address):
            raise PixlogitError(
                f"It is not clear where the host begins in the address of {self.name}. "
                "In a password, write / as %2F, ? as %3F and # as %23. After the host, write @ as %40."
            )
        pyav()
        self._address = address
        self._fps = fps
        self._stopped = threading.Event()
        self._changed = threading.Condition()
        self._start: float | None = None
        self._newest: _Arrival | None = None
        self._due = 0  # the intervals that have begun since a frame was last taken
        self._fault: str | None = None  # that has not been told yet
        self._crash: Exception | None = None  # of the receiving thread
        self._answered = 0
        self._dropped = 0

    def until_interrupted(self, work: Callable[[], None]) -> None:
        """The work runs on another thread, so that Ctrl-C only ends the frames, and cannot strike amid a row."""
        with ThreadPoolExecutor(1) as pool, suppress(KeyboardInterrupt):
            future = pool.submit(work)
            try:
                while not future.done():
                    wait([future], _SECONDS_TO_WAIT)
            finally:
                self._stopped.set()
                future.result()

    def frames(self) -> Iterator[Photo]:
        """At most `fps` a second. Each break gives one item with an error."""
        threading.Thread(target=self._receive, daemon=True).start()
        counted_at = time.monotonic()
        try:
            while photo := self._take():
                yield photo
                if self._dropped and time.monotonic() > counted_at + _SECONDS_BETWEEN_COUNTS:
                    counted_at = time.monotonic()
                    self._tell_the_counts()
        finally:
            self._stopped.set()
            self._tell_the_counts()

    def _tell_the_counts(self) -> None:
        if self._answered:
            log.info(f"Answered {counted(self._answered, 'frame')}, and dropped {self._dropped:,} to keep up.")

    def _take(self) -> Photo | None:
        with self._changed:
            while not (self._due or self._fault or self._stopped.is_set()):
                self._changed.wait(_SECONDS_TO_WAIT)
            if self._crash:
                raise self._crash
            newest = self._newest
            if newest is None and self._fault:
                raise PixlogitError(f"Cannot open {self.name}: {self._fault}.")
            if newest is None or self._stopped.is_set():
                return None
            if not self._due:
                error = f"the stream broke off: {self._fault}"
                self._fault = None
                return self._photo(self._end_of(newest.time), error=error)
            self._answered += 1
            self._dropped += self._due - 1
            self._due = 0
        return self._photo(newest.time, image=newest.video.picture(newest.frame))

    def _end_of(self, seconds: float) -> float:
        return round((interval_of(seconds, self._fps) + 1) / self._fps, 3)

    def _photo(self, seconds: float, **content: Any) -> Photo:
        inside = re.sub(r"[^\w.]+", "-", self.name.rpartition("://")[2]).strip("-")[:80]
        return Photo(self.name, self.name, inside=inside, time=seconds, until=self._end_of(seconds), **content)

    def _receive(self) -> None:
        try:
            self._connect_again_and_again()
        except Exception as error:
            self._crash = error
        finally:
            self._stopped.set()

    def _connect_again_and_again(self) -> None:
        """Only a source that has once given a frame is tried again. Otherwise the address is probably wrong."""
        troubles = RepeatedWarnings()
        is_broken = False
        while not self._stopped.is_set():
            fault = "no more frames came"
            try:
                with _opened(self._address) as video:
                    for frame in _until_silence(video):
                        if self._stopped.is_set():
                            return
                        troubles.end(f"{self.name} is back.")
                        is_broken = False
                        self._arrive(video, frame)
            except Unreadable as error:
                fault = str(error) if self._start is None else fault
            if not is_broken:
                with self._changed:
                    self._fault = fault
                    self._changed.notify()
            if self._start is None:
                return
            is_broken = True
            troubles.tell(f"{self.name} broke off. Trying to connect again.")
            self._stopped.wait(_SECONDS_BETWEEN_TRIES)

    def _arrive(self, video: Video, frame: Any) -> None:
        now = time.monotonic()
        if self._start is None:
            log.info(f"Reading {self.name}, with times from {datetime.now():%Y-%m-%d %H:%M:%S}. Ctrl-C stops.")
        with self._changed:
            self._start = self._start or now
            seconds = round(now - self._start, 3)
            last = self._newest
            self._due += last is None or interval_of(seconds, self._fps) != interval_of(last.time, self._fps)
            self._newest = _Arrival(seconds, video, frame)
            self._changed.notify()


def _until_silence(video: Video) -> Iterator[Any]:
    """When FFmpeg gives up waiting, it first hands over the frames that it held back. Those are old."""
    last = time.monotonic()
    for _, frame in video.frames():
        if time.monotonic() - last > _SECONDS_OF_SILENCE:
            break
        last = time.monotonic()
        yield frame


@contextmanager
def _opened(address: str) -> Iterator[Video]:
    av = pyav()
    try:
        file, kind, options = _source(address)
        timeout = _SECONDS_TO_OPEN, _SECONDS_OF_SILENCE + _SECONDS_TO_WAIT
        with av.open(file, format=kind, container_options=options, timeout=timeout) as opened:
            yield Video(opened)
    except av.FFmpegError as error:
        reason = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
        raise Unreadable(reason) from None  # PyAV's error holds the address, with its password


def _source(address: str) -> tuple[str, str, dict[str, str]]:
    """As FFmpeg names it, its format, and its options."""
    scheme, _, rest = address.partition(":")
    if scheme.lower() != "camera":
        return f"{scheme.lower()}:{rest}", "rtsp", _RTSP
    number = int(rest)
    if sys.platform == "darwin":
        return f"{number}:none", "avfoundation", {"framerate": "30"}
    if sys.platform != "win32":
        return f"/dev/video{number}", "v4l2", {}
    cameras = [device for device in pyav().enumerate_input_devices("dshow") if "video" in device.media_types]
    if number >= len(cameras):
        raise Unreadable(f"this computer has {counted(len(cameras), 'camera')}")
    return f"video={cameras[number].name}", "dshow", {}
