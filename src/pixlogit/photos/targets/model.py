"""A model of several targets: one model for each, all on one pass through the network."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pixlogit.core import model_file
from pixlogit.core.by_target import ByTarget, errors_about, options_of
from pixlogit.core.classes import REVIEW
from pixlogit.core.drift import DriftMonitor
from pixlogit.core.items import LoadedItems
from pixlogit.core.model_file import Document, checked_field, under_prefix, with_prefix
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import Columns, Prediction
from pixlogit.photos.copy_names import folder_names
from pixlogit.photos.features.config import FeatureConfig
from pixlogit.photos.features.embedding import ExtractionConfig
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.rescoring import Doubt
from pixlogit.photos.targets.actions import SEPARATOR, NearbyActions, Tags, tags_of
from pixlogit.photos.targets.prediction import MultiTargetPrediction, Traces
from pixlogit.photos.video.events import ScoredFrame
from pixlogit.support.arrays import Arrays
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

NO_LABEL = "none"  # the folder of the photos to which no label applies


@dataclass(frozen=True, eq=False, repr=False)
class MultiTargetModel(PhotoPredictor[Traces]):
    targets: dict[str, PhotoModel]
    tag_columns: dict[str, str] = field(default_factory=dict)  # of the targets that were tags

    def __post_init__(self) -> None:
        extractors = {replace(model.features.extractor, exit_point=1) for model in self.targets.values()}
        crops = {model.features.crop for model in self.targets.values()}
        if len(extractors) != 1 or len(crops) != 1:
            raise ValueError("its targets do not share their features")

    @property
    def _first(self) -> PhotoModel:
        return next(iter(self.targets.values()))

    # What it is.

    @property
    def noun(self) -> str:
        return self._first.noun

    @property
    def features(self) -> FeatureConfig:
        """Those of the target that needs the most layers. The others take theirs on the way."""
        each = [model.features for model in self.targets.values()]
        return max(each, key=lambda config: config.extractor.exit_point)

    @property
    def photo_column(self) -> str | None:
        return self._first.photo_column

    @cached_property
    def fingerprint(self) -> str:
        return model_file.fingerprint(*self.state())

    def to_json(self) -> dict[str, Any]:
        targets = {target: model.to_json() for target, model in self.targets.items()}
        return self.state()[0] | {"fingerprint": self.fingerprint, "targets": targets}

    def describe(self) -> list[list[str]]:
        rows = [["Targets", ", ".join(self.targets)]]
        for target, model in self.targets.items():
            rows += [["", ""], ["Target", target], *model.describe()[:-1]]
        return [*rows, ["", ""], ["File", f"format {model_file.FORMAT}, fingerprint {self.fingerprint}"]]

    def __repr__(self) -> str:
        return f"<pixlogit model of the targets {some_of(self.targets, 12)}, by {self._first.scorer.name}>"

    def with_threshold(self, threshold: ByTarget[float]) -> Self:
        """For every yes/no target or, as a dict, for some by name."""
        each = self.options_by_target(PredictOptions.of(threshold, None))
        changed = {
            target: self.targets[target].with_threshold(options.threshold)
            for target, options in each.items()
            if options.threshold is not None
        }
        return replace(self, targets=self.targets | changed)

    # Predicting.

    def options_by_target(self, options: PredictOptions) -> dict[str, PredictOptions]:
        """A threshold or a band of review that names no target is for those with a yes and a no."""
        has_one_for_all = options.threshold is not None or options.review is not None
        if has_one_for_all and not any(model.positive for model in self.targets.values()):
            raise PixlogitError("No target has a yes and a no. For a band of review, name its target: NAME=LOW,HIGH.")
        folders = folder_names(self.targets)
        each = {}
        for target, model in self.targets.items():
            own = replace(options, by_target={}, hold=0.0)
            own = own if model.positive else replace(own, threshold=None, review=None)
            own = replace(own, heat_maps=options.heat_maps and Path(options.heat_maps, folders[target]))
            each[target] = replace(own, **options_of(target, options.by_target, self.targets))
        return each

    def check(self, options: PredictOptions) -> None:
        if options.hold and self.passing is None:
            raise PixlogitError("--hold needs frames to which no label applies, and here one target always has one.")
        for target, own in self.options_by_target(options).items():
            with errors_about(target):
                self.targets[target].check(own)

    def fast_extraction(self, runtime: Runtime) -> ExtractionConfig:
        """In int8 only if that pays for every target."""
        each = [model.fast_extraction(runtime) for model in self.targets.values()]
        most_exact = min(each, key=lambda extraction: extraction.inference.int8)
        scorers = tuple(scorer for one in each for scorer in one.patch_scorers)
        return replace(most_exact, config=self.features, patch_scorers=scorers)

    def doubts(self, options: PredictOptions) -> list[Doubt]:
        each = self.options_by_target(options)
        return [doubt for target, model in self.targets.items() for doubt in model.doubts(each[target])]

    def batch(self) -> DriftMonitor:
        """The photos are the same for all targets, so the first speaks for them."""
        return self._first.batch()

    def rolling_monitor(self) -> DriftMonitor:
        return self._first.rolling_monitor()

    def predict_columns(
        self, loaded: LoadedPhotos, options: PredictOptions, monitor: DriftMonitor | None = None
    ) -> Columns:
        each = self.options_by_target(options)
        columns = [
            model.predict_columns(loaded, each[target], monitor if model is self._first else None)
            for target, model in self.targets.items()
        ]
        by_photo = zip(*map(Prediction.of_each, columns), strict=True)
        rows = [self._together(dict(zip(self.targets, answers, strict=True))) for answers in by_photo]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def _together(self, answers: dict[str, Prediction]) -> dict[str, Any]:
        first, *_ = answers.values()
        label = SEPARATOR.join(self._that_apply(answers))
        unfamiliar = any(one.unfamiliar for one in answers.values())
        whole = Prediction(first.item, None, label, unfamiliar) if first.error is None else first
        is_in_doubt = any(one.error or one.action != one.label for one in answers.values())
        time = {} if first.time is None else {"time": first.time}
        return whole._asdict() | time | {"targets": answers, "action": REVIEW if is_in_doubt else label}

    def as_predictions(self, columns: Columns) -> Iterator[Prediction]:
        return MultiTargetPrediction.of_each(columns)

    def trace(self, loaded: LoadedItems, row: int) -> Traces:
        return Traces({target: model.trace(loaded, row) for target, model in self.targets.items()})

    # Labels, for sorting and for events.

    @cached_property
    def _tags(self) -> Mapping[str, Tags]:
        return {target: tags_of(target, model.task) for target, model in self.targets.items()}

    @property
    def labels(self) -> Sequence[str]:
        return [*(tag for tags in self._tags.values() for tag in tags.values()), NO_LABEL]

    @property
    def passing(self) -> str | None:
        can_have_none = all(len(self._tags[target]) < len(model.classes) for target, model in self.targets.items())
        return "" if can_have_none else None

    def labels_of(self, prediction: Prediction) -> list[str | None]:
        if prediction.action == REVIEW:
            return [None]
        return [*self._that_apply(prediction.targets)] or [NO_LABEL]

    def _that_apply(self, answers: Mapping[str, Prediction]) -> Iterator[str]:
        return filter(None, (self._tags[target].get(one.label or "") for target, one in answers.items()))

    def as_a_frame(self, loaded: LoadedPhotos, prediction: Prediction, options: PredictOptions) -> ScoredFrame:
        """A frame is as sure as its least sure answer."""
        each = self.options_by_target(options)
        frames = {
            target: model.as_a_frame(loaded, prediction.targets[target], each[target])
            for target, model in self.targets.items()
        }
        nearby = {target: frame.nearby_actions for target, frame in frames.items()}
        classes = {target: model.classes for target, model in self.targets.items()}
        sureness = min(frame.sureness for frame in frames.values())
        return ScoredFrame(loaded, prediction, NearbyActions(self._tags, nearby, classes), sureness)

    # Files.

    def add_to_graph(self, graph: Graph) -> None:
        graph.describe(targets=json.dumps(list(self.targets), ensure_ascii=False))
        for target, model in self.targets.items():
            graph.prefix = f"{target}_"
            model.add_to_graph(graph)
        graph.prefix = ""

    def exported_values(self, loaded: Any) -> Arrays:
        each = (with_prefix(f"{target}_", model.exported_values(loaded)) for target, model in self.targets.items())
        return {name: values for outputs in each for name, values in outputs.items()}

    def state(self) -> tuple[Document, Arrays]:
        documents = []
        arrays: Arrays = {}
        for number, (target, model) in enumerate(self.targets.items()):
            document, own = model.state()
            documents.append(document | {"name": target})
            arrays |= with_prefix(f"targets.{number}.", own)
        return {"format": model_file.FORMAT, "targets": documents, "tag_columns": self.tag_columns}, arrays

    @classmethod
    def restore(cls, document: Document, arrays: Arrays) -> Self:
        targets = {
            checked_field(one, "name", str): PhotoModel.restore(one, under_prefix(f"targets.{number}.", arrays))
            for number, one in enumerate(checked_field(document, "targets", list))
        }
        return cls(targets, {name: str(column) for name, column in document["tag_columns"].items()})
