"""The vertices of a ComputationGraph that are no layers."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers.base import Flow, Layer, Mask, Parameters, kind
from nd4jops._models.network.layers.recurrent import backwards
from nd4jops._models.network.layers.wrappers import last_step
from nd4jops._models.network.settings import LONGEST, Settings
from nd4jops._models.network.shapes import ANY, BATCH, TIME, Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


def _joined(g: "Graph", y: str, xs: Sequence[Flow]) -> Flow:
    """A step counts if it does in any input, and there is a mask only if all have one."""
    masks = [x.mask for x in xs if x.mask]
    rank = xs[0].rank
    for x in xs:
        x.of_rank(rank)
    if len(masks) < len(xs):
        return Flow(y, rank)
    return Flow(y, rank, Mask(g("Max", *(mask.name for mask in masks)), masks[0].rank))


@kind("MergeVertex")
class Merge(Layer):
    axis: int
    sign = "kept"

    def read(self, settings: Settings) -> None:
        settings.ignore("modified")
        self.axis = settings.size("mergeAxis", 1, least=-4, most=4)
        self.details = [f"along axis {self.axis}"] * (self.axis != 1)

    def expects(self, after: Shape | None) -> Shape | None:
        return after and shapes.loosened(after, self.axis % len(after))

    def join(self, g: "Graph", xs: Sequence[Flow], p: Parameters) -> Flow:
        return _joined(g, g("Concat", *(x.name for x in xs), axis=self.axis), xs)


@kind("ElementWiseVertex")
class ElementWise(Layer):
    def read(self, settings: Settings) -> None:
        self.way = settings.choice("op", "Add", "Subtract", "Product", "Average", "Max")
        self.details, self.sign = [self.way], None if self.way == "Subtract" else "kept"

    def expects(self, after: Shape | None) -> Shape | None:
        # An input may be broadcast.
        return after and tuple(n if isinstance(n, Free) else Free("", n) for n in after)

    def join(self, g: "Graph", xs: Sequence[Flow], p: Parameters) -> Flow:
        if self.way == "Subtract" and len(xs) > 2:
            raise UnsupportedError(f"it gets {len(xs)} inputs, and takes two")
        op = {"Subtract": "Sub", "Product": "Mul", "Max": "Max"}.get(self.way, "Add")
        y = functools.reduce(functools.partial(g, op), [x.name for x in xs])
        return _joined(g, g("Div", y, float(len(xs))) if self.way == "Average" else y, xs)


@kind("SubsetVertex")
class Subset(Layer):
    axis = 1

    def read(self, settings: Settings) -> None:
        self.first = settings.size("from", least=0)
        self.last = settings.size("to", least=self.first)
        self.details = [f"features {self.first} to {self.last}"]

    def expects(self, after: Shape | None) -> Shape | None:
        if after is None or len(after) < 2:
            return None
        return BATCH, Free("", self.last + 1), *after[2:]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = g("Slice", x.of_rank(2, 3, 4), [self.first], [self.last + 1], [1])
        # Slice would take too few features in silence.
        return x.but(g("Reshape", y, [0, self.last + 1 - self.first, 0, 0][: x.rank]))


@kind("ScaleVertex", "ShiftVertex")
class Scalar(Layer):
    def read(self, settings: Settings) -> None:
        self.op = "Mul" if self.type == "ScaleVertex" else "Add"
        self.value = settings.number("scaleFactor" if self.op == "Mul" else "shiftFactor")
        self.details = [f"by {self.value:g}"]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return x.but(g(self.op, x.name, self.value))


def _length(g: "Graph", x: str, rank: int) -> str:
    return g("Sqrt", g("ReduceSum", g("Mul", x, x), list(range(1, rank))))


@kind("L2NormalizeVertex")
class L2Normalize(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        self.eps = settings.number("eps", 1e-8)
        self.axes = settings.sizes("dimension") if settings.raw("dimension") else ()

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        if self.axes and sorted(self.axes) != list(range(1, x.rank)):
            raise UnsupportedError("it is translated only over all of an example's axes")
        return x.but(g("Div", x.name, g("Max", _length(g, x.name, x.rank), self.eps)))


@kind("L2Vertex")
class L2(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        settings.ignore("eps")

    def expects(self, after: Shape | None) -> None:
        return None

    def join(self, g: "Graph", xs: Sequence[Flow], p: Parameters) -> Flow:
        if len(xs) != 2:
            raise UnsupportedError(f"it gets {len(xs)} inputs, and takes two")
        difference = g("Sub", xs[0].name, xs[1].of_rank(xs[0].rank))
        return Flow(g("Flatten", _length(g, difference, xs[0].rank)), 2, xs[0].mask)


@kind("StackVertex")
class Stack(Layer):
    streams = False

    def join(self, g: "Graph", xs: Sequence[Flow], p: Parameters) -> Flow:
        masks = [x.mask for x in xs if x.mask]
        if 0 < len(masks) < len(xs):
            raise UnsupportedError("it takes a mask for all its inputs, or for none")
        y = g("Concat", *(x.of_rank(xs[0].rank) for x in xs), axis=0)
        if not masks:
            return Flow(y, xs[0].rank)
        stacked = g("Concat", *(mask.name for mask in masks), axis=0)
        return Flow(y, xs[0].rank, Mask(stacked, masks[0].rank))


@kind("UnstackVertex")
class Unstack(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        self.count = settings.size("stackSize")
        self.part = settings.size("from", least=0, most=self.count - 1)
        self.details = [f"part {self.part} of {self.count}"]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        rows = g("Div", g("Shape", x.name, end=1), self.count)
        bounds = g("Mul", rows, self.part), g("Mul", rows, self.part + 1), [0]
        mask = x.mask and Mask(g("Slice", x.mask.name, *bounds), x.mask.rank)
        return Flow(g("Slice", x.name, *bounds), x.rank, mask)


@kind("ReshapeVertex")
class Reshape(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        settings.choice("reshapeOrder", "c")
        self.shape = list(settings.sizes("newShape", least=-1))
        self.has_mask_shape = settings.raw("maskShape") is not None
        self.details = [f"to {self.shape}"]

    def expects(self, after: Shape | None) -> None:
        return None

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        if x.mask and (self.has_mask_shape or (x.rank == 3) != (len(self.shape) == 3)):
            raise UnsupportedError("reshaping a mask is not translated")
        return Flow(g("Reshape", x.name, self.shape), len(self.shape), x.mask)


@kind("PoolHelperVertex")
class PoolHelper(Layer):
    def expects(self, after: Shape | None) -> Shape:
        channels, others = shapes.split(after, 2, False)
        return BATCH, channels, *(Free("", n and n + 1) for n in map(shapes.usual, others))

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return x.but(g("Slice", x.of_rank(4), [1, 1], [LONGEST] * 2, [2, 3]))


class Timed(Layer):
    """It names one of the network's inputs, whose mask or length it uses."""

    streams = False

    def read(self, settings: Settings) -> None:
        self.input = settings.text("maskArrayInputName") or settings.text("inputName")
        self.details = [f"by the steps of {self.input}"] * bool(self.input)

    def mask(self, g: "Graph") -> Mask | None:
        return None if self.input is None else g.given(self.input).mask


