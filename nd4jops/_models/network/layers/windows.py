"""The window that a convolution or a pooling moves over its input, whose channels come first."""

import itertools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers.base import Mask, channels_first, channels_last, spelled
from nd4jops._models.network.settings import LONGEST, Settings
from nd4jops._models.network.shapes import Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph

#: The limit on a kernel, a stride, a padding, a dilation or a repetition, along one axis.
WIDEST = 1 << 16
#: The most positions in a window that is spelled out, with a node for each.
MOST_TAPS = 1024


class Window(NamedTuple):
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    mode: str

    @classmethod
    def read(cls, settings: Settings, rank: int, *more_modes: str) -> "Window":
        settings.choice("convolutionType", "VALID", "SAME", "FULL")  # It never had an effect.
        return cls(
            settings.sizes("kernelSize", rank, most=WIDEST),
            settings.sizes("stride", rank, 1, most=WIDEST),
            settings.sizes("padding", rank, 0, least=0, most=WIDEST),
            settings.sizes("dilation", rank, 1, most=WIDEST),
            settings.choice("convolutionMode", "Truncate", "Strict", "Same", *more_modes),
        )

    @property
    def details(self) -> list[str]:
        padding = self.mode.lower() if self.mode in ("Same", "Causal") else spelled(self.padding)
        words = [f"kernel {spelled(self.kernel)}", f"stride {spelled(self.stride)}"]
        dilation = [f"dilation {spelled(self.dilation)}"] * (max(self.dilation) > 1)
        return [*words, f"padding {padding}", *dilation]

    @property
    def spans(self) -> list[int]:
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True)]

    @property
    def pads(self) -> list[int] | None:
        """All the starts and then all the ends, unless they depend on the input's size."""
        extra = [span - 1 for span in self.spans]
        if self.mode == "Causal":
            return extra + [0] * len(extra)
        if self.mode != "Same":
            return [*self.padding, *self.padding]
        if all(s == 1 or (s == 2 and not n) for s, n in zip(self.stride, extra, strict=True)):
            return [n // 2 for n in extra] + [n - n // 2 for n in extra]
        return None

    @property
    def may_pad(self) -> bool:
        return self.pads is None or any(self.pads)

    def before(self, after: Shape) -> Shape:
        """The least input that uses all its elements, and gives an output of this size."""
        sizes = []
        axes = zip(shapes.spatial(len(after)), map(shapes.usual, after), strict=True)
        for (axis, n), span, s, pad in zip(
            axes, self.spans, self.stride, self.padding, strict=True
        ):
            if n is not None:
                n = n * s if self.mode in ("Same", "Causal") else (n - 1) * s + span - 2 * pad
            sizes.append(Free(axis.name, n and max(n, 1)))
        return tuple(sizes)

    def convolve(self, g: "Graph", x: str, w: Array, bias: Array | None, groups: int = 1) -> str:
        """`w` is (out, in / groups, *kernel)."""
        if not g.is_double:
            x, attributes = self._prepared(g, x, 0.0, is_pooling=False)
            return g("Conv", x, w, bias, group=groups, **attributes)
        # ONNX Runtime has no Conv in float64.
        rank, taps = len(self.kernel) + 2, self._taps(g, x, 0.0)
        w = w.reshape(len(w), -1, len(taps))
        if groups == 1:
            columns = channels_last(g, g("Concat", *taps, axis=1), rank)
            y = channels_first(g, g("MatMul", columns, w.T.reshape(-1, len(w))), rank)
        else:
            sources = np.arange(groups).repeat(len(w) // groups)
            y = g("Sum", *(
                g("Mul", g("Gather", tap, sources, axis=1), self.per_channel(w[:, 0, i]))
                for i, tap in enumerate(taps)
            ))  # fmt: skip
        return y if bias is None else g("Add", y, self.per_channel(bias))

    def per_channel(self, values: Array) -> Array:
        return values.reshape(-1, *[1] * len(self.kernel))

    def largest(self, g: "Graph", x: str, pads_zeros: bool = False) -> str:
        if pads_zeros:
            unpadded = self._replace(mode="Truncate", padding=(0,) * len(self.kernel))
            return unpadded.largest(g, self._padded(g, x, 0.0))
        x, attributes = self._prepared(g, x, float(np.finfo(g.dtype).min))
        return g("MaxPool", x, **attributes)

    def mean(self, g: "Graph", x: str, counts_padding: bool) -> str:
        if not g.is_double and self._fits_op(is_pooling=True):
            x, attributes = self._prepared(g, x, 0.0)
            return g("AveragePool", x, count_include_pad=int(counts_padding), **attributes)
        if not counts_padding:
            share = self.mean(g, g("Expand", 1.0, g("Shape", x)), True)
            # A window that lies wholly in the padding gives 0.
            return g("Div", self.mean(g, x, True), g("Max", share, 1e-30))
        if g.is_double:
            return g("Div", g("Sum", *self._taps(g, x, 0.0)), float(math.prod(self.kernel)))
        x, attributes = self._prepared(g, x, 0.0)
        return g("AveragePool", x, **attributes)

    def reduced(self, g: "Graph", mask: Mask | None) -> Mask | None:
        """A position counts if any in its window does."""
        rank, keeps_size = len(self.kernel), self.mode in ("Same", "Causal")
        if mask is None or (keeps_size and max(self.stride) == 1) or rank == 3:
            return mask
        window = self._replace(mode="Same") if keeps_size else self
        if rank == 1:
            return Mask(g("Squeeze", window.largest(g, g("Unsqueeze", mask.name, [1])), [1]))
        if mask.rank == 4 and not keeps_size:
            raise UnsupportedError("a mask over an image is translated only in the mode Same")
        return Mask(window.largest(g, mask.name), 4) if mask.rank == 4 else mask

    def _fits_op(self, is_pooling: bool) -> bool:
        """Whether ONNX Runtime's op can do the padding."""
        if self.pads is None:
            covers = all(k >= s for k, s in zip(self.kernel, self.stride, strict=True))
            return covers and max(self.dilation) == 1
        if is_pooling and max(self.dilation) > 1:
            return not self.may_pad
        return not is_pooling or all(p < k for p, k in zip(self.pads, self.kernel * 2, strict=True))

    def _prepared(
        self, g: "Graph", x: str, fill: float, is_pooling: bool = True
    ) -> tuple[str, dict[str, Any]]:
        attributes: dict[str, Any] = {"kernel_shape": self.kernel, "strides": self.stride}
        if max(self.dilation) > 1:
            attributes["dilations"] = self.dilation
        if not self._fits_op(is_pooling):
            return self._padded(g, x, fill), attributes
        padding = {"auto_pad": "SAME_UPPER"} if self.pads is None else {"pads": self.pads}
        return x, attributes | padding

    def _padded(self, g: "Graph", x: str, fill: float) -> str:
        rank = len(self.kernel)
        if pads := self.pads:
            margins = {2 + i: (pads[i], pads[rank + i]) for i in range(rank)}
            return g.pad(x, 2 + rank, margins, fill) if any(pads) else x
        # The total is negative where a stride skips the last elements, and the start may be too.
        skipped = g("Mod", g("Sub", g("Shape", x, start=2), 1), list(self.stride))
        total = g("Sub", [span - 1 for span in self.spans], skipped)
        start = g("Div", total, 2)
        return g("Pad", x, g("Concat", [0, 0], start, [0, 0], g("Sub", total, start), axis=0), fill)

    def _taps(self, g: "Graph", x: str, fill: float) -> list[str]:
        """For each position in the kernel, the element under it in every window."""
        if math.prod(self.kernel) > MOST_TAPS:
            raise UnsupportedError(f"a float64 kernel may have {MOST_TAPS:,} positions at most")
        x, axes, taps = self._padded(g, x, fill), list(range(2, 2 + len(self.kernel))), []
        steps = [range(0, span, d) for span, d in zip(self.spans, self.dilation, strict=True)]
        for starts in itertools.product(*steps):
            ends = [i + 1 - span or LONGEST for i, span in zip(starts, self.spans, strict=True)]
            taps.append(g("Slice", x, list(starts), ends, axes, list(self.stride)))
        return taps
