"""Tells photos that are unlike any in training, by Mahalanobis distance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.model_file import as_saved_in_f16
from pixlogit.support.arrays import Floats, Indices, Mask

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True)
class NoveltyDetector:
    """distance = |x[:len(whitener)] @ whitener|, for a standardised x, whose training mean is zero."""

    whitener: NDArray[np.float32]
    limit: float
    held_out: Floats | None = None  # after a fit, each training photo's distance from the other folds

    def distances(self, X: Floats) -> Floats:
        whitened = np.einsum("ij,jk->ik", X[:, : len(self.whitener)], self.whitener)  # no BLAS threads
        return np.linalg.norm(whitened, axis=1)

    def exceeded(self, X: Floats) -> Mask:
        return self.distances(X) > self.limit

    def add_to_graph(self, graph: Graph, x: str) -> str:
        whitened = graph.op("MatMul", graph.op("Slice", x, [0], [len(self.whitener)], [1]), self.whitener)
        return graph.op("Greater", graph.op("ReduceL2", whitened, [1], keepdims=0), self.limit)


def fit_novelty_detector(X: Floats, signature: NDArray[np.float32], folds: Indices) -> NoveltyDetector:
    """The limit comes from held-out distances, since a photo lies closer to a fit that has seen it."""
    S = X[:, : len(signature)] @ signature
    distances = np.empty(len(S))
    for fold in np.unique(folds):
        seen = S[folds != fold]
        held_out = S[folds == fold]
        distances[folds == fold] = np.linalg.norm((held_out - seen.mean(axis=0)) @ _whitener(seen), axis=1)
    # A percentile of a few photos is too low as often as not, so the margin widens as they get fewer.
    margin = 1.12 + 0.7 / np.sqrt(len(S))
    whitener = as_saved_in_f16(signature @ _whitener(S))
    return NoveltyDetector(whitener, float(np.quantile(distances, 0.99) * margin), distances)


def _whitener(S: Floats) -> Floats:
    from sklearn.covariance import ledoit_wolf

    variances, axes = np.linalg.eigh(ledoit_wolf(S)[0].astype(np.float64))
    return axes / np.sqrt(np.maximum(variances, 1e-3))