@kind("LastTimeStepVertex")
class LastTimeStepVertex(Timed):
    def expects(self, after: Shape | None) -> Shape:
        return BATCH, after[-1] if after else ANY, TIME

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return Flow(last_step(g, x.of_rank(3), 2, self.mask(g)), 2)


@kind("DuplicateToTimeSeriesVertex")
class DuplicateToTimeSeries(Timed):
    def expects(self, after: Shape | None) -> Shape:
        return BATCH, shapes.split(after, 1, False)[0]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        steps = g("Shape", g.given(self.input or "").of_rank(3), start=2)
        return Flow(g("Expand", g("Unsqueeze", x.of_rank(2), [2]), steps), 3, self.mask(g))


@kind("ReverseTimeSeriesVertex")
class ReverseTimeSeries(Timed):
    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y, mask = x.of_rank(3), self.mask(g)
        if mask is None:
            return x.but(backwards(g, y, 2))
        # Among the steps that count, the nth from the end takes the nth from the start.
        counts = g.cast(mask.name, np.int64)
        from_end = g("Sub", g("CumSum", counts, 1, reverse=1), 1)
        order = g.several(2, "TopK", counts, g("Shape", counts, start=1), axis=1)[1]
        sources = g("Unsqueeze", g("GatherElements", order, from_end, axis=1), [1])
        y = g("GatherElements", y, g("Expand", sources, g("Shape", y)), axis=2)
        return x.but(g("Mul", y, g("Unsqueeze", mask.name, [1])))
