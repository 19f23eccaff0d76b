"""Convolutions and pooling."""

import math
from typing import TYPE_CHECKING

from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers import activations
from nd4jops._models.network.layers.base import (
    Block,
    Change,
    Fault,
    Flow,
    Layer,
    Parameters,
    channels_first,
    channels_last,
    is_channel_last,
    kind,
    masked,
    spread_mask,
)
from nd4jops._models.network.layers.dense import Weighted
from nd4jops._models.network.layers.windows import Window
from nd4jops._models.network.settings import Settings
from nd4jops._models.network.shapes import Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


class Windowed(Layer):
    """It has a window over `rank` axes."""

    rank = 2

    def read_window(self, settings: Settings, format_key: str, *more_modes: str) -> None:
        self.window = Window.read(settings, self.rank, *more_modes)
        self.is_last = is_channel_last(settings, format_key)
        self.details = [*self.window.details, *["channels last"] * self.is_last]
        if self.rank == 1:
            self.layout, self.time_axis = ("NWC", 1) if self.is_last else ("NCW", 2)
            window = self.window
            self.streams = window.kernel == window.stride == (1,) and not window.may_pad

    def expects(self, after: Shape | None) -> Shape:
        channels, others = shapes.split(after, self.rank, self.is_last)
        return shapes.arranged(self.n_in or channels, self.window.before(others), self.is_last)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        rank = self.rank + 2
        y = self.slide(g, channels_first(g, x.of_rank(rank), rank, self.is_last), p)
        result = Flow(self.finish(g, y), rank, self.window.reduced(g, x.mask))
        is_masked = self.rank == 1 and x.mask and x.mask.is_set
        return masked(g, result, self.is_last) if is_masked else result

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        raise NotImplementedError

    def finish(self, g: "Graph", y: str) -> str:
        return channels_last(g, y, self.rank + 2, self.is_last)


@kind("ConvolutionLayer", "Convolution2D", "convolution")
class Convolution(Windowed, Weighted):
    format_key = "cnn2dDataFormat"
    #: Whether beta4 and beta5 handed it to MKL-DNN.
    was_handed_on = True

    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("cnn2dDataFormat")
        self.read_window(settings, self.format_key, *["Causal"] * (self.rank == 1))
        is_late_beta = "dataType" in settings.around and not settings.has("cnn2dDataFormat")
        if is_late_beta and self.was_handed_on and max(self.window.dilation) > 1:
            self.fault = Fault("1.0.0-beta6", "what its dilation does")
        weights = self.read_weights(settings)
        has_bias = settings.flag("hasBias", True)
        self.blocks = [*[Block("b", (self.n_out,))] * has_bias, *weights]
        self.details = [*self.details, *["no bias"] * (not has_bias)]

    def read_weights(self, settings: Settings) -> list[Block]:
        return [Block("W", (self.n_out, self.n_in, *self.window.kernel))]

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        return self.window.convolve(g, x, p["W"], p.get("b"))

    def finish(self, g: "Graph", y: str) -> str:
        if g.is_older:  # Its softmax acted along time in either format.
            return super().finish(g, self.activation(g, y))
        return self.activation(g, super().finish(g, y))


@kind("Convolution3D")
class Convolution3D(Convolution):
    rank, format_key = 3, "dataFormat"

    def read_weights(self, settings: Settings) -> list[Block]:
        settings.ignore("mode")
        return super().read_weights(settings)


@kind("Convolution1DLayer", "Convolution1D", "convolution1d")
class Convolution1D(Convolution):
    rank, format_key = 1, "rnnDataFormat"

    def read_weights(self, settings: Settings) -> list[Block]:
        self.shape = self.n_out, self.n_in, *self.window.kernel
        self.streams &= self.activation.name != "Softmax"
        # Only from 1.0.0-M2 on is the kernel's size written twice.
        is_newer = settings.raw("kernelSize") == [self.shape[2]] * 2 != [1, 1]
        is_older = True if not settings.has("rnnDataFormat") else False if is_newer else None
        self.has_other_softmax = self.is_last and self.activation.name == "Softmax"
        if self.has_other_softmax:
            self.change = Change("1.0.0-M1", "the axis of its softmax", is_older)
        elif sorted(self.shape)[1] > 1:
            self.change = Change("1.0.0-M1", "the order of its weights", is_older)
        return [Block("W", (*self.shape, 1))]

    def converted(self, p: Parameters, to_older: bool) -> Parameters | None:
        w = p["W"].reshape(self.shape[::-1] if to_older else self.shape).T
        return None if self.has_other_softmax else {**p, "W": w.reshape(p["W"].shape)}

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        w = p["W"][..., 0] if g.is_older else p["W"].reshape(self.shape[::-1]).T
        return self.window.convolve(g, x, w, p.get("b"))


