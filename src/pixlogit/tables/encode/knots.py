"""A number as weights on the two knots around it, so that one coefficient for each knot draws a broken line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pixlogit.support.arrays import Floats

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


def choose_knots(values: Floats, most: int) -> list[float]:
    """From the least value to the greatest. Half follow the rows and half the distinct values, so that a column of
    mostly zeros still has knots among the rest."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= most:
        return distinct.tolist()
    mass = counts / counts.sum() + 1 / len(distinct)
    places = np.interp(np.linspace(0, 2, most), np.cumsum(mass) - mass / 2, np.arange(len(distinct)))
    return distinct[np.unique(np.rint(places).astype(int))].tolist()


def are_knots(knots: Any) -> bool:
    numbers = type(knots) is list and all(type(knot) is float and abs(knot) < 1e200 for knot in knots)
    return numbers and len(knots) != 1 and bool((np.diff(knots) > 0).all())


def hat_functions(values: Floats, knots: Sequence[float]) -> list[tuple[Any, Any]]:
    """Two places and their weights. A value beyond the knots counts as the last, and NaN has no weight."""
    known = ~np.isnan(values)
    position = np.interp(np.where(known, values, knots[0]), knots, np.arange(len(knots)))
    lower = np.minimum(position.astype(np.int32), len(knots) - 2)
    return [(lower, (lower + 1 - position) * known), (lower + 1, (position - lower) * known)]


def add_hat_functions(graph: Graph, x: str, known: str, knots: Sequence[float]) -> list[tuple[str, str]]:
    op = graph.op
    points = np.array(knots)
    x = op("Clip", op("Where", known, x, points[0]), points[0], points[-1])
    passed = graph.cast(op("GreaterOrEqual", op("Unsqueeze", x, [1]), points[:-1]), np.int64)
    lower = op("Sub", op("ReduceSum", passed, [1], keepdims=0), 1)
    share = graph.cast(
        op("Div", op("Sub", x, op("Gather", points, lower)), op("Gather", np.diff(points), lower)), np.float32
    )
    return [
        (lower, op("Where", known, op("Sub", 1.0, share), 0.0)),
        (op("Add", lower, 1), op("Where", known, share, 0.0)),
    ]


def shares_of(entries: list[tuple[Any, Any]], width: int) -> list[float]:
    """The mean of each feature."""
    return (
        np.sum([np.bincount(places, values, width) for places, values in entries], axis=0) / len(entries[0][0])
    ).tolist()
