"""Each patch's own vectors, from three depths of the network, as int8 with a scale for each vector.

They are rounded before any use, also when they come straight from the network, so no result depends on the cache.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph

DEPTHS = ("middle", "late", "last")
_FEW = 8  # scores
_SHARPNESS = 10.0  # makes the soft maximum of the oddness about that of the oddest patch in a hundred


def packed(outputs: Arrays) -> Arrays:
    codes = np.empty((len(outputs["last"]), len(DEPTHS), outputs["last"].shape[1]), np.int8)
    scales = np.empty((*codes.shape[:2], 1), np.float32)
    for depth, name in enumerate(DEPTHS):
        scales[:, depth, 0] = np.abs(outputs[name]).max(axis=1) / np.float32(127) + np.float32(1e-12)
        codes[:, depth] = np.rint(outputs[name] / scales[:, depth])
    return {"codes": codes, "scales": scales}


def unpacked(tokens: Arrays) -> NDArray[np.float32]:
    """(patches, depths * channels)"""
    return (tokens["codes"] * tokens["scales"]).reshape(len(tokens["codes"]), -1)


def directions(vectors: Floats) -> Floats:
    """The tokens of the one depth by which patches are compared, at unit length."""
    late = np.split(vectors, len(DEPTHS), axis=1)[DEPTHS.index("late")]
    return late / (np.linalg.norm(late, axis=1, keepdims=True) + np.float32(1e-12))


@dataclass(frozen=True, eq=False)
class Lens:
    """Turns each patch's tokens into a few scores: one for each row of `matrix`, and then its oddness."""

    matrix: NDArray[np.float32]  # (scores, depths * channels)
    whitener: NDArray[np.float32] | None = None  # (channels + 1, channels); the last row is subtracted

    @property
    def scores(self) -> int:
        return len(self.matrix) + (self.whitener is not None)

    @property
    def needs_blas(self) -> bool:
        return len(self.matrix) > _FEW or self.whitener is not None

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(b"".join(a.tobytes() for a in (self.matrix, self.whitener) if a is not None)).hexdigest()

    def state(self) -> Arrays:
        oddness: Arrays = {} if self.whitener is None else {"oddness": self.whitener.astype(np.float16)}
        return oddness | {"lens": self.matrix}

    @classmethod
    def restore(cls, arrays: Arrays, width: int) -> Lens:
        lens = cls(*(arrays[name].astype(np.float32) for name in ("lens", "oddness") if name in arrays))
        channels = width // len(DEPTHS)
        odd_shape = lens.whitener is not None and lens.whitener.shape != (channels + 1, channels)
        if not width or lens.matrix.shape[1:] != (width,) or odd_shape:
            raise ValueError("its lens does not fit its features")
        return lens

    def __call__(self, tokens: Arrays) -> Floats:
        """(patches, scores). A few go through einsum, since BLAS would wake threads that spin beside the network's."""
        vectors = unpacked(tokens)
        scores = np.einsum("pc,kc->pk", vectors, self.matrix) if len(self.matrix) <= _FEW else vectors @ self.matrix.T
        if self.whitener is None:
            return scores
        white = directions(vectors) @ self.whitener[:-1] - self.whitener[-1]
        return np.column_stack([scores, _SHARPNESS * np.log(np.einsum("pc,pc->p", white, white) + 1)])

    def add_to_graph(self, graph: Graph, depths: Sequence[str]) -> str:
        op, rounded, scores = graph.op, [], []
        for vectors in depths:
            scale = op("Add", op("Div", op("ReduceMax", op("Abs", vectors), [1]), 127.0), 1e-12)
            rounded.append(op("Mul", op("Round", op("Div", vectors, scale)), scale))
        if len(self.matrix):
            scores.append(op("MatMul", op("Concat", *rounded, axis=1), np.ascontiguousarray(self.matrix.T)))
        if self.whitener is not None:
            late = rounded[DEPTHS.index("late")]
            unit = op("Div", late, op("Add", op("ReduceL2", late, [1]), 1e-12))
            white = op("Sub", op("MatMul", unit, self.whitener[:-1]), self.whitener[-1])
            scores.append(op("Mul", op("Log", op("Add", op("ReduceSumSquare", white, [1]), 1.0)), _SHARPNESS))
        return op("Concat", *scores, axis=1)
