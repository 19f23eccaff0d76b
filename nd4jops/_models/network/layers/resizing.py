"""Layers that only move, repeat or drop elements."""

from typing import TYPE_CHECKING

import numpy as np

from nd4jops._models.network import shapes
from nd4jops._models.network.layers import activations
from nd4jops._models.network.layers.base import (
    Flow,
    Layer,
    Parameters,
    channels_first,
    channels_last,
    is_channel_last,
    kind,
    spelled,
)
from nd4jops._models.network.layers.windows import WIDEST
from nd4jops._models.network.settings import LONGEST, Settings
from nd4jops._models.network.shapes import ANY, BATCH, Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


class Resizing(Layer):
    sign = "kept"

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        self.rank = 1 if "1D" in self.type.upper() else 3 if "3D" in self.type else 2
        self.is_last = is_channel_last(
            settings, "format" if settings.has("format") else "dataFormat"
        )
        self.streams = self.rank > 1
        self.axes = [axis + 2 - self.is_last for axis in range(self.rank)]
        if self.rank == 2:
            self.layout = "NHWC" if self.is_last else "NCHW"

    def expects(self, after: Shape | None) -> Shape:
        channels, others = shapes.split(after, self.rank, self.is_last)
        sizes = enumerate(zip(shapes.spatial(self.rank), map(shapes.usual, others), strict=True))
        before = tuple(Free(axis.name, n and max(self.before(i, n), 1)) for i, (axis, n) in sizes)
        return shapes.arranged(channels, before, self.is_last)

    def before(self, axis: int, n: int) -> int:
        raise NotImplementedError


@kind(
    "ZeroPaddingLayer", "zeroPadding", "ZeroPadding1DLayer", "zeroPadding1d", "ZeroPadding3DLayer"
)
@kind("Cropping1D", "Cropping2D", "Cropping3D")
class Margins(Resizing):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.crops = self.type.startswith("Cropping")
        key = "cropping" if self.crops else "padding"
        margins = settings.sizes(key, 2 * self.rank, least=0, most=WIDEST)
        self.starts, self.ends = list(margins[::2]), list(margins[1::2])
        self.details = [f"{key} {list(margins)}"]

    def before(self, axis: int, n: int) -> int:
        return n + (self.starts[axis] + self.ends[axis]) * (1 if self.crops else -1)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = x.of_rank(self.rank + 2)
        if self.crops:
            return x.but(g("Slice", y, self.starts, [-n or LONGEST for n in self.ends], self.axes))
        margins = zip(self.starts, self.ends, strict=True)
        return x.but(g.pad(y, x.rank, dict(zip(self.axes, margins, strict=True))))


@kind("Upsampling1D", "Upsampling2D", "Upsampling3D")
class Upsampling(Resizing):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.factors = settings.sizes("size", self.rank, most=WIDEST)
        self.details = [f"size {spelled(self.factors)}"]

    def before(self, axis: int, n: int) -> int:
        return n // self.factors[axis]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = x.of_rank(self.rank + 2)
        if not g.is_double:
            scales = np.ones(x.rank)
            scales[self.axes] = self.factors
            nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return x.but(g("Resize", y, None, scales, **nearest))
        for axis, factor in zip(self.axes, self.factors, strict=True):
            length = g("Mul", g("Gather", g("Shape", y), axis), factor)
            y = g("Gather", y, g("Div", g("Range", 0, length, 1), factor), axis=axis)
        return x.but(y)


@kind("SpaceToDepthLayer")
class SpaceToDepth(Resizing):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.size = settings.size("blockSize", most=WIDEST)
        self.details = [f"blocks of {self.size}"]

    def expects(self, after: Shape | None) -> Shape:
        return super().expects(shapes.loosened(after, 3 if self.is_last else 1))

    def before(self, axis: int, n: int) -> int:
        return n * self.size

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = g("SpaceToDepth", channels_first(g, x.of_rank(4), 4, self.is_last), blocksize=self.size)
        return x.but(channels_last(g, y, 4, self.is_last))


@kind("RepeatVector")
class RepeatVector(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        self.times = settings.size("n", 1, most=WIDEST)
        self.is_last = is_channel_last(settings, "dataFormat")
        self.details = [f"{self.times} times"]

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, shapes.split(after, 1, self.is_last)[0] if after else ANY

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        shape = [1, self.times, 1] if self.is_last else [1, 1, self.times]
        y = g("Unsqueeze", x.of_rank(2), [1 if self.is_last else 2])
        return Flow(g("Expand", y, shape), 3, x.mask)
