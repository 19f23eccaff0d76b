"""What reshapes a layer's input: DL4J's own preprocessors, and those of its Keras importer."""

import math
from typing import TYPE_CHECKING

from nd4jops._errors import UnsupportedError
from nd4jops._models.network import shapes
from nd4jops._models.network.layers.base import (
    Flow,
    Layer,
    Mask,
    Parameters,
    build,
    channels_last,
    is_channel_last,
    kind,
    spelled,
    time_axis,
)
from nd4jops._models.network.settings import Settings
from nd4jops._models.network.shapes import ANY, BATCH, TIME, Free, Shape

if TYPE_CHECKING:
    from nd4jops._models.onnx.graph import Graph


class Imaged(Layer):
    """It knows the shape of one image."""

    def read(self, settings: Settings) -> None:
        settings.ignore("shape", "product")
        keys = ["inputDepth"] * ("3D" in self.type) + ["inputHeight", "inputWidth"]
        sizes = [settings.size(key, 0, least=0) for key in keys]
        channels = settings.size("numChannels", 0, least=0)
        is_first = settings.flag("ncdhw", True) and settings.flag("isNCDHW", True)
        self.is_last = is_channel_last(settings, "format") or not is_first
        #: Zeros where it takes any.
        self.image = [*sizes, channels] if self.is_last else [channels, *sizes]
        self.size, self.rank = math.prod(self.image), len(self.image) + 1
        if self.size >= 2**63:
            raise settings.wrong("numChannels", "a size that fits in memory")
        self.details = [spelled(self.image)]

    def flattened(self, g: "Graph", x: str) -> str:
        if not self.size or self.rank == 5:
            return g("Flatten", x)
        # The first fails on another image of the same size, as DL4J does.
        return g("Reshape", g("Reshape", x, [0, 0, self.image[1], 0]), [0, self.size])


@kind("CnnToFeedForwardPreProcessor", "cnnToFeedForward", "Cnn3DToFeedForwardPreProcessor")
class ImageToRow(Imaged):
    def read(self, settings: Settings) -> None:
        Imaged.read(self, settings)
        self.other_shape = (BATCH, self.size) if self.size else None

    def expects(self, after: Shape | None) -> Shape:
        # Of a volume DL4J checks only one axis, and its builder often gets the others wrong.
        return BATCH, *(n if n and self.rank == 4 else Free("", n or None) for n in self.image)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        if x.rank == 2:
            return x
        mask = x.mask and Mask(g("Reshape", x.mask.name, [0, 1]))
        return Flow(self.flattened(g, x.of_rank(self.rank)), 2, mask)


@kind("TensorFlowCnnToFeedForwardPreProcessor")
class TensorFlowImageToRow(ImageToRow):
    def flattened(self, g: "Graph", x: str) -> str:
        return g("Flatten", channels_last(g, x, 4))


@kind("FeedForwardToCnnPreProcessor", "feedForwardToCnn", "FeedForwardToCnn3DPreProcessor")
class RowToImage(Imaged):
    def read(self, settings: Settings) -> None:
        super().read(settings)
        if not self.size:
            raise settings.wrong("numChannels", "an image's size")
        self.other_shape = BATCH, *self.image

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, self.size

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        if x.rank == self.rank:
            return x
        return Flow(g("Reshape", x.of_rank(2), [0, *self.image]), self.rank, x.mask)


@kind("RnnToFeedForwardPreProcessor", "rnnToFeedForward")
class StepsToRows(Layer):
    """Time is outermost in the rows."""

    def read(self, settings: Settings) -> None:
        self.time_axis = time_axis(settings)

    def expects(self, after: Shape | None) -> Shape:
        width = after[1] if after and len(after) == 2 else ANY
        return shapes.arranged(width, (TIME,), self.time_axis == 1)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        if x.rank == 2:
            return x
        steps = g("Transpose", x.of_rank(3), perm=[1, 0, 2] if self.time_axis == 1 else [2, 0, 1])
        mask = x.mask and Mask(g("Flatten", g("Transpose", x.mask.name), axis=2))
        return Flow(g("Flatten", steps, axis=2), 2, mask)


