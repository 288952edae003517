"""The training rows, seen as blocks to sum over."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from pixlogit.logistic.block import Block
from pixlogit.logistic.threads import in_shares, thread_count
from pixlogit.support.arrays import Matrix

# A block stays in the processor's cache between two products, and outweighs the cost of a NumPy call.
BLOCK_BYTES = 2 << 20
BLOCK_ROWS = 1500
# A sparse block gains nothing from the cache, and pays for a gradient as long as a row.
SPARSE_BLOCK_ENTRIES = 1 << 20
ENTRIES_WORTH_THREADS = 400_000

Kernel = Callable[[Block], Any]
Combine = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Rows:
    X: Matrix
    sign: np.ndarray
    weight: np.ndarray
    # What depends on X alone, and so is shared by all folds.
    memo: dict[str, Any] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    @property
    def entries(self) -> int:
        return self.X.nnz if self.is_sparse else self.n * self.d

    @cached_property
    def class_totals(self) -> tuple[float, float]:
        """The weight of the "no" rows and of the "yes" rows."""
        no = np.einsum("i,i", self.weight, self.sign == -1)
        yes = np.einsum("i,i", self.weight, self.sign == 1)
        return float(no), float(yes)

    def weighted(self, weight: np.ndarray) -> Rows:
        return replace(self, weight=weight)

    def total(self, kernel: Kernel, combine: Combine = operator.add) -> Any:
        """The sum of a function over the blocks."""

        def subtotal(blocks: Sequence[Block]) -> Any:
            return reduce(combine, map(kernel, blocks))

        if self.entries < ENTRIES_WORTH_THREADS:
            return subtotal(self.blocks)
        return reduce(combine, in_shares(subtotal, self.blocks))

    def margins(self, theta: np.ndarray, dtype: Any = None) -> np.ndarray:
        return np.concatenate(self.total(lambda block: [block.margin(theta, dtype)]))

    def margin_range(self, theta: np.ndarray) -> tuple[float, float]:
        """The least and the greatest, among the rows that have weight."""
        margins = self.margins(theta, np.float64)[self.weight > 0]
        return margins.min(), margins.max()

    @property
    def whole(self) -> Block:
        return Block(self.X, self.sign, self.weight)

    @cached_property
    def blocks(self) -> list[Block]:
        if "pieces" not in self.memo:
            self.memo["pieces"] = [(a, b, self._between(a, b)) for a, b in pairwise(self._bounds())]
        return [Block(X, self.sign[a:b], self.weight[a:b], a) for a, b, X in self.memo["pieces"]]

    def _bounds(self) -> list[int]:
        if self.entries < ENTRIES_WORTH_THREADS:
            return [0, self.n]
        if self.is_sparse:
            count = self.entries / max(SPARSE_BLOCK_ENTRIES, 100 * self.d)
        else:
            count = min(self.X.nbytes / BLOCK_BYTES, self.n / BLOCK_ROWS)
        count = min(self.n, thread_count() * int(np.ceil(count / thread_count())))
        return [self.n * k // count for k in range(count + 1)]

    def _between(self, a: int, b: int) -> Matrix:
        if not self.is_sparse:
            return self.X[a:b]
        # SciPy's own slicing looks at every entry's column, and its constructor would copy the slices.
        starts = self.X.indptr[a : b + 1]
        span = slice(starts[0], starts[-1])
        piece = sparse.csr_array((b - a, self.d))
        # Through a memoryview, as SciPy copies what it sees to be a small slice, at every product from the left.
        piece.data = np.asarray(memoryview(self.X.data[span]))
        piece.indices = np.asarray(memoryview(self.X.indices[span]))
        piece.indptr = starts - starts[0]
        return piece


def stack(blocks: list[Block]) -> Rows:
    pieces = [block.X for block in blocks]
    return Rows(
        sparse.vstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces),
        np.concatenate([block.sign for block in blocks]),
        np.concatenate([block.weight for block in blocks]),
    )
