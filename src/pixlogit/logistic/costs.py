"""Rough costs, from which the solver picks its method. A poor guess here costs time, never accuracy."""

import numpy as np

from pixlogit.logistic.objective import Objective
from pixlogit.logistic.rows import Rows

# No matrix is formed on more rows or columns than this.
WIDEST_MATRIX = 4096
# The error of a sampled Hessian falls with the rows for each column.
ROWS_PER_COLUMN = 20
MIN_SAMPLED = 4000
MAX_SAMPLED_ENTRIES = 100_000_000

# In the time that a gradient spends on one dense entry.
CALL = 200_000
ROW = 30
SPARSE_ENTRY = 4
SPARSE_COPY = 40
SPARSE_PRODUCT = 15
DENSE_PRODUCT = 1 / 80


def sample_size(rows: Rows, width: int, enlargement: int = 1) -> int:
    """How many rows stand for the rest. It is all of them when a copy would save little or be too large."""
    least = max(MIN_SAMPLED, ROWS_PER_COLUMN * (rows.d if rows.is_sparse else width))
    size = enlargement * max(least, min(rows.n // 20, 2000 * width, MAX_SAMPLED_ENTRIES // 5 // rows.d))
    return size if size <= min(rows.n / 5, MAX_SAMPLED_ENTRIES * rows.n / max(rows.entries, 1)) else rows.n


def gram_price(objective: Objective, width: int) -> float:
    """The cost of summing and factorising a Hessian on so many columns, in steps."""
    if width > WIDEST_MATRIX:
        return float("inf")
    rows = objective.rows
    per_row = rows.entries / rows.n * width / rows.d
    size = sample_size(rows, width)
    summing = size * per_row**2 * (SPARSE_PRODUCT if rows.is_sparse else DENSE_PRODUCT)
    copied = size * per_row if width == rows.d else rows.entries
    copying = copied * SPARSE_COPY if rows.is_sparse else 0
    # The lasso factorises several times at each step.
    return _in_steps(rows, copying + summing + _factorising(width) * (5 if objective.l1 else 1))


def low_rank_price(rows: Rows, rank: int) -> float:
    if rank > WIDEST_MATRIX:
        return float("inf")
    return _in_steps(rows, rank * rows.d * (2 + rank * DENSE_PRODUCT) + _factorising(rank))


def may_be_low_rank(objective: Objective) -> bool:
    """Whether it is worth counting the rows that matter."""
    rows = objective.rows
    ridge = objective.l2 > 0 and not objective.l1
    return ridge and isinstance(rows.X, np.ndarray) and rows.d >= max(64, rows.n / 4)


def exact_products(objective: Objective) -> float:
    """The multiplications in one exact Newton step."""
    n = objective.rows.n
    d = objective.rows.d
    return min(n, d) ** 2 * (n + d) if may_be_low_rank(objective) else d**2 * (n + d)


def _factorising(width: int) -> float:
    return width**3 * DENSE_PRODUCT / 2 + 3 * width**2


def _in_steps(rows: Rows, cost: float) -> float:
    return 2 + cost / (CALL + ROW * rows.n + rows.entries * (SPARSE_ENTRY if rows.is_sparse else 1))
