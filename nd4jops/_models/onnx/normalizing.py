"""A saved normalizer, as nodes before and after a network."""

import re
from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidValueError
from nd4jops._files import reading
from nd4jops._models.network import Network
from nd4jops._models.network.layers.base import Flow, masked
from nd4jops._models.onnx.graph import Graph
from nd4jops._models.runner import NormalizerFile

#: ND4J's floor under a deviation or a range.
_LEAST_SPREAD = 1e-5
_STATISTIC = re.compile(r"(label_)?(mean|min|max_pixel)(?:_(\d+))?")


class Scaling(NamedTuple):
    """`(x - centre) / spread * width + low`, along axis 1."""

    #: None for pixels, which are all scaled alike, and not masked.
    centre: Array | None
    spread: Array
    low: float = 0.0
    width: float = 1.0

    def apply(self, g: Graph, x: Flow, is_checked: bool) -> Flow:
        y = x.name
        if self.centre is not None:
            y = g("Sub", y if is_checked else self._checked(g, x), _spread(self.centre, x))
        y = g("Div", y, _spread(self.spread, x))
        y = y if self.width == 1 else g("Mul", y, self.width)
        y = g("Add", y, self.low) if self.low else y
        return masked(g, x.but(y)) if x.rank == 3 and self.centre is not None else x.but(y)

    def revert(self, g: Graph, x: Flow) -> Flow:
        assert self.centre is not None
        y = g("Sub", self._checked(g, x), self.low) if self.low else self._checked(g, x)
        y = y if self.width == 1 else g("Div", y, self.width)
        return x.but(g("Add", g("Mul", y, _spread(self.spread, x)), _spread(self.centre, x)))

    def _checked(self, g: Graph, x: Flow) -> str:
        """Broadcasting would stretch one feature over many."""
        return g("Reshape", x.name, [0, self.spread.size, *[0] * (x.rank - 2)])


def _spread(statistics: Array, x: Flow) -> Array:
    return statistics.reshape(-1, *[1] * (x.rank - 2))


class Normalizer(NamedTuple):
    """By the name of the input or the output."""

    features: dict[str, Scaling]
    labels: dict[str, Scaling]


def read(file: NormalizerFile | None, network: Network) -> Normalizer:
    found = Normalizer({}, {})
    if file is None:
        return found
    contents = reading.read(file.path, "never", file.entry.rpartition("/")[2] or None)
    if not contents.format.startswith("ND4J normalizer"):
        raise FileFormatError(
            f"{file} holds no normalizer. Pass the file that DL4J's NormalizerSerializer wrote."
        )
    for match in filter(None, map(_STATISTIC.fullmatch, contents.arrays)):
        side, statistic, position = match.groups()
        role, names = ("output", network.outputs) if side else ("input", list(network.inputs))
        if len(names) != 1 if position is None else int(position) >= len(names):
            raise InvalidValueError(
                f"{file} does not suit a network with {len(names)} {role}s. Pass the normalizer "
                "that goes with this model."
            )
        pattern = f"{side or ''}{{}}{'' if position is None else '_' + position}"
        scaling = _scaling(contents.arrays, pattern, statistic)
        (found.labels if side else found.features)[names[int(position or 0)]] = scaling
    if "Hybrid" not in contents.format:
        for scalings, names in zip(found, (list(network.inputs), network.outputs), strict=True):
            if lacking := scalings and [name for name in names if name not in scalings]:
                raise InvalidValueError(
                    f"{file} has no statistics for {lacking[0]!r}. Pass the normalizer that goes "
                    "with this model."
                )
    return found


def _scaling(arrays: dict[str, Array], pattern: str, statistic: str) -> Scaling:
    def array(name: str) -> Array:
        return arrays.get(pattern.format(name), arrays.get(name, np.empty(0))).ravel()

    if statistic == "mean":
        return Scaling(array("mean"), np.maximum(array("std"), _LEAST_SPREAD))
    low, high = float(array("target_min")[0]), float(array("target_max")[0])
    if statistic == "max_pixel":
        return Scaling(None, array("max_pixel"), low, high - low)
    least, most = array("min"), array("max")
    # ND4J raises the maximum, and so rounds the range to the maximum's precision.
    most = most + (np.maximum(most - least, _LEAST_SPREAD) - (most - least))
    return Scaling(least, most - least, low, high - low)
