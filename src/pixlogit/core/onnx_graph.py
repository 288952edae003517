"""A small writer of ONNX graphs."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

_OPSET = 20  # the first with Gelu
_ML_OPSET = 4
_IR_VERSION = 9

Shape = Sequence[int | str]


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """Values are known by name. An argument that is not a name becomes a constant.

    What is added twice is there once, so several models in one graph share their network.
    """

    def __init__(self) -> None:
        self.prefix = ""  # of the outputs and the metadata that are added next
        self._metadata: dict[str, str] = {}
        self._names: dict[object, str] = {}  # by what each value is made of
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: dict[str, ValueInfoProto] = {}
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> str:
        self._inputs[name] = helper.make_tensor_value_info(name, element_type(dtype), shape)
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Shape) -> None:
        name = self.prefix + name
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, element_type(dtype), shape))

    def describe(self, **metadata: str) -> None:
        self._metadata |= {self.prefix + key: text for key, text in metadata.items()}

    def constant(self, value: Any) -> str:
        """Plain Python floats become float32; NumPy values keep their type."""
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
            array = array.astype(np.float32)
        tensor = numpy_helper.from_array(array)
        key = hashlib.sha256(tensor.SerializeToString()).digest()
        if key not in self._names:
            tensor.name = f"pixlogit/constant{len(self._constants)}"
            self._names[key] = tensor.name
            self._constants.append(tensor)
        return self._names[key]

    def op(self, kind: str, *arguments: Any, domain: str = "", **attributes: Any) -> str:
        inputs = [a if isinstance(a, str) else self.constant(a) for a in arguments]
        node = helper.make_node(kind, inputs, [], domain=domain, **attributes)
        key = node.SerializeToString()
        if key not in self._names:
            self._names[key] = f"pixlogit/{kind}{len(self._nodes)}"
            node.output.append(self._names[key])
            self._nodes.append(node)
        return self._names[key]

    def largest(self, values: str, count: int) -> str:
        """Along the last axis. TopK has two results, unlike the other operators."""
        name = f"pixlogit/TopK{len(self._nodes)}"
        self._nodes.append(helper.make_node("TopK", [values, self.constant([count])], [name, f"{name}/places"]))
        return name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.op("Cast", value, to=element_type(dtype))

    def model(self, order: Sequence[str]) -> ModelProto:
        """Outputs that `order` does not name come last."""
        self._outputs.sort(key=lambda output: [*order, output.name].index(output.name))
        graph = helper.make_graph(self._nodes, "pixlogit", [*self._inputs.values()], self._outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain for node in self._nodes):
            opsets.append(helper.make_opsetid("ai.onnx.ml", _ML_OPSET))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="pixlogit")
        helper.set_model_props(model, self._metadata)
        return model
