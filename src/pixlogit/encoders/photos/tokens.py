"""Each patch's own vectors, from up to three depths of the network, as int8 with a scale for each vector.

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


def packed(outputs: Arrays) -> Arrays:
    names = [name for name in DEPTHS if name in outputs]
    codes = np.empty((len(outputs["middle"]), len(names), outputs["middle"].shape[1]), np.int8)
    scales = np.empty((*codes.shape[:2], 1), np.float32)
    for depth, name in enumerate(names):
        scales[:, depth, 0] = np.abs(outputs[name]).max(axis=1) / np.float32(127) + np.float32(1e-12)
        codes[:, depth] = np.rint(outputs[name] / scales[:, depth])
    return {"codes": codes, "scales": scales}


def unpacked(tokens: Arrays, width: int) -> NDArray[np.float32]:
    """(patches, width), from as many of the first depths as fill that."""
    depths = width // tokens["codes"].shape[2]
    return (tokens["codes"][:, :depths] * tokens["scales"][:, :depths]).reshape(-1, width)


@dataclass(frozen=True, eq=False)
class Lens:
    """Turns each patch's tokens into a few scores."""

    matrix: NDArray[np.float32]  # (scores, depths * channels)

    @property
    def needs_blas(self) -> bool:
        return len(self.matrix) > 8

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.matrix.tobytes()).hexdigest()

    def __call__(self, tokens: Arrays) -> Floats:
        """(patches, scores). A few go through einsum, since BLAS would wake threads that spin beside the network's."""
        vectors = unpacked(tokens, self.matrix.shape[1])
        return vectors @ self.matrix.T if self.needs_blas else np.einsum("pc,kc->pk", vectors, self.matrix)

    def add_to_graph(self, graph: Graph, depths: Sequence[str]) -> str:
        op, rounded = graph.op, []
        for vectors in depths:
            scale = op("Add", op("Div", op("ReduceMax", op("Abs", vectors), [1]), 127.0), 1e-12)
            rounded.append(op("Mul", op("Round", op("Div", vectors, scale)), scale))
        return op("MatMul", op("Concat", *rounded, axis=1), np.ascontiguousarray(self.matrix.T))
