"""A model:  item -> scorer -> log-odds -> task -> probability -> decision."""

from __future__ import annotations

import dataclasses
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np
from PIL import Image

from pixlogit.core import model_file
from pixlogit.core.about import about_rows
from pixlogit.core.drift import DriftMonitor, RollingDriftMonitor
from pixlogit.core.event import Event
from pixlogit.core.items import LoadedItems
from pixlogit.core.metadata import Seen, TrainingMetadata
from pixlogit.core.model_file import Document, checked_field
from pixlogit.core.one_class import OneClassTask
from pixlogit.core.onnx_export import checked_onnx
from pixlogit.core.options import USUAL, PredictOptions, TableOptions
from pixlogit.core.prediction import REASONS, Columns, Prediction, PredictionList, reason_columns
from pixlogit.core.scorer import Calibration, Description, Scorer
from pixlogit.core.task import BinaryTask, MulticlassTask, Task
from pixlogit.core.trace import Terms, Trace
from pixlogit.support import notebook
from pixlogit.support.arrays import Arrays, Floats, Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.files import PathLike, write_bytes
from pixlogit.support.parallel import Runtime

S = TypeVar("S", bound=Scorer)
_BY_HAND = "set after training"


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC, Generic[S]):
    """What `train` makes and `load` opens. Photos and tables each have a subclass, which reads their items."""

    scorer: S
    task: Task
    metadata: TrainingMetadata = field(default_factory=TrainingMetadata)

    # What each kind of data supplies.

    @abstractmethod
    def read(
        self, items: Any, options: TableOptions, runtime: Runtime, predicting: PredictOptions = USUAL
    ) -> Iterator[LoadedItems]:
        """Whatever a user may pass to `predict`, read as in training: in order, and a few items at a time."""

    @abstractmethod
    def item_in_file(self, path: str, row: int | None, options: TableOptions) -> Any:
        """The one item that the command `explain` names."""

    @abstractmethod
    def sample_inputs(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        """The user's `items`, or else generated edge cases: each as `read` takes it, and as the ONNX file does."""

    @abstractmethod
    def recognise(self, loaded: Any, rows: Indices, y: Indices) -> Seen:
        """Which of the `rows`, whose classes are `y`, it was trained on."""

    @abstractmethod
    def _export_lookups(self, path: Path, checks: list[Any], dialect: str | None) -> tuple[bytes, dict[str, float]]:
        """An .sql query or an .xlsx scorecard, and how well it agrees with the model."""

    @classmethod
    @abstractmethod
    def _restore_scorer(cls, document: Document, arrays: Arrays, calibration: Calibration) -> S: ...

    # What it is.

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @property
    def positive(self) -> str | None:
        return self.task.positive

    @property
    def negative(self) -> str | None:
        return self.task.negative

    @property
    def threshold(self) -> float | None:
        return self.task.threshold

    @property
    def noun(self) -> str:
        return self.scorer.noun

    @property
    def description(self) -> Description:
        return self.scorer.describe(self.task)

    @property
    def has_own_threshold(self) -> bool:
        return self.metadata.fit.get("threshold_reason") != _BY_HAND

    @cached_property
    def fingerprint(self) -> str:
        """Names a model by what it holds, whichever version wrote the file."""
        return self.metadata.first_fingerprint or model_file.fingerprint(*self.state())

    def to_json(self) -> dict[str, Any]:
        """What `info --json` prints."""
        counts = {"train": len(self.metadata.trained_on), "test": len(self.metadata.tested_on)}
        return self.state()[0] | {"fingerprint": self.fingerprint, "counts": counts}

    def describe(self) -> list[list[str]]:
        """What `info` prints, as pairs of a title and a line."""
        return about_rows(self.to_json(), self.task, self.description, self.noun)

    def __repr__(self) -> str:
        classes = f"{self.positive!r} or {self.negative!r}" if self.positive else f"{len(self.classes)} classes"
        return f"<pixlogit model: {classes}, by {self.scorer.name}>"

    def _repr_html_(self) -> str:
        return notebook.table(self.describe(), left=2)

    def with_metadata(self, **changes: Any) -> Self:
        return dataclasses.replace(self, metadata=dataclasses.replace(self.metadata, **changes))

    def with_threshold(self, threshold: float) -> Self:
        """The same model, saying yes from another probability. The metrics of its decisions no longer apply."""
        test = {name: value for name, value in self.metadata.test.items() if name in ("auc", "log_loss", "brier")}
        fit = self.metadata.fit | {"threshold_reason": _BY_HAND}
        model = dataclasses.replace(self, task=self.task.with_threshold(threshold))
        return model.with_metadata(fit=fit, test=test, first_fingerprint=None)

    # Predicting.

    def predict(
        self,
        items: Any,
        *,
        threshold: float | None = None,
        review: tuple[float, float] | None = None,
        reasons: bool = False,
        spot: bool = False,
        heat_maps: PathLike | None = None,
        fps: float | None = None,
        batch: DriftMonitor | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> PredictionList:
        """One prediction for each item, in order: paths, folders, PIL images or arrays; or a table.

        A video gives one for each of `fps` frames a second.
        """
        if self.is_endless(items):
            raise PixlogitError("A live source never ends. Use stream or events, which answer as they go.")
        options = PredictOptions(threshold, review, reasons, spot, precision, cluster, heat_maps, fps)
        table = TableOptions(sheet, encoding, delimiter, decimal, date_order)
        return PredictionList(self.predictions(items, options, table, batch))

    def stream(
        self,
        items: Any,
        *,
        threshold: float | None = None,
        review: tuple[float, float] | None = None,
        reasons: bool = False,
        spot: bool = False,
        heat_maps: PathLike | None = None,
        fps: float | None = None,
        batch: DriftMonitor | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        live: bool = False,
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> Iterator[Prediction]:
        """As `predict`, but each prediction comes as soon as it is ready, and none is kept.

        If `live`, no item is taken before the last has been answered.
        """
        options = PredictOptions(threshold, review, reasons, spot, precision, cluster, heat_maps, fps)
        table = TableOptions(sheet, encoding, delimiter, decimal, date_order)
        return self.predictions(items, options, table, batch, live)

    def events(
        self,
        videos: Any,
        *,
        fps: float | None = None,
        hold: float = 0.0,
        threshold: float | None = None,
        review: tuple[float, float] | None = None,
        spot: bool = False,
        heat_maps: PathLike | None = None,
        batch: DriftMonitor | None = None,
        precision: str = "fast",
        cluster: str | None = None,
    ) -> Iterator[Event]:
        """Each stretch with one action, as soon as it has ended: in videos, folders of them, or a live source."""
        options = PredictOptions(
            threshold, review, False, spot, precision, cluster, heat_maps, fps, events=True, hold=hold
        )
        return self._events(videos, options, batch)

    def _events(self, videos: Any, options: PredictOptions, monitor: DriftMonitor | None) -> Iterator[Event]:
        raise PixlogitError("Events are found in videos. This model is for tables.")

    def is_endless(self, items: Any) -> bool:
        return False

    def predict_one(self, frame: Any, *, bgr: bool = False, precision: str = "fast") -> Prediction:
        """For a camera loop: one item in any form that `predict` takes. Pass `bgr=True` for OpenCV's arrays."""
        loaded = self._read_one(_as_rgb(frame) if bgr else frame, TableOptions(), precision)
        return next(Prediction.of_each(self.predict_columns(loaded, USUAL)))

    def batch(self) -> DriftMonitor:
        """To pass to `predict` or `stream`. Its `changes()` then say how all their items differ from training."""
        return DriftMonitor(self.scorer.drift_statistics, self.metadata.reference, self.noun)

    def rolling_monitor(self) -> DriftMonitor:
        return RollingDriftMonitor(self.scorer.drift_statistics, self.metadata.reference, self.noun)

    def check(self, options: PredictOptions) -> None:
        """Refuses the options that this model cannot serve."""
        self._deciding(options)

    def _deciding(self, options: PredictOptions) -> Task:
        return self.task if options.threshold is None else self.task.with_threshold(options.threshold)

    def predictions(
        self, items: Any, options: PredictOptions, table: TableOptions, monitor: DriftMonitor | None, live: bool = False
    ) -> Iterator[Prediction]:
        """Without a monitor of the caller's, drift is logged at the end."""
        for _, columns in self._scored(items, options, table, monitor, live):
            yield from Prediction.of_each(columns)

    def _scored(
        self, items: Any, options: PredictOptions, table: TableOptions, monitor: DriftMonitor | None, live: bool = False
    ) -> Iterator[tuple[Any, Columns]]:
        self.check(options)
        is_endless = self.is_endless(items)
        if is_endless:
            self.warm_up(options.precision)
        watching = monitor or (self.rolling_monitor() if is_endless else self.batch())
        with running(options.precision, options.cluster) as runtime:
            for loaded in self.read(items, table, dataclasses.replace(runtime, live=live or is_endless), options):
                yield loaded, self.predict_columns(loaded, options, watching)
        if monitor is None:
            watching.warn()

    def predict_proba(self, loaded: LoadedItems, rows: Indices) -> Floats:
        """(rows, classes)"""
        return self.task.probabilities(self.scorer.decision_function(loaded, rows).log_odds)

    def predict_columns(self, loaded: Any, options: PredictOptions, monitor: DriftMonitor | None = None) -> Columns:
        """Every prediction comes from here, whether it is for Python, a file or the service."""
        rows = np.arange(len(loaded.names))
        readable = np.delete(rows, list(loaded.errors))
        task = self._deciding(options)
        scores = self.scorer.decision_function(loaded, rows)
        log_odds = scores.log_odds
        proba = task.probabilities(log_odds)
        if monitor:
            monitor.add(loaded, readable, proba[readable])

        arrays: Arrays = {
            "probability": task.reported(proba),
            "label": np.array(task.classes, object)[task.decide(proba)],
            "unfamiliar": scores.unfamiliar,
            "error": np.full(len(rows), None),
        }
        if options.reasons:
            arrays |= dict.fromkeys(REASONS, np.full(len(rows), None))
        if options.reasons and len(readable):
            explanation = self.scorer.explain(loaded, rows, task.contrast(task.compared_classes(log_odds)))
            arrays |= reason_columns(explanation.names, explanation.terms)
        arrays |= task.class_columns(proba) | scores.more

        columns = {name: array.tolist() for name, array in arrays.items()}
        for row, error in loaded.errors.items():
            for column in columns.values():
                column[row] = None
            columns["error"][row] = error
        return {"item": loaded.names, **columns}

    def warm_up(self, precision: str = "fast", alone: bool = True) -> None:
        """Loads what the first live item would otherwise wait for."""
        item, _ = next(self.sample_inputs(None))
        for loaded in self.read(item, TableOptions(), Runtime(precision, live=True, alone=alone)):
            self.predict_columns(loaded, USUAL)

    def _read_one(self, item: Any, options: TableOptions, precision: str) -> LoadedItems:
        blocks = list(islice(self.read(item, options, Runtime(precision, live=True)), 2))
        if [len(block.names) for block in blocks] != [1]:
            raise PixlogitError(f"This takes exactly one {self.noun}, and not a folder, a list or a table.")
        (loaded,) = blocks
        if loaded.errors:
            raise Unreadable(f"Cannot read {loaded.names[0]}: {loaded.errors[0]}.")
        return loaded

    # Explaining.

    def explain(
        self,
        item: Any,
        *,
        precision: str = "fast",
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> Trace:
        """The trace of one prediction: for a photo, or for one row of a table."""
        table = TableOptions(sheet, encoding, delimiter, decimal, date_order)
        return self.trace(self._read_one(item, table, precision), 0)

    def trace(self, loaded: LoadedItems, row: int) -> Trace:
        rows = np.array([row])
        log_odds, unfamiliar, more = self.scorer.decision_function(loaded, rows)
        proba = self.task.probabilities(log_odds)
        compared = self.task.compared_classes(log_odds)
        toward, against = compared[0]
        why = self.scorer.explain(loaded, rows, self.task.contrast(compared))
        return Trace(
            item=loaded.names[row],
            terms=Terms(why.names, why.terms[0], why.shown, why.view, why.outline, why.words),
            intercept=float(why.intercepts[0]),
            score=float(why.intercepts[0] + why.terms[0].sum()),
            probability=float(proba[0, toward]),
            probabilities=dict(zip(self.classes, proba[0].tolist(), strict=True)),
            threshold=self.threshold,
            label=self.classes[self.task.decide(proba)[0]],
            positive=self.classes[toward],
            negative=self.classes[against],
            unfamiliar=bool(unfamiliar[0]),
            target=self.metadata.settings.get("target"),
            spot=why.spot,
            **{name: float(values[0]) for name, values in more.items()},  # type: ignore[arg-type]
        )

    # Files.

    def save(self, path: PathLike, *, replace: bool = True) -> None:
        """Write the model file, whole or not at all."""
        write_bytes(path, model_file.serialise(*self.state()), replace)

    def export(
        self, path: PathLike, check: Any = None, *, dialect: str | None = None, replace: bool = True
    ) -> dict[str, float]:
        """Write an .onnx file, an .sql query or an .xlsx scorecard.

        The first two are written only if they agree with this model on generated items and on `check`.
        """
        path = Path(path)
        extension = path.suffix.lower()
        if extension not in (".onnx", ".sql", ".xlsx"):
            raise PixlogitError(f"Cannot tell the format of {path.name}. End the name in .onnx, .sql, .xlsx.")
        if dialect is not None and extension != ".sql":
            raise PixlogitError(f"--dialect is for a query, and {path.name} is none. Name a .sql file with -o.")
        checks = _as_list(check)
        if extension == ".onnx":
            data, agreement = checked_onnx(self.scorer, self.task, self.fingerprint, self._onnx_samples(checks))
        else:
            data, agreement = self._export_lookups(path, checks, dialect)
        write_bytes(path, data, replace)
        return agreement

    def _onnx_samples(self, checks: list[Any]) -> Iterator[tuple[Iterator[LoadedItems], Arrays]]:
        for check in [None, *checks]:
            for items, inputs in self.sample_inputs(check):
                yield self.read(items, TableOptions(), Runtime("f32")), inputs

    def state(self) -> tuple[Document, Arrays]:
        about_training, training_arrays = self.metadata.state()
        about_scorer, scorer_arrays = self.scorer.state()
        document = {
            **about_training,
            "format": model_file.FORMAT,
            **about_scorer,
            "intercept": self.scorer.calibration.intercept.squeeze().tolist(),
            "threshold": self.threshold,
            "gives_probabilities": self.task.gives_probabilities,
            "positive": self.positive,
            "negative": self.negative,
        }
        return document, training_arrays | scorer_arrays

    @classmethod
    def restore(cls, document: Document, arrays: Arrays) -> Self:
        task = _restore_task(document)
        slopes = tuple(float(head["slope"]) for head in checked_field(document, "heads", list))
        intercept = np.array(checked_field(document, "intercept", float | list), float, ndmin=1)
        if intercept.shape != (task.outputs,):
            raise ValueError("its classes and intercepts do not agree")
        if not slopes or not np.isfinite([*slopes, *intercept]).all():
            raise ValueError("a number is not finite")
        scorer = cls._restore_scorer(document, arrays, Calibration(slopes, intercept))
        return cls(scorer, task, TrainingMetadata.restore(document, arrays, len(task.classes)))


def _restore_task(document: Document) -> Task:
    if document["positive"] is None:
        classes = tuple(checked_field(document, "classes", list))
        if not 2 < len(classes) == len(set(classes)):
            raise ValueError("its classes and intercepts do not agree")
        return MulticlassTask(classes)
    threshold = checked_field(document, "threshold", float)
    classes = checked_field(document, "negative", str), checked_field(document, "positive", str)
    if not checked_field(document, "gives_probabilities", bool):
        return OneClassTask(classes, threshold)
    if not 0 <= threshold <= 1:
        raise ValueError("its threshold is not a probability")
    return BinaryTask(classes, threshold)


def _as_rgb(frame: Any) -> Any:
    """An array in OpenCV's order of colours, in ours. Any other item stays as it is."""
    if isinstance(frame, Image.Image | str | os.PathLike) or np.shape(frame)[2:] not in ((3,), (4,)):
        return frame
    channels = np.shape(frame)[2]
    return np.asarray(frame)[..., [2, 1, 0, 3][:channels]]


def _as_list(check: Any) -> list[Any]:
    """A list of paths names several inputs. Anything else is one, such as a table or some photos in memory."""
    if isinstance(check, list) and all(isinstance(one, str | os.PathLike) for one in check):
        return check
    return [] if check is None else [check]