@kind("DepthwiseConvolution2D")
class Depthwise(Convolution):
    was_handed_on = False

    def read_weights(self, settings: Settings) -> list[Block]:
        self.layout = "NHWC" if self.is_last else "NCHW"
        multiplier = settings.size("depthMultiplier", 1)
        self.n_out = self.n_in * multiplier
        if "dataType" not in settings.around:
            self.fault = Fault("1.0.0-beta3", "the order of its weights")
        return [Block("W", (*self.window.kernel, self.n_in, multiplier))]

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        w = p["W"].transpose(2, 3, 0, 1).reshape(-1, 1, *self.window.kernel)
        return self.window.convolve(g, x, w, p.get("b"), self.n_in)


@kind("SeparableConvolution2D")
class Separable(Convolution):
    was_handed_on = False

    def read_weights(self, settings: Settings) -> list[Block]:
        self.layout = "NHWC" if self.is_last else "NCHW"
        multiplier = settings.size("depthMultiplier", 1)
        self.details = [*self.details, f"depth multiplier {multiplier}"]
        return [
            Block("W", (multiplier, self.n_in, *self.window.kernel)),
            Block("pW", (self.n_out, self.n_in * multiplier, 1, 1)),
        ]

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        w = p["W"].swapaxes(0, 1).reshape(-1, 1, *self.window.kernel)
        y = self.window.convolve(g, x, w, None, self.n_in)
        return Window((1, 1), (1, 1), (0, 0), (1, 1), "Truncate").convolve(
            g, y, p["pW"], p.get("b")
        )


