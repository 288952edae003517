"""A model of photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

import numpy as np

from pixlogit.core.classes import REVIEW
from pixlogit.core.drift import DriftMonitor
from pixlogit.core.items import LoadedItems
from pixlogit.core.metadata import Seen
from pixlogit.core.model import Model
from pixlogit.core.model_file import Document
from pixlogit.core.one_class import DEFECTIVE, NO_PROBABILITY, OneClassTask
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import Columns, Prediction
from pixlogit.core.scorer import Calibration
from pixlogit.core.trace import Spot, Trace
from pixlogit.photos.features.config import FeatureConfig
from pixlogit.photos.features.embedding import ExtractionConfig
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.heads.anomaly import AnomalyHead
from pixlogit.photos.heat_map_files import save_heat_map
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.rescoring import Doubt
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.photos.video.events import ScoredFrame
from pixlogit.photos.video.nearby import Neighbourhood
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime


class PhotoModel(Model[PhotoScorer], PhotoPredictor[Trace]):
    @property
    def features(self) -> FeatureConfig:
        return self.scorer.encoder.config

    @property
    def photo_column(self) -> str | None:
        return self.metadata.settings.get("photo_column")

    @property
    def labels(self) -> Sequence[str]:
        return self.classes

    @property
    def class_folders(self) -> Sequence[str]:
        return self.metadata.classes

    def labels_of(self, prediction: Prediction) -> list[str | None]:
        is_sure = prediction.action == prediction.label and not prediction.unfamiliar
        return [prediction.label if is_sure else None]

    def fast_extraction(self, runtime: Runtime) -> ExtractionConfig:
        return self.scorer.extraction(runtime)

    def doubts(self, options: PredictOptions) -> list[Doubt]:
        return [Doubt(self.scorer, self._deciding(options), options.review)] if self.scorer.fast_path else []

    def as_a_frame(self, loaded: LoadedPhotos, prediction: Prediction, options: PredictOptions) -> ScoredFrame:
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

    def recognise(self, loaded: LoadedPhotos, rows: Indices, y: Indices) -> Seen:
        from pixlogit.photos.seen import seen_photos  # loads SciPy

        return seen_photos(self.metadata, loaded, rows, y)

    @classmethod
    def _restore_scorer(cls, document: Document, arrays: Arrays, calibration: Calibration) -> PhotoScorer:
        return PhotoScorer.restore(document, arrays, calibration)


@dataclass(frozen=True, eq=False, repr=False)
class GoodPartsModel(PhotoModel):
    """A model of good parts alone. It has an anomaly score and a p-value, and no probability."""

    always_gives_a_spot = True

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
