"""A saved normalizer, as nodes before and after a network."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._models.network.layers.base import Flow, masked
from nd4jops._models.normalizer import LEAST_SPREAD
from nd4jops._models.onnx.graph import Graph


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


def scalings(
    arrays: Mapping[str, Array], names: Sequence[str], side: str = ""
) -> dict[str, Scaling]:
    """Of the inputs, or with "label_" of the outputs. `Model` checks that they suit."""
    found = {}
    for position, name in enumerate(names):
        for end, statistic in itertools.product((f"_{position}", ""), ("mean", "min", "max_pixel")):
            if f"{side}{statistic}{end}" in arrays:
                found[name] = _scaling(arrays, f"{side}{{}}{end}", statistic)
    return found


def _scaling(arrays: Mapping[str, Array], pattern: str, statistic: str) -> Scaling:
    def array(name: str) -> Array:
        return arrays.get(pattern.format(name), arrays.get(name, np.empty(0))).ravel()

    if statistic == "mean":
        return Scaling(array("mean"), array("std"))
    low, high = float(array("target_min")[0]), float(array("target_max")[0])
    if statistic == "max_pixel":
        return Scaling(None, array("max_pixel"), low, high - low)
    least, most = array("min"), array("max")
    # ND4J raises the maximum, and so rounds the range to the maximum's precision.
    most = most + (np.maximum(most - least, LEAST_SPREAD) - (most - least))
    return Scaling(least, most - least, low, high - low)
