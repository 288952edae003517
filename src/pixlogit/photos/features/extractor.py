"""The fixed part of a photo's features: from a decoded frame to a raw vector."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.photos.backbone.network import InferenceConfig
from pixlogit.support.arrays import Arrays, Floats, Matrix

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True)
class Extractor(ABC):
    name: str
    size: int
    tiles: int = field(default=1, kw_only=True)
    exit_point: int = field(default=3, kw_only=True)  # of a network: after which of its `exit_layers` it stops, from 1

    part: ClassVar[str]  # what one term stands for
    costly: ClassVar[bool] = False  # runs a network
    sizes: ClassVar[tuple[int, int, int]] = (4, 32, 128)  # the least, the default and the most
    similar_above: ClassVar[float]  # the cosine of whitened signatures from which photos count as similar

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def token_width(self) -> int:
        """Of each patch's own tokens, where there are any."""
        return 0

    @property
    def patches_in_a_tile(self) -> int:
        return 0

    @property
    def has_int8(self) -> bool:
        return False

    @property
    def detail(self) -> int:
        """About how many pixels across the frame it can make use of."""
        return self.size

    def seen_at(self, width: int, height: int) -> tuple[int, int]:
        """The size to which such a frame is brought."""
        return self.size, self.size

    @property
    def sha256(self) -> str | None:
        """Of the pretrained weights, if there are any."""
        return None

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def extract(self, frame: Image.Image, inference: InferenceConfig) -> Arrays:
        """The `vector` and, from a network, the tokens behind it, a grid of the `attention` that each gets, the
        `view`, and the `means` of the tokens, which a shallower network would give as its vector."""

    @abstractmethod
    def view(self, frame: Image.Image) -> Image.Image:
        """What is left of the frame for the features to see."""

    @abstractmethod
    def parts(self, tokens: Arrays, mean: Floats, scale: Floats) -> Matrix:
        """`(vector - mean) / scale` as a sum of rows, which form a grid over the frame."""

    @abstractmethod
    def add_to_graph(self, graph: Graph, frame: str) -> dict[str, str]:
        """From a (height, width, 3) float32 frame to the (1, width) `vector`, and any tokens."""

    def scale(self, vectors: Floats) -> Floats:
        """What each feature is divided by, from the training vectors."""
        spread = vectors.std(axis=0, dtype=np.float64)
        return np.maximum(spread, 1e-3)

    @abstractmethod
    def signature(self) -> NDArray[np.float32]:
        """A (leading features, fewer) matrix. Its image of a vector tells similar and unfamiliar photos."""
