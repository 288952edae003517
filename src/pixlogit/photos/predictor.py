"""What every model of photos does, whether it answers one question or several: reading photos, and finding events."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.event import Event
from pixlogit.core.options import USUAL, PredictOptions, TableOptions
from pixlogit.core.prediction import Prediction
from pixlogit.core.predictor import Predictor, T
from pixlogit.photos.features.config import FeatureConfig
from pixlogit.photos.features.embedding import ExtractionConfig, embed_all
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.heat_map_files import refuse_among_inputs
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.source import Photo, as_photo, content, photos_in
from pixlogit.photos.rescoring import AnyDoubt, Doubt
from pixlogit.photos.video.clips import photos_and_frames, require_videos
from pixlogit.photos.video.events import ScoredFrame, stretches_in
from pixlogit.photos.video.live import is_live
from pixlogit.support.arrays import Arrays
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import track

_EDGE_CASE_SHAPES = ((224, 224), (37, 501), (613, 95), (8, 8), (1081, 1443))


class PhotoPredictor(Predictor[T]):
    always_gives_a_spot: ClassVar[bool] = False

    @property
    @abstractmethod
    def features(self) -> FeatureConfig: ...

    @property
    @abstractmethod
    def photo_column(self) -> str | None:
        """Of the table that listed its training photos."""

    @property
    @abstractmethod
    def labels(self) -> Sequence[str]:
        """Those that photos may be sorted under."""

    @property
    def class_folders(self) -> Sequence[str]:
        """The names that folders of its training data may have."""
        return self.labels

    @property
    @abstractmethod
    def passing(self) -> str | None:
        """The action that needs no attention, if there is one."""

    @abstractmethod
    def labels_of(self, prediction: Prediction) -> list[str | None]:
        """To sort a photo under. None stands for review."""

    @abstractmethod
    def fast_extraction(self, runtime: Runtime) -> ExtractionConfig: ...

    @abstractmethod
    def doubts(self, options: PredictOptions) -> list[Doubt]:
        """A file in an earlier format has none, and keeps to floats."""

    @abstractmethod
    def as_a_frame(self, loaded: LoadedPhotos, prediction: Prediction, options: PredictOptions) -> ScoredFrame: ...

    def extraction(self, runtime: Runtime, predicting: PredictOptions = USUAL) -> ExtractionConfig:
        """How photos are read for these options: fast, and again exactly where that could change the answer."""
        return replace(self.fast_extraction(runtime), in_doubt=AnyDoubt(self.doubts(predicting)))

    def warm_up(self, precision: str = "fast", alone: bool = True) -> None:
        """Also the exact network, for the photos that are in doubt."""
        super().warm_up(precision, alone)
        if self.doubts(USUAL) and precision != "f32":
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
                (prediction,) = self.as_predictions(columns)
                on_frame(prediction)
                yield self.as_a_frame(loaded, prediction, options)

        for start, end, surest in stretches_in(frames(), self.passing, options.hold):
            (prediction,) = self.as_predictions(self.predict_columns(surest.loaded, options))
            yield Event.of(start, end, prediction), surest.photo

    def sample_inputs(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        if items is None:
            for image in _generated_images():
                height, width, _ = image.shape
                yield Photo(f"a generated image of {width} x {height}", image=image), {"image": image}
            return
        for photo in photos_in(items):
            try:
                yield photo, {"image": np.asarray(decode(content(photo), self.features.ranges).image)}
            except Unreadable as error:
                raise PixlogitError(f"Cannot read {photo.name}: {error}.") from error

    def _export_lookups(self, path: Path, checks: list[Any], dialect: str | None) -> tuple[bytes, dict[str, float]]:
        form = "A query" if path.suffix.lower() == ".sql" else "A scorecard"
        raise PixlogitError(f"{form} can hold only a model of a table, and this one is for photos. Export it as .onnx.")


def _generated_images() -> Iterator[NDArray[np.uint8]]:
    rng = np.random.default_rng(0)
    for height, width in _EDGE_CASE_SHAPES:
        blotches = Image.fromarray(rng.integers(30, 226, (7, 9, 3), np.uint8)).resize((width, height))
        yield (np.asarray(blotches) + rng.integers(-20, 21, (height, width, 3))).clip(0, 255).astype(np.uint8)
