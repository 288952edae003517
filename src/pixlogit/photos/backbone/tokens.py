"""Each patch's own vectors, from up to three layers of the network, as int8 with a scale for each vector.

They are rounded before any use, also when they come straight from the network, so no result depends on the cache.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

TOKEN_LAYERS = ("middle", "late", "last")


def packed(outputs: Arrays) -> Arrays:
    names = [name for name in TOKEN_LAYERS if name in outputs]
    codes = np.empty((len(outputs["middle"]), len(names), outputs["middle"].shape[1]), np.int8)
    scales = np.empty((*codes.shape[:2], 1), np.float32)
    for layer, name in enumerate(names):
        scales[:, layer, 0] = np.abs(outputs[name]).max(axis=1) / np.float32(127) + np.float32(1e-12)
        codes[:, layer] = np.rint(outputs[name] / scales[:, layer])
    return {"codes": codes, "scales": scales}


def unpacked(tokens: Arrays, width: int) -> NDArray[np.float32]:
    """(patches, width), from as many of the first layers as fill that."""
    layers = width // tokens["codes"].shape[2]
    return (tokens["codes"][:, :layers] * tokens["scales"][:, :layers]).reshape(-1, width)


class PatchScorer(Protocol):
    """Turns each patch's tokens into a few scores. It runs where the network does, so only the scores travel."""

    @property
    def outputs(self) -> int: ...

    @property
    def key(self) -> str:
        """Names its scores in the cache."""

    @property
    def needs_blas(self) -> bool: ...

    def __call__(self, tokens: Arrays) -> Floats:
        """(patches, outputs), from packed tokens."""


@dataclass(frozen=True, eq=False)
class PatchProjection:
    """The linear `PatchScorer`."""

    matrix: NDArray[np.float32]  # (scores, layers * channels)

    @property
    def outputs(self) -> int:
        return len(self.matrix)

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

    def add_to_graph(self, graph: Graph, layers: Sequence[str]) -> str:
        op = graph.op
        rounded = []
        for vectors in layers:
            scale = op("Add", op("Div", op("ReduceMax", op("Abs", vectors), [1]), 127.0), 1e-12)
            rounded.append(op("Mul", op("Round", op("Div", vectors, scale)), scale))
        return op("MatMul", op("Concat", *rounded, axis=1), np.ascontiguousarray(self.matrix.T))
