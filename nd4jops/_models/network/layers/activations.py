"""DL4J's activations, as it computes them at inference."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from nd4jops._errors import UnsupportedError
from nd4jops._models.network.settings import Settings

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph

_Formula: TypeAlias = Callable[..., str]


def _plain(op: str) -> _Formula:
    return lambda g, x: g(op, x)


# ONNX Runtime has several of ONNX's activations only in float32, so those are also spelled out.
def _leaky(g: "Graph", x: str, alpha: float) -> str:
    if not g.is_double:
        return g("LeakyRelu", x, alpha=alpha)
    return g("Add", g("Max", x, 0.0), g("Mul", g("Min", x, 0.0), alpha))


def _elu(g: "Graph", x: str, alpha: float) -> str:
    if not g.is_double:
        return g("Elu", x, alpha=alpha)
    return g("Add", g("Max", x, 0.0), g("Mul", g("Sub", g("Exp", g("Min", x, 0.0)), 1.0), alpha))


def _softplus(g: "Graph", x: str) -> str:
    if not g.is_double:
        return g("Softplus", x)
    return g("Add", g("Max", x, 0.0), g("Log", g("Add", g("Exp", g("Neg", g("Abs", x))), 1.0)))


def _relu(
    g: "Graph", x: str, cap: float | None, threshold: float | None, slope: float | None
) -> str:
    if threshold:
        below = g("Mul", g("Sub", x, threshold), slope or 0.0)
        x = g("Where", g("Less", x, threshold), below, x)
    else:
        x = _leaky(g, x, slope) if slope else g("Relu", x)
    return x if cap is None else g("Min", x, cap)


def _rational_tanh(g: "Graph", x: str) -> str:
    y = g("Mul", x, 2 / 3)
    square = g("Mul", y, y)
    fourth = g("Mul", g("Mul", square, square), 1.41645)
    rest = g("Reciprocal", g("Add", g("Sum", g("Abs", y), square, fourth), 1.0))
    return g("Mul", g("Mul", g("Sign", y), g("Sub", 1.0, rest)), 1.7159)


def _gelu(g: "Graph", x: str, precise: bool) -> str:
    if not precise:
        return g("Mul", x, g("Sigmoid", g("Mul", x, 1.702)))
    # ND4J cubes the constant too.
    inner = g("Mul", g("Add", x, _cube(g, g("Mul", x, 0.044715))), math.sqrt(2 / math.pi))
    return g("Mul", g("Mul", x, 0.5), g("Add", g("Tanh", inner), 1.0))


def _cube(g: "Graph", x: str) -> str:
    return g("Mul", g("Mul", x, x), x)


def _selu(g: "Graph", x: str) -> str:
    return g("Mul", _elu(g, x, 1.6732632423543772), 1.0507009873554805)


def _hard_sigmoid(g: "Graph", x: str) -> str:
    return g("Clip", g("Add", g("Mul", x, 0.2), 0.5), 0.0, 1.0)


#: Each formula, and its options with their defaults.
_FORMULAS: dict[str, tuple[_Formula, dict[str, float | None]]] = {
    "Cube": (_cube, {}),
    "ELU": (_elu, {"alpha": 1.0}),
    "GELU": (_gelu, {"precise": False}),
    "HardSigmoid": (_hard_sigmoid, {}),
    "HardTanH": (lambda g, x: g("Clip", x, -1.0, 1.0), {}),
    "Identity": (lambda g, x: x, {}),
    "LReLU": (_leaky, {"alpha": 0.01}),
    "Mish": (lambda g, x: g("Mul", x, g("Tanh", _softplus(g, x))), {}),
    "RationalTanh": (_rational_tanh, {}),
    "RectifiedTanh": (lambda g, x: g("Relu", g("Tanh", x)), {}),
    "ReLU": (_relu, {"max": None, "threshold": None, "negativeSlope": None}),
    "ReLU6": (lambda g, x: g("Clip", x, 0.0, 6.0), {}),
    # DL4J takes the mean slope for a floor.
    "RReLU": (lambda g, x, low, high: g("Max", x, (low + high) / 2), {"l": 1 / 8, "u": 1 / 3}),
    "SELU": (_selu, {}),
    "Sigmoid": (_plain("Sigmoid"), {}),
    "Softmax": (lambda g, x: g("Softmax", x, axis=-1), {}),
    "SoftPlus": (_softplus, {}),
    "SoftSign": (lambda g, x: g("Div", x, g("Add", g("Abs", x), 1.0)), {}),
    "Swish": (lambda g, x: g("Mul", x, g("Sigmoid", x)), {}),
    "TanH": (_plain("Tanh"), {}),
    "ThresholdedReLU": (lambda g, x, at: g("Where", g("Greater", x, at), x, 0.0), {"theta": 1.0}),
}
_NAMES = {name.lower(): name for name in _FORMULAS} | {"leakyrelu": "LReLU"}
_IN_RECURRENT_OPS = {
    "HardSigmoid": "HardSigmoid",
    "ReLU": "Relu",
    "Sigmoid": "Sigmoid",
    "SoftSign": "Softsign",
    "TanH": "Tanh",
}


class Activation(NamedTuple):
    name: str
    options: dict[str, float | None]

    def __call__(self, g: "Graph", x: str) -> str:
        return _FORMULAS[self.name][0](g, x, *self.options.values())

    def __str__(self) -> str:
        shown = [f"{key} {value:g}" for key, value in self.options.items() if value is not None]
        if self.name == "GELU":
            shown = ["precise"] if self.options["precise"] else []
        return f"{self.name}({', '.join(shown)})" if shown else self.name

    @property
    def is_never_negative(self) -> bool:
        names = "HardSigmoid", "RectifiedTanh", "ReLU", "ReLU6", "Sigmoid", "Softmax", "SoftPlus"
        return self.name in names and not any(self.options.values())

    @property
    def recurrent_name(self) -> str | None:
        """Its name in ONNX's LSTM and RNN, if they have it."""
        is_plain = all(value is None for value in self.options.values())
        return _IN_RECURRENT_OPS.get(self.name) if is_plain else None


def read(settings: Settings, key: str = "activationFn", default: str | None = None) -> Activation:
    # Through 0.7.1 an activation is a plain name.
    if key == "activationFn":
        default = settings.text("activationFunction")
    own = settings.child(key) if settings.has(key) or not default else Settings({default: {}})
    name = _NAMES.get(own.type.removeprefix("Activation").lower())
    if name is None:
        raise UnsupportedError(f"the activation {own.type[:200]!r} is not known")
    options: dict[str, float | None] = {}
    for option, usual in _FORMULAS[name][1].items():
        if isinstance(usual, bool):
            options[option] = own.flag(option, usual)
        else:
            options[option] = own.number(option) if own.has(option) else usual
    own.require_all_read()
    return Activation(name, options)


def ignore(settings: Settings) -> None:
    """Many layers store an activation, often a sigmoid, and widths that DL4J never uses."""
    settings.ignore("activationFn", "activationFunction", "nIn", "nOut")
