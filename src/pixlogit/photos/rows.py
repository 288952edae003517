"""The rows that `predict` writes for photos, and their sorted copies."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap, tee
from pathlib import Path

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.prediction import Prediction, Row
from pixlogit.photos.heat_map_files import refuse_among_inputs
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.source import Photo, read_once
from pixlogit.photos.sort.sorter import Sorted, Sorter
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import printable
from pixlogit.support.parallel import map_threads

NOT_COPIED = "not copied"


class PhotoRows:
    def __init__(
        self,
        model: PhotoPredictor,
        inputs: Sequence[str | Photo],
        options: PredictOptions,
        monitor: DriftMonitor,
        has_time: bool = False,
    ) -> None:
        """`has_time` says that some of the rows will be for frames."""
        if options.heat_maps:
            refuse_among_inputs(Path(options.heat_maps), inputs)
        self.model = model
        self.options = options
        self.monitor = monitor
        self.has_time = has_time
        self.sorter = Sorter(options.sort_into, model, inputs, options.link) if options.sort_into else None

    def scored(self, photos: Iterable[Photo], live: bool = False) -> Iterator[tuple[Photo, Prediction]]:
        """Every photo, as soon as its prediction is known."""
        options = self.options
        sorter = self.sorter
        if sorter:
            photos = sorter.originals(photos)
        if sorter or options.spot or options.heat_maps:
            photos = map(read_once, photos) if live else map_threads(read_once, photos)
        originals, photos = tee(photos)
        predictions = self.model.predictions(photos, options, TableOptions(), self.monitor, live)
        return zip(originals, predictions, strict=True)

    def row(self, photo: Photo, prediction: Prediction) -> Row:
        """This also makes its copy."""
        row = prediction.to_dict() | (Sorted()._asdict() if self.sorter else {})
        row.pop("time", None)
        if self.has_time:
            row["time"] = photo.time
        if self.options.spot or self.model.always_gives_a_spot:
            row |= prediction.spot_columns()
        if self.sorter and not photo.error:
            try:
                row |= self._sorted(self.sorter, photo, prediction)._asdict()
            except (PixlogitError, OSError) as error:
                row["error"] = row["error"] or printable(f"{NOT_COPIED}: {getattr(error, 'strerror', error)}")
        row["action"] = row.pop("action")  # the last column
        return row

    def _sorted(self, sorter: Sorter, photo: Photo, prediction: Prediction) -> Sorted:
        if prediction.error and sorter.is_a_sidecar(photo):
            return Sorted()
        return sorter.place(photo, self.model.labels_of(prediction))

    def columns(self) -> list[str]:
        unread = Photo("", error="no photo")
        return list(next(self.of([unread], live=True)))

    def of(self, photos: Iterable[Photo], live: bool = False) -> Iterator[Row]:
        return starmap(self.row, self.scored(photos, live))
