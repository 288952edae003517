"""Runs the backbone in OpenVINO."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.backbone.dinov2 import FloatLayers, Layers, add_network
from pixlogit.photos.backbone.int8 import Int8Layers
from pixlogit.photos.backbone.quantise import QuantisedLinear, load_statistics
from pixlogit.photos.backbone.weights import Backbone, load_weights
from pixlogit.support.errors import PixlogitError
from pixlogit.support.forks import before_using

_starting = threading.Lock()
_compiling: dict[Any, threading.Lock] = {}  # one for each network, so that the others go on meanwhile


@dataclass(frozen=True)
class InferenceConfig:
    """How to run the network."""

    precision: str  # "bf16" or "f32"; never left to OpenVINO, whose f16 on ARM gives constant vectors
    streams: int  # photos in the network at once
    threads: int  # in all
    int8: bool = False  # for the linear layers. The rest stays in `precision`


def _openvino() -> Any:
    with _starting:
        return _import_openvino()


@cache
def _import_openvino() -> Any:
    # OpenVINO reports its use on import, unless its telemetry package cannot be imported.
    blocked = "openvino_telemetry"
    earlier = sys.modules.get(blocked)
    sys.modules[blocked] = None  # type: ignore[assignment]
    try:
        import openvino.opset15
    finally:
        del sys.modules[blocked]
        if earlier is not None:
            sys.modules[blocked] = earlier
    return openvino


@cache
def _core() -> Any:
    return _openvino().Core()


def _kernels(add_layer: Callable[[Any], Any], precision: str) -> list[str]:
    """The names of those that OpenVINO chooses for a small layer. Unlike the processor's flags, they obey any limit."""
    x = _openvino().opset15.parameter([1, 16, 64], np.float32)
    model = _openvino().Model([add_layer(x)], [x])
    try:
        compiled = _core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision})
    except RuntimeError:  # it has none
        return []
    return [node.get_rt_info()["primitiveType"].astype(str) for node in compiled.get_runtime_model().get_ops()]


@cache
def native_bf16() -> bool:
    # OpenVINO's own default. Its list of capabilities would also name processors that can only convert bf16.
    if _core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name() != "bf16":
        return False
    kernels = _kernels(lambda x: operator("MatMul", x, np.ones((64, 64), np.float32)), "bf16")
    return any("avx512" in kernel and kernel.endswith("bf16") for kernel in kernels)


@cache
def native_int8() -> bool:
    """Whether the int8 layers have a fast kernel, as they have with AVX2 and later."""
    ones = np.ones(64, np.float32)
    layer = QuantisedLinear(-ones, ones, np.ones((64, 64), np.int8), ones, ones)
    kernels = _kernels(lambda x: _int8_product(_as_bytes(x, layer.low, layer.high), layer), "f32")
    return any("avx" in kernel and "1x1" in kernel and kernel.endswith("I8") for kernel in kernels)


