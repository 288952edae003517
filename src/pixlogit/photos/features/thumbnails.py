"""Features that need no network: a small grey thumbnail, and the contrast of centre and border."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.photos.backbone.network import InferenceConfig
from pixlogit.photos.features.extractor import Extractor
from pixlogit.photos.read.decode import cut
from pixlogit.support.arrays import Arrays, Floats, Matrix

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

LUMA = np.array([0.299, 0.587, 0.114], np.float32) / 255  # from bytes to an intensity between 0 and 1
_STRIP = 256  # rows at a time, so that a huge frame is never held in floats


def _shares(length: int, size: int) -> NDArray[np.float32]:
    """(size, length): the share of each new cell that each old pixel covers."""
    edges = np.arange(length + 1) * size / length
    return np.diff(np.clip(edges - np.arange(size)[:, None], 0, 1)).astype(np.float32)


def grey_thumbnail(frame: Image.Image, size: int) -> NDArray[np.float32]:
    """Exact means over areas, with no rounding: so a region's mean is the same at every size."""
    width, height = frame.size
    across = _shares(width, size).T
    strips = (cut(frame, (0, top, width, min(top + _STRIP, height))) for top in range(0, height, _STRIP))
    return _shares(height, size) @ np.vstack([np.asarray(strip) @ LUMA @ across for strip in strips])


def _contrast_weights(height: int, width: int) -> Floats:
    """The centre is a quarter of the area, and the border three quarters."""

    def central(length: int) -> Floats:
        return np.diff(np.clip(np.arange(length + 1), length / 4, 3 * length / 4))

    centre = np.outer(central(height), central(width))
    return (centre / 0.25 - (1 - centre) / 0.75) / (height * width) / 0.5


def contrast(grey: Floats) -> float:
    """(The mean of the central half in each direction - the mean of the rest) / 0.5."""
    return float((grey * _contrast_weights(*grey.shape)).sum())


def sharpness(frame: Image.Image) -> float:
    """The logarithm of how much the finest detail bends the grey values, against detail three times as coarse.

    That ratio hardly depends on the light, and far less on the subject than the amount of detail does.
    """
    size = min(frame.width, 224), min(frame.height, 224)
    grey = np.asarray(frame.convert("L").resize(size, Image.Resampling.BILINEAR, reducing_gap=2), np.int16)

    def bend(step: int) -> float:
        lines = (side for side in (grey, grey.T) if len(side) > 6)
        return 0.03 + sum(np.abs(g[2 * step :] + g[: -2 * step] - 2 * g[step:-step]).mean() for g in lines)

    return float(np.log(bend(1) / bend(3)))


def _add_thumbnail(graph: Graph, frame: str, size: int) -> str:
    op = graph.op

    def shares(axis: int) -> str:
        length = graph.cast(op("Gather", op("Shape", frame), axis), np.float64)
        steps = op("Range", np.float64(0), op("Add", length, np.float64(1)), np.float64(1))
        edges = op("Sub", op("Div", op("Mul", steps, np.float64(size)), length), np.arange(float(size))[:, None])
        edges = op("Clip", graph.cast(edges, np.float32), 0.0, 1.0)
        return op("Sub", op("Slice", edges, [1], [2**31], [1]), op("Slice", edges, [0], [-1], [1]))

    grey = op("Squeeze", op("MatMul", frame, LUMA[:, None]), [2])
    return op("Reshape", op("MatMul", op("MatMul", shares(0), grey), op("Transpose", shares(1))), [1, -1])


class _Thumbnail(Extractor):
    def view(self, frame: Image.Image) -> Image.Image:
        return Image.fromarray(np.rint(grey_thumbnail(frame, self.size) * 255).astype(np.uint8))

    def parts(self, tokens: Arrays, mean: Floats, scale: Floats) -> Matrix:
        from scipy import sparse

        return sparse.diags_array((tokens["vector"] - mean) / scale, format="csr")


class Pixels(_Thumbnail):
    part: ClassVar[str] = "pixel"
    similar_above: ClassVar[float] = 0.7

    @property
    def width(self) -> int:
        return self.size**2

    def describe(self) -> str:
        return f"pixels: a grey thumbnail of {self.size} x {self.size}"

    def extract(self, frame: Image.Image, inference: InferenceConfig) -> Arrays:
        return {"vector": grey_thumbnail(frame, self.size).ravel()}

    def add_to_graph(self, graph: Graph, frame: str) -> dict[str, str]:
        return {"vector": _add_thumbnail(graph, frame, self.size)}

    def scale(self, vectors: Floats) -> Floats:
        # One scale for all: a scale for each pixel would blow up the noise in those that hardly change.
        return np.full(self.width, np.sqrt(np.mean(super().scale(vectors) ** 2)))

    def signature(self) -> NDArray[np.float32]:
        shares = _shares(self.size, min(self.size, 12))
        return np.kron(shares, shares).T.astype(np.float32)


class Contrast(_Thumbnail):
    part: ClassVar[str] = "contrast"
    similar_above: ClassVar[float] = np.inf  # one number cannot tell that two photos are related

    @property
    def width(self) -> int:
        return 1

    def describe(self) -> str:
        return "contrast: how much brighter the centre is than the border"

    def extract(self, frame: Image.Image, inference: InferenceConfig) -> Arrays:
        return {"vector": np.array([contrast(grey_thumbnail(frame, self.size))], np.float32)}

    def add_to_graph(self, graph: Graph, frame: str) -> dict[str, str]:
        weights = _contrast_weights(self.size, self.size).reshape(-1, 1).astype(np.float32)
        return {"vector": graph.op("MatMul", _add_thumbnail(graph, frame, self.size), weights)}

    def signature(self) -> NDArray[np.float32]:
        return np.ones((1, 1), np.float32)
