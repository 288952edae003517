"""The question that a model answers: yes or no, or which of many classes.

A task turns scores into probabilities and decisions, and measures them. Its methods for training import SciPy only
when they are called, so that predicting photos does not wait for it.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from pixlogit.core.activations import sigmoid, softmax
from pixlogit.core.options import ThresholdOptions
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError

if TYPE_CHECKING:
    from pixlogit.core.metrics import Metrics, Predictions
    from pixlogit.core.onnx_graph import Graph

_TINY = 1e-15


class Tuning(NamedTuple):
    task: Task
    reason: str | None = None  # for its threshold
    shortfall: str | None = None  # why the data cannot support a target for recall or precision
    base_rate: float | None = None  # the share of "yes" on which it was calibrated


@dataclass(frozen=True)
class Task(ABC):
    classes: tuple[str, ...]
    threshold: float | None = None

    gives_probabilities: ClassVar[bool] = True

    @property
    def positive(self) -> str | None:
        return None

    @property
    def negative(self) -> str | None:
        return None

    @property
    @abstractmethod
    def scored_classes(self) -> Indices:
        """The class of each output of a head."""

    @property
    def outputs(self) -> int:
        return len(self.scored_classes)

    @abstractmethod
    def probabilities(self, scores: Floats) -> Floats:
        """(items, classes), from (items, outputs)."""

    @abstractmethod
    def scores(self, log_proba: Floats) -> Floats:
        """The inverse of `probabilities`, from their logarithms."""

    @abstractmethod
    def calibrate(self, scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, float | Floats]:
        """The slope and the offset that turn out-of-fold scores into honest log-odds."""

    @abstractmethod
    def tune(self, proba: Floats, y: Indices, groups: Indices, options: ThresholdOptions, weights: Floats) -> Tuning:
        """Chooses how to decide, from out-of-fold probabilities."""

    @abstractmethod
    def at_costs(self, options: ThresholdOptions) -> Task:
        """The same task, deciding by the costs of mistakes alone."""

    @abstractmethod
    def with_threshold(self, threshold: float) -> Task: ...

    @abstractmethod
    def decide(self, proba: Floats) -> Indices: ...

    @abstractmethod
    def margins(self, proba: Floats, classes: Indices) -> Floats:
        """By how much, in log-odds, each item's class wins. Where it loses, that is negative."""

    @abstractmethod
    def compared_classes(self, scores: Floats) -> Indices:
        """(items, 2): the class whose probability is reported, and the one that an explanation sets it against."""

    @abstractmethod
    def metrics(self, scored: Predictions, options: ThresholdOptions) -> Metrics: ...

    @abstractmethod
    def reported(self, proba: Floats) -> Floats:
        """The one probability that is given for each item."""

    @abstractmethod
    def class_columns(self, proba: Floats) -> dict[str, Floats]:
        """The columns of a prediction that give the probabilities which do not follow from that one."""

    @abstractmethod
    def add_to_graph(self, graph: Graph, scores: str) -> dict[str, str]:
        """Adds the outputs of the ONNX export, and returns the metadata that says what they mean."""

    def highest(self, values: Floats) -> int:
        """The class to speak of, given a value for each: of those that have a score, the one with the highest."""
        return int(self.scored_classes[np.argmax(values[self.scored_classes])])

    def contrast(self, compared: Indices) -> Floats:
        """(items, outputs): the weights on the scores that give the log-odds of the `compared` classes."""
        toward = compared[:, :1] == self.scored_classes
        against = compared[:, 1:] == self.scored_classes
        return toward.astype(float) - against

    def calibrated_losses(self, scores: Floats, y: Indices, weights: Floats | None = None) -> Floats:
        """Each item's log loss, once the scores are calibrated."""
        slope, offset = self.calibrate(scores, y, weights)
        proba = self.probabilities(slope * scores + offset)
        return -np.log(proba[np.arange(len(y)), y].clip(1e-15))