class Network:
    """Takes one photo at a time, so that a photo's vector never depends on what else is in the run."""

    def __init__(self, backbone: Backbone, size: int, exit_point: int, inference: InferenceConfig) -> None:
        if inference.precision == "bf16" and not native_bf16():
            raise PixlogitError("A worker without bf16 joined a run in bf16. Run again with --precision f32.")
        settings = {
            "INFERENCE_PRECISION_HINT": inference.precision,
            "NUM_STREAMS": inference.streams,
            "INFERENCE_NUM_THREADS": inference.threads,
            "ENABLE_HYPER_THREADING": inference.streams > 1,
            "ENABLE_CPU_PINNING": False,  # two processes would pin themselves to the same core
        }
        view, results = _graph(_layers(backbone, inference.int8), backbone, size, exit_point)
        self._compiled = _core().compile_model(_openvino().Model(list(results.values()), [view]), "CPU", settings)
        self._outputs = list(results)
        self._idle: SimpleQueue[Any] = SimpleQueue()  # requests hold much memory, so threads share them
        for _ in range(inference.streams + 1):
            self._idle.put(self._compiled.create_infer_request())

    def __call__(self, view: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
        request = self._idle.get()
        try:
            request.start_async([view])
            request.wait()
            return {name: request.get_output_tensor(n).data.copy() for n, name in enumerate(self._outputs)}
        finally:
            self._idle.put(request)


def _layers(backbone: Backbone, int8: bool) -> Layers:
    if int8:
        return Int8Layers(operator, backbone, load_weights(backbone), load_statistics(backbone))
    return FloatLayers(operator, backbone, load_weights(backbone))


def _graph(layers: Layers, backbone: Backbone, size: int, exit_point: int) -> tuple[Any, dict[str, Any]]:
    """Its input and its results. It is built directly: an ONNX file would add two seconds to every start."""
    view = _openvino().opset15.parameter([size, size, 3], np.uint8)
    image = _openvino().opset15.convert(view, np.float32)
    return view, add_network(operator, layers, image, backbone, size, exit_point)


def run_in_f32(
    layers: Layers, backbone: Backbone, exit_point: int, views: Sequence[NDArray[np.uint8]], nodes: dict[str, Any]
) -> Iterator[dict[str, NDArray[np.float32]]]:
    """For each view, the values of some inner `nodes`, which the `layers` note as the graph is built."""
    view, _ = _graph(layers, backbone, len(views[0]), exit_point)
    model = _openvino().Model(list(nodes.values()), [view])
    compiled = _core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    for one in views:
        yield dict(zip(nodes, compiled([one]).to_tuple(), strict=True))


def operator(kind: str, *arguments: Any, **attributes: Any) -> Any:
    """The ONNX operators that the network uses, and two of our own for int8, in OpenVINO's terms."""
    ops = _openvino().opset15

    def node(value: Any) -> Any:
        is_array = isinstance(value, np.ndarray)
        return ops.constant(np.ascontiguousarray(value), shared_memory=True) if is_array else value

    def layer_norm(x: Any, gain: Any, bias: Any, epsilon: float) -> Any:
        return ops.add(ops.multiply(ops.mvn(x, [-1], True, epsilon, "inside_sqrt"), gain), bias)

    operators: dict[str, Callable[..., Any]] = {
        "Add": ops.add,
        "AsBytes": _as_bytes,
        "Concat": lambda *parts, axis: ops.concat(list(parts), axis),
        "Gelu": lambda x: ops.gelu(x, "erf"),
        "Int8Product": _int8_product,
        "LayerNormalization": layer_norm,
        "MatMul": lambda a, b: ops.matmul(a, b, False, False),
        "MeanVarianceNormalization": lambda x, epsilon: ops.mvn(x, [-1], True, epsilon, "inside_sqrt"),
        "Mul": ops.multiply,
        "ReduceMean": lambda x, axes, keepdims: ops.reduce_mean(x, axes, bool(keepdims)),
        "Reshape": lambda x, shape: ops.reshape(x, shape, False),
        "Slice": lambda x, starts, ends, axes: ops.slice(x, starts, ends, [1], axes),
        "Softmax": ops.softmax,
        "Sub": ops.subtract,
        "Transpose": lambda x, perm: ops.transpose(x, perm),
    }
    return operators[kind](*map(node, arguments), **attributes)


def _as_bytes(x: Any, low: Any, high: Any) -> Any:
    """(1, tokens, channels) as an image of bytes, one pixel high."""
    ops = _openvino().opset15
    rounded = ops.fake_quantize(x, low, high, np.float32(0), np.float32(255), 256)
    return ops.transpose(ops.unsqueeze(rounded, [1]), [0, 3, 1, 2])


def _int8_product(image: Any, layer: QuantisedLinear) -> Any:
    """As a 1 x 1 convolution, because OpenVINO's int8 MatMul is no faster than f32 on AVX2."""
    ops = _openvino().opset15
    codes = ops.convert(ops.constant(layer.codes[:, :, None, None]), np.float32)
    kernel = ops.multiply(codes, layer.scale[:, None, None, None])
    product = ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    result = ops.add(product, layer.bias[None, :, None, None])
    return ops.squeeze(ops.transpose(result, [0, 2, 3, 1]), [1])


_networks = lru_cache(maxsize=8)(Network)


def network(backbone: Backbone, size: int, exit_point: int, inference: InferenceConfig) -> Network:
    """Compiled on first use, and then kept."""
    before_using("OpenVINO")
    with _compiling.setdefault((backbone, size, exit_point, inference), threading.Lock()):
        return _networks(backbone, size, exit_point, inference)
