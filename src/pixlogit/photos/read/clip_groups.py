"""Which frames stay on one side of every split: those of one clip or, where clips are too few, of one stretch of it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from pixlogit.photos.read.source import Photo
from pixlogit.photos.read.stored_frames import clip_digest
from pixlogit.support.arrays import Indices, Mask

_STRETCHES = 4  # times the root of the seconds, so that a longer clip has both more and longer ones
_NEAR_SECONDS = 10.0  # the longest usual gap between key frames
_MIN_STRETCHES = 5
_MAX_STRETCHES = 200


def clip_of(photo: Photo) -> str:
    """A name that copies of its clip share. Empty for a photo that is no frame."""
    is_a_frame = photo.time is not None and photo.location is not None
    return f"clip-{clip_digest(str(photo.location))[:12]}" if is_a_frame else ""


def _spans(clips: Sequence[str], photos: Sequence[Photo]) -> dict[str, tuple[float, float]]:
    """By clip, the time of its first frame, and the seconds from there to just after its last."""
    times = defaultdict(list)
    for clip, photo in zip(clips, photos, strict=True):
        times[clip].append(photo.time or 0.0)
    return {clip: (min(found), max(found) - min(found) + 0.001) for clip, found in times.items()}


def neighbours_in_time(photos: Sequence[Photo]) -> Callable[[int], Mask]:
    """Gives the frames near each one. They share its light, and from one key frame to the next even its noise."""
    clips = [clip_of(photo) for photo in photos]
    spans = _spans(clips, photos)
    codes = np.unique(clips, return_inverse=True)[1]
    times = np.array([photo.time for photo in photos], float)

    def near(place: int) -> Mask:
        _, seconds = spans[clips[place]]
        return (codes == codes[place]) & (np.abs(times - times[place]) < min(_NEAR_SECONDS, seconds / 3))

    return near


def stretches(photos: Sequence[Photo]) -> list[str]:
    """The name of each frame's stretch of time. Empty for a photo that is no frame."""
    clips = [clip_of(photo) for photo in photos]
    spans = _spans(clips, photos)

    def stretch(clip: str, photo: Photo) -> str:
        start, seconds = spans[clip]
        count = np.clip(int(_STRETCHES * seconds**0.5), _MIN_STRETCHES, _MAX_STRETCHES)
        return clip and f"{clip}-{int(((photo.time or 0.0) - start) / seconds * count) + 1}"

    return list(map(stretch, clips, photos))


def groups_for_training(photos: Sequence[Photo], labels: Indices, good: int | None) -> list[str]:
    """A clip is cut into stretches if one of its classes could not be checked otherwise. `labels` may have -1."""
    from pixlogit.core.splitting.split import MIN_GOOD_GROUPS, MIN_GROUPS_PER_CLASS  # loads SciPy

    clips = [clip_of(photo) for photo in photos]
    sources = defaultdict(set)  # of each class: its clips, and its photos
    for row, (clip, label) in enumerate(zip(clips, labels.tolist(), strict=True)):
        sources[label].add(clip or row)
    needed = {label: MIN_GOOD_GROUPS if label == good else MIN_GROUPS_PER_CLASS for label in sources if label >= 0}
    to_cut = {clip for label, count in needed.items() if len(sources[label]) < count for clip in sources[label]}
    if good is not None:  # a lone clip of defects is only measured, or the model might learn its light and its angle
        to_cut &= sources[good]
    return [stretch if clip in to_cut else clip for clip, stretch in zip(clips, stretches(photos), strict=True)]