@dataclass(frozen=True)
class BinaryTask(Task):
    """One score, a sigmoid and a threshold. The negative class comes first."""

    threshold: float = 0.5

    @property
    def positive(self) -> str:
        return self.classes[1]

    @property
    def negative(self) -> str:
        return self.classes[0]

    @property
    def scored_classes(self) -> Indices:
        return np.array([1])

    def probabilities(self, scores: Floats) -> Floats:
        return sigmoid(scores * [-1, 1])

    def scores(self, log_proba: Floats) -> Floats:
        return np.diff(log_proba)

    def calibrate(self, scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, float]:
        from pixlogit.core.calibration import platt_scaling

        return platt_scaling(scores[:, 0], y, weights)

    def tune(self, proba: Floats, y: Indices, groups: Indices, options: ThresholdOptions, weights: Floats) -> Tuning:
        from pixlogit.core.calibration import base_rate
        from pixlogit.core.threshold import choose_threshold

        chosen = choose_threshold(proba[:, 1], y, groups, options, weights)
        return Tuning(self.with_threshold(chosen.value), chosen.reason, chosen.shortfall, base_rate(y, weights))

    def at_costs(self, options: ThresholdOptions) -> Task:
        return self.with_threshold(options.break_even)

    def with_threshold(self, threshold: float) -> Task:
        if not 0 <= threshold <= 1:
            raise PixlogitError(f"--threshold is {threshold}. It is a probability, from 0 to 1.")
        return replace(self, threshold=float(threshold))

    def decide(self, proba: Floats) -> Indices:
        return (proba[:, 1] >= self.threshold).astype(np.intp)

    def margins(self, proba: Floats, classes: Indices) -> Floats:
        logs = np.log((proba / [max(1 - self.threshold, _TINY), max(self.threshold, _TINY)]).clip(_TINY))
        return (logs[:, 1] - logs[:, 0]) * (2 * classes - 1)

    def compared_classes(self, scores: Floats) -> Indices:
        return np.tile([1, 0], (len(scores), 1))

    def metrics(self, scored: Predictions, options: ThresholdOptions) -> Metrics:
        from pixlogit.core.metrics import binary_metrics

        return binary_metrics(scored, options)

    def reported(self, proba: Floats) -> Floats:
        return proba[:, 1]

    def class_columns(self, proba: Floats) -> dict[str, Floats]:
        return {}

    def add_to_graph(self, graph: Graph, scores: str) -> dict[str, str]:
        score = graph.op("Squeeze", scores, [1])
        # ONNX Runtime's own Sigmoid is an approximation, which is coarse near 0.
        odds_against = graph.op("Exp", graph.op("Neg", graph.cast(score, np.float64)))
        probability = graph.cast(graph.op("Reciprocal", graph.op("Add", odds_against, np.float64(1))), np.float32)
        graph.output("probability", probability, np.float32, ["items"])
        graph.output("decision", graph.op("GreaterOrEqual", probability, self.threshold), np.bool_, ["items"])
        graph.output("log_odds", score, np.float32, ["items"])
        return {"positive": self.positive, "negative": self.negative, "threshold": repr(self.threshold)}


@dataclass(frozen=True)
class MulticlassTask(Task):
    """A score for each class, and a softmax. The likeliest class is chosen."""

    @property
    def scored_classes(self) -> Indices:
        return np.arange(len(self.classes))

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(scores)

    def scores(self, log_proba: Floats) -> Floats:
        return log_proba

    def calibrate(self, scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, Floats]:
        from pixlogit.core.calibration import calibrate_softmax

        slope, offsets, _ = calibrate_softmax(scores, y, weights)
        return slope, offsets

    def tune(self, proba: Floats, y: Indices, groups: Indices, options: ThresholdOptions, weights: Floats) -> Tuning:
        return Tuning(self)

    def at_costs(self, options: ThresholdOptions) -> Task:
        return self

    def with_threshold(self, threshold: float) -> Task:
        raise PixlogitError(
            f"A threshold needs a yes and a no, and this model has {len(self.classes)} classes. "
            "Train one with --positive NAME."
        )

    def decide(self, proba: Floats) -> Indices:
        return proba.argmax(axis=1)

    def margins(self, proba: Floats, classes: Indices) -> Floats:
        logs = np.log(proba.clip(_TINY))
        is_own = np.arange(len(self.classes)) == classes[:, None]
        return logs[is_own] - np.where(is_own, -np.inf, logs).max(axis=1)

    def compared_classes(self, scores: Floats) -> Indices:
        return np.argsort(-scores, axis=1, kind="stable")[:, :2]

    def metrics(self, scored: Predictions, options: ThresholdOptions) -> Metrics:
        from pixlogit.core.metrics import class_metrics

        return class_metrics(scored, options)

    def reported(self, proba: Floats) -> Floats:
        return proba.max(axis=1)

    def class_columns(self, proba: Floats) -> dict[str, Floats]:
        return {f"p_{name}": column for name, column in zip(self.classes, proba.T, strict=True)}

    def add_to_graph(self, graph: Graph, scores: str) -> dict[str, str]:
        proba = graph.op("Softmax", scores, axis=1)
        shape: list[int | str] = ["items", len(self.classes)]
        graph.output("probability", graph.op("ReduceMax", proba, [1], keepdims=0), np.float32, ["items"])
        graph.output("decision", graph.op("ArgMax", scores, axis=1, keepdims=0), np.int64, ["items"])
        graph.output("log_odds", scores, np.float32, shape)
        graph.output("probabilities", proba, np.float32, shape)
        return {"classes": json.dumps(self.classes, ensure_ascii=False)}


def task_for(classes: Sequence[str]) -> Task:
    return BinaryTask(tuple(classes)) if len(classes) == 2 else MulticlassTask(tuple(classes))
