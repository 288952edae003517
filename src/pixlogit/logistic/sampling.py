"""Samples of the rows whose sums stand for the whole.

Each row is kept with its own chance, and its weight is divided by that chance (Horvitz-Thompson), so the
order of the rows does not matter. Rows of a rare class or with a rare value are kept for certain.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pixlogit.logistic.block import Block
from pixlogit.logistic.rows import Rows, stack

# A sample holds about this many of the rows in which a nearly constant column varies, or all of them.
ROWS_PER_RARE_COLUMN = 40
PROBE_ROWS = 1000


def sample_by_class(rows: Rows, size: int) -> Rows:
    """Half from each class, as in a case-control study."""
    no, yes = rows.class_totals
    rate = np.array([0, size / 2 / yes, size / 2 / no])  # indexed by the sign
    return _sample(rows, size, lambda block: block.weight * rate[block.sign])


def sample_by_curvature(rows: Rows, size: int, theta: np.ndarray) -> Rows:
    """In proportion to each row's weight in the Hessian, which favours those near the boundary."""
    rate = size / max(rows.total(lambda block: block.curvature(theta).sum()), 1e-300)
    return _sample(rows, size, lambda block: block.curvature(theta) * rate)


def _sample(rows: Rows, size: int, chance_of: Callable[[Block], np.ndarray]) -> Rows:
    if "rare" not in rows.memo:
        rows.memo["rare"] = _nearly_constant_columns(rows)
    columns, usual, counts = rows.memo["rare"]
    rare = (counts > 0) & (counts * size < ROWS_PER_RARE_COLUMN * rows.n)
    columns = columns[rare]
    usual = usual[rare]
    boost = ROWS_PER_RARE_COLUMN / counts[rare]

    def draw(block: Block) -> list[Block]:
        chance = chance_of(block)
        if len(columns):
            chance = np.maximum(chance, (block.unusual(columns, usual) @ boost) * (block.weight > 0))
        kept = np.flatnonzero(np.random.default_rng(block.first).random(len(chance)) < chance)
        return [block.subset(kept, np.minimum(chance[kept], 1))]

    return stack(rows.total(draw))


def _nearly_constant_columns(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their numbers, their usual values, and in how many rows each has another.

    A few rows clear most columns, so that only the suspects are read in full.
    """
    stride = max(1, rows.n // PROBE_ROWS)
    probe = stack(rows.total(lambda block: [block.subset(np.arange(-block.first % stride, len(block.sign), stride))]))
    few = probe.X[:: probe.n // 15 + 1]
    usual = np.median(few.toarray() if rows.is_sparse else few, axis=0)
    columns = np.arange(rows.d)
    columns = columns[probe.whole.unusual(columns, usual).mean(axis=0) < 0.01]
    usual = usual[columns]
    if not len(columns):
        return columns, usual, np.zeros(0)
    return columns, usual, rows.total(lambda block: block.unusual(columns, usual).sum(axis=0))
