"""DINOv2 (Oquab et al. 2023, a plain vision transformer) in ONNX operators, straight from its weights.

This is the one description of the network. It serves floats, int8 and the export, which differ only in their `Layers`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.backbone.tokens import TOKEN_LAYERS
from pixlogit.photos.backbone.weights import Backbone, Weights

# The ImageNet statistics that the network was trained with, for bytes.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255
EPSILON = 1e-6  # of the layer norms

# The linear layers of a block, by their names in the file of weights.
QUERY = "attention.attention.query"
KEY = "attention.attention.key"
VALUE = "attention.attention.value"
ATTENTION_OUT = "attention.output.dense"
MLP_IN = "mlp.fc1"
MLP_OUT = "mlp.fc2"

Operator = Callable[..., Any]  # adds one ONNX operator to a graph


class Layers(Protocol):
    """The parts of the network that hold weights."""

    def embed(self, patches: Any, grid: int) -> tuple[Any, NDArray[np.float32]]:
        """The tokens of some patches' pixels, with their positions added, and the class token."""

    def block_norm(self, x: Any, name: str) -> Any: ...

    def final_norm(self, x: Any) -> Any: ...

    def linear(self, x: Any, *names: str) -> list[Any]:
        """The result of each of some layers that have the same input."""


@dataclass(frozen=True)
class FloatLayers:
    op: Operator
    backbone: Backbone
    weights: Weights

    def embed(self, patches: Any, grid: int) -> tuple[Any, NDArray[np.float32]]:
        kernel, positions, class_token = embedding_weights(self.weights, grid)
        return self.op("Add", self.op("MatMul", patches, kernel), positions), class_token

    def block_norm(self, x: Any, name: str) -> Any:
        gain = self.weights[f"{name}.weight"]
        return self.op("LayerNormalization", x, gain, self.weights[f"{name}.bias"], epsilon=EPSILON)

    def final_norm(self, x: Any) -> Any:
        return self.block_norm(x, "layernorm")

    def linear(self, x: Any, *names: str) -> list[Any]:
        return [self._linear(x, name) for name in names]

    def _linear(self, x: Any, name: str) -> Any:
        weight, bias = linear_weights(self.backbone, self.weights, name)
        return self.op("Add", self.op("MatMul", x, self.op("Transpose", weight, perm=[1, 0])), bias)


def embedding_weights(weights: Weights, grid: int) -> tuple[NDArray[np.float32], ...]:
    """The (pixels, channels) kernel, what is added at each position, and the class token."""
    kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    bias = weights["embeddings.patch_embeddings.projection.bias"]
    positions = weights["embeddings.position_embeddings"][0]
    class_token = weights["embeddings.cls_token"] + positions[0]
    return kernel.reshape(-1, len(bias)), _resize_positions(positions[1:], grid) + bias, class_token


def linear_weights(backbone: Backbone, weights: Weights, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The (outputs, inputs) matrix and the bias, with any factor that follows the layer folded in."""
    weight = weights[f"{name}.weight"]
    bias = weights[f"{name}.bias"]
    if name.endswith(QUERY):
        factor = np.full(1, (backbone.channels // backbone.heads) ** -0.5, np.float32)
    elif name.endswith(ATTENTION_OUT):
        factor = weights[name.replace(ATTENTION_OUT, "layer_scale1.lambda1")]
    elif name.endswith(MLP_OUT):
        factor = weights[name.replace(MLP_OUT, "layer_scale2.lambda1")]
    else:
        return weight, bias
    return weight * factor[:, None], bias * factor


def add_network(
    op: Operator, layers: Layers, image: Any, backbone: Backbone, size: int, exit_point: int
) -> dict[str, Any]:
    """`image` is (tiles, size, size, 3) in float32, from 0 to 255.
    The results have the patches of one tile after another:

    middle     (patches, channels)  the patch tokens after half of the layers
    late       (patches, channels)  after three quarters of them
    last       (patches, channels)  after all
    attention  (patches,)           the class token's attention in the last layer that is run; a tile's sums to 1

    The network stops when it has so many `exit_point` of tokens.
    """
    channels = backbone.channels
    heads = backbone.heads
    patch = backbone.patch
    grid = size // patch

    def by_head(x: Any, order: list[int]) -> Any:
        return op("Transpose", op("Reshape", x, [-1, grid**2 + 1, heads, channels // heads]), perm=order)

    def patch_tokens(x: Any) -> Any:
        return op("Reshape", op("Slice", layers.final_norm(x), [1], [grid**2 + 1], [1]), [-1, channels])

    x = op("Mul", op("Sub", image, _MEAN), 1 / _STD)
    x = op("Transpose", op("Reshape", x, [-1, patch, grid, patch, 3]), perm=[0, 2, 1, 3, 4])
    x, class_token = layers.embed(op("Reshape", x, [-1, grid**2, 3 * patch**2]), grid)
    zeros = op("Mul", op("Slice", x, [0], [1], [1]), np.zeros(1, np.float32))  # one row for each tile
    x = op("Concat", op("Add", zeros, class_token), x, axis=1)

    after = []  # each layer's (tiles, 1 + patches, channels)
    for layer in range(backbone.exit_layers[exit_point - 1]):
        block = f"encoder.layer.{layer}"
        h = layers.block_norm(x, f"{block}.norm1")
        query, key, value = layers.linear(h, f"{block}.{QUERY}", f"{block}.{KEY}", f"{block}.{VALUE}")
        query = by_head(query, [0, 2, 1, 3])
        # In two steps, since OpenVINO folds the second into the product, and one step would copy the keys slowly.
        key = op("Transpose", by_head(key, [0, 2, 1, 3]), perm=[0, 1, 3, 2])
        value = by_head(value, [0, 2, 1, 3])
        h = op("MatMul", op("Softmax", op("MatMul", query, key), axis=-1), value)
        h = op("Reshape", op("Transpose", h, perm=[0, 2, 1, 3]), [-1, grid**2 + 1, channels])
        x = op("Add", x, *layers.linear(h, f"{block}.{ATTENTION_OUT}"))
        h = layers.block_norm(x, f"{block}.norm2")
        h = op("Gelu", *layers.linear(h, f"{block}.{MLP_IN}"))
        x = op("Add", x, *layers.linear(h, f"{block}.{MLP_OUT}"))
        after.append(x)

    logits = op("MatMul", op("Slice", query, [0], [1], [2]), op("Slice", key, [1], [grid**2 + 1], [3]))
    attention = op("Reshape", op("ReduceMean", op("Softmax", logits, axis=-1), [1, 2], keepdims=0), [-1])
    exit_layers = zip(TOKEN_LAYERS[:exit_point], backbone.exit_layers, strict=False)
    return {name: patch_tokens(after[stop - 1]) for name, stop in exit_layers} | {"attention": attention}


def _resize_positions(positions: NDArray[np.float32], grid: int) -> NDArray[np.float32]:
    """As in the reference: bicubic with a = -0.75, half-pixel centres, and no antialiasing."""
    old = round(len(positions) ** 0.5)
    centres = (np.arange(grid) + 0.5) * old / grid - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    a = -0.75
    kernel = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))
    resize = np.zeros((grid, old))
    np.add.at(resize, (np.arange(grid)[:, None], taps.clip(0, old - 1)), kernel)
    rows = (resize @ positions.reshape(old, -1)).reshape(grid, old, -1)
    return (resize @ rows).reshape(grid**2, -1).astype(np.float32)
