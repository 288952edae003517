"""A model of photos."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.core.classes import REVIEW
from pixlogit.core.drift import DriftMonitor
from pixlogit.core.metadata import Seen
from pixlogit.core.model import Model
from pixlogit.core.model_file import Document
from pixlogit.core.options import USUAL, PredictOptions, TableOptions
from pixlogit.core.prediction import Columns, Prediction
from pixlogit.core.scorer import Calibration
from pixlogit.core.trace import Spot
from pixlogit.photos.features.embedding import ExtractionConfig, embed_all
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.source import Photo, content, photos_in
from pixlogit.photos.rescoring import Doubt
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.support.arrays import Arrays, Indices
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.parallel import Runtime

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
        to_embed, photos = tee(photos_in(items))
        for embedding, photo in zip(embed_all(to_embed, extraction, runtime), photos, strict=True):
            yield LoadedPhotos([photo], [embedding], extraction, runtime)

    def item_in_file(self, path: str, row: int | None, options: TableOptions) -> str:
        if row is not None:
            raise PixlogitError("--row is for tables. This model is for photos: name one.")
        return path

    def check(self, options: PredictOptions) -> None:
        super().check(options)
        review = options.review
        if review is None:
            return
        are_two_numbers = np.shape(review) == (2,) and np.asarray(review).dtype.kind in "if"
        if not (are_two_numbers and 0 <= review[0] <= review[1] <= 1):
            raise PixlogitError(f"review is {review!r}. Give two probabilities, the lower first, such as (0.2, 0.8).")

    def predict_columns(
        self, loaded: LoadedPhotos, options: PredictOptions, monitor: DriftMonitor | None = None
    ) -> Columns:
        """A photo also has a spot, and an action."""
        columns = super().predict_columns(loaded, options, monitor)
        predictions = list(Prediction.of_each(columns))
        spots = [self._spot(loaded, row, prediction.label, options.spot) for row, prediction in enumerate(predictions)]
        return columns | {
            "spot_x": [spot and spot.x for spot in spots],
            "spot_y": [spot and spot.y for spot in spots],
            "action": [self._action(prediction, options.review) for prediction in predictions],
        }

    def _action(self, prediction: Prediction, review: tuple[float, float] | None) -> str | None:
        if prediction.probability is None or prediction.unfamiliar:
            return REVIEW
        if review is None:
            return prediction.label
        # Without a "yes", the probability is that of the label, and a lower one is never surer.
        low = review[0] if self.positive else 0
        return REVIEW if low <= prediction.probability <= review[1] else prediction.label

    def _spot(self, loaded: LoadedPhotos, row: int, label: str | None, is_asked_for: bool) -> Spot | None:
        """A model that judges the whole photo gives, if asked, the part that speaks most for the label."""
        if label is None:
            return None
        if self.scorer.patch_heads:
            output = int(np.argmax(self.task.scored_classes == self.classes.index(label)))
            evidence = self.scorer.evidence(loaded, row, output)
        elif is_asked_for:
            trace = self.trace(loaded, row)
            evidence = trace.terms.values if label == trace.positive else -trace.terms.values
        else:
            return None
        return self.scorer.encoder.locate(loaded, row, int(evidence.argmax()))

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


def _generated_images() -> Iterator[NDArray[np.uint8]]:
    rng = np.random.default_rng(0)
    for height, width in _EDGE_CASE_SHAPES:
        blotches = Image.fromarray(rng.integers(30, 226, (7, 9, 3), np.uint8)).resize((width, height))
        yield (np.asarray(blotches) + rng.integers(-20, 21, (height, width, 3))).clip(0, 255).astype(np.uint8)
