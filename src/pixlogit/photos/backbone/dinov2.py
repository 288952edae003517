"""DINOv2 (Oquab et al. 2023, a plain vision transformer) in ONNX operators, straight from its weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.backbone.tokens import TOKEN_LAYERS
from pixlogit.photos.backbone.weights import Backbone, Weights

# The ImageNet statistics that the network was trained with, for bytes.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255


def add_network(
    op: Callable[..., Any], image: Any, backbone: Backbone, weights: Weights, size: int, exit_point: int
) -> dict[str, Any]:
    """`op` adds one operator to a graph. `image` is (tiles, size, size, 3) in float32, from 0 to 255.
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

    def linear(x: Any, name: str, gain: Any = None) -> Any:
        weight = weights[f"{name}.weight"]
        bias = weights[f"{name}.bias"]
        if gain is not None:
            weight = weight * np.reshape(gain, (-1, 1))
            bias = bias * gain
        return op("Add", op("MatMul", x, op("Transpose", weight, perm=[1, 0])), bias)

    def norm(x: Any, name: str) -> Any:
        return op("LayerNormalization", x, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)

    def by_head(x: Any, order: list[int]) -> Any:
        return op("Transpose", op("Reshape", x, [-1, grid**2 + 1, heads, channels // heads]), perm=order)

    def patch_tokens(x: Any) -> Any:
        return op("Reshape", op("Slice", norm(x, "layernorm"), [1], [grid**2 + 1], [1]), [-1, channels])

    x = op("Mul", op("Sub", image, _MEAN), 1 / _STD)
    x = op("Transpose", op("Reshape", x, [-1, patch, grid, patch, 3]), perm=[0, 2, 1, 3, 4])
    kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    x = op("MatMul", op("Reshape", x, [-1, grid**2, 3 * patch**2]), kernel.reshape(-1, channels))
    positions = weights["embeddings.position_embeddings"][0]
    x = op(
        "Add",
        x,
        _resize_positions(positions[1:], grid) + weights["embeddings.patch_embeddings.projection.bias"],
    )
    zeros = op("Mul", op("Slice", x, [0], [1], [1]), np.zeros(1, np.float32))  # one row for each tile
    x = op("Concat", op("Add", zeros, weights["embeddings.cls_token"] + positions[0]), x, axis=1)

    after = []  # each layer's (tiles, 1 + patches, channels)
    for layer in range(backbone.exit_layers[exit_point - 1]):
        block = f"encoder.layer.{layer}"
        h = norm(x, f"{block}.norm1")
        scale = np.float32((channels // heads) ** -0.5)
        query = by_head(linear(h, f"{block}.attention.attention.query", scale), [0, 2, 1, 3])
        key = by_head(linear(h, f"{block}.attention.attention.key"), [0, 2, 3, 1])
        value = by_head(linear(h, f"{block}.attention.attention.value"), [0, 2, 1, 3])
        h = op("MatMul", op("Softmax", op("MatMul", query, key), axis=-1), value)
        h = op("Reshape", op("Transpose", h, perm=[0, 2, 1, 3]), [-1, grid**2 + 1, channels])
        x = op("Add", x, linear(h, f"{block}.attention.output.dense", weights[f"{block}.layer_scale1.lambda1"]))
        h = op("Gelu", linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1"))
        x = op("Add", x, linear(h, f"{block}.mlp.fc2", weights[f"{block}.layer_scale2.lambda1"]))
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
    resize = np.zeros((grid, old), np.float32)
    np.add.at(resize, (np.arange(grid)[:, None], taps.clip(0, old - 1)), kernel)
    rows = (resize @ positions.reshape(old, -1)).reshape(grid, old, -1)
    return (resize @ rows).reshape(grid**2, -1)
