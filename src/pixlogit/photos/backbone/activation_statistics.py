"""Measures what int8 needs to know about the inputs of the linear layers. See `scripts/activation_ranges.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.backbone.dinov2 import ATTENTION_OUT, MLP_OUT
from pixlogit.photos.backbone.int8 import Int8Layers
from pixlogit.photos.backbone.network import operator, run_in_f32
from pixlogit.photos.backbone.tokens import TOKEN_LAYERS
from pixlogit.photos.backbone.weights import Backbone, load_weights
from pixlogit.support.arrays import Arrays


@dataclass(frozen=True)
class RecordingLayers(Int8Layers):
    """The rotated network in floats, which notes the input of each linear layer."""

    inputs: dict[str, Any] = field(default_factory=dict)

    def linear(self, x: Any, *names: str) -> list[Any]:
        self.inputs[names[0]] = x
        return self._in_floats(x, names)


def measure_activations(backbone: Backbone, views: Sequence[NDArray[np.uint8]]) -> Arrays:
    """Each channel's mean and, where its range is not fixed, its largest size."""
    layers = RecordingLayers(operator, backbone, load_weights(backbone), {})
    statistics: Arrays = {}
    for inputs in run_in_f32(layers, backbone, len(TOKEN_LAYERS), views, layers.inputs):
        for name, values in inputs.items():
            mean = values.mean(axis=(0, 1)) / len(views)
            statistics[f"{name}.mean"] = statistics.get(f"{name}.mean", 0) + mean
            if name.endswith((ATTENTION_OUT, MLP_OUT)):
                peak = np.abs(values).max(axis=(0, 1))
                statistics[f"{name}.peak"] = np.maximum(statistics.get(f"{name}.peak", 0), peak)
    return {name: array.astype(np.float16) for name, array in statistics.items()}
