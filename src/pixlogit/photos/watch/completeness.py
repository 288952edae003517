"""Whether a file that a camera may still be writing is a whole photo."""

import numpy as np

from pixlogit.photos.read.formats import JPEG_END, format_of
from pixlogit.photos.read.source import Photo

# Seconds for which a file must not have changed: if it ends as its format should, if not, and if it cannot be decoded.
ENDED = 0.05
QUIET = 2.0
GIVEN_UP = 10.0
_TAIL = 1024  # bytes
_HEADER = 2048


def seconds_to_wait(photo: Photo) -> float:
    """How long a file with these bytes must have lain unchanged."""
    if photo.error:  # such as while another program holds it
        return GIVEN_UP
    if is_whole(photo.image):
        return ENDED
    return GIVEN_UP if ends_in_zeros(photo.image) and format_of(photo.image) in ("JPEG", "PNG") else QUIET


def has_grown(earlier: bytes, now: bytes) -> bool:
    """A copy may be made at its full size, and then filled. But zeros straight after a header are a black frame."""
    before = earlier.rstrip(b"\0")
    after = now.rstrip(b"\0")
    if format_of(earlier) in ("BMP", "PNM") and len(before) < _HEADER < len(earlier):
        return False
    start = max(len(before) - _TAIL, 0)
    return len(after) > len(before) and after[start : len(before)] == before[start:]


def rewritten_start(last: bytes, now: bytes) -> bytes | None:
    """The bytes up to the last that differs, if the file still has the size and the end of the `last` photo."""
    if len(now) != len(last) or now == last or now[-_TAIL:] != last[-_TAIL:]:
        return None
    differing = np.frombuffer(now, np.uint8) != np.frombuffer(last, np.uint8)
    return now[: len(now) - int(differing[::-1].argmax())]


def is_whole(data: bytes) -> bool:
    """Whether a file that may still be being written ends as its format says. Some formats do not say."""
    kind = format_of(data)
    if kind == "BMP":
        return len(data) == int.from_bytes(data[2:6], "little") and not ends_in_zeros(data)
    if kind == "WEBP":
        return len(data) == int.from_bytes(data[4:8], "little") + 8 and not ends_in_zeros(data)
    return data.endswith((JPEG_END, b"IEND\xaeB`\x82"))


def ends_in_zeros(data: bytes) -> bool:
    """Windows makes a copy at its full size, and then fills it."""
    return not data[-4096:].strip(b"\0")
