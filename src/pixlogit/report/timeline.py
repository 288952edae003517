"""The page of events: for each video a chart of its score over time, and a picture of each event.

It is filled as the frames come, in memory that does not grow with their number.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, NamedTuple, cast

import numpy as np
from PIL import ImageDraw

from pixlogit.core.classes import REVIEW, spoken
from pixlogit.core.event import Event
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import Prediction
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.decode import WHOLE, crop_box
from pixlogit.photos.read.source import Photo
from pixlogit.photos.targets.model import MultiTargetModel
from pixlogit.report.pages import render
from pixlogit.support.pictures import data_url, resize_to_fit

MAX_PICTURES = 300
MAX_LISTED = 3000
_MAX_BINS = 1000  # of a chart
_PICTURE = 640  # pixels
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 43200)
_MAX_TICKS = 6
_HUES = (20, 280, 170, 330, 95, 240, 0, 195)  # of the actions, apart from the amber of review


@dataclass
class _Line:
    """The lowest and the highest score in each bin of time, so that one odd frame shows in the longest video."""

    bin_seconds: float
    bins: dict[int, tuple[float, float]] = field(default_factory=dict)

    def add(self, time: float, score: float) -> None:
        while time >= _MAX_BINS * self.bin_seconds:
            self.bin_seconds *= 2
            narrow = self.bins
            self.bins = {}
            for place, (low, high) in narrow.items():
                self._widen(place // 2, low, high)
        self._widen(int((time + 0.0005) / self.bin_seconds), score, score)

    def _widen(self, place: int, low: float, high: float) -> None:
        before = self.bins.get(place, (low, high))
        self.bins[place] = min(before[0], low), max(before[1], high)


@dataclass
class _Clip:
    name: str
    lines: dict[str, _Line]  # by target
    events: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0
    counts: Counter[str | None] = field(default_factory=Counter)  # of events, by action
    totals: Counter[str | None] = field(default_factory=Counter)  # of their milliseconds


class _Measure(NamedTuple):
    """What one chart shows."""

    name: str
    threshold: float | None
    is_a_probability: bool

    @classmethod
    def of(cls, target: str, model: PhotoModel, options: PredictOptions) -> "_Measure":
        threshold = model.threshold if options.threshold is None else options.threshold
        if not model.task.gives_probabilities:
            return cls("anomaly score", threshold, is_a_probability=False)
        answer = spoken(model.positive, target) if model.positive else f"the {target or 'label'} that it gives"
        return cls(f"probability of {answer}", threshold, is_a_probability=True)


def _scores(prediction: Prediction) -> dict[str, float | None]:
    each = prediction.targets or {"": prediction}
    return {target: one.anomaly_score if one.probability is None else one.probability for target, one in each.items()}


class Timeline:
    def __init__(self, model: PhotoPredictor, options: PredictOptions) -> None:
        self._model = model
        self._fps = options.frames_a_second
        if isinstance(model, MultiTargetModel):
            each = model.options_by_target(options)
            self._measures = {target: _Measure.of(target, own, each[target]) for target, own in model.targets.items()}
        else:
            self._measures = {"": _Measure.of("", cast(PhotoModel, model), options)}
        self._clips: dict[str, _Clip] = {}
        self._colours: dict[str | None, str] = {model.passing: "hsl(215 15% 62%)", REVIEW: "hsl(46 95% 50%)"}
        self._hues = cycle(_HUES)
        self._events = 0
        self._pictures = 0

    def _clip(self, name: str) -> _Clip:
        if name not in self._clips:
            self._clips[name] = _Clip(name, {target: _Line(1 / self._fps) for target in self._measures})
        return self._clips[name]

    def add_frame(self, prediction: Prediction) -> None:
        for target, score in _scores(prediction).items():
            if score is not None and prediction.time is not None:
                self._clip(prediction.item).lines[target].add(prediction.time, score)

    def add_event(self, event: Event, frame: Photo) -> None:
        clip = self._clip(event.item)
        clip.seconds = max(clip.seconds, event.end or 0)
        if event.action not in self._colours:
            self._colours[event.action] = f"hsl({next(self._hues)} 80% 50%)"
        if not event.error:
            clip.counts[event.action] += 1
            clip.totals[event.action] += round(1000 * ((event.end or 0) - (event.start or 0)))
        self._events += 1
        if self._events > MAX_LISTED:
            return
        # Where events are many, the last half of the pictures is kept for those that did not pass.
        most = MAX_PICTURES // 2 if event.action == self._model.passing else MAX_PICTURES
        picture = self._picture(frame) if frame.image is not None and self._pictures < most else None
        scores = {self._measures[target].name: score for target, score in _scores(event.prediction).items()}
        clip.events.append({"event": event, "number": self._events, "scores": scores, "picture": picture})

    def _picture(self, frame: Photo) -> str:
        """The whole frame, with a line around the region that the model sees."""
        self._pictures += 1
        picture = resize_to_fit(frame.image, _PICTURE)
        crop = self._model.features.crop
        if crop != WHOLE:
            ImageDraw.Draw(picture).rectangle(crop_box(crop, *picture.size), outline="yellow", width=2)
        return data_url(picture, _PICTURE)

    def html(self) -> str:
        def charts(clip: _Clip) -> list[dict[str, Any]]:
            drawn = {target: line for target, line in clip.lines.items() if line.bins}
            return [_chart(line, self._measures[target], max(clip.seconds, 0.1)) for target, line in drawn.items()]

        return render(
            "timeline.html",
            clips=[(clip, charts(clip)) for clip in self._clips.values()],
            colours=self._colours,
            fps=self._fps,
            is_cropped=self._model.features.crop != WHOLE,
            unlisted=max(self._events - MAX_LISTED, 0),
            clock=clock,
        )


def _chart(line: _Line, measure: _Measure, seconds: float) -> dict[str, Any]:
    """In percent of the chart's width, and of its height from the top."""
    low = 0.0
    high = 1.0
    if not measure.is_a_probability:
        scores = [1.0, measure.threshold or 1.0, *(score for pair in line.bins.values() for score in pair)]
        low = math.floor(10 * min(scores)) / 10
        high = math.floor(10 * max(scores) + 1) / 10

    def height(score: float) -> float:
        return 100 * (high - score) / (high - low)

    step = next((step for step in _TICK_SECONDS if seconds / step <= _MAX_TICKS), seconds / _MAX_TICKS)
    places = [(100 * place * line.bin_seconds / seconds, pair) for place, pair in sorted(line.bins.items())]
    return {
        "measure": measure.name,
        "points": " ".join(f"{x:.2f},{height(score):.1f}" for x, pair in places for score in dict.fromkeys(pair)),
        "threshold": None if measure.threshold is None else height(measure.threshold),
        "x_ticks": [(100 * time / seconds, clock(time)) for time in np.arange(0, 0.96 * seconds, step).tolist()],
        "y_ticks": [f"{score:.3g}" for score in (high, (high + low) / 2, low)],
        "percent": 100 / seconds,
    }


def clock(seconds: float) -> str:
    """`14.4 s`, `2:05.2` or `1:02:05`."""
    tenths = round(10 * seconds)
    minutes, rest = divmod(tenths, 600)
    if not minutes:
        return f"{seconds:.2f}".rstrip("0").removesuffix(".") + " s"
    hours, minutes = divmod(minutes, 60)
    start = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{start}:{rest / 10:04.1f}".removesuffix(".0")
