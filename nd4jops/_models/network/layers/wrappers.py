"""Layers around other layers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers.base import (
    Fault,
    Flow,
    Mask,
    Parameters,
    build,
    channels_first,
    channels_last,
    kind,
    time_axis,
)
from nd4jops._models.network.layers.recurrent import Lstm, Recurrent, Sequential, backwards
from nd4jops._models.network.settings import Settings
from nd4jops._models.network.shapes import ANY, TIME, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph

_INHERITED = (
    *("n_in", "n_out", "activation_name", "details", "blocks", "streams", "table", "other_shape"),
    *("axis", "layout", "sign", "change", "fault"),
)


@kind("FrozenLayer", "FrozenLayerWithBackprop", "FrozenVertex")
class Wrapper(Sequential):
    """As it is, it changes nothing."""

    def read(self, settings: Settings) -> None:
        settings.ignore("nIn", "nOut")
        key = next(filter(settings.has, ("fwd", "layer")), "underlying")
        self.inner = inner = build(settings.child(key))
        self.type = f"{self.type}({inner.type})"
        if inner.refusal:
            raise inner.refusal
        for name in _INHERITED:
            setattr(self, name, getattr(inner, name))
        self.time_axis = inner.time_axis or 2

    def expects(self, after: Shape | None) -> Shape | None:
        return self.inner.expects(after)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return self.inner.emit(g, x, p)

    def join(self, g: "Graph", xs: Sequence[Flow], p: Parameters) -> Flow:
        return self.inner.join(g, xs, p) if type(self) is Wrapper else super().join(g, xs, p)

    def mask_held(self, g: "Graph", x: Flow) -> Mask | None:
        return self.inner.mask_held(g, x)

    def converted(self, p: Parameters, to_older: bool) -> Parameters | None:
        return self.inner.converted(p, to_older)


@kind("Bidirectional")
class Bidirectional(Wrapper):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("bwd", "rnnDataFormat")  # DL4J makes both directions from fwd.
        self.mode = settings.choice("mode", "CONCAT", "ADD", "MUL", "AVERAGE")
        if "Bidirectional(" in self.inner.type:
            raise UnsupportedError("one Bidirectional within another is not translated")
        self.streams, self.layout = False, None
        if self.fault and self.fault.needs == "gap":  # Backwards, the padding comes first.
            self.fault = self.fault._replace(needs="mask")
        self.details = [*self.details, f"directions joined by {self.mode}"]
        self.blocks = [one._replace(name=side + one.name) for side in "fb" for one in self.blocks]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        ahead, back = ({one.name: p[side + one.name] for one in self.inner.blocks} for side in "fb")
        first = self.inner.emit(g, x, ahead)
        mask = x.mask and x.mask._replace(name=backwards(g, x.mask.name, 1))
        turned = Flow(backwards(g, x.of_rank(3), self.time_axis), 3, mask)
        second = self.inner.emit(g, turned, back).name
        if first.rank == 3:
            second = backwards(g, second, self.time_axis)
        if self.mode == "CONCAT":
            return first.but(g("Concat", first.name, second, axis=-1 if self.is_last else 1))
        y = g("Mul" if self.mode == "MUL" else "Add", first.name, second)
        return first.but(g("Mul", y, 0.5) if self.mode == "AVERAGE" else y)


@kind("LastTimeStep")
class LastTimeStep(Wrapper):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.streams = False
        if isinstance(self.inner, Lstm) and "dataType" not in settings.around:
            self.fault = Fault("1.0.0-beta4", "what a masked step does to its state", "gap")

    def expects(self, after: Shape | None) -> Shape | None:
        return self.inner.expects(None)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        x = x._replace(mask=x.mask and x.mask._replace(is_set=True))
        y = self.inner.emit(g, x, p).of_rank(3)
        return Flow(last_step(g, y, self.time_axis, self.inner.mask_held(g, x)), 2)


def last_step(g: "Graph", x: str, axis: int, mask: Mask | None) -> str:
    """The last step that counts, or the first if none does."""
    if mask is None:
        return g("Gather", x, -1, axis=axis)
    steps = g("Range", 0, g("Gather", g("Shape", mask.name), 1), 1)
    last = g("ReduceMax", g("Mul", g.cast(mask.name, np.int64), steps), [1])
    return g("GatherND", channels_last(g, x, 3, axis == 2), last, batch_dims=1)


@kind("MaskZeroLayer")
class MaskZero(Wrapper):
    """It masks the steps at which every feature has one value."""

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.value = settings.number("maskingValue", 0)
        self.details = [*self.details, f"masks steps of {self.value:g}"]
        self.streams = False  # DL4J's rnnTimeStep goes past the wrapper.
        self.fault = self.fault and self.fault._replace(needs="nothing")
        if self.is_last and not isinstance(self.inner, Recurrent):
            raise UnsupportedError("around a time-first wrapper, DL4J masks along the wrong axis")

    def mask_held(self, g: "Graph", x: Flow) -> Mask:
        differs = g.cast(g("Not", g("Equal", x.of_rank(3), self.value)), g.dtype)
        return Mask(g("ReduceMax", differs, [3 - self.time_axis], keepdims=0), is_set=True)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return self.inner.emit(g, x._replace(mask=self.mask_held(g, x)), p)._replace(mask=None)


@kind("TimeDistributed")
class TimeDistributed(Wrapper):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.time_axis = time_axis(settings)
        self.other_shape = None

    def expects(self, after: Shape | None) -> Shape | None:
        row = self.inner.expects(None) or (ANY, ANY)
        return shapes.arranged(row[1], (TIME,), self.is_last) if len(row) == 2 else None

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        steps = channels_last(g, x.of_rank(3), 3, not self.is_last)
        # DL4J lists the mask with time outermost, though here the rows have the batch outermost.
        mask = x.mask and Mask(g("Reshape", g("Transpose", x.mask.name), [-1, 1]))
        rows = self.inner.emit(g, Flow(g("Flatten", steps, axis=2), 2, mask), p)
        y = g("Reshape", rows.of_rank(2), g("Concat", g("Shape", steps, end=2), [-1], axis=0))
        return Flow(channels_first(g, y, 3, not self.is_last), 3, x.mask if rows.mask else None)
