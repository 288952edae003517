"""Runs the backbone in OpenVINO."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.photos.backbone.dinov2 import add_network
from pixlogit.photos.backbone.tokens import TOKEN_LAYERS
from pixlogit.photos.backbone.weights import Backbone, load_weights
from pixlogit.support.errors import PixlogitError
from pixlogit.support.forks import before_using

_starting = threading.Lock()
_compiling = threading.Lock()


@dataclass(frozen=True)
class InferenceConfig:
    """How to run the network."""

    precision: str  # "bf16" or "f32"; never left to OpenVINO, whose f16 on ARM gives constant vectors
    streams: int  # photos in the network at once
    threads: int  # in all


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


def native_bf16() -> bool:
    # OpenVINO's own default. Its list of capabilities would also name processors that can only convert bf16.
    return _core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name() == "bf16"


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
        self._compiled = _core().compile_model(_model(backbone, size, exit_point), "CPU", settings)
        self._outputs = [*TOKEN_LAYERS[:exit_point], "attention"]
        self._idle: SimpleQueue[Any] = SimpleQueue()  # requests hold much memory, so threads share them
        for _ in range(inference.streams + 1):
            self._idle.put(self._compiled.create_infer_request())

    def __call__(self, view: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
        request = self._idle.get()
        try:
            request.start_async([view])
            request.wait()
            return {name: request.get_tensor(name).data.copy() for name in self._outputs}
        finally:
            self._idle.put(request)


def _model(backbone: Backbone, size: int, exit_point: int) -> Any:
    """Built directly: going through an ONNX file would add two seconds to every start."""
    view = _openvino().opset15.parameter([size, size, 3], np.uint8)
    image = _openvino().opset15.convert(view, np.float32)
    results = add_network(_operator, image, backbone, load_weights(backbone), size, exit_point)
    for name, node in results.items():
        node.output(0).get_tensor().set_names({name})
    return _openvino().Model(list(results.values()), [view])


def _operator(kind: str, *arguments: Any, **attributes: Any) -> Any:
    """The ONNX operators that the network uses, in OpenVINO's terms."""
    ops = _openvino().opset15

    def node(value: Any) -> Any:
        is_array = isinstance(value, np.ndarray)
        return ops.constant(np.ascontiguousarray(value), shared_memory=True) if is_array else value

    def layer_norm(x: Any, gain: Any, bias: Any, epsilon: float) -> Any:
        return ops.add(ops.multiply(ops.mvn(x, [-1], True, epsilon, "inside_sqrt"), gain), bias)

    operators: dict[str, Callable[..., Any]] = {
        "Add": ops.add,
        "Concat": lambda *parts, axis: ops.concat(list(parts), axis),
        "Gelu": lambda x: ops.gelu(x, "erf"),
        "LayerNormalization": layer_norm,
        "MatMul": lambda a, b: ops.matmul(a, b, False, False),
        "Mul": ops.multiply,
        "ReduceMean": lambda x, axes, keepdims: ops.reduce_mean(x, axes, bool(keepdims)),
        "Reshape": lambda x, shape: ops.reshape(x, shape, False),
        "Slice": lambda x, starts, ends, axes: ops.slice(x, starts, ends, [1], axes),
        "Softmax": ops.softmax,
        "Sub": ops.subtract,
        "Transpose": lambda x, perm: ops.transpose(x, perm),
    }
    return operators[kind](*map(node, arguments), **attributes)


_networks = lru_cache(maxsize=6)(Network)


def network(backbone: Backbone, size: int, exit_point: int, inference: InferenceConfig) -> Network:
    """Compiled on first use, and then kept."""
    before_using("OpenVINO")
    with _compiling:
        return _networks(backbone, size, exit_point, inference)
