"""Chooses the frames of a clip that are worth learning from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from pixlogit.core.options import DEFAULT_FPS
from pixlogit.photos.cache import Cache
from pixlogit.photos.read.crop import Given, crop_of
from pixlogit.photos.read.decode import WHOLE, Crop, crop_box
from pixlogit.photos.read.source import Photo, content
from pixlogit.photos.read.stored_frames import clip_key, frame_name, store_missing_frames
from pixlogit.photos.read.video import open_video, sampled
from pixlogit.photos.video.clips import ClipFinder, is_a_video
from pixlogit.support.arrays import Arrays, Floats, Indices
from pixlogit.support.errors import Unreadable
from pixlogit.support.progress import log, track

_MIN_FRAMES = 4  # of each clip, however many clips there are
_FRAMES_TO_LABEL = 2000  # which the clips of a pile share
_FRAMES_OF_A_CLIP_TO_LABEL = 600
_CANDIDATES = 3000  # so that a short clip offers every frame of a brief event
_MAX_CANDIDATE_FPS = 30
_THUMBNAIL = 32  # cells across the region, in which change is measured
_NOISE = 2.0  # grey levels


def with_frames_to_label(photos: list[Photo], crop: str | None) -> list[Photo]:
    """The videos among them give way to their frames."""
    finder = ClipFinder()
    clips = [photo for photo in photos if finder.is_a_clip(photo) and finder.can_read_clips()]
    most = min(_FRAMES_TO_LABEL // max(len(clips), 1), _FRAMES_OF_A_CLIP_TO_LABEL)
    frames = [frame for clip in clips for frame in varied_frames(clip, most, crop)]
    return [photo for photo in photos if not is_a_video(photo)] + frames


def varied_frames(clip: Photo, most: int, given_crop: Given = None) -> list[Photo]:
    """Each is named by the clip and its time. A clip that gives no frame gives one item with the error."""
    path = str(clip.location)
    try:
        first = replace(clip, time=0.0)
        crop = crop_of(given_crop, [replace(first, image=content(first))]) if given_crop else WHOLE
        found = Cache().get_or_compute(f"{clip_key(path)} {crop} changes", lambda: _survey(clip, crop))
    except Unreadable as error:
        return [replace(clip, error=str(error))]
    if fault := found["fault"].tobytes().decode():
        log.warning(f"{clip.name} is used as far as it can be read. It is {fault}.")
    count = max(min(most, int(DEFAULT_FPS * found["times"][-1]) + 1), _MIN_FRAMES)
    times = found["times"][spread_over_time_and_change(found["changes"], count)].tolist()
    return [replace(clip, name=frame_name(clip.name, time), time=time) for time in times]


def spread_over_time_and_change(changes: Floats, most: int) -> Indices:
    """Half of them go evenly over the time, and half where the picture changes.

    By change alone, a clip would be known mostly by its oddest frames.
    """
    if len(changes) <= most:
        return np.arange(len(changes))
    visible = (changes - max(float(np.quantile(changes, 0.25)), _NOISE)).clip(0)
    shares = 1 / len(changes) + visible / max(visible.sum(), 1e-9)
    progress = np.cumsum(shares) / shares.sum()
    return np.unique(np.searchsorted(progress, (np.arange(most) + 0.5) / most))


def _survey(clip: Photo, crop: Crop) -> Arrays:
    """The time of each sampled frame, and the largest change in any cell since the one before."""
    times = []
    changes = []
    fault = ""
    before = None
    try:
        for time, thumbnail in track(_thumbnails(str(clip.location), crop), f"Looking through {clip.name}"):
            times.append(time)
            changes.append(0.0 if before is None else np.abs(thumbnail - before).max())
            before = thumbnail
    except Unreadable as error:
        if not times:
            raise
        fault = str(error)
    return {"times": np.array(times), "changes": np.array(changes), "fault": np.frombuffer(fault.encode(), np.uint8)}


def _thumbnails(path: str, crop: Crop) -> Iterator[tuple[float, Floats]]:
    share = min(crop[2] - crop[0], crop[3] - crop[1])
    with open_video(path) as video:
        fps = float(np.clip(_CANDIDATES / max(video.seconds, 1), DEFAULT_FPS, _MAX_CANDIDATE_FPS))
        for time, frame in sampled(video.frames(), fps):
            shrink = max(int(share * min(frame.width, frame.height) / _THUMBNAIL), 1)
            picture = video.picture(frame, shrink)
            small = picture.resize((_THUMBNAIL, _THUMBNAIL), Image.Resampling.BOX, crop_box(crop, *picture.size))
            yield time, np.asarray(small, np.float32)


def decode_ahead(photos: Sequence[Photo]) -> None:
    """Puts the frames among them into the cache, a clip at a time."""
    times: dict[str, list[float]] = {}
    for photo in photos:
        if photo.time is not None and photo.location:
            times.setdefault(photo.location, []).append(photo.time)
    stored = (frame for path, wanted in times.items() for frame in store_missing_frames(path, wanted))
    for _ in track(stored, "Decoding frames"):
        pass
