"""Layers over a whole sequence: the recurrent ones, and attention."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers import activations
from nd4jops._models.network.layers.base import (
    Block,
    Fault,
    Flow,
    Layer,
    Mask,
    Parameters,
    kind,
    time_axis,
)
from nd4jops._models.network.layers.dense import Weighted
from nd4jops._models.network.settings import LONGEST, Settings
from nd4jops._models.network.shapes import BATCH, TIME, Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


class Sequential(Layer):
    """A layer that knows where its input's time axis is."""

    time_axis: int = 2

    @property
    def is_last(self) -> bool:
        return self.time_axis == 1


def backwards(g: "Graph", x: str, axis: int) -> str:
    return g("Slice", x, [-1], [-LONGEST], [axis], [-1])


def _nan_onward(g: "Graph", x: str, state: str | None) -> str:
    """0 for each step, and NaN from the first NaN on. ONNX Runtime's LSTM makes a number of one."""
    totals = g("CumSum", g("ReduceSum", x, [2]), 0)
    totals = g("Add", totals, g("ReduceSum", state, [1])) if state else totals
    return g("Where", g("IsNaN", totals), totals, 0.0)


class Recurrent(Sequential, Weighted):
    """One of ONNX's own ops where that can do the work, and otherwise a Scan of `step`."""

    op: str
    states: tuple[str, ...]

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.time_axis = time_axis(settings)
        self.details, self.sign = ["time first"] * self.is_last, None

    def expects(self, after: Shape | None) -> Shape:
        (time,) = shapes.split(after, 1, self.is_last)[1]
        return shapes.arranged(self.n_in, (Free("time", shapes.usual(time)),), self.is_last)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        steps = g("Transpose", x.of_rank(3), perm=[1, 0, 2] if self.is_last else [2, 0, 1])
        mask = self.mask_obeyed(x.mask)
        y = self.run(g, steps, mask and g("Unsqueeze", g("Transpose", mask.name), [2]), p)
        return x.but(g("Transpose", y, perm=[1, 0, 2] if self.is_last else [1, 2, 0]))

    def mask_obeyed(self, mask: Mask | None) -> Mask | None:
        return mask

    def run(self, g: "Graph", x: str, mask: str | None, p: Parameters) -> str:
        """All are (time, batch, features)."""
        given = [g.state(name, self.n_out) for name in self.states]
        names = self.op_activations()
        if mask is None and not g.is_double and all(names):
            w, r, b, *peepholes = (one[None] for one in self.op_weights(p))
            starts = [state and g("Unsqueeze", state, [0]) for state in given]
            inputs = x, w, r, np.hstack([b, np.zeros_like(b)]), None, *starts, *peepholes
            y, *ends = g.several(
                1 + len(given), self.op, *inputs, hidden_size=self.n_out, activations=names
            )
            y, ends = g("Squeeze", y, [1]), [g("Squeeze", end, [0]) for end in ends]
            if self.op == "LSTM":
                spoiled = _nan_onward(g, x, given[0])
                y, last = g("Add", y, spoiled), g("Gather", spoiled, -1)
                ends = [g("Add", end, last) for end in ends]
        else:
            shape = g("Concat", g("Shape", x, start=1, end=2), [self.n_out], axis=0)
            zeros = g("Expand", 0.0, shape)

            def step(states: Sequence[str], now: Sequence[str]) -> Sequence[str]:
                states = self.step(g, now[0], states, p)
                return [g("Mul", state, now[1]) for state in states] if mask else states

            sequences = [g("Add", g("MatMul", x, p["W"]), p["b"]), *filter(None, [mask])]
            *ends, y = g.scan(step, [state or zeros for state in given], sequences)
        for state, end in zip(given, ends, strict=True):
            if state:
                g.carry(state, end)
        return y

    def op_activations(self) -> list[str | None]:
        raise NotImplementedError

    def op_weights(self, p: Parameters) -> list[Array]:
        raise NotImplementedError

    def step(self, g: "Graph", x: str, states: Sequence[str], p: Parameters) -> Sequence[str]:
        """The next states, of which the first is the output."""
        raise NotImplementedError


@kind("SimpleRnn")
class SimpleRnn(Recurrent):
    op, states = "RNN", ("h",)

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.layout, n = "NWC" if self.is_last else "NCW", self.n_out
        if settings.flag("hasLayerNorm", False):
            raise UnsupportedError("hasLayerNorm is not translated, since DL4J itself fails on it")
        if not settings.has("rnnDataFormat"):
            self.fault = Fault("1.0.0-beta7", "what a masked step does to its state", "gap")
        self.blocks = [Block("W", (self.n_in, n), "F"), Block("RW", (n, n), "F"), Block("b", (n,))]

    def op_activations(self) -> list[str | None]:
        return [self.activation.recurrent_name]

    def op_weights(self, p: Parameters) -> list[Array]:
        return [p["W"].T, p["RW"].T, p["b"]]

    def step(self, g: "Graph", x: str, states: Sequence[str], p: Parameters) -> Sequence[str]:
        return [self.activation(g, g("Gemm", states[0], p["RW"], x))]


