"""Rounds the network's linear layers to int8.

Plain rounding fails, because a few channels of the residual stream are huge. So the stream is centred and rotated,
which leaves the function as it is and makes all channels alike. Each attention head's values are rotated too.
A layer's input is rounded to a byte within a fixed range, which comes from `scripts/activation_ranges.py`.

Products of weights are taken in float64. In float32, their last digit would depend on the processor and on BLAS's
threads, and the rounding to int8 would magnify that.
"""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from pixlogit.photos.backbone.dinov2 import ATTENTION_OUT, KEY, MLP_IN, MLP_OUT, QUERY, VALUE, linear_weights
from pixlogit.photos.backbone.weights import Backbone, Weights

Array = NDArray[np.float32]
Doubles = NDArray[np.float64]

# Without VNNI, two neighbouring products are summed in 16 bits, and 255 times this is the most that fits.
# Keeping to it everywhere gives all processors one network.
_MAX_PAIR = 128
_NORMED_RANGE = 4.0  # in standard deviations
_ATTENDED_MARGIN = 1.1  # of the largest value that was seen
_GELU_MINIMUM = -0.17
_GELU_MARGIN = 1.5  # less would clip, and clipping one value can flip an answer
_GELU_FLOOR = 0.75  # a channel that was seldom active gets the range of the channel at this quantile


class QuantisedLinear(NamedTuple):
    """y = scale * (codes @ u) + bias, where u is the input from `low` to `high` as a byte."""

    low: Array
    high: Array
    codes: NDArray[np.int8]  # (outputs, inputs)
    scale: Array
    bias: Array


def statistics_file(backbone: Backbone) -> Traversable:
    """Holds the `mean` and the `peak` of each linear layer's inputs. Without it, a backbone cannot run in int8."""
    return files("pixlogit.photos.backbone") / "activations" / f"{backbone.sha256[:16]}.safetensors"


def load_statistics(backbone: Backbone) -> Weights:
    return {name: array.astype(np.float32) for name, array in load(statistics_file(backbone).read_bytes()).items()}


@cache
def rotation(channels: int) -> Doubles:
    """A fixed orthogonal matrix that looks random. It keeps the direction of all ones, so it commutes with centring."""
    random = np.random.RandomState(0)  # whose numbers NumPy will never change

    def basis() -> Doubles:
        q, r = np.linalg.qr(np.column_stack([np.ones(channels), random.normal(size=(channels, channels - 1))]))
        return q * np.sign(np.diag(r))

    return basis() @ basis().T


def into_the_stream(channels: int) -> Doubles:
    """Takes a row vector into the centred and rotated stream."""
    return rotation(channels) - 1 / channels


def rotate_heads(array: Doubles, backbone: Backbone) -> Doubles:
    """Along the last axis, which has the channels of one head after another."""
    width = backbone.channels // backbone.heads
    return (array.reshape(-1, width) @ rotation(width)).reshape(array.shape)


def rotated_linear(backbone: Backbone, weights: Weights, name: str) -> tuple[Array, Array]:
    """The layer's (outputs, inputs) matrix and its bias, for the rotated stream and norms without gain or bias."""
    weight, bias = _rotated(backbone, weights, name)
    return weight.astype(np.float32), bias.astype(np.float32)


def _rotated(backbone: Backbone, weights: Weights, name: str) -> tuple[Doubles, Doubles]:
    weight, bias = (array.astype(np.float64) for array in linear_weights(backbone, weights, name))
    if name.endswith(ATTENTION_OUT):
        weight = rotate_heads(weight, backbone)
    if name.endswith((ATTENTION_OUT, MLP_OUT)):
        into = into_the_stream(backbone.channels)
        return into.T @ weight, bias @ into

    block = ".".join(name.split(".")[:3])
    norm = f"{block}.norm2" if name.endswith(MLP_IN) else f"{block}.norm1"
    bias = bias + weight @ weights[f"{norm}.bias"]
    weight = weight @ (weights[f"{norm}.weight"][:, None] * rotation(backbone.channels))
    if name.endswith(VALUE):
        return rotate_heads(weight.T, backbone).T, rotate_heads(bias, backbone)
    return weight, bias


def quantise(backbone: Backbone, weights: Weights, statistics: Weights, name: str) -> QuantisedLinear:
    weight, bias = rotated_linear(backbone, weights, name)
    mean = statistics[f"{name.replace(KEY, QUERY).replace(VALUE, QUERY)}.mean"]  # those three have one input
    low, high = _input_range(name, statistics)
    step = (high - low) / np.float32(255)
    per_step = weight * step
    first = per_step[:, ::2]
    second = per_step[:, 1::2]
    largest = np.maximum(np.abs(first + second).max(axis=1), np.abs(per_step).max(axis=1))
    scale = largest / np.float32(_MAX_PAIR - 1) + np.float32(1e-20)  # rounding may add a half to each of a pair
    codes = np.rint(per_step / scale[:, None])
    # The bias makes the layer exact for the mean input, which takes out the mean of the rounding errors.
    bias = bias + weight.astype(np.float64) @ mean - scale * (codes @ ((mean - low) / step).astype(np.float64))
    return QuantisedLinear(low, high, codes.astype(np.int8), scale, bias.astype(np.float32))


def _input_range(name: str, statistics: Weights) -> tuple[Array, Array]:
    """One for each channel after the GELU, and otherwise one for all."""
    if name.endswith(MLP_OUT):
        peak = statistics[f"{name}.peak"]
        high: Array = _GELU_MARGIN * np.maximum(peak, np.quantile(peak, _GELU_FLOOR)).astype(np.float32)
        return np.full_like(high, _GELU_MINIMUM), high
    limit = _ATTENDED_MARGIN * statistics[f"{name}.peak"].max() if name.endswith(ATTENTION_OUT) else _NORMED_RANGE
    high = np.full(1, limit, np.float32)
    return -high, high
