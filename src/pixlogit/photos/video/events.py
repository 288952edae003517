"""Joins scored frames into events, with hysteresis.

A new event needs one frame that is far from the present action, or else a whole second of frames with other actions.
It then starts where its own frames began. Any other stray frame counts toward the event around it.
"""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pixlogit.core.prediction import Prediction
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.read.source import Photo

_SECONDS_TO_PERSIST = 1.0
_FRAMES_TO_PERSIST = 2
_ROUNDING = 0.001


class ScoredFrame(NamedTuple):
    loaded: LoadedPhotos
    prediction: Prediction
    nearby_actions: Container[str | None]  # that it has, or would have with a slightly different score
    sureness: float  # the frame with the most stands for its event

    @property
    def photo(self) -> Photo:
        return self.loaded.photos[0]


class Stretch(NamedTuple):
    start: float | None  # None for a video that gave no frame
    end: float | None
    surest: ScoredFrame


def stretches_in(frames: Iterable[ScoredFrame], passing: str | None, hold: float = 0.0) -> Iterator[Stretch]:
    """Each as soon as it has ended. An item with an error is a stretch of its own.

    A clip starts as if the `passing` action had gone before it, so that its first frame obeys the same rule.
    Any other event goes on through the passing frames of the `hold` seconds after its own last frame.
    """
    tracker = _Tracker(passing, hold)
    try:
        for frame in frames:
            if frame.prediction.error or not tracker.is_continued_by(frame.photo):
                ended = tracker.close()
                tracker = _Tracker(passing, hold)
                yield from ended
            if frame.prediction.error:
                yield Stretch(frame.photo.time, frame.photo.time, frame)
            else:
                yield from tracker.add(frame)
    except KeyboardInterrupt:
        yield from tracker.close()
        raise
    yield from tracker.close()


@dataclass
class _Tracker:
    """The open event of one clip. It holds the frames of about a second at most."""

    passing: str | None
    hold: float
    action: str | None = None
    start: float | None = None
    own_until: float = 0.0  # the end of the last frame with its action
    surest: ScoredFrame | None = None
    last: Photo | None = None
    strays: list[ScoredFrame] = field(default_factory=list)  # the latest frames, if they have other actions

    def is_continued_by(self, photo: Photo) -> bool:
        last = self.last
        return last is None or (photo.name == last.name and (photo.time or 0) >= (last.time or 0))

    def add(self, frame: ScoredFrame) -> list[Stretch]:
        """The event that this frame ends, if any."""
        if self.last is None:
            self.start = frame.photo.time
            self.action = frame.prediction.action if self.passing is None else self.passing
        self.last = frame.photo
        if frame.prediction.action == self.action:
            self.strays = []
            self._consider([frame])
            return []
        is_held = (frame.photo.time or 0) < self.own_until + self.hold - _ROUNDING
        if is_held and frame.prediction.action == self.passing:
            self.strays = []
            return []
        self.strays.append(frame)
        if self.action not in frame.nearby_actions:
            return self._change_to(frame.prediction.action)
        seconds = (frame.photo.until or 0) - (self.strays[0].photo.time or 0)
        if seconds > _SECONDS_TO_PERSIST - _ROUNDING and len(self.strays) >= _FRAMES_TO_PERSIST:
            return self._change_to(self._commonest_stray_action())
        return []

    def close(self) -> list[Stretch]:
        if self.surest is None and self.strays:  # a very short clip
            self._change_to(self._commonest_stray_action())
        return [Stretch(self.start, self.last.until, self.surest)] if self.surest and self.last else []

    def _commonest_stray_action(self) -> str | None:
        return Counter(frame.prediction.action for frame in self.strays).most_common(1)[0][0]

    def _change_to(self, action: str | None) -> list[Stretch]:
        own = [frame for frame in self.strays if frame.prediction.action == action]
        ended = []
        if self.surest and not self._leads_into(action, self.surest):
            ended = [Stretch(self.start, own[0].photo.time, self.surest)]
            self.start = own[0].photo.time
        self.action = action
        self.surest = None
        self.strays = []
        self._consider(own)
        return ended

    def _leads_into(self, action: str | None, surest: ScoredFrame) -> bool:
        """A brief event that only just missed that action is the start of the next, and not an event of its own."""
        is_brief = self.own_until - (self.start or 0) < _SECONDS_TO_PERSIST - _ROUNDING
        return is_brief and action != self.passing and action in surest.nearby_actions

    def _consider(self, frames: list[ScoredFrame]) -> None:
        self.own_until = frames[-1].photo.until or 0
        self.surest = max([self.surest, *frames] if self.surest else frames, key=lambda frame: frame.sureness)
