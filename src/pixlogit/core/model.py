"""A model:  item -> scorer -> log-odds -> task -> probability -> decision."""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from pixlogit.core import model_file
from pixlogit.core.about import about_rows
from pixlogit.core.by_target import refuse_by_target, split_by_target
from pixlogit.core.drift import DriftMonitor, RollingDriftMonitor
from pixlogit.core.items import LoadedItems
from pixlogit.core.metadata import Seen, TrainingMetadata
from pixlogit.core.model_file import Document, checked_field
from pixlogit.core.one_class import OneClassTask
from pixlogit.core.onnx_export import add_outputs
from pixlogit.core.options import PredictOptions
from pixlogit.core.prediction import REASONS, Columns, reason_columns
from pixlogit.core.predictor import Predictor
from pixlogit.core.scorer import Calibration, Description, Scorer
from pixlogit.core.task import BinaryTask, MulticlassTask, Task
from pixlogit.core.trace import Terms, Trace
from pixlogit.support.arrays import Arrays, Floats, Indices

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

S = TypeVar("S", bound=Scorer)
_BY_HAND = "set after training"


@dataclass(frozen=True, eq=False, repr=False)
class Model(Predictor[Trace], Generic[S]):
    """A model of one question. Photos and tables each have a subclass, which reads their items."""

    scorer: S
    task: Task
    metadata: TrainingMetadata = field(default_factory=TrainingMetadata)

    # What each kind of data supplies.

    @abstractmethod
    def recognise(self, loaded: Any, rows: Indices, y: Indices) -> Seen:
        """Which of the `rows`, whose classes are `y`, it was trained on."""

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

    def with_metadata(self, **changes: Any) -> Self:
        return dataclasses.replace(self, metadata=dataclasses.replace(self.metadata, **changes))

    def with_threshold(self, threshold: Any) -> Self:
        """The same model, saying yes from another probability. The metrics of its decisions no longer apply."""
        refuse_by_target(split_by_target({"threshold": threshold})[1])
        test = {name: value for name, value in self.metadata.test.items() if name in ("auc", "log_loss", "brier")}
        fit = self.metadata.fit | {"threshold_reason": _BY_HAND}
        model = dataclasses.replace(self, task=self.task.with_threshold(threshold))
        return model.with_metadata(fit=fit, test=test, first_fingerprint=None)

    # Predicting.

    def batch(self) -> DriftMonitor:
        """To pass to `predict` or `stream`. Its `changes()` then say how all their items differ from training."""
        return DriftMonitor(self.scorer.drift_statistics, self.metadata.reference, self.noun)

    def rolling_monitor(self) -> DriftMonitor:
        return RollingDriftMonitor(self.scorer.drift_statistics, self.metadata.reference, self.noun)

    def check(self, options: PredictOptions) -> None:
        refuse_by_target(options.by_target)
        self._deciding(options)

    def _deciding(self, options: PredictOptions) -> Task:
        return self.task if options.threshold is None else self.task.with_threshold(options.threshold)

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

    # Explaining.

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

    def add_to_graph(self, graph: Graph) -> None:
        add_outputs(graph, self.scorer, self.task)

    def exported_values(self, loaded: Any) -> Arrays:
        log_odds, _, more = self.scorer.decision_function(loaded, np.arange(len(loaded.names)))
        return {"probability": self.task.reported(self.task.probabilities(log_odds)), "log_odds": log_odds, **more}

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
