"""The layers that a DL4J configuration.json describes."""

import json
from dataclasses import dataclass, replace
from typing import Any

from nd4jops._errors import FileFormatError

_OWN_PACKAGES = ("org.deeplearning4j.nn.", "org.nd4j.linalg.activations.")
#: Where Bidirectional, LastTimeStep, FrozenLayer and their like keep the layer that they wrap.
_WRAPPED = ("fwd", "underlying", "layer")


@dataclass(frozen=True)
class Layer:
    """A layer, or another vertex of a graph."""

    name: str
    type: str
    n_in: int | None
    n_out: int | None
    activation: str | None
    #: Empty in a MultiLayerNetwork, where each layer reads the one before it.
    inputs: list[str]


@dataclass(frozen=True)
class Network:
    kind: str
    #: Only a ComputationGraph names its inputs and outputs.
    inputs: list[str]
    outputs: list[str]
    layers: list[Layer]


def parse(text: str) -> Network:
    try:
        configuration = json.loads(text)
        return _graph(configuration) if "vertices" in configuration else _stack(configuration)
    except json.JSONDecodeError as error:
        raise FileFormatError(f"the JSON is damaged at line {error.lineno}.") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise FileFormatError("it describes no MultiLayerNetwork or ComputationGraph.") from error


def _stack(configuration: Any) -> Network:
    layers = []
    for position, each in enumerate(configuration["confs"]):
        name = _typed(each["layer"])[1].get("layerName") or f"layer{position}"
        layers.append(_layer(str(name), each["layer"], []))
    return Network("MultiLayerNetwork", [], [], layers)


def _graph(configuration: Any) -> Network:
    vertices = configuration["vertices"]
    # The order of computing is stored from 1.0 on.
    order = dict.fromkeys([*(configuration.get("topologicalOrderStr") or ()), *vertices])
    layers = [
        _layer(name, vertices[name], _names(configuration["vertexInputs"][name]))
        for name in order
        if name in vertices
    ]
    inputs, outputs = (_names(configuration[key]) for key in ("networkInputs", "networkOutputs"))
    return Network("ComputationGraph", inputs, outputs, layers)


def _names(values: Any) -> list[str]:
    return [str(value) for value in values]


def _layer(name: str, value: Any, inputs: list[str]) -> Layer:
    kind, fields = _typed(value)
    if "layerConf" in fields:
        kind, fields = _typed(fields["layerConf"]["layer"])
    if wrapped := next((fields[key] for key in _WRAPPED if _is_typed(fields.get(key))), None):
        inner = _layer(name, wrapped, inputs)
        return replace(inner, type=f"{kind}({inner.type})")
    # In the oldest files an activation is a plain name.
    activation = fields.get("activationFn") or fields.get("activationFunction")
    if _is_typed(activation):
        activation = _typed(activation)[0].removeprefix("Activation")
    n_in, n_out = (_width(fields.get(key.lower(), fields.get(key))) for key in ("nIn", "nOut"))
    return Layer(name, kind, n_in, n_out, str(activation) if activation else None, inputs)


def _width(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _is_typed(value: Any) -> bool:
    return isinstance(value, dict) and ("@class" in value or len(value) == 1)


def _typed(value: Any) -> tuple[str, Any]:
    """An object's type and fields. A class of the user's own keeps its package."""
    if "@class" not in value:
        # Before 1.0 the type was the one key of an object around the fields.
        ((kind, fields),) = value.items()
        return kind, fields
    kind = value["@class"]
    return kind.rpartition(".")[2] if kind.startswith(_OWN_PACKAGES) else kind, value
