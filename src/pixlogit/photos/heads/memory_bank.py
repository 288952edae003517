"""A memory bank of good patches, as in PatchCore (Roth et al., 2022). A patch scores its distance to the nearest."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.model_file import as_saved_in_f16, checked_array
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

Array = NDArray[np.float32]

_PATCHES_AT_ONCE = 1024


def unit_tokens(codes: NDArray[np.int8]) -> Array:
    """(patches, layers * channels), with each layer's token at a length of 1."""
    tokens = codes.astype(np.float32)
    tokens /= np.sqrt(np.einsum("plc,plc->pl", tokens, tokens)).clip(1)[:, :, None]
    return tokens.reshape(len(codes), codes.shape[1] * codes.shape[2])


def squared_lengths(X: Array) -> Array:
    return np.einsum("ij,ij->i", X, X)


def nearest(X: Array, entries: Array, lengths: Array) -> tuple[Array, Indices]:
    """Each row's squared distance to the nearest entry, and which that is. The entries' `lengths` are squared."""
    places = np.empty(len(X), np.intp)
    distances = squared_lengths(X)
    for start in range(0, len(X), _PATCHES_AT_ONCE):
        block = slice(start, start + _PATCHES_AT_ONCE)
        gaps = (-2 * X[block]) @ entries.T
        gaps += lengths
        places[block] = gaps.argmin(axis=1)
        distances[block] += gaps[np.arange(len(gaps)), places[block]]
    return distances.clip(0), places


@dataclass(frozen=True, eq=False)
class Whitening:
    """From tokens to the space in which distances are measured."""

    matrix: Array  # (token width, dimensions)
    centre: Array  # (dimensions,)

    @classmethod
    def of(cls, matrix: Floats, mean: Floats) -> Self:
        matrix = as_saved_in_f16(matrix)
        return cls(matrix, (mean @ matrix).astype(np.float32))

    def __call__(self, codes: NDArray[np.int8]) -> Array:
        return unit_tokens(codes) @ self.matrix - self.centre


@dataclass(frozen=True, eq=False)
class MemoryBank:
    """A `PatchScorer`, which gives each patch its distance and the number of the nearest entry."""

    whitening: Whitening
    entries: Array  # (entries, dimensions)
    lengths: Array  # their squares; infinite for an entry that is hidden
    key: str

    outputs = 2
    needs_blas = True

    @classmethod
    def of(cls, whitening: Whitening, entries: Floats) -> Self:
        entries = as_saved_in_f16(entries)
        key = hashlib.sha256(whitening.matrix.tobytes() + whitening.centre.tobytes() + entries.tobytes()).hexdigest()
        return cls(whitening, entries, squared_lengths(entries), key)

    def hiding(self, hidden: Mask) -> Self:
        if not hidden.any():
            return self
        key = hashlib.sha256(self.key.encode() + hidden.tobytes()).hexdigest()
        return replace(self, lengths=np.where(hidden, np.float32(np.inf), self.lengths), key=key)

    def __call__(self, tokens: Arrays) -> Floats:
        squares, places = nearest(self.whitening(tokens["codes"]), self.entries, self.lengths)
        return np.column_stack([np.sqrt(squares), places]).astype(np.float32)

    def add_to_graph(self, graph: Graph, layers: Sequence[str]) -> str:
        """The distance of each patch."""
        op = graph.op
        tokens = op("Concat", *(op("LpNormalization", layer, axis=1) for layer in layers), axis=1)
        X = op("Sub", op("MatMul", tokens, self.whitening.matrix), self.whitening.centre)
        gaps = op("Add", op("MatMul", X, np.ascontiguousarray(-2 * self.entries.T)), self.lengths)
        squares = op("Add", op("ReduceMin", gaps, [1], keepdims=0), op("ReduceSumSquare", X, [1], keepdims=0))
        return op("Sqrt", op("Relu", squares))

    def state(self) -> Arrays:
        return {
            "whitener": self.whitening.matrix.astype(np.float16),
            "centre": self.whitening.centre,
            "entries": self.entries.astype(np.float16),
        }

    @classmethod
    def restore(cls, arrays: Arrays, token_width: int) -> Self:
        centre = checked_array(arrays, "centre", np.float32, -1)
        matrix = checked_array(arrays, "whitener", np.float16, token_width, len(centre))
        entries = checked_array(arrays, "entries", np.float16, -1, len(centre))
        if not entries.size or not token_width:
            raise ValueError("its bank of good patches is empty")
        return cls.of(Whitening(matrix.astype(np.float32), centre), entries)
