"""The network's layers on the rotated stream, and in int8. See `quantise.py`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.backbone.dinov2 import EPSILON, Operator, embedding_weights
from pixlogit.photos.backbone.quantise import into_the_stream, quantise, rotated_linear, rotation
from pixlogit.photos.backbone.weights import Backbone, Weights

# In plain areas, such as a white background, the first block works on differences that int8 would round away.
_FIRST_BLOCK = "encoder.layer.0."


@dataclass(frozen=True)
class Int8Layers:
    op: Operator
    backbone: Backbone
    weights: Weights
    statistics: Weights

    def embed(self, patches: Any, grid: int) -> tuple[Any, NDArray[np.float32]]:
        into = into_the_stream(self.backbone.channels)
        kernel, positions, class_token = (
            (array @ into).astype(np.float32) for array in embedding_weights(self.weights, grid)
        )
        return self.op("Add", self.op("MatMul", patches, kernel), positions), class_token

    def block_norm(self, x: Any, name: str) -> Any:
        return self.op("MeanVarianceNormalization", x, epsilon=EPSILON)

    def final_norm(self, x: Any) -> Any:
        back = rotation(self.backbone.channels).T.astype(np.float32) * self.weights["layernorm.weight"]
        return self.op("Add", self.op("MatMul", self.block_norm(x, "layernorm"), back), self.weights["layernorm.bias"])

    def linear(self, x: Any, *names: str) -> list[Any]:
        if names[0].startswith(_FIRST_BLOCK):
            return self._in_floats(x, names)
        layers = [quantise(self.backbone, self.weights, self.statistics, name) for name in names]
        rounded = self.op("AsBytes", x, low=layers[0].low, high=layers[0].high)
        return [self.op("Int8Product", rounded, layer=layer) for layer in layers]

    def _in_floats(self, x: Any, names: Sequence[str]) -> list[Any]:
        layers = (rotated_linear(self.backbone, self.weights, name) for name in names)
        return [self.op("Add", self.op("MatMul", x, weight.T), bias) for weight, bias in layers]
