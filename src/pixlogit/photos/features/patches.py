"""Features from a backbone: two weighted sums over patch tokens, so that the score splits by patch.

    vector = (sum of attention[i] * last[i], mean of middle[i])

The first half says what the photo shows. The second carries the texture that defects and scans need. A network that
stops early gives plain means: those of late and middle, or of middle alone.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.photos.backbone.dinov2 import FloatLayers, add_network
from pixlogit.photos.backbone.network import InferenceConfig, network
from pixlogit.photos.backbone.quantise import statistics_file
from pixlogit.photos.backbone.tiles import Tiling
from pixlogit.photos.backbone.tokens import TOKEN_LAYERS
from pixlogit.photos.backbone.weights import Backbone, load_weights
from pixlogit.photos.features.extractor import Extractor
from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True)
class Patches(Extractor):
    backbone: Backbone

    part: ClassVar[str] = "patch"
    costly: ClassVar[bool] = True
    sizes: ClassVar[tuple[int, int, int]] = (28, 224, 896)
    similar_above: ClassVar[float] = 0.25

    @property
    def width(self) -> int:
        return min(self.exit_point, 2) * self.backbone.channels

    @property
    def sha256(self) -> str:
        return self.backbone.sha256

    @property
    def token_width(self) -> int:
        return self.exit_point * self.backbone.channels

    @property
    def patches_in_a_tile(self) -> int:
        return self._tiling.side**2

    @property
    def has_int8(self) -> bool:
        return statistics_file(self.backbone).is_file()

    @property
    def detail(self) -> int:
        return round(self.size * self.tiles**0.5)

    @property
    def _tiling(self) -> Tiling:
        return Tiling(self.tiles, self.size // self.backbone.patch)

    def seen_at(self, width: int, height: int) -> tuple[int, int]:
        rows, columns = self._tiling.grid(height, width)
        return columns * self.backbone.patch, rows * self.backbone.patch

    def describe(self) -> str:
        seen = f"in about {self.tiles} tiles of" if self.tiles > 1 else "at"
        part = (
            f"the first {self.backbone.exit_layers[self.exit_point - 1]} layers of "
            if self.exit_point < len(TOKEN_LAYERS)
            else ""
        )
        return f"{self.name} {seen} {self.size} x {self.size}: {self.width} numbers from {part}a pretrained network"

    def view(self, frame: Image.Image) -> Image.Image:
        # The width first, as in the export. Left to itself, Pillow starts with the height of a tall photo.
        size = self.seen_at(*frame.size)
        return frame.resize((size[0], frame.height), Image.Resampling.BICUBIC).resize(size, Image.Resampling.BICUBIC)

    def _through_the_network(self, view: NDArray[np.uint8], inference: InferenceConfig) -> Arrays:
        run = network(self.backbone, self.size, self.exit_point, inference)
        patch = self.backbone.patch
        side = self._tiling.side
        if self.tiles == 1:
            return run(view)
        down, across = (self._tiling.axis(length // patch) for length in view.shape[:2])
        corners = product(down.starts * patch, across.starts * patch)
        tiles = [run(np.ascontiguousarray(view[y : y + self.size, x : x + self.size])) for y, x in corners]
        tile_y, y = np.divmod(down.sources[:, None], side)
        tile_x, x = np.divmod(across.sources, side)
        kept = (((tile_y * len(across.starts) + tile_x) * side + y) * side + x).ravel()
        return {name: np.concatenate([tile[name] for tile in tiles])[kept] for name in tiles[0]}

    def extract(self, frame: Image.Image, inference: InferenceConfig) -> Arrays:
        view = np.asarray(self.view(frame))
        tokens = self._through_the_network(view, inference)
        # In bf16 the attention sums to 1 only roughly, which would leave a remainder in the trace.
        attention = tokens["attention"] / tokens["attention"].sum()
        means = np.concatenate([tokens[name].mean(axis=0) for name in self._averaged])
        vector = means
        if "last" in tokens:
            # einsum, since a call into BLAS would wake its threads, which then spin beside the network's.
            vector = np.concatenate([np.einsum("p,pc->c", attention, tokens["last"]), means[self.backbone.channels :]])
        grid = attention.reshape(len(view) // self.backbone.patch, -1)
        return tokens | {"vector": vector, "means": means, "attention": grid, "view": view}

    @property
    def _averaged(self) -> tuple[str, ...]:
        return ("late", "middle")[-self.exit_point :]

    def parts(self, tokens: Arrays, mean: Floats, scale: Floats) -> Floats:
        count = len(tokens["middle"])
        is_whole = self.exit_point == len(TOKEN_LAYERS)
        vectors = np.hstack([tokens[name] for name in (("last", "middle") if is_whole else self._averaged)])
        shares = np.full(vectors.shape, 1 / count)
        if is_whole:
            shares[:, : self.backbone.channels] = tokens["attention"].reshape(-1, 1)
        return shares * (vectors - mean.astype(np.float64)) / scale

    def add_to_graph(self, graph: Graph, frame: str) -> dict[str, str]:
        op = graph.op
        patch = self.backbone.patch
        side = self._tiling.side
        grid = self._tiling.add_grid(graph, *(op("Gather", op("Shape", frame), axis) for axis in (0, 1)))
        height, width = (op("Mul", patches, [patch]) for patches in grid)
        # As in `view`: the width and then the height, going back to bytes after each.
        planes = op("Unsqueeze", op("Transpose", frame, perm=[2, 0, 1]), [0])
        for kept, sizes in ((3, [width]), (2, [height, width])):
            target = op("Concat", op("Shape", planes, end=kept), *sizes, axis=0)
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
        (tops, down), (lefts, across) = (self._tiling.add_axis(graph, patches) for patches in grid)
        ys, xs = (
            op("Add", op("Unsqueeze", op("Mul", index, patch), [1]), np.arange(self.size)) for index in (tops, lefts)
        )
        tiles = op("Transpose", op("Gather", op("Gather", view, ys), xs, axis=2), perm=[0, 2, 1, 3, 4])
        layers = FloatLayers(op, self.backbone, load_weights(self.backbone))
        tokens = add_network(op, layers, tiles, self.backbone, self.size, self.exit_point)

        in_a_row = op("Mul", op("Shape", lefts), side**2)
        down = op("Add", op("Mul", op("Div", down, side), in_a_row), op("Mul", op("Mod", down, side), side))
        across = op("Add", op("Mul", op("Div", across, side), side**2), op("Mod", across, side))
        places = op("Reshape", op("Add", op("Unsqueeze", down, [1]), across), [-1])
        tokens = {name: op("Gather", values, places) for name, values in tokens.items()}
        if self.exit_point < len(TOKEN_LAYERS):
            return tokens | {
                "vector": op("Concat", *(op("ReduceMean", tokens[one], [0]) for one in self._averaged), axis=1)
            }
        attention = op("Div", tokens["attention"], op("ReduceSum", tokens["attention"]))
        attended = op("MatMul", op("Unsqueeze", attention, [0]), tokens["last"])
        return tokens | {"vector": op("Concat", attended, op("ReduceMean", tokens["middle"], [0]), axis=1)}

    def signature(self) -> NDArray[np.float32]:
        return np.eye(self.backbone.channels, dtype=np.float32)
