"""Drawing one network, through the builders of the DL4J in this process."""

import random

import jpype
import numpy as np

#: Through 0.9.1.
OLD_ACTIVATIONS = [
    "Cube",
    "ELU",
    "HardSigmoid",
    "HardTanH",
    "Identity",
    "LReLU",
    "RationalTanh",
    "ReLU",
    "RReLU",
    "Sigmoid",
    "Softmax",
    "SoftPlus",
    "SoftSign",
    "TanH",
    "RectifiedTanh",
    "SELU",
]
ACTIVATIONS = [*OLD_ACTIVATIONS, "ReLU6", "Swish", "ThresholdedReLU", "GELU", "Mish"]
VOCABULARY = 7


class Drawing:
    """`form` is "rows", "steps", "images" or "volumes": what the next layer gets."""

    def __init__(self, nd4j, seed):
        self.nd4j, self.random = nd4j, random.Random(seed)
        self.is_old = nd4j.version == "0.9.1"
        self.is_graph, self.is_last = self.chance(0.4), not self.is_old and self.chance(0.3)
        self.form = self.pick("rows", "steps", "steps", "images", "images", "volumes")
        if self.is_old and self.form == "volumes":
            self.form = "rows"
        self.type = self.pick(*["FLOAT"] * 4, "DOUBLE")
        self.was_last = self.is_last
        self.batch, self.steps = self.pick(1, 2, 3), self.pick(5, 6, 9)
        #: Each input's shape, and whether it holds ids.
        self.inputs, self.input_types, self.masked = {}, [], []
        self.count, self.last, self.has_image_mask = 0, None, False

    def network(self):
        builder = self.conf("NeuralNetConfiguration.Builder")()
        if self.is_old:
            kinds = self.java("org.nd4j.linalg.api.buffer.DataBuffer.Type")
            self.java("org.nd4j.linalg.factory.Nd4j").setDataType(kinds.valueOf(self.type))
        else:
            builder.dataType(self.java("org.nd4j.linalg.api.buffer.DataType").valueOf(self.type))
        self.builder = builder.graphBuilder() if self.is_graph else builder.list()
        self.add_input("in" if self.is_graph else "input")
        if self.chance(0.3):
            self.reshaping()
        for _ in range(self.pick(1, 2, 2, 3, 4)):
            if self.is_graph and self.chance(0.5):
                self.vertices()
            else:
                self.add(self.layer())
        branch = self.last, self.form
        outputs = [self.add(self.output())]
        if not self.is_graph:
            configuration = self.builder.setInputType(self.input_types[0]).build()
            return self.java("org.deeplearning4j.nn.multilayer.MultiLayerNetwork")(configuration)
        if self.chance(0.3):
            self.last, self.form = branch
            outputs.append(self.add(self.output()))
        self.builder.setOutputs(*outputs).setInputTypes(*self.input_types)
        return self.java("org.deeplearning4j.nn.graph.ComputationGraph")(self.builder.build())

    def arrays(self, generator):
        """Inputs and masks."""
        dtype = np.float32 if self.type == "FLOAT" else np.float64
        inputs = {
            name: generator.integers(0, VOCABULARY, shape)
            if is_ids
            else generator.normal(size=shape)
            for name, (shape, is_ids) in self.inputs.items()
        }
        masks = {}
        for name in self.masked:
            mask = generator.random((self.batch, self.steps)) < 0.7
            mask[:, 1] = True
            masks[name] = mask.astype(dtype)
        if self.has_image_mask:
            mask = (
                generator.random(
                    (self.batch, 1, inputs["in" if self.is_graph else "input"].shape[2], 1)
                )
                < 0.7
            )
            mask[:, :, 1] = True
            masks[next(iter(inputs))] = mask.astype(dtype)
        for x in inputs.values():
            if x.ndim == 3:  # For MaskZeroLayer.
                x[(0, -2) if self.is_last else (0, ..., -2)] = 0
        return {name: x.astype(dtype) for name, x in inputs.items()}, masks

    def java(self, name):
        return self.nd4j.java_class(name)

    def conf(self, name):
        return self.java(f"org.deeplearning4j.nn.conf.{name}")

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def among(self, old, new=""):
        return self.pick(*old.split(), *([] if self.is_old else new.split()))

    def enum(self, name, *choices):
        return self.conf(name).valueOf(self.pick(*choices))

    def ints(self, count, *choices):
        return jpype.JArray(jpype.JInt)([self.pick(*choices) for _ in range(count)])

    def width(self):
        return self.pick(2, 3, 4)

    @property
    def format(self):
        name, first, last = {
            "steps": ("RNNFormat", "NCW", "NWC"),
            "images": ("CNN2DFormat", "NCHW", "NHWC"),
            "volumes": ("layers.Convolution3D.DataFormat", "NCDHW", "NDHWC"),
        }[self.form]
        return self.enum(name, last if self.is_last else first)

    def add_input(self, name):
        types, n = self.conf("inputs.InputType"), self.width()
        sizes = {"rows": [], "steps": [self.steps], "images": [self.pick(8, 11), self.pick(7, 10)]}
        sizes = sizes.get(self.form, [5, 6, 7])
        shape = (self.batch, *sizes, n) if self.is_last else (self.batch, n, *sizes)
        formats = [] if self.is_old or self.form == "rows" else [self.format]
        first = None
        if self.form == "rows":
            kind = types.feedForward(n)
            if self.chance(0.2):
                kind, shape, first = (
                    types.feedForward(VOCABULARY),
                    (self.batch, 1),
                    "EmbeddingLayer",
                )
        elif self.form == "steps":
            kind = types.recurrent(n, self.steps, *formats)
            if not self.is_old and self.chance(0.2):
                kind, shape = types.feedForward(VOCABULARY), (self.batch, self.steps)
                first = "EmbeddingSequenceLayer"
            self.masked += [name] * self.chance(0.4)
        elif self.form == "volumes":
            kind = types.convolutional3D(*formats, *sizes, n)
        elif not self.is_last and self.chance(0.3):
            kind = types.convolutionalFlat(*sizes, n)
            shape = (self.batch, n * sizes[0] * sizes[1])
        else:
            kind = types.convolutional(*sizes, n, *formats)
        self.inputs[name], self.last = (shape, first is not None), name
        self.input_types.append(kind)
        if self.is_graph:
            self.builder.addInputs(name)
        if first:
            embedding = self.weighted(first).nIn(VOCABULARY)
            if not self.is_old:
                embedding.hasBias(self.chance(0.5))
            if first == "EmbeddingSequenceLayer":
                embedding.inputLength(self.steps).outputDataFormat(self.format)
            self.add(embedding.build())
        elif self.is_graph and shape[1:] == (n * np.prod(sizes),) and sizes:
            self.add(self.convolution("ConvolutionLayer", 2).build())

    def add(self, layer, *sources):
        """A layer or a vertex, after the last one unless `sources` are given."""
        name, self.count = f"v{self.count}", self.count + 1
        if not self.is_graph:
            self.builder.layer(self.count - 1, layer)
        elif isinstance(layer, self.conf("layers.Layer")):
            self.builder.addLayer(name, layer, *(sources or [self.last]))
        else:
            self.builder.addVertex(name, layer, *(sources or [self.last]))
        self.last = name
        return name

    def add_after(self, preprocessor, layer):
        if self.is_graph and self.chance(0.5):
            self.add(self.conf("graph.PreprocessorVertex")(preprocessor))
        elif self.is_graph:
            self.builder.inputPreProcessor(f"v{self.count}", preprocessor)
        else:
            self.builder.inputPreProcessor(self.count, preprocessor)
        self.add(layer)

    def reshaping(self):
        """What the builder never does by itself, right after the input."""

        def own(name, *arguments):
            return self.conf(f"preprocessor.{name}PreProcessor")(*arguments)

        def keras(name, *arguments):
            return self.java(f"org.deeplearning4j.preprocessors.{name}Preprocessor")(*arguments)

        (shape, _), longs = next(iter(self.inputs.values())), jpype.JLong[:]
        has_keras = self.nd4j.version == "1.0.0-M2.1" and not self.masked
        if self.form == "steps" and has_keras and len(shape) == 3 and self.chance(0.5):
            self.form = "rows"
            if self.chance(0.5):
                flatten = keras("KerasFlattenRnn", *shape[1:])
            else:
                flatten = keras("Reshape", longs(shape[1:]), longs([shape[1] * shape[2]]), False)
            self.add_after(flatten, self.same_size())
        elif self.form == "steps" and not self.is_last:
            self.add(self.recurrent("LSTM", 12))
            self.form = "images"
            self.add_after(own("RnnToCnn", 3, 2, 2), self.same_size())
            self.form = "steps"
            self.add_after(own("CnnToRnn", 3, 2, 3), self.same_size())
        elif self.form == "rows":
            self.add(self.weighted("DenseLayer", 24).build())
            if self.is_old or self.chance(0.5):
                there, back = own("FeedForwardToCnn", 3, 4, 2), own("CnnToFeedForward", 3, 4, 2)
                self.add_after(own("ComposableInput", there, back), self.same_size())
            else:
                self.form, self.is_last = "volumes", False
                self.add_after(own("FeedForwardToCnn3D", 2, 3, 2, 2, True), self.same_size())
        elif self.form == "images" and len(shape) == 4 and not (self.is_last or self.is_old):
            self.has_image_mask = True
            layer = self.weighted("ConvolutionLayer").kernelSize(3, 2).stride(self.ints(2, 1, 2))
            self.add(layer.convolutionMode(self.enum("ConvolutionMode", "Same")).build())
            self.add(self.global_pooling())

    def activation(self, *names):
        name = self.pick(*(names or (OLD_ACTIVATIONS if self.is_old else ACTIVATIONS)))
        if name == "Softmax" and self.is_old and self.form != "rows" and not names:
            name = "Sigmoid"  # It takes the softmax of a matrix only.
        kind = self.java(f"org.nd4j.linalg.activations.impl.Activation{name}")
        options = {"LReLU": [0.2], "ELU": [0.7], "RReLU": [0.1, 0.5], "ThresholdedReLU": [0.3]}
        options["GELU"] = [True]
        if not self.is_old:
            drawn = (
                self.pick(None, jpype.JObject(n, "java.lang.Double")) for n in (1.5, 0.25, 0.1)
            )
            options["ReLU"] = list(drawn)
        return kind(*options[name]) if name in options and self.chance(0.6) else kind()

    def start(self, name, *arguments):
        return self.conf(f"layers.{name}.Builder")(*arguments)

    def weighted(self, name, width=None):
        layer = self.start(name).nOut(width or self.width()).activation(self.activation())
        # A layer within two wrappers does not inherit the network's.
        return layer.weightInit(self.java("org.deeplearning4j.nn.weights.WeightInit").XAVIER)

    def layer(self):
        if self.chance(0.12):
            kind = self.among("ActivationLayer DropoutLayer", "PReLULayer MaskLayer")
            if kind == "ActivationLayer":
                return self.start(kind).activation(self.activation()).build()
            if kind == "MaskLayer":
                return self.conf("layers.util.MaskLayer")()
            if kind == "PReLULayer" and self.form == "rows":
                self.add(self.weighted("DenseLayer", 3).build())
                return self.start(kind).inputShape(3).build()
            if kind == "PReLULayer" and self.form == "images":
                self.add(self.same_size())
                shape, shared = ((1, 1, 3), (1, 2)) if self.is_last else ((3, 1, 1), (2, 3))
                return self.start(kind).inputShape(*shape).sharedAxes(*shared).build()
            return self.start("DropoutLayer", 0.5).build()
        if self.form != "rows" and self.chance(0.15):
            return self.global_pooling() if self.chance(0.6) else self.to_rows()
        layer = getattr(self, f"on_{self.form}")()
        layer = layer.build() if hasattr(layer, "build") else layer
        if self.chance(0.1):
            frozen = self.among("FrozenLayer", "FrozenLayerWithBackprop")
            return self.conf(f"layers.misc.{frozen}")(layer)
        return layer

    def to_rows(self):
        # After steps there is a row for each, which a later layer may make into steps again.
        self.form = "steps" if self.form == "steps" else "rows"
        return self.weighted("DenseLayer").build()

    def global_pooling(self):
        pooling = self.start("GlobalPoolingLayer").pnorm(self.pick(1, 2, 3))
        pooling.poolingType(self.enum("layers.PoolingType", "MAX", "AVG", "SUM", "PNORM"))
        if self.chance(0.2) and not self.is_last:
            return pooling.collapseDimensions(False).build()
        self.form = "rows"
        return pooling.build()

    def batch_normalization(self):
        layer = self.start("BatchNormalization").eps(self.pick(1e-5, 0.1))
        if self.chance(0.3):
            layer.lockGammaBeta(True).gamma(self.pick(1.0, 2.0)).beta(self.pick(0.0, 0.5))
        return layer if self.is_old else layer.useLogStd(self.chance(0.5))

    def on_rows(self):
        kind = self.among(
            "DenseLayer DenseLayer AutoEncoder BatchNormalization "
            "variational.VariationalAutoencoder",
            "misc.ElementWiseMultiplicationLayer misc.RepeatVector",
        )
        if kind == "BatchNormalization":
            if "beta" in self.nd4j.version:  # It misreads the column-major output of some layers.
                self.add(self.same_size())
            return self.batch_normalization()
        if kind == "misc.RepeatVector" and not self.masked:
            self.form = "steps"
            return self.start(kind).repetitionFactor(self.steps).dataFormat(self.format)
        if kind.startswith("misc"):
            self.add(self.weighted("DenseLayer", 3).build())
            return self.weighted("misc.ElementWiseMultiplicationLayer", 3).nIn(3)
        # In a graph, 0.9.1 would decode too.
        layer = self.weighted(
            kind.replace("AutoEncoder", "DenseLayer") if self.is_old and self.is_graph else kind
        )
        if kind.startswith("variational"):
            layer.encoderLayerSizes(self.ints(self.pick(1, 2), 2, 3))
            layer.decoderLayerSizes(self.ints(self.pick(1, 2), 2, 5)).pzxActivationFn(
                self.activation()
            )
            family = self.pick("Gaussian", "Bernoulli", "Exponential")
            layer.reconstructionDistribution(
                self.conf(f"layers.variational.{family}ReconstructionDistribution")()
            )
        elif kind == "DenseLayer" and not self.is_old:
            layer.hasBias(self.chance(0.8))
            if self.chance(0.3):
                layer.hasLayerNorm(True).nOut(5)
        return layer

    def recurrent(self, kind, width=None):
        layer = self.weighted(kind, width)
        if self.chance(0.6):
            layer.activation(self.activation("TanH", "TanH", "SoftSign", "ReLU"))
        if "LSTM" in kind and self.chance(0.4):
            layer.gateActivationFunction(self.activation("HardSigmoid", "TanH", "SoftPlus"))
        return (layer if self.is_old else layer.dataFormat(self.format)).build()

    def on_steps(self):
        kind = self.among(
            "LSTM GravesLSTM GravesBidirectionalLSTM Convolution1DLayer Subsampling1DLayer",
            "recurrent.SimpleRnn wrapped wrapped wrapped Convolution1DLayer SelfAttentionLayer "
            "ZeroPadding1DLayer convolutional.Cropping1D Upsampling1D TimeDistributed",
        )
        if kind == "wrapped":
            return self.wrapped()
        if kind == "TimeDistributed":
            dense = self.weighted("DenseLayer").build()
            return self.conf("layers.recurrent.TimeDistributed")(dense, self.format)
        if kind.endswith(("LSTM", "Rnn")):
            return self.recurrent(kind)
        if self.is_old and self.masked:  # It does not resize a mask.
            return self.recurrent("GravesBidirectionalLSTM")
        if self.nd4j.version == "1.0.0-M2.1" and not self.is_graph and self.chance(0.15):
            # It transposes between these two.
            self.add(self.recurrent("LSTM", 3))
            self.is_last, self.was_last = not self.is_last, True
            return self.recurrent("LSTM")
        if kind == "Convolution1DLayer":
            layer = self.convolution(kind, 1)
            return layer if self.is_old else layer.rnnDataFormat(self.format)
        if self.is_last:
            return self.recurrent("LSTM")
        if kind == "Subsampling1DLayer":
            return self.pooling(kind, 1)
        if kind == "SelfAttentionLayer":
            self.add(self.recurrent("LSTM", 4))
            layer = self.start(kind).nIn(4).nOut(4).nHeads(1).projectInput(self.chance(0.7))
            return layer.nHeads(2).headSize(3).nOut(5) if layer.isProjectInput() else layer
        if self.masked:
            return self.recurrent("GravesLSTM")
        return (
            self.start(kind, 2) if kind == "Upsampling1D" else self.start(kind, self.ints(2, 0, 1))
        )

    def wrapped(self):
        layer = self.recurrent(self.pick("LSTM", "GravesLSTM", "recurrent.SimpleRnn"))
        for wrapper in self.random.sample(["both", "last", "zero"], self.pick(1, 1, 2, 3)):
            if wrapper == "both":
                modes = "ADD", "MUL", "AVERAGE", "CONCAT"
                mode = self.enum("layers.recurrent.Bidirectional.Mode", *modes)
                layer = self.conf("layers.recurrent.Bidirectional")(mode, layer)
            elif wrapper == "last":
                layer, self.form = self.conf("layers.recurrent.LastTimeStep")(layer), "rows"
            elif not self.is_last or isinstance(layer, self.conf("layers.BaseRecurrentLayer")):
                layer = self.conf("layers.util.MaskZeroLayer")(layer, 0.0)
        return layer

    def window(self, layer, rank, *modes):
        def sizes(*choices):
            return self.pick(*choices) if rank == 1 else self.ints(rank, *choices)

        # Beta7 garbles a pooling that is dilated, or whose window lies wholly in the padding.
        is_faulty = "beta" in self.nd4j.version and not hasattr(layer, "hasBias")
        mode = self.enum("ConvolutionMode", "Same", "Truncate", *modes)
        layer.convolutionMode(mode)
        layer.kernelSize(sizes(1, 2, 3, 3))
        layer.stride(sizes(1, 1, 2, 2, 3))
        if str(mode) == "Truncate":
            layer.padding(sizes(0, 0, 1, 1 if is_faulty else 2))
            if is_faulty:
                layer.kernelSize(sizes(2, 3))
        if hasattr(layer, "dilation") and self.chance(0.3) and not is_faulty:
            layer.dilation(*self.ints(rank, 1, 2))
        return layer

    def convolution(self, kind, rank):
        causal = ["Causal"] * (rank == 1 and not self.is_old)
        layer = self.window(self.weighted(kind), rank, *causal)
        if not self.is_old:
            layer.hasBias(self.chance(0.8))
        return layer.dataFormat(self.format) if rank > 1 and not self.is_old else layer

    def pooling(self, kind, rank):
        layer = self.window(self.start(kind), rank)
        ways = ["MAX", "AVG", "AVG"] + ["PNORM"] * (rank < 3)
        owner = "Subsampling3DLayer" if rank == 3 else "SubsamplingLayer"
        layer.poolingType(self.enum(f"layers.{owner}.PoolingType", *ways))
        if rank < 3:
            layer.pnorm(self.pick(1, 2, 3))
        if rank < 3 and not self.is_old:
            layer.avgPoolIncludePadInDivisor(self.chance(0.5))
        return layer.dataFormat(self.format) if rank > 1 and not self.is_old else layer

    def on_images(self):
        kind = self.among(
            "ConvolutionLayer SubsamplingLayer SubsamplingLayer SubsamplingLayer "
            "BatchNormalization LocalResponseNormalization ZeroPaddingLayer",
            "Deconvolution2D DepthwiseConvolution2D SeparableConvolution2D Upsampling2D "
            "convolutional.Cropping2D SpaceToDepthLayer",
        )
        if kind == "BatchNormalization":
            return self.batch_normalization()
        if kind == "SubsamplingLayer":
            return self.pooling(kind, 2)
        if "onvolution" in kind and "Cropping" not in kind:
            is_refused = kind == "Deconvolution2D" and self.type == "DOUBLE"
            layer = self.convolution("ConvolutionLayer" if is_refused else kind, 2)
            if hasattr(layer, "depthMultiplier"):
                layer.depthMultiplier(self.pick(1, 2))
            return layer
        if kind == "LocalResponseNormalization":
            layer = self.start(kind).n(self.pick(2, 3, 4)).k(1.5).alpha(0.3).beta(0.6)
        elif kind == "Upsampling2D":
            layer = self.start(kind).size(self.ints(2, 1, 2, 3))
        elif kind == "SpaceToDepthLayer":
            self.add(self.start("Upsampling2D", 2).dataFormat(self.format).build())
            self.add(self.start("ZeroPaddingLayer", 1, 1).dataFormat(self.format).build())
            layer = self.start(kind, 2)
        else:
            layer = self.start(kind, self.ints(4, 0, 1, 2))
        return layer if self.is_old else layer.dataFormat(self.format)

    def on_volumes(self):
        kind = self.pick("Convolution3D", "Subsampling3DLayer", "Upsampling3D", "margins")
        if kind == "Subsampling3DLayer":
            return self.pooling(kind, 3)
        if kind == "Upsampling3D":
            return self.start(kind).size(self.ints(3, 1, 2)).dataFormat(self.format)
        if kind == "Convolution3D" or self.is_last:
            return self.convolution("Convolution3D", 3)
        kind = self.pick("ZeroPadding3DLayer", "convolutional.Cropping3D")
        self.add(self.start(kind, self.ints(6, 0, 1)).build())
        return self.same_size()

    def output(self):
        kind = {
            "rows": self.pick("OutputLayer", "OutputLayer", "LossLayer", "CenterLossOutputLayer"),
            "steps": self.among("RnnOutputLayer RnnOutputLayer", "RnnLossLayer"),
            "images": self.among("OutputLayer", "CnnLossLayer"),
            "volumes": self.pick("OutputLayer", "Cnn3DLossLayer"),
        }[self.form]
        layer = self.start(kind, self.format) if kind == "Cnn3DLossLayer" else self.start(kind)
        losses = self.java("org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction")
        # 0.9.1 would take the softmax of a single feature down the batch.
        is_softmax = self.chance(0.4) and not (self.is_old and kind == "LossLayer")
        layer.lossFunction(losses.MCXENT if is_softmax else losses.MSE)
        layer.activation(self.activation(*["Softmax"] if is_softmax else ["Identity", "TanH"]))
        if "Output" in kind:
            layer.nOut(self.width())
        if kind.startswith("Rnn") and not self.is_old:
            layer.dataFormat(self.format)
        return (layer.format(self.format) if kind == "CnnLossLayer" else layer).build()

    def same_size(self):
        """A layer of 3 channels that keeps the other axes."""
        if self.form == "rows":
            return self.weighted("DenseLayer", 3).build()
        if self.form == "steps":
            return self.recurrent(self.among("LSTM GravesLSTM", "recurrent.SimpleRnn"), 3)
        layer = self.weighted("ConvolutionLayer" if self.form == "images" else "Convolution3D", 3)
        layer.kernelSize(self.ints(2 if self.form == "images" else 3, 1, 2))
        layer.convolutionMode(self.enum("ConvolutionMode", "Same"))
        return (layer if self.is_old else layer.dataFormat(self.format)).build()

    def vertices(self):
        def vertex(name, *arguments):
            return self.conf(f"graph.{name}Vertex")(*arguments)

        start, first = self.last, next(iter(self.inputs))
        # With many readers of one vertex, an old DL4J's order of the weights shows.
        count = self.pick(2, 2, 3, 16 if self.is_old else 2)
        branches = [self.add(self.same_size(), start) for _ in range(count)]
        kinds = ["Merge", "ElementWise", "ElementWise", "Scale", "Shift", "Stack"]
        if not self.is_last and self.form != "volumes":
            kinds += ["Subset", "L2Normalize", "L2", "Reshape"]
            kinds += ["PoolHelper"] * (self.form == "images")
        if self.form == "rows":
            kinds += ["input"] * 2
        if self.form == "steps" and not self.is_last and len(self.inputs[first][0]) == 3:
            kinds += ["rnn.LastTimeStep", "rnn.DuplicateToTimeSeries"]
            kinds += ["rnn.ReverseTimeSeries"] * (not self.is_old)
        kind = self.pick(*kinds)
        if kind == "input":
            self.add_input(f"in{self.count}")
            branches.append(self.last)
        if kind in ("Merge", "input") or (kind in ("L2", "Stack") and count > 2):
            self.add(vertex("Merge"), *branches)
        elif kind == "L2":
            self.add(vertex(kind), *branches)
            self.form = "rows"
        elif kind == "Stack":
            self.add(vertex(kind), *branches)
            self.add(self.same_size())
            self.add(vertex("Unstack", self.pick(0, 1), 2))
        else:
            way = self.among("Add Product" + " Subtract" * (count == 2), "Average Max")
            self.add(vertex("ElementWise", self.enum("graph.ElementWiseVertex.Op", way)), *branches)
        if kind in ("Scale", "Shift"):
            scaling = vertex(kind, -1.5)
            self.add(vertex("Frozen", scaling) if self.chance(0.3) and not self.is_old else scaling)
        elif kind == "Subset":
            self.add(vertex(kind, self.pick(0, 1), self.pick(1, 2)))
        elif kind in ("L2Normalize", "PoolHelper"):
            self.add(vertex(kind))
        elif kind == "Reshape" and self.form == "rows" and not self.is_old:
            self.add(vertex(kind, -1, 1, 3, 1))
            self.form = "images"
        elif kind == "rnn.ReverseTimeSeries":
            self.add(vertex(kind, first))
        elif kind.startswith("rnn."):
            self.add(vertex("rnn.LastTimeStep", first))
            self.form = "rows"
            if kind == "rnn.DuplicateToTimeSeries":
                self.add(vertex(kind, first))
                self.form = "steps"
