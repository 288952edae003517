"""The one path from a video to its times and its upright 8-bit frames, by PyAV."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pixlogit.support.errors import Unreadable, import_extra

MAX_FRAME_PIXELS = 40_000_000  # 8K has 33 million

# FFmpeg goes by a file's content. These formats hold their own frames, whereas a playlist would open other addresses.
_FORMATS = "mov,matroska,avi,asf,mpeg,mpegts,flv,ogg,mxf,dhav,mjpeg,jpeg_pipe,h264,hevc"
_MAX_MISSING_SECONDS = 0.5  # of the length that a file declares
_MAX_JITTER_SECONDS = 1.0  # a timestamp that goes back by less is a slip, which the later ones do not share
_HIGH_DYNAMIC_RANGE = (16, 18)  # the transfer curves PQ and HLG, as H.273 numbers them
_BT709 = 1

# By a, b, c and d of the display matrix, which takes (x, y) to (a x + c y, b x + d y).
_UPRIGHT: dict[tuple[int, ...], Image.Transpose] = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
}


def pyav() -> ModuleType:
    return import_extra("av", "video")


class TimedFrame(NamedTuple):
    time: float  # in seconds from the start, to the millisecond
    frame: Any  # as PyAV decoded it


def interval_of(time: float, fps: float) -> int:
    """The number of a time's sampling interval. It allows for the rounding of times."""
    return math.floor((time + 0.0005) * fps)


def sampled(frames: Iterable[TimedFrame], fps: float) -> Iterator[TimedFrame]:
    """The first frame of each interval that has any."""
    last = None
    for timed in frames:
        interval = interval_of(timed.time, fps)
        if interval != last:
            yield timed
        last = interval


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise Unreadable(f"its frames have more than the limit of {MAX_FRAME_PIXELS // 10**6} megapixels")


class Video:
    """An open file, stream or camera."""

    def __init__(self, container: Any) -> None:
        self.container = container
        self.stream = self.container.streams.best("video")
        if self.stream is None or self.stream.disposition & pyav().stream.Disposition.attached_pic:
            raise Unreadable("it holds no video")
        decoder = self.stream.codec_context
        if decoder is None:
            raise Unreadable("FFmpeg has no decoder for its codec")
        _check_size(decoder.width, decoder.height)
        decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}  # for frames that grow later
        self._pixel_aspect = self.stream.sample_aspect_ratio or 1
        self._frame_seconds = 1 / float(self.stream.guessed_rate or 25)
        self._start = (self.container.start_time or 0) / pyav().time_base
        self._matrix: tuple[int, ...] | None = None
        self._is_damaged = False
        self.seconds_read = 0.0  # of any stream, as the sound may outlast the picture

    @property
    def seconds(self) -> float:
        """The length that the file declares, or 0."""
        declared = (self.container.duration or 0) / pyav().time_base
        counts_from_zero = self.container.format.name.startswith("matroska")
        return max(declared - self._start, 0) if counts_from_zero else declared

    @property
    def has_an_index(self) -> bool:
        """In other formats a seek may land anywhere, or change the times that follow."""
        return self.container.format.name.startswith(("mov", "matroska"))

    def seek(self, time: float) -> None:
        """To the last key frame before that time."""
        self.container.seek(int((self._start + time) / self.stream.time_base), stream=self.stream)

    def frames(self) -> Iterator[TimedFrame]:
        """All that can be decoded, and then `Unreadable` if that was not all.

        Where timestamps are missing or start anew, as in joined recordings, the time runs on at the usual rate.
        """
        time = None
        shift = -self._start
        for frame in self._decoded():
            following = 0.0 if time is None else time + self._frame_seconds
            stamp = frame.best_effort_timestamp
            own = following if stamp is None else float(stamp * self.stream.time_base) + shift
            is_delayed = time is None and self.container.format.name == "avi"  # which knows only when to decode
            starts_anew = is_delayed or own < following - _MAX_JITTER_SECONDS
            shift += following - own if starts_anew else 0
            time = following if starts_anew or (time is not None and own <= time) else own
            yield TimedFrame(round(max(time, 0), 3), frame)
        if time is None:
            raise Unreadable("damaged: no frame can be decoded")
        if max(self.seconds_read, time) < self.seconds - _MAX_MISSING_SECONDS:
            raise Unreadable(f"cut short: it ends at {time:.1f} s of {self.seconds:.1f} s")
        if self._is_damaged:
            raise Unreadable("damaged or cut short: some frames cannot be decoded")

    def _decoded(self) -> Iterator[Any]:
        for packet in self._packets():
            try:
                frames = self.stream.decode(packet)
            except pyav().FFmpegError:
                self._is_damaged = True
                continue
            self._is_damaged |= any(frame.is_corrupt for frame in frames)
            yield from (frame for frame in frames if not frame.is_corrupt)

    def _packets(self) -> Iterator[Any]:
        """Those of the picture. The last is None, which makes the decoder give up the frames that it holds."""
        ends_amid_a_frame = False
        try:
            for packet in self.container.demux():
                if packet.pts is not None:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self.seconds_read = max(self.seconds_read, end - self._start)
                if packet.stream_index == self.stream.index and packet.size:
                    ends_amid_a_frame = packet.is_corrupt  # earlier, that may be only the seam of two recordings
                    yield packet
        except pyav().FFmpegError:
            self._is_damaged = True
        self._is_damaged |= ends_amid_a_frame
        yield None

    def picture(self, frame: Any, shrink: int = 1) -> Image.Image:
        """As a player shows it. FFmpeg obeys the frame's own colour range and matrix."""
        flags = pyav().video.reformatter.Interpolation
        exactly = flags.BICUBIC | flags.ACCURATE_RND | flags.FULL_CHR_H_INT
        is_hdr = frame.color_trc in _HIGH_DYNAMIC_RANGE
        width = max(round(frame.width * self._pixel_aspect / shrink), 1)
        height = max(frame.height // shrink, 1)
        _check_size(width, height)
        rgb = frame.to_ndarray(
            format="gbrp",  # FFmpeg makes planes twice as fast as packed pixels, and PyAV gives them in the order RGB
            width=width,
            height=height,
            interpolation=exactly if shrink == 1 else flags.AREA,
            dst_color_trc=_BT709 if is_hdr else None,
            dst_color_primaries=_BT709 if is_hdr else None,
            threads=1,
        )
        image = Image.fromarray(rgb)
        turn = self._turn(frame)
        return image if turn is None else image.transpose(turn)

    def _turn(self, frame: Any) -> Image.Transpose | None:
        """Only the first frame is asked, as PyAV's side data keeps a frame alive until the next garbage collection."""
        if self._matrix is None:
            side_data = frame.side_data.get("DISPLAYMATRIX")
            entries = np.frombuffer(bytes(side_data), np.int32)[[0, 1, 3, 4]] if side_data else np.zeros(4)
            self._matrix = tuple(np.rint(entries / max(np.abs(entries).max(), 1)).astype(int).tolist())
        return _UPRIGHT.get(self._matrix)


@contextmanager
def open_video(path: str) -> Iterator[Video]:
    """A file on this computer. FFmpeg's errors become `Unreadable`."""
    av = pyav()
    if not Path(path).is_file():
        raise Unreadable("no such file on this computer")
    # The timestamps that FFmpeg would make up are out of order where frames are stored out of order.
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "fflags": "-genpts"}
    try:
        with av.open(f"file:{path}", container_options=options) as container:
            video = Video(container)
            video.stream.codec_context.thread_type = "AUTO"
            yield video
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    except av.FFmpegError as error:
        raise Unreadable("damaged, cut short before its index, or not a video") from error
