"""Layers that act on each row or each step alone."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers import activations
from nd4jops._models.network.layers.base import (
    Block,
    Fault,
    Flow,
    Layer,
    Parameters,
    channels_first,
    channels_last,
    is_channel_last,
    kind,
    masked,
    spelled,
    time_axis,
)
from nd4jops._models.network.settings import Settings
from nd4jops._models.network.shapes import ANY, BATCH, TIME, Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


class Activated(Layer):
    def read(self, settings: Settings) -> None:
        self.activation = activations.read(settings)
        self.activation_name = str(self.activation)
        self.sign = "never negative" if self.activation.is_never_negative else None


class Weighted(Activated):
    n_in: int
    n_out: int

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.n_in, self.n_out = settings.size("nIn"), settings.size("nOut")


def affine_blocks(n_in: int, n_out: int, prefix: str = "") -> list[Block]:
    return [Block(f"{prefix}W", (n_in, n_out), "F"), Block(f"{prefix}b", (n_out,))]


def add_bias(g: "Graph", x: str, p: Parameters) -> str:
    return g("Add", x, p["b"]) if "b" in p else x


def _standardized(g: "Graph", x: str) -> str:
    """Over the last axis, as in a layer norm. ND4J's epsilon lies outside the root."""
    centred = g("Sub", x, g("ReduceMean", x, [-1]))
    deviation = g("Sqrt", g("ReduceMean", g("Mul", centred, centred), [-1]))
    return g("Div", centred, g("Add", deviation, 1e-12))


@kind("DenseLayer", "dense", "OutputLayer", "output")
class Dense(Weighted):
    blocks: list[Block]

    def read(self, settings: Settings) -> None:
        super().read(settings)
        has_bias = settings.flag("hasBias", self.type != "EmbeddingSequenceLayer")
        self.blocks = affine_blocks(self.n_in, self.n_out)[: 1 + has_bias]
        self.details = [] if has_bias else ["no bias"]
        if self.type in ("DenseLayer", "dense") and settings.flag("hasLayerNorm", False):
            self.blocks.append(Block("g", (self.n_out,)))
            self.details.append("layer norm")

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, self.n_in

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        if "g" in p:
            y = add_bias(
                g, g("Mul", _standardized(g, g("MatMul", x.of_rank(2), p["W"])), p["g"]), p
            )
        else:
            y = g("Gemm", x.of_rank(2), p["W"].T, p.get("b"), transB=1)
        return masked(g, x.but(self.activation(g, y)))


@kind("CenterLossOutputLayer")
class CenterLoss(Dense):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("alpha", "lambda", "gradientCheck")
        self.blocks = [*affine_blocks(self.n_in, self.n_out), Block("cL", (self.n_out, self.n_in))]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        # The bias is always stored.
        return super().emit(g, x, {"W": p["W"]} if self.details else p)


@kind("AutoEncoder", "autoEncoder")
class AutoEncoder(Dense):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("corruptionLevel", "sparsity")
        self.blocks.append(Block("vb", (self.n_in,)))

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return x.but(super().emit(g, x._replace(mask=None), p).name)


@kind("VariationalAutoencoder")
class VariationalAutoencoder(Weighted):
    """Its output is the mean of the code. The decoder serves only training."""

    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("numSamples")
        self.sign = None
        self.encoder = settings.sizes("encoderLayerSizes")
        decoder = settings.sizes("decoderLayerSizes")
        self.last = activations.read(settings, "pzxActivationFn", "Identity")
        n_last = _distribution_size(settings.child("outputDistribution"), self.n_in)
        self.blocks = [
            *_stacked_blocks("e", self.n_in, *self.encoder),
            *affine_blocks(self.encoder[-1], self.n_out, "pZXMean"),
            *affine_blocks(self.encoder[-1], self.n_out, "pZXLogStd2"),
            *_stacked_blocks("d", self.n_out, *decoder),
            *affine_blocks(decoder[-1], n_last, "pXZ"),
        ]
        self.details = [f"encoder {spelled(self.encoder)}", f"then {self.last}"]

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, self.n_in

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = x.of_rank(2)
        for i in range(len(self.encoder)):
            y = self.activation(g, g("Gemm", y, p[f"e{i}W"], p[f"e{i}b"]))
        return x.but(self.last(g, g("Gemm", y, p["pZXMeanW"], p["pZXMeanb"])))


def _stacked_blocks(prefix: str, *widths: int) -> list[Block]:
    pairs = enumerate(itertools.pairwise(widths))
    return [block for i, pair in pairs for block in affine_blocks(*pair, f"{prefix}{i}")]


def _distribution_size(distribution: Settings, n: int) -> int:
    name = distribution.type.removesuffix("ReconstructionDistribution")
    if name == "Composite":
        parts = distribution.children("reconstructionDistributions")
        return sum(map(_distribution_size, parts, distribution.sizes("distributionSizes")))
    if name not in ("Gaussian", "Bernoulli", "Exponential", "LossFunctionWrapper", "LossWrapper"):
        raise UnsupportedError(f"the distribution {distribution.type[:200]!r} is not known")
    return 2 * n if name == "Gaussian" else n


