"""A model of photos."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import tee
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.core.classes import REVIEW
from pixlogit.core.drift import DriftMonitor
from pixlogit.core.event import Event
from pixlogit.core.items import LoadedItems
from pixlogit.core.metadata import Seen
from pixlogit.core.model import Model
from pixlogit.core.model_file import Document
from pixlogit.core.one_class import DEFECTIVE, NO_PROBABILITY, OneClassTask
from pixlogit.core.options import USUAL, PredictOptions, TableOptions
from pixlogit.core.prediction import Columns, Prediction
from pixlogit.core.scorer import Calibration
from pixlogit.core.trace import Spot, Trace
from pixlogit.photos.features.embedding import ExtractionConfig, embed_all
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.heads.anomaly import AnomalyHead
from pixlogit.photos.heat_map_files import refuse_among_inputs, save_heat_map
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.source import Photo, as_photo, content, photos_in
from pixlogit.photos.rescoring import Doubt
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.photos.video.clips import photos_and_frames, require_videos
from pixlogit.photos.video.events import ScoredFrame, stretches_in
from pixlogit.photos.video.live import is_live
from pixlogit.photos.video.nearby import Neighbourhood
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import track

_EDGE_CASE_SHAPES = ((224, 224), (37, 501), (613, 95), (8, 8), (1081, 1443))


class PhotoModel(Model[PhotoScorer]):
    def extraction(self, runtime: Runtime, predicting: PredictOptions = USUAL) -> ExtractionConfig:
        """How photos are read for these options: fast, and again exactly where that could change the answer."""
        doubt = Doubt(self.scorer, self._deciding(predicting), predicting.review) if self.scorer.fast_path else None
        return replace(self.scorer.extraction(runtime), in_doubt=doubt)

    def warm_up(self, precision: str = "fast", alone: bool = True) -> None:
        """Also the exact network, for the photos that are in doubt."""
        super().warm_up(precision, alone)
        if self.scorer.fast_path and precision != "f32":
            super().warm_up("f32", alone)

    def read(
        self, items: Any, options: TableOptions, runtime: Runtime, predicting: PredictOptions = USUAL
    ) -> Iterator[LoadedPhotos]:
        extraction = self.extraction(runtime, predicting)
        if predicting.heat_maps and isinstance(items, str | os.PathLike | list | tuple):
            refuse_among_inputs(Path(predicting.heat_maps), items)
        found = photos_and_frames(items, predicting.frames_a_second)
        to_embed, photos = tee(require_videos(found) if predicting.events and not runtime.live else found)
        for embedding, photo in zip(embed_all(to_embed, extraction, runtime), photos, strict=True):
            yield LoadedPhotos([photo], [embedding], extraction, runtime)

    def item_in_file(self, path: str, row: int | None, options: TableOptions) -> Photo:
        if row is not None:
            raise PixlogitError("--row is for tables. This model is for photos: name one.")
        return as_photo(path, 0)

    def is_endless(self, items: Any) -> bool:
        return any(map(is_live, items if isinstance(items, list | tuple) else [items]))

    def _events(self, videos: Any, options: PredictOptions, monitor: DriftMonitor | None) -> Iterator[Event]:
        return (event for event, _ in self.events_with_frames(videos, options, monitor))

    def events_with_frames(
        self,
        videos: Any,
        options: PredictOptions,
        monitor: DriftMonitor | None,
        on_frame: Callable[[Prediction], None] = lambda _: None,
    ) -> Iterator[tuple[Event, Photo]]:
        """Each comes with its surest frame, which alone gets a spot and a heat map."""
        if options.heat_maps:
            refuse_among_inputs(Path(options.heat_maps), videos if isinstance(videos, list | tuple) else [videos])
        plain = replace(options, spot=False, heat_maps=None)

        def frames() -> Iterator[ScoredFrame]:
            scored = self._scored(videos, plain, TableOptions(), monitor)
            for loaded, columns in scored if self.is_endless(videos) else track(scored, "Scoring frames"):
                (prediction,) = Prediction.of_each(columns)
                on_frame(prediction)
                yield self._as_a_frame(loaded, prediction, options)

        for start, end, surest in stretches_in(frames(), self.passing, options.hold):
            (prediction,) = Prediction.of_each(self.predict_columns(surest.loaded, options))
            yield Event.of(start, end, prediction), surest.photo

    def _as_a_frame(self, loaded: LoadedPhotos, prediction: Prediction, options: PredictOptions) -> ScoredFrame:
        if prediction.label is None:
            return ScoredFrame(loaded, prediction, set(), 0.0)
        task = self._deciding(options)
        near = Neighbourhood.of(self.scorer, task, loaded)
        actions = {self._action(one, options.review) for one in near.predictions(task)}
        if prediction.action != REVIEW:
            return ScoredFrame(loaded, prediction, actions, near.margin(task, prediction.label))
        # Of frames to review, the one to look at is the oddest, or else the least likely to pass.
        oddness = prediction.anomaly_score or -near.margin(task, self.passing or prediction.label)
        return ScoredFrame(loaded, prediction, actions, oddness)

    def check(self, options: PredictOptions) -> None:
        super().check(options)
        if options.hold and self.passing is None:
            raise PixlogitError("--hold needs a class that is no event. Train with --positive NAME or --good NAME.")
        review = options.review
        if review is None:
            return
        are_two_numbers = np.shape(review) == (2,) and np.asarray(review).dtype.kind in "if"
        if not (are_two_numbers and 0 <= review[0] <= review[1] <= 1):
            raise PixlogitError(f"review is {review!r}. Give two probabilities, the lower first, such as (0.2, 0.8).")

    def predict_columns(
        self, loaded: LoadedPhotos, options: PredictOptions, monitor: DriftMonitor | None = None
    ) -> Columns:
        """A photo also has a spot, an action and perhaps a heat map."""
        columns = super().predict_columns(loaded, options, monitor)
        predictions = list(Prediction.of_each(columns))
        if any(photo.time is not None for photo in loaded.photos):
            columns["time"] = [photo.time for photo in loaded.photos]
        spots = [self._spot(loaded, row, prediction, options.spot) for row, prediction in enumerate(predictions)]
        actions = [self._action(prediction, options.review) for prediction in predictions]
        columns |= {"spot_x": [spot and spot.x for spot in spots], "spot_y": [spot and spot.y for spot in spots]}
        if options.heat_maps:
            columns["heat_map"] = [
                None if action == self.passing or one.error else self._save_heat_map(loaded, row, options)
                for row, (one, action) in enumerate(zip(predictions, actions, strict=True))
            ]
        return columns | {"action": actions}

    @property
    def good(self) -> str | None:
        """The class of good parts, if it compares every photo with them."""
        return self.classes[self.scorer.anomaly.good] if self.scorer.anomaly else None

    @property
    def passing(self) -> str | None:
        """The action that needs no attention, if there is one."""
        return self.good or self.negative

    def stops(self, loaded: LoadedPhotos, rows: Indices, good: str) -> Mask:
        """Which photos it does not pass as good, for any reason."""
        log_odds, unfamiliar, more = self.scorer.decision_function(loaded, rows)
        is_flagged = self.task.decide(self.task.probabilities(log_odds)) != self.classes.index(good)
        anomaly = self.scorer.anomaly
        return is_flagged | unfamiliar | (more["anomaly_score"] >= anomaly.threshold if anomaly else False)

    def _fails_only_the_check(self, label: str | None, anomaly_score: float | None) -> bool:
        anomaly = self.scorer.anomaly
        return bool(anomaly and anomaly_score and label == self.good and anomaly_score >= anomaly.threshold)

    def trace(self, loaded: LoadedItems, row: int) -> Trace:
        trace = super().trace(loaded, row)
        if not self._fails_only_the_check(trace.label, trace.anomaly_score):
            return trace
        odd = self._check_alone().trace(loaded, row)
        terms = replace(trace.terms, outline=odd.terms.outline)
        return replace(trace, terms=terms, spot=odd.spot, is_unlike_good_parts=True)

    def _check_alone(self) -> "GoodPartsModel":
        assert self.scorer.anomaly is not None
        return GoodPartsModel.of(self.scorer.encoder, self.scorer.anomaly, self.classes[self.scorer.anomaly.good])

    def _save_heat_map(self, loaded: LoadedPhotos, row: int, options: PredictOptions) -> str:
        """Of whatever stopped the photo."""
        assert options.heat_maps is not None
        trace = replace(self, task=self._deciding(options)).trace(loaded, row)
        if trace.is_unlike_good_parts:
            trace = self._check_alone().trace(loaded, row)
        return save_heat_map(Path(options.heat_maps), loaded.photos[row], trace)

    def _action(self, prediction: Prediction, review: tuple[float, float] | None) -> str | None:
        if prediction.error or prediction.unfamiliar:
            return REVIEW
        if self._fails_only_the_check(prediction.label, prediction.anomaly_score):
            return REVIEW
        if review is None or prediction.probability is None:
            return prediction.label
        # Without a "yes", the probability is that of the label, and a lower one is never surer.
        low = review[0] if self.positive else 0
        return REVIEW if low <= prediction.probability <= review[1] else prediction.label

    def _spot(self, loaded: LoadedPhotos, row: int, prediction: Prediction, is_asked_for: bool) -> Spot | None:
        """A model that judges the whole photo gives, if asked, the part that speaks most for the label."""
        scorer = self.scorer
        label = prediction.label
        if label is None:
            return None
        if scorer.anomaly and self._fails_only_the_check(label, prediction.anomaly_score):
            return scorer.spot(scorer.anomaly, loaded, row, 0)
        if scorer.patch_heads:
            output = int(np.argmax(self.task.scored_classes == self.classes.index(label)))
            return scorer.spot(scorer.patch_heads[0], loaded, row, output)
        if not is_asked_for:
            return None
        trace = super().trace(loaded, row)
        evidence = trace.terms.values if label == trace.positive else -trace.terms.values
        return scorer.encoder.locate(loaded, row, int(evidence.argmax()))

    def sample_inputs(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        if items is None:
            for image in _generated_images():
                height, width, _ = image.shape
                yield Photo(f"a generated image of {width} x {height}", image=image), {"image": image}
            return
        for photo in photos_in(items):
            try:
                yield photo, {"image": np.asarray(decode(content(photo), self.scorer.encoder.config.ranges).image)}
            except Unreadable as error:
                raise PixlogitError(f"Cannot read {photo.name}: {error}.") from error

    def recognise(self, loaded: LoadedPhotos, rows: Indices, y: Indices) -> Seen:
        from pixlogit.photos.seen import seen_photos  # loads SciPy

        return seen_photos(self.metadata, loaded, rows, y)

    def _export_lookups(self, path: Path, checks: list[Any], dialect: str | None) -> tuple[bytes, dict[str, float]]:
        form = "A query" if path.suffix.lower() == ".sql" else "A scorecard"
        raise PixlogitError(f"{form} can hold only a model of a table, and this one is for photos. Export it as .onnx.")

    @classmethod
    def _restore_scorer(cls, document: Document, arrays: Arrays, calibration: Calibration) -> PhotoScorer:
        return PhotoScorer.restore(document, arrays, calibration)


@dataclass(frozen=True, eq=False, repr=False)
class GoodPartsModel(PhotoModel):
    """A model of good parts alone. It has an anomaly score and a p-value, and no probability."""

    @classmethod
    def of(cls, encoder: PhotoEncoder, head: AnomalyHead, good: str) -> Self:
        scorer = PhotoScorer(Calibration((1.0,), np.zeros(1)), encoder, (replace(head, good=0, outputs=1),))
        return cls(scorer, OneClassTask((good, DEFECTIVE), head.threshold))

    def __post_init__(self) -> None:
        if self.scorer.anomaly is None or self.task.gives_probabilities:
            raise ValueError("it has no good parts to go by")

    def check(self, options: PredictOptions) -> None:
        super().check(options)
        if options.review is not None:
            raise PixlogitError(f"{NO_PROBABILITY}, so --review has no use. Go by the column p_value.")

    def predict_proba(self, loaded: LoadedItems, rows: Indices) -> Floats:
        """See `OneClassTask`. An unfamiliar photo is stopped too, so it is measured as if just past the threshold."""
        scores, unfamiliar, _ = self.scorer.decision_function(cast(LoadedPhotos, loaded), rows)
        assert self.threshold is not None
        scores[unfamiliar] = scores[unfamiliar].clip(self.threshold + 1e-6)
        return self.task.probabilities(scores)

    def predict_columns(
        self, loaded: LoadedPhotos, options: PredictOptions, monitor: DriftMonitor | None = None
    ) -> Columns:
        return super().predict_columns(loaded, options, monitor) | {"probability": [None] * len(loaded.names)}

    def trace(self, loaded: LoadedItems, row: int) -> Trace:
        return replace(Model.trace(self, loaded, row), probability=None, probabilities={})


def _generated_images() -> Iterator[NDArray[np.uint8]]:
    rng = np.random.default_rng(0)
    for height, width in _EDGE_CASE_SHAPES:
        blotches = Image.fromarray(rng.integers(30, 226, (7, 9, 3), np.uint8)).resize((width, height))
        yield (np.asarray(blotches) + rng.integers(-20, 21, (height, width, 3))).clip(0, 255).astype(np.uint8)
