"""ONNX's protocol buffers, and making them.

`import onnx` takes longer than all else that a new process does before its first answer. So only
the module of generated classes is loaded, and the package is left to `to_onnx`.
"""

import importlib.machinery
import importlib.util
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from nd4jops._dtypes import Array


def _generated_module() -> Any:
    package = importlib.util.find_spec("onnx")
    folders = package and package.submodule_search_locations
    spec = folders and importlib.machinery.PathFinder.find_spec("onnx.onnx_ml_pb2", folders)
    if not spec or not spec.loader:
        raise ModuleNotFoundError(name="onnx")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import onnx as protos
else:
    protos = _generated_module()

__all__ = ["element_type", "node", "protos", "tensor", "value_info"]

_ELEMENT_TYPES = {"float16": "FLOAT16", "float32": "FLOAT", "float64": "DOUBLE", "int64": "INT64"}
#: An attribute's type, and its field.
_ATTRIBUTES = {int: ("INT", "i"), float: ("FLOAT", "f"), str: ("STRING", "s")}


def element_type(dtype: DTypeLike) -> int:
    return int(protos.TensorProto.DataType.Value(_ELEMENT_TYPES[np.dtype(dtype).name]))


def tensor(name: str, values: Array) -> protos.TensorProto:
    content = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    kind = element_type(values.dtype)
    return protos.TensorProto(name=name, data_type=kind, dims=values.shape, raw_data=content)


def value_info(
    name: str, dtype: DTypeLike, shape: Sequence[int | str | None] | None = None
) -> protos.ValueInfoProto:
    """An axis has a length, a name, or neither."""
    described = protos.ValueInfoProto(name=name)
    described.type.tensor_type.elem_type = element_type(dtype)
    for axis in shape or ():
        fields: dict[str, Any] = {"dim_param" if isinstance(axis, str) else "dim_value": axis}
        described.type.tensor_type.shape.dim.add(**fields)
    return described


def node(op: str, inputs: list[str], outputs: list[str], **attributes: Any) -> protos.NodeProto:
    made = protos.NodeProto(op_type=op, name=outputs[0], input=inputs, output=outputs)
    for name, value in attributes.items():
        is_list = isinstance(value, list | tuple)
        values = [x.encode() if isinstance(x, str) else x for x in (value if is_list else [value])]
        kind, field = _ATTRIBUTES.get(type(value[0] if is_list else value), ("GRAPH", "g"))
        fields: dict[str, Any] = {f"{kind.lower()}s": values} if is_list else {field: values[0]}
        made.attribute.add(name=name, type=kind + "S" * is_list, **fields)
    return made
