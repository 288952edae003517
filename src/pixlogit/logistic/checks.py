"""Turning a caller's arrays into rows, or refusing them with the cause."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from pixlogit.logistic.block import Block
from pixlogit.logistic.rows import Rows
from pixlogit.support.arrays import Matrix
from pixlogit.support.errors import PixlogitError

# Below this, single precision saves no time worth having.
ENTRIES_WORTH_SINGLE = 200_000


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def checked_rows(X: Matrix, y: Any, sample_weight: Any) -> Rows:
    """X's values are not read here. A NaN or an infinity shows in the first gradient, at no cost."""
    X = _floating(X)
    y = np.asarray(y)
    if X.ndim != 2 or 0 in X.shape:
        raise PixlogitError(f"X has shape {X.shape}. It needs at least one row and one column.")
    if y.shape != X.shape[:1]:
        raise PixlogitError(f"X has {X.shape[0]:,} rows, but y has shape {y.shape}. Give one label a row.")
    yes = y == 1
    if not (known := yes | (y == 0)).all():
        raise PixlogitError(f"y is {y[known.argmin()]} in row {known.argmin()}. Labels must be 0 or 1.")
    sign = 2 * yes.view(np.int8) - 1
    weight = checked_weights(sample_weight, len(y))
    if is_dask(X):
        from pixlogit.logistic.dask_rows import DaskRows

        rows: Rows = DaskRows(X.rechunk({1: -1}), sign, weight)
    else:
        rows = Rows(X, sign, weight)
    if not all(rows.class_totals):
        among = "" if sample_weight is None else " among the rows with a weight above zero"
        raise PixlogitError(f"y holds only one class{among}. A fit needs rows of both classes.")
    return rows


def _floating(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        if not X.has_canonical_format:  # SciPy would mend that in place, in arrays that are shared with the caller
            X = X.copy()
            X.sum_duplicates()
        return sparse.csr_array((X.data.astype(np.float64, copy=False), X.indices, X.indptr), X.shape)
    X = X if is_dask(X) else np.asarray(X)
    single = X.dtype == np.float32 and X.size >= ENTRIES_WORTH_SINGLE
    return X if single or X.dtype == np.float64 else X.astype(np.float64)


def checked_weights(sample_weight: Any, n: int) -> np.ndarray:
    weight = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weight.ndim and weight.shape != (n,):
        raise PixlogitError(f"sample_weight has shape {weight.shape}, but there are {n:,} rows.")
    if not (fine := (weight >= 0) & (weight < np.inf)).all():
        row = fine.argmin()
        raise PixlogitError(
            f"sample_weight is {_named(weight.flat[row])} in row {row}. It must be finite, and not negative."
        )
    if not weight.any():
        raise PixlogitError("Every sample_weight is zero. Give some rows a weight above zero.")
    return np.broadcast_to(weight, n)


def check_penalty(C: float, l1_ratio: float) -> None:
    if not C > 0:
        raise PixlogitError(f"C is {C}. It must be above zero; infinity means no penalty.")
    if not 0 <= l1_ratio <= 1:
        raise PixlogitError(f"l1_ratio is {l1_ratio}. It must be from 0 (ridge) to 1 (lasso).")


def refuse_non_finite(rows: Rows) -> None:
    for row, column, value in rows.total(Block.first_non_finite):
        raise PixlogitError(
            f"X contains {_named(value)} in row {row}, column {column}. Fill in or drop such values first."
        )


def _named(value: float) -> str:
    if np.isnan(value):
        return "NaN"
    return "infinity" if np.isinf(value) else f"{value:g}"