@kind("LSTM", "GravesLSTM", "gravesLSTM")
class Lstm(Recurrent):
    """The blocks are candidate, forget, output, input. The last three may have peepholes."""

    op, states = "LSTM", ("h", "c")

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.gate = activations.read(settings, "gateActivationFn", "Sigmoid")
        self.has_peepholes, n = self.type != "LSTM", self.n_out
        if not self.has_peepholes:
            self.layout = "NWC" if self.is_last else "NCW"
        self.details = [f"{self.gate} gates", *["peepholes"] * self.has_peepholes, *self.details]
        self.blocks = [
            Block("W", (self.n_in, 4 * n), "F"),
            Block("RW", (n, 4 * n + 3 * self.has_peepholes), "F"),
            Block("b", (4 * n,)),
        ]

    def mask_obeyed(self, mask: Mask | None) -> Mask | None:
        return mask if mask and mask.is_set else None

    def op_activations(self) -> list[str | None]:
        return [self.gate.recurrent_name, *[self.activation.recurrent_name] * 2]

    def op_weights(self, p: Parameters) -> list[Array]:
        # ONNX has the gates, and the peepholes, in the reverse order.
        n = 4 * self.n_out
        blocks = [p["W"].T, p["RW"][:, :n].T, p["b"]]
        peepholes = [p["RW"][:, n:].T[::-1].ravel()] * self.has_peepholes
        return [*(np.concatenate(np.split(block, 4)[::-1]) for block in blocks), *peepholes]

    def step(self, g: "Graph", x: str, states: Sequence[str], p: Parameters) -> Sequence[str]:
        (h, c), n = states, self.n_out
        sums = g("Gemm", h, p["RW"][:, : 4 * n], x)
        candidate, *gates = g.several(4, "Split", sums, [n] * 4, axis=1)

        def gate(i: int, cell: str) -> str:
            if not self.has_peepholes:
                return self.gate(g, gates[i])
            return self.gate(g, g("Add", gates[i], g("Mul", cell, p["RW"][:, 4 * n + i])))

        c = g("Add", g("Mul", gate(0, c), c), g("Mul", gate(2, c), self.activation(g, candidate)))
        return g("Mul", gate(1, c), self.activation(g, c)), c


@kind("GravesBidirectionalLSTM", "gravesBidirectionalLSTM")
class GravesBidirectional(Lstm):
    streams = False

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.blocks = [one._replace(name=one.name + side) for side in "FB" for one in self.blocks]

    def mask_obeyed(self, mask: Mask | None) -> Mask | None:
        return mask

    def run(self, g: "Graph", x: str, mask: str | None, p: Parameters) -> str:
        ahead, back = ({name: p[name + side] for name in ("W", "RW", "b")} for side in "FB")
        y = super().run(g, backwards(g, x, 0), mask and backwards(g, mask, 0), back)
        return g("Add", super().run(g, x, mask, ahead), backwards(g, y, 0))


@kind("SelfAttentionLayer")
class SelfAttention(Sequential):
    streams = False
    n_in: int

    def read(self, settings: Settings) -> None:
        settings.ignore("layerParams")
        self.n_in = self.n_out = self.size = settings.size("nIn")
        self.heads = 1
        settings.ignore("nOut", "nHeads", "headSize")
        if settings.flag("projectInput", False):
            self.n_out, self.heads, self.size = map(settings.size, ("nOut", "nHeads", "headSize"))
            self.blocks = [
                *(Block(name, (self.heads, self.size, self.n_in)) for name in ("Wq", "Wk", "Wv")),
                Block("Wo", (self.heads * self.size, self.n_out)),
            ]
            self.details = [f"{self.heads} heads of {self.size}"]

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, self.n_in, TIME

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        # Each is (batch, head, size, time).
        queries = keys = values = g("Unsqueeze", x.of_rank(3), [1])
        if p:
            queries, keys, values = (g("MatMul", p[name], values) for name in ("Wq", "Wk", "Wv"))
        scores = g("MatMul", g("Transpose", queries, perm=[0, 1, 3, 2]), keys)
        scores = g("Div", scores, math.sqrt(self.size))
        if x.mask:
            penalties = g("Mul", g("Sub", x.mask.name, 1.0), 1e9)
            scores = g("Add", scores, g("Unsqueeze", penalties, [1, 2]))
        shares = g("Transpose", g("Softmax", scores, axis=-1), perm=[0, 1, 3, 2])
        y = g("Reshape", g("MatMul", values, shares), [0, self.heads * self.size, -1])
        return x.but(g("MatMul", p["Wo"].T, y) if p else y)