@kind("Deconvolution2D")
class Deconvolution(Convolution):
    was_handed_on = False

    def read_weights(self, settings: Settings) -> list[Block]:
        self.layout = "NHWC" if self.is_last else "NCHW"
        window = self.window
        if window.mode == "Same" and max(window.stride) > 1 and not settings.has("cnn2dDataFormat"):
            self.fault = Fault("1.0.0-beta6", "its padding in the mode Same")
        #: What is cut from the two ends of the full result, together.
        self.cuts = [
            span - stride if window.mode == "Same" else 2 * pad
            for span, stride, pad in zip(window.spans, window.stride, window.padding, strict=True)
        ]
        return [Block("W", (self.n_in, self.n_out, *window.kernel))]

    def expects(self, after: Shape | None) -> Shape:
        sizes = map(shapes.usual, shapes.split(after, 2, self.is_last)[1])
        axes = shapes.spatial(2), sizes, self.cuts, self.window.spans, self.window.stride
        others = tuple(
            Free(axis.name, n and max((n + cut - span) // stride + 1, 1))
            for axis, n, cut, span, stride in zip(*axes, strict=True)
        )
        return shapes.arranged(self.n_in, others, self.is_last)

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        if g.is_double:
            raise UnsupportedError("ONNX Runtime has no transposed convolution in float64")
        starts = [math.trunc(cut / 2) for cut in self.cuts]
        pads = starts + [cut - start for cut, start in zip(self.cuts, starts, strict=True)]
        moves = {"strides": self.window.stride, "dilations": self.window.dilation}
        if min(pads) >= 0:
            return g("ConvTranspose", x, p["W"], p.get("b"), pads=pads, **moves)
        margins = {2 + i: (-pads[i], -pads[2 + i]) for i in range(2)}
        y = g.pad(g("ConvTranspose", x, p["W"], **moves), 4, margins)
        return g("Add", y, self.window.per_channel(p["b"])) if "b" in p else y


@kind("SubsamplingLayer", "Pooling2D", "subsampling")
class Pooling(Windowed):
    sign = "kept"

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        settings.ignore("eps", "pnorm")
        self.read_window(settings, "dataFormat" if self.rank == 3 else "cnn2dDataFormat")
        self.way = settings.choice("poolingType", "MAX", "AVG", *["PNORM"] * (self.rank < 3))
        self.power = settings.size("pnorm") if self.way == "PNORM" else 1
        self.counts_padding = settings.flag("avgPoolIncludePadInDivisor", self.rank < 3)
        words = [_pooling_words(self.way, self.power)]
        if self.way == "AVG" and self.window.may_pad:
            words.append(f"{'with' if self.counts_padding else 'without'} the padding")
            # From beta4, which brought dataType, to beta7, a CPU left it out whatever the flag.
            is_late = "dataType" in settings.around or settings.has("avgPoolIncludePadInDivisor")
            if self.counts_padding and is_late:
                self.change = Change("1.0.0-M1", "whether its padding counts", None)
        if self.way == "MAX" and self.window.may_pad and "useDropConnect" in settings.around:
            self.change = Change("1.0.0-alpha", "whether its padding counts as zeros", True, True)
        is_handed_on = "dataType" in settings.around and self.rank < 3 and self.way != "PNORM"
        self.was_garbled = is_handed_on and max(self.window.dilation) > 1
        if self.was_garbled:
            self.change = Change("1.0.0-M1", "what its dilation does", None)
        self.details = [" ".join(words), *self.details]

    def slide(self, g: "Graph", x: str, p: Parameters) -> str:
        if g.is_older and self.was_garbled:
            raise UnsupportedError("from beta4 to beta7, DL4J garbles a dilated pooling on a CPU")
        if self.way == "MAX":
            return self.window.largest(g, x, pads_zeros=g.is_older)
        if self.way == "AVG":
            return self.window.mean(g, x, self.counts_padding and not g.is_older)
        mean = self.window.mean(g, g("Pow", g("Abs", x), float(self.power)), True)
        return g("Pow", g("Mul", mean, float(math.prod(self.window.kernel))), 1 / self.power)


@kind("Subsampling1DLayer", "Pooling1D", "subsampling1d")
class Pooling1D(Pooling):
    rank = 1


@kind("Subsampling3DLayer")
class Pooling3D(Pooling):
    rank = 3


@kind("GlobalPoolingLayer", "GlobalPooling")
class GlobalPooling(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        settings.ignore("pnorm")
        self.way = settings.choice("poolingType", "MAX", "AVG", "SUM", "PNORM")
        self.power = settings.size("pnorm") if self.way == "PNORM" else 1
        has_axes = settings.has("poolingDimensions")
        self.axes = list(settings.sizes("poolingDimensions", most=4)) if has_axes else None
        self.collapses = settings.flag("collapseDimensions", True)
        over = [f"over axes {self.axes}"] * has_axes
        self.details = [_pooling_words(self.way, self.power), *over]

    def expects(self, after: Shape | None) -> Shape | None:
        axes = sorted(self.axes or ())
        if axes not in ([1], [2], [1, 2], [2, 3], [1, 2, 3], [2, 3, 4]) or len(after or ()) != 2:
            return None
        return shapes.arranged(
            shapes.split(after, 0, False)[0], shapes.spatial(len(axes)), 1 in axes
        )

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = x.of_rank(3, 4, 5) if x.mask is None else x.of_rank(3, 4)
        last_axes = list(range(2, x.rank))
        axes = sorted(set(self.axes or last_axes))
        if axes != last_axes and (x.mask or not self.collapses):
            raise UnsupportedError(
                "with a mask, or uncollapsed, DL4J pools only over the last axes"
            )
        if axes[-1] >= x.rank:
            raise UnsupportedError(f"it gets {x.rank} dimensions, and pools over the axes {axes}")
        keep = int(not self.collapses)
        mask = x.mask and spread_mask(g, x)
        if self.way == "MAX":
            y = g("Add", y, g("Where", g("Greater", mask, 0.0), 0.0, -math.inf)) if mask else y
            y = g("ReduceMax", y, axes, keepdims=keep)
        elif self.way == "AVG" and not mask:
            y = g("ReduceMean", y, axes, keepdims=keep)
        else:
            y = g("Mul", y, mask) if mask else y
            y = g("Pow", g("Abs", y), float(self.power)) if self.way == "PNORM" else y
            y = g("ReduceSum", y, axes, keepdims=keep)
            y = g("Pow", y, 1 / self.power) if self.way == "PNORM" else y
            if self.way == "AVG":
                # DL4J counts the mask's own elements, even along an axis that it is spread over.
                count = g("ReduceSum", g("Flatten", mask), [1])
                y = g("Div", y, g("Unsqueeze", count, last_axes) if keep else count)
        return Flow(y, x.rank if keep else x.rank - len(axes))


def _pooling_words(way: str, power: int) -> str:
    return {"MAX": "maximum", "AVG": "mean", "SUM": "sum", "PNORM": f"{power}-norm"}[way]