@kind("FeedForwardToRnnPreProcessor", "feedForwardToRnn")
class RowsToSteps(Layer):
    """It parts the rows by the batch size of the network's first input."""

    def read(self, settings: Settings) -> None:
        self.time_axis = time_axis(settings)

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, shapes.split(after, 1, self.time_axis == 1)[0]

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        shape = g("Concat", [-1], g.batch(), g("Shape", x.of_rank(2), start=1), axis=0)
        order = [1, 0, 2] if self.time_axis == 1 else [1, 2, 0]
        mask = x.mask and Mask(
            g("Transpose", g("Reshape", x.mask.name, g("Concat", [-1], g.batch(), axis=0)))
        )
        return Flow(g("Transpose", g("Reshape", x.name, shape), perm=order), 3, mask)


@kind("RnnToCnnPreProcessor", "rnnToCnn")
class StepsToImages(RowToImage, StepsToRows):
    def read(self, settings: Settings) -> None:
        RowToImage.read(self, settings)
        StepsToRows.read(self, settings)
        self.other_shape = None

    def expects(self, after: Shape | None) -> Shape:
        return StepsToRows.expects(self, (BATCH, self.size))

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return RowToImage.emit(self, g, StepsToRows.emit(self, g, x, p), p)


@kind("CnnToRnnPreProcessor", "cnnToRnn")
class ImagesToSteps(ImageToRow, RowsToSteps):
    def read(self, settings: Settings) -> None:
        ImageToRow.read(self, settings)
        RowsToSteps.read(self, settings)
        self.other_shape = None

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return RowsToSteps.emit(self, g, ImageToRow.emit(self, g, x, p), p)


@kind("ComposableInputPreProcessor", "composableInput", "PreprocessorVertex")
class Composed(Layer):
    def read(self, settings: Settings) -> None:
        is_vertex = self.type == "PreprocessorVertex"
        settings.ignore("outputType")
        parts = (
            [settings.child("preProcessor")]
            if is_vertex
            else settings.children("inputPreProcessors")
        )
        self.parts = [build(part) for part in parts]
        self.type = f"{self.type}({', '.join(part.type for part in self.parts)})"
        for part in self.parts:
            if part.refusal:
                raise part.refusal
        self.streams = all(part.streams for part in self.parts)
        self.other_shape = self.parts[0].other_shape if self.parts else None

    def expects(self, after: Shape | None) -> Shape | None:
        for part in reversed(self.parts):
            after = part.expects(after)
        return after

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        for part in self.parts:
            x = part.emit(g, x, p)
        return x


@kind("KerasFlattenRnnPreprocessor")
class KerasFlatten(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        self.depth, self.length = settings.size("depth"), settings.size("tsLength")

    def expects(self, after: Shape | None) -> Shape:
        # It does not say which of the two is time.
        return BATCH, Free("", self.length), Free("", self.length)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return Flow(g("Reshape", x.name, [0, self.depth * self.length]), 2, x.mask)


@kind("ReshapePreprocessor")
class KerasReshape(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        settings.ignore("format", "dataFormat", "miniBatchSize")
        first = int(settings.flag("hasMiniBatchDimension", False))
        self.source, self.target = (
            settings.sizes(key, least=-1)[first:] for key in ("inputShape", "targetShape")
        )
        self.details = [f"to {spelled(self.target)}"]

    def expects(self, after: Shape | None) -> Shape:
        return BATCH, *(Free("", n if n > 0 else None) for n in self.source)

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        shape = g("Concat", g.batch(), list(self.target), axis=0)
        return Flow(g("Reshape", x.name, shape), 1 + len(self.target), x.mask)


@kind("PermutePreprocessor")
class KerasPermute(Layer):
    streams = False

    def read(self, settings: Settings) -> None:
        settings.ignore("hasLeadingDimension")
        order = settings.sizes("permutationIndices", least=0)
        self.order = list(order if 0 in order else (0, *order))
        if sorted(self.order) != list(range(len(self.order))) or self.order[0]:
            raise UnsupportedError(f"{self.order[:9]} is no order of an example's axes")
        self.details = [f"axes {self.order}"]

    def expects(self, after: Shape | None) -> Shape | None:
        if after is None or len(after) != len(self.order):
            return None
        return tuple(after[self.order.index(axis)] for axis in range(len(after)))

    def emit(self, g: "Graph", x: Flow, p: Parameters) -> Flow:
        return x.but(g("Transpose", x.of_rank(len(self.order)), perm=self.order))
