"""Two columns together: a weight for each cell of a grid over their knots or levels."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from pixlogit.support.arrays import Floats
from pixlogit.tables.encode.category import InGraph
from pixlogit.tables.encode.knots import add_hat_functions, are_knots, hat_functions

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True)
class Axis:
    """One column's side of a grid. A blank number, or another level, has no place on it."""

    column: str
    knots: list[float]
    levels: list[int]  # or else some places among its category's levels

    @property
    def width(self) -> int:
        return len(self.knots) or len(self.levels)

    def entries(self, values: Any) -> list[tuple[Any, Any]]:
        """`values` are measurements, or places among the levels."""
        if self.knots:
            return hat_functions(values, self.knots)
        matches = values[:, None] == self.levels
        return [(matches.argmax(axis=1), matches.any(axis=1))]

    def add_to_graph(self, graph: Graph, values: str, known: str) -> list[tuple[str, str]]:
        op = graph.op
        if self.knots:
            return add_hat_functions(graph, values, known, self.knots)
        matches = graph.cast(op("Equal", op("Unsqueeze", values, [1]), self.levels), np.float32)
        return [(op("ArgMax", matches, axis=1, keepdims=0), op("ReduceMax", matches, [1], keepdims=0))]


@dataclass(frozen=True)
class Interaction:
    down: Axis
    across: Axis
    shares: list[float]  # of the training rows in each cell, row by row

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Interaction:
        pair = cls(Axis(**data["down"]), Axis(**data["across"]), data["shares"])
        sound = all(
            are_knots(axis.knots)
            and bool(axis.knots) != bool(axis.levels)
            and all(type(index) is int for index in axis.levels)
            for axis in pair.axes
        )
        if (
            not sound
            or len(pair.shares) != pair.width
            or not all(type(s) is float and 0 <= s <= 1 for s in pair.shares)
        ):
            raise ValueError("the figures of a pair of columns do not agree")
        return pair

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.down, self.across

    @property
    def name(self) -> str:
        return f"{self.down.column} × {self.across.column}"

    @property
    def width(self) -> int:
        return self.down.width * self.across.width

    @property
    def average(self) -> Floats:
        return np.array(self.shares)

    def entries(self, values: tuple[Any, Any]) -> list[tuple[Any, Any]]:
        corners = product(*(axis.entries(side) for axis, side in zip(self.axes, values, strict=True)))
        return [(row * self.across.width + column, a * b) for (row, a), (column, b) in corners]

    def centres(self, coef: Floats) -> list[tuple[slice, Floats]]:
        return []

    def add_to_graph(self, graph: Graph, columns: dict[str, InGraph]) -> list[tuple[str, str]]:
        op = graph.op
        corners = product(
            *(axis.add_to_graph(graph, columns[axis.column].values, columns[axis.column].known) for axis in self.axes)
        )
        return [
            (op("Add", op("Mul", row, self.across.width), column), op("Mul", a, b)) for (row, a), (column, b) in corners
        ]
