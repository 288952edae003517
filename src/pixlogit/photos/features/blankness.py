"""Tells a blank or covered frame. By distance alone, plain grey may be the most usual photo of all."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.features.embedding import THUMBNAIL
from pixlogit.photos.features.thumbnails import LUMA
from pixlogit.support.arrays import Floats

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

_NOISE = 1.5  # what a sensor's noise and a lens's dark corners stay below
_BEND = np.diff(np.eye(THUMBNAIL, dtype=np.float32), 2)


def detail(thumbnails: NDArray[np.uint8]) -> Floats:
    """The mean size of the second differences, in grey levels. A smooth change of light has none."""
    grey = thumbnails @ (255 * LUMA)
    return np.mean([np.abs(np.diff(grey, 2, axis)).mean(axis=(1, 2)) for axis in (1, 2)], axis=0)


def blank_below(thumbnails: NDArray[np.uint8]) -> float:
    """From the training photos, which may be plain themselves."""
    return min(_NOISE, float(np.quantile(detail(thumbnails), 0.01)) / 2)


def add_is_blank(graph: Graph, frame: str, limit: float) -> str:
    op = graph.op
    planes = graph.op("Transpose", frame, perm=[2, 0, 1])
    size = np.array([1, 3, THUMBNAIL, THUMBNAIL])
    small = op(
        "Round", op("Resize", op("Unsqueeze", planes, [0]), "", "", size, mode="linear", antialias=1, exclude_outside=1)
    )
    grey = op("MatMul", op("Transpose", op("Squeeze", small, [0]), perm=[1, 2, 0]), 255 * LUMA)
    bends = op("MatMul", op("Concat", grey, op("Transpose", grey), axis=0), _BEND)
    return op("Less", op("ReduceMean", op("Abs", bends), keepdims=0), limit)
