"""The part of a model that turns items into log-odds.

    log_odds = intercept + the sum over the heads of slope * score

A head has one output for each class that the task scores.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from pixlogit.core.drift import DriftStatistic
from pixlogit.core.items import LoadedItems
from pixlogit.core.model_file import Document
from pixlogit.core.task import Task
from pixlogit.core.trace import Spot, View
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

Items = TypeVar("Items", bound=LoadedItems)


@dataclass(frozen=True, eq=False)
class Calibration:
    slopes: tuple[float, ...]  # one for each head
    intercept: Floats  # one for each output

    def combine(self, scores: Sequence[Floats]) -> Floats:
        return self.intercept + sum(slope * score for slope, score in zip(self.slopes, scores, strict=True))

    def add_to_graph(self, graph: Graph, scores: Sequence[str]) -> str:
        scaled = [graph.op("Mul", slope, score) for slope, score in zip(self.slopes, scores, strict=True)]
        return graph.op("Sum", self.intercept.astype(np.float32), *scaled)


class Scores(NamedTuple):
    """The row of an item with an error holds no meaning."""

    log_odds: Floats  # (items, outputs)
    unfamiliar: Mask
    more: dict[str, Floats]  # further columns of a prediction


@dataclass(frozen=True)
class Explanation:
    """An item's log-odds are its intercept plus its terms, of which each column, patch or pixel has one."""

    names: list[str]
    intercepts: Floats  # (items,): the log-odds of the average training item
    terms: Floats  # (items, names)
    # Only the explanation of a single item has the rest. See `Terms` and `Trace`.
    shown: list[str] | None = None
    words: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    view: View | None = None
    outline: tuple[int, int, int, int] | None = None
    spot: Spot | None = None


class Description(NamedTuple):
    """Plain sentences for `info` and the report."""

    features: Sequence[str]
    method: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Scorer(ABC, Generic[Items]):
    """It holds all that was learned from the training items."""

    calibration: Calibration

    noun: ClassVar[str]  # "photo" or "row"

    @property
    @abstractmethod
    def name(self) -> str:
        """Of its features."""

    @abstractmethod
    def decision_function(self, loaded: Items, rows: Indices) -> Scores: ...

    @abstractmethod
    def explain(self, loaded: Items, rows: Indices, contrast: Floats) -> Explanation:
        """Takes apart the sum of `contrast * log_odds` for each item. Both are (items, outputs)."""

    @abstractmethod
    def drift_statistics(self, loaded: Items, rows: Indices) -> Iterator[DriftStatistic]:
        """Always the same ones, in the same order."""

    @abstractmethod
    def describe(self, task: Task) -> Description: ...

    @abstractmethod
    def state(self) -> tuple[Document, Arrays]:
        """Its part of the model file: the keys `features` and `heads`, and their arrays."""

    @abstractmethod
    def add_to_graph(self, graph: Graph) -> tuple[str, str]:
        """Its part of the ONNX export. It adds any further columns, and returns the log-odds and `unfamiliar`."""
