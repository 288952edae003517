"""Features from a backbone: two weighted sums over patch tokens, so that the score splits by patch.

    vector = (sum of attention[i] * last[i], mean of middle[i])

The first half says what the photo shows. The second carries the texture that defects and scans need.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.encoders.photos.dinov2 import add_network
from pixlogit.encoders.photos.engine import Engine, network
from pixlogit.encoders.photos.extractor import Extractor
from pixlogit.encoders.photos.weights import Backbone, load_weights
from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph


@dataclass(frozen=True)
class Patches(Extractor):
    backbone: Backbone

    part: ClassVar[str] = "patch"
    costly: ClassVar[bool] = True
    sizes: ClassVar[tuple[int, int, int]] = (28, 224, 896)
    similar_above: ClassVar[float] = 0.25

    @property
    def width(self) -> int:
        return 2 * self.backbone.channels

    @property
    def sha256(self) -> str:
        return self.backbone.sha256

    def describe(self) -> str:
        return f"{self.name} at {self.size} x {self.size}: {self.width} numbers from a pretrained network"

    def view(self, frame: Image.Image) -> Image.Image:
        # The width first, as in the export. Left to itself, Pillow starts with the height of a tall photo.
        narrowed = frame.resize((self.size, frame.height), Image.Resampling.BICUBIC)
        return narrowed.resize((self.size, self.size), Image.Resampling.BICUBIC)

    def extract(self, frame: Image.Image, engine: Engine) -> Arrays:
        tokens = network(self.backbone, self.size, engine)(np.asarray(self.view(frame)))
        # In bf16 the attention sums to 1 only roughly, which would leave a remainder in the trace.
        tokens["attention"] /= tokens["attention"].sum()
        # einsum, since a call into BLAS would wake its threads, which then spin beside the network's.
        attended = np.einsum("p,pc->c", tokens["attention"], tokens["last"])
        return tokens | {"vector": np.concatenate([attended, tokens["middle"].mean(axis=0)])}

    def parts(self, tokens: Arrays, mean: Floats, scale: Floats) -> Floats:
        mean_last, mean_middle = np.split(mean.astype(np.float64), 2)
        attended = tokens["attention"][:, None] * (tokens["last"] - mean_last)
        return np.hstack([attended, (tokens["middle"] - mean_middle) / len(attended)]) / scale

    def add_to_graph(self, graph: Graph, frame: str) -> str:
        op = graph.op
        # As in `view`: the width and then the height, going back to bytes after each.
        planes = op("Unsqueeze", op("Transpose", frame, perm=[2, 0, 1]), [0])
        for kept, sizes in (((0, 3), [[self.size]]), ((0, 2), [[self.size, self.size]])):
            target = op("Concat", op("Shape", planes, start=kept[0], end=kept[1]), *sizes, axis=0)
            planes = op(
                "Resize",
                planes,
                "",
                "",
                target,
                mode="cubic",
                cubic_coeff_a=-0.5,
                antialias=1,
                exclude_outside=1,
            )
            planes = op("Clip", op("Floor", op("Add", planes, 0.5)), 0.0, 255.0)
        view = op("Transpose", op("Squeeze", planes, [0]), perm=[1, 2, 0])
        tokens = add_network(op, view, self.backbone, load_weights(self.backbone), self.size)
        attended = op("MatMul", op("Unsqueeze", tokens["attention"], [0]), tokens["last"])
        return op("Concat", attended, op("ReduceMean", tokens["middle"], [0]), axis=1)

    def signature(self) -> NDArray[np.float32]:
        return np.eye(self.backbone.channels, dtype=np.float32)
