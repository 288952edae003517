"""What every head supplies. A head has one output for two classes, and otherwise one for each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Self

from pixlogit.encoders.base import Encoder, Features, GraphFeatures, Parts
from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph


class Head(ABC):
    kind: ClassVar[str]  # its name in the model file

    @abstractmethod
    def scores(self, features: Features) -> Floats:
        """(items, outputs)"""

    @abstractmethod
    def terms(self, parts: Parts, output: int) -> tuple[float, Floats]:
        """The score of the average training item, and (items, parts): what each part adds to that."""

    @abstractmethod
    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        """The name of the scores, in float32."""

    @abstractmethod
    def state(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def restore(cls, arrays: Arrays, encoder: Encoder, outputs: int) -> Self:
        """Raises KeyError or ValueError unless the arrays fit."""