@kind("RnnOutputLayer", "rnnoutput")
class RnnOutput(Dense):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.time_axis = time_axis(settings)
        self.is_last = self.time_axis == 1
        self.details = [*self.details, *["time first"] * self.is_last]

    def expects(self, after: Shape | None) -> Shape:
        return shapes.arranged(self.n_in, (TIME,), self.is_last)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = g("MatMul", channels_last(g, x.of_rank(3), 3, not self.is_last), p["W"])
        y = self.activation(g, add_bias(g, y, p))
        return Flow(channels_first(g, y, 3, not self.is_last), 3)


@kind("EmbeddingLayer", "embedding")
class Embedding(Dense):
    other_shape: Shape = (BATCH,)

    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.table = self.n_in

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, 1

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        rows = self.rows(g, g("Reshape", x.of_rank(1, 2), [0]), p)
        return masked(g, Flow(self.activation(g, rows), 2, x.mask))

    def rows(self, g: "Graph", ids: str, p: Parameters) -> str:
        ids = g.cast(ids, np.int64)
        # Gather refuses an id past the table, but would count a negative one from its end.
        ids = g("Where", g("Less", ids, 0), self.n_in, ids)
        return add_bias(g, g("Gather", p["W"], ids), p)


@kind("EmbeddingSequenceLayer")
class EmbeddingSequence(Embedding):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.time_axis = time_axis(settings, "outputFormat")
        self.is_last = self.time_axis == 1
        self.layout = "NWC" if self.is_last else "NCW"
        self.details = [*self.details, *["time first"] * self.is_last]
        length = settings.size("inputLength", 1, least=-1)
        is_fixed = not settings.flag("inferInputLength", False) and length > 0
        self.time = Free("time", length if is_fixed else None)
        self.other_shape = BATCH, 1, self.time
        self.streams = self.is_last or self.activation.name != "Softmax"

    def expects(self, after: Shape | None) -> Shape:
        (time,) = shapes.split(after, 1, self.is_last)[1]
        return BATCH, Free("time", self.time.usual or shapes.usual(time))

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        ids = x.of_rank(2, 3) if x.rank != 3 else g("Squeeze", x.name, [1])
        y = self.activation(g, channels_first(g, self.rows(g, ids, p), 3, not self.is_last))
        return masked(g, Flow(y, 3, x.mask), self.is_last)


@kind("ElementWiseMultiplicationLayer", "ElementWiseMult")
class ElementWiseMultiplication(Weighted):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        self.blocks = [Block("W", (self.n_in,)), Block("b", (self.n_in,))]

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, self.n_in

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = add_bias(g, g("Mul", x.of_rank(2), p["W"]), p)
        return masked(g, x.but(self.activation(g, y)))


@kind("ActivationLayer", "activation")
class ActivationLayer(Activated):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("nIn", "nOut")
        # It acts on the last axis, which may be time.
        self.streams = self.activation.name != "Softmax"

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return x.but(self.activation(g, x.name))


@kind("LossLayer", "loss")
class Loss(ActivationLayer):
    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return masked(g, super().emit(g, x, p))


@kind("RnnLossLayer", "CnnLossLayer", "Cnn3DLossLayer")
class ChannelLoss(Activated):
    """Its activation acts over the channels."""

    def read(self, settings: Settings) -> None:
        super().read(settings)
        settings.ignore("nIn", "nOut")
        self.rank, key = {
            "RnnLossLayer": (3, "rnnDataFormat"),
            "CnnLossLayer": (4, "format"),
            "Cnn3DLossLayer": (5, "dataFormat"),
        }[self.type]
        self.is_last = is_channel_last(settings, key)
        self.details = ["channels last"] * self.is_last
        if self.rank == 3 and self.activation.name == "Softmax":
            self.axis = 2 if self.is_last else 1
            if "dataType" not in settings.around:
                self.fault = Fault("1.0.0-beta3", "its softmax")

    def expects(self, after: Shape | None) -> Shape:
        return shapes.arranged(ANY, shapes.spatial(self.rank - 2), self.is_last)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = x.of_rank(self.rank)
        if self.activation.name == "Softmax":
            return Flow(g("Softmax", y, axis=-1 if self.is_last else 1), self.rank)
        return Flow(self.activation(g, y), self.rank)


@kind("DropoutLayer", "dropout", "MaskLayer")
class Masking(Layer):
    """At inference, dropout does no more than apply the mask."""

    sign = "kept"

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return masked(g, x) if self.type == "MaskLayer" or x.rank == 2 else x


@kind("PReLULayer")
class PReLU(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        activations.ignore(settings)
        shape = settings.sizes("inputShape")
        shared = settings.sizes("sharedAxes") if settings.raw("sharedAxes") else ()
        self.blocks = [Block("W", tuple(1 if i in shared else n for i, n in enumerate(shape, 1)))]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        y = x.of_rank(p["W"].ndim + 1)
        return x.but(g("Add", g("Max", y, 0.0), g("Mul", g("Min", y, 0.0), p["W"])))
