"""Batch normalization, and local response normalization."""

from typing import TYPE_CHECKING

import numpy as np

from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers import activations
from nd4jops._models.network.layers.base import (
    Block,
    Change,
    Flow,
    Layer,
    Parameters,
    is_channel_last,
    kind,
)
from nd4jops._models.network.layers.windows import MOST_TAPS
from nd4jops._models.network.settings import LONGEST, Settings
from nd4jops._models.network.shapes import Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


@kind("BatchNormalization", "batchNormalization")
class BatchNormalization(Layer):
    n_out: int

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        self.n_in = self.n_out = settings.size("nOut")
        self.eps = settings.number("eps", 1e-5)
        self.is_last = is_channel_last(settings, "cnn2DFormat")
        self.details = [f"eps {self.eps:g}", *["channels last"] * self.is_last]
        gamma, beta = settings.number("gamma", 1), settings.number("beta", 0)
        # DL4J applies the locked constants only if both differ from their defaults.
        self.constants = (gamma, beta) if gamma != 1 and beta != 0 else (1, 0)
        names = ["gamma", "beta"]
        if settings.flag("lockGammaBeta", False):
            names = []
            self.details.append("gamma {:g}, beta {:g}".format(*self.constants))
        # Files through beta3 lack the flag, so DL4J goes by the list of variables.
        settings.ignore("useLogStd")
        names += [
            "mean",
            "var" if "var" in (settings.around.get("variables") or ()) else "log10stdev",
        ]
        self.blocks = [Block(name, (self.n_out,)) for name in names]
        if "l1ByParam" in settings.around and "var" in names:
            self.change = Change("1.0.0-beta2", "whether eps is added to the variance", True)

    def converted(self, p: Parameters, to_older: bool) -> Parameters:
        return {**p, "var": p["var"] + (self.eps if to_older else -self.eps)}

    def expects(self, after: Shape | None) -> Shape | None:
        if after is None or len(after) < 2:
            return None
        others = shapes.split(after, len(after) - 2, self.is_last)[1]
        return shapes.arranged(self.n_out, others, self.is_last)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        # DL4J reads a sequence as one image, which is sound only if the features come last.
        y = x.of_rank(2, 3, 4) if self.is_last else x.of_rank(2, 4)
        variance = p["var"] if "var" in p else 100 ** p["log10stdev"].astype(np.float64)
        # Before 1.0.0-beta2, the stored variance includes eps.
        variance = variance if g.is_older else variance + self.eps
        gamma, beta = (
            p.get(name, np.full(self.n_out, float(constant)))
            for name, constant in zip(("gamma", "beta"), self.constants, strict=True)
        )
        if x.rank == 4 and not self.is_last:
            statistics = gamma, beta, p["mean"], variance
            return x.but(g("BatchNormalization", y, *statistics, epsilon=0.0))
        scale = gamma / np.sqrt(variance)
        return x.but(g("Add", g("Mul", g("Sub", y, p["mean"]), scale), beta))


@kind("LocalResponseNormalization", "localResponseNormalization")
class LocalResponseNormalization(Layer):
    sign = "kept"

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        self.half = int(settings.number("n", 5)) // 2
        if not 0 <= 2 * self.half < MOST_TAPS:
            raise UnsupportedError(f"n must be from 0 to {MOST_TAPS - 1}")
        self.k, self.alpha = settings.number("k", 2), settings.number("alpha", 1e-4)
        self.beta = settings.number("beta", 0.75)
        self.is_last = is_channel_last(settings, "dataFormat")
        self.details = [
            f"over {2 * self.half + 1} channels",
            f"k {self.k:g}, alpha {self.alpha:g}, beta {self.beta:g}",
        ]

    def expects(self, after: Shape | None) -> Shape:
        return shapes.arranged(*shapes.split(after, 2, self.is_last), self.is_last)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        # ONNX Runtime's own LRN has no float64 and no even size.
        y, axis, reach = x.of_rank(4), [3 if self.is_last else 1], 2 * self.half
        squares = g.pad(g("Mul", y, y), 4, {axis[0]: (self.half, self.half)})
        shifts = [g("Slice", squares, [i], [i - reach or LONGEST], axis) for i in range(reach + 1)]
        scale = g("Add", g("Mul", g("Sum", *shifts), self.alpha), self.k)
        return x.but(g("Mul", y, g("Pow", scale, -self.beta)))
