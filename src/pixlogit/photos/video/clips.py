"""The inputs of `predict`, with each video as its sampled frames."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pixlogit.photos.read.formats import named_like_a_photo, named_like_a_video
from pixlogit.photos.read.source import Photo, entries, is_folder, is_url, listed, photos_of
from pixlogit.photos.read.video import interval_of, open_video, pyav, sampled
from pixlogit.photos.video.live import LiveSource, is_live
from pixlogit.support.errors import PixlogitError, Unreadable, install_advice
from pixlogit.support.progress import RepeatedWarnings

LIVE_PHOTO = "the video of a Live Photo"


class ClipFinder:
    """Tells which of the files in folders are videos to read."""

    def __init__(self) -> None:
        self._folder = ""
        self._stems: set[str] = set()  # of its photos
        self._notes = RepeatedWarnings()

    def is_a_clip(self, photo: Photo) -> bool:
        return is_a_video(photo) and not self._is_of_a_live_photo(Path(str(photo.location)))

    def _is_of_a_live_photo(self, path: Path) -> bool:
        if path.suffix.lower() != ".mov" or not path.is_file():
            return False
        if str(path.parent) != self._folder:
            self._folder = str(path.parent)
            self._stems = {Path(name).stem.casefold() for name, _ in entries(self._folder) if named_like_a_photo(name)}
        return path.stem.casefold() in self._stems

    def can_read_clips(self) -> bool:
        is_installed = find_spec("av") is not None
        if not is_installed:
            self._notes.tell(f"Skipping the videos, which cannot be read yet. {install_advice('av', 'video')}")
        return is_installed


def is_a_video(photo: Photo) -> bool:
    """As a whole, and on this computer."""
    location = photo.location or ""
    return photo.time is None and not photo.error and named_like_a_video(location) and not is_url(location)


def photos_and_frames(items: Any, fps: float) -> Iterator[Photo]:
    """As `photos_in`, but a path may also lead to videos, or be a live source."""
    finder = ClipFinder()
    for number, item in enumerate(listed(items)):
        if is_live(item):
            yield from (item if isinstance(item, LiveSource) else LiveSource(item, fps)).frames()
            continue
        is_a_path = isinstance(item, str | os.PathLike)
        in_a_folder = is_a_path and is_folder(str(item))
        for photo in photos_of(item, number):
            if not (is_a_path and is_a_video(photo)):
                yield photo
            elif not in_a_folder:
                yield from frames_of(photo, fps)
            elif not finder.is_a_clip(photo):
                yield replace(photo, error=LIVE_PHOTO)
            elif finder.can_read_clips():
                yield from frames_of(photo, fps)


def holds_a_clip(inputs: Iterable[str]) -> bool:
    """A video that is named needs PyAV, and says so before any work is done."""
    finder = ClipFinder()
    paths = [path for path in inputs if not is_url(path)]
    named = [photo for path in paths if not is_folder(path) for photo in photos_of(path, 0)]
    if any(map(is_a_video, named)):
        pyav()
    if any(is_a_video(photo) or photo.time is not None for photo in named):
        return True
    inside = (photo for path in paths if is_folder(path) for photo in photos_of(path, 0))
    return find_spec("av") is not None and any(map(finder.is_a_clip, inside))


def frames_of(clip: Photo, fps: float) -> Iterator[Photo]:
    """What can be decoded of it and, if that was not all, one more item with the error."""
    until = None
    try:
        with open_video(str(clip.location)) as video:
            for time, frame in sampled(video.frames(), fps):
                next_sample = (interval_of(time, fps) + 1) / fps
                until = round(min(next_sample, video.seconds) if video.seconds > time else next_sample, 3)
                yield replace(clip, image=video.picture(frame), time=time, until=until)
    except Unreadable as error:
        yield replace(clip, error=str(error), time=until, until=until)


def require_videos(photos: Iterable[Photo]) -> Iterator[Photo]:
    """For events: the frames, and the errors of the videos."""
    notes = RepeatedWarnings()
    is_empty = True
    for photo in photos:
        has_failed = photo.error not in (None, LIVE_PHOTO) and named_like_a_video(photo.location or "")
        if photo.until is not None or has_failed:
            is_empty = False
            yield photo
        else:
            notes.tell("Events are found in videos, so the other files are skipped.")
    if is_empty:
        raise PixlogitError("There is no video among the inputs. For a row for each photo, leave out --events.")
