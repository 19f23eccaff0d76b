import java.io.File;
import java.util.LinkedHashMap;
import java.util.Map;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.util.MaskZeroLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Each method saves a model as a team would, and returns what Java computes with it. */
public class Zoo {
    private static NeuralNetConfiguration.Builder start() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Adam(0.05)).activation(Activation.TANH);
    }

    private static MultiLayerNetwork stack(InputType type, Layer... layers) {
        var list = start().list(layers);
        MultiLayerNetwork network = new MultiLayerNetwork((type == null ? list : list.setInputType(type)).build());
        network.init();
        return network;
    }

    private static OutputLayer last(int width) {
        return new OutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nIn(width).nOut(2).build();
    }

    private static DenseLayer dense(String name, int width) {
        return new DenseLayer.Builder().name(name).nIn(width).nOut(5).build();
    }

    private static INDArray labels(INDArray x) {
        return Nd4j.rand(new long[] {x.size(0), 2}).muli(50).addi(100);
    }

    private static INDArray save(MultiLayerNetwork network, DataNormalization normalizer, String path, INDArray x) throws Exception {
        ModelSerializer.writeModel(network, new File(path), true, normalizer);
        NormalizerSerializer.getDefault().write(normalizer, path + ".normalizer");
        normalizer.transform(x);
        INDArray y = network.output(x);
        if (normalizer.isFitLabel()) {
            normalizer.revertLabels(y);
        }
        return y;
    }

    public static INDArray dense(String path, INDArray x, String kind, boolean fitsLabels) throws Exception {
        DataNormalization normalizer = kind.equals("standardize") ? new NormalizerStandardize() : new NormalizerMinMaxScaler(-1, 2);
        normalizer.fitLabel(fitsLabels);
        normalizer.fit(new DataSet(x, labels(x)));
        return save(stack(null, dense("hidden", 4), last(5)), normalizer, path, x);
    }

    /** The first feature and the first label never vary while it is fitted. */
    public static INDArray constant(String path, INDArray x) throws Exception {
        INDArray features = x.dup(), labels = labels(x);
        features.getColumn(0).assign(5);
        labels.getColumn(0).assign(0);
        DataNormalization normalizer = new NormalizerStandardize();
        normalizer.fitLabel(true);
        normalizer.fit(new DataSet(features, labels));
        return save(stack(null, dense("hidden", 4), last(5)), normalizer, path, x);
    }

    public static INDArray convolutional(String path, INDArray x) throws Exception {
        MultiLayerNetwork network = stack(InputType.convolutional(6, 6, 3),
                new ConvolutionLayer.Builder(3, 3).nOut(2).activation(Activation.SOFTSIGN).build(),
                new SubsamplingLayer.Builder(new int[] {2, 2}).build(), new BatchNormalization(), last(0));
        return save(network, new ImagePreProcessingScaler(0, 1), path, x);
    }

    /** With no mask, it gives an output for each time step. */
    public static INDArray recurrent(String path, INDArray x, INDArray mask) throws Exception {
        Layer memory = new LSTM.Builder().nIn(4).nOut(5).build();
        MultiLayerNetwork network = mask == null
                ? stack(null, memory, new RnnOutputLayer.Builder(LossFunction.MSE).nIn(5).nOut(2).build())
                : stack(null, memory, new GlobalPoolingLayer.Builder(PoolingType.AVG).build(), last(5));
        NormalizerStandardize normalizer = new NormalizerStandardize();
        normalizer.fit(new DataSet(x, x, mask, mask));
        ModelSerializer.writeModel(network, new File(path), true, normalizer);
        normalizer.transform(x, mask);
        return network.output(x, false, mask, null);
    }

    /** The second input is a sequence. */
    public static Map<String, INDArray> graph(String path, INDArray a, INDArray b, INDArray mask, String kind) throws Exception {
        ComputationGraph graph = new ComputationGraph(start().graphBuilder().addInputs("table", "series")
                .addLayer("left", dense(null, 4), "table")
                .addLayer("memory", new LSTM.Builder().nIn(4).nOut(5).build(), "series")
                .addLayer("right", new GlobalPoolingLayer.Builder(PoolingType.AVG).build(), "memory")
                .addVertex("both", new MergeVertex(), "left", "right")
                .addLayer("price", last(10), "both").addLayer("demand", last(5), "left")
                .setOutputs("price", "demand").build());
        graph.init();
        INDArray[] inputs = {a, b};
        INDArray[] masks = {null, mask};
        MultiDataNormalization normalizer;
        if (kind.equals("hybrid")) {
            normalizer = new MultiNormalizerHybrid().standardizeInput(0).minMaxScaleInput(1).minMaxScaleOutput(1);
        } else {
            var alike = kind.equals("standardize") ? new MultiNormalizerStandardize() : new MultiNormalizerMinMaxScaler();
            alike.fitLabel(true);
            normalizer = alike;
        }
        MultiDataSet data = new MultiDataSet(inputs, new INDArray[] {labels(a), labels(a)}, masks, null);
        normalizer.fit(data);
        ModelSerializer.writeModel(graph, new File(path), true);
        ModelSerializer.addNormalizerToModel(new File(path), normalizer);
        normalizer.preProcess(data);
        INDArray[] results = graph.output(false, inputs, masks, null);
        normalizer.revertLabels(results);
        Map<String, INDArray> named = new LinkedHashMap<>();
        named.put("price", results[0]);
        named.put("demand", results[1]);
        return named;
    }

    /** A network over sequences of four features, or of words. */
    public static INDArray beginningWith(String path, INDArray x, String kind) throws Exception {
        RNNFormat format = kind.endsWith("time first") ? RNNFormat.NWC : RNNFormat.NCW;
        Layer memory = new LSTM.Builder().dataFormat(format).nIn(4).nOut(5).build();
        Layer first = Map.of("time first", memory, "both ways", new Bidirectional(Bidirectional.Mode.ADD, memory.clone()),
                "simple, time first", new SimpleRnn.Builder().dataFormat(format).nIn(4).nOut(5).build(),
                "frozen twice", new FrozenLayer(new FrozenLayerWithBackprop(memory.clone())),
                "masked zeros", new FrozenLayer(new MaskZeroLayer(memory.clone(), 0)),
                "attention", new SelfAttentionLayer.Builder().nIn(4).nOut(5).nHeads(1).projectInput(true).build(),
                "convolution", new Convolution1DLayer.Builder(3).nIn(4).nOut(5).build(),
                "causal", new Convolution1DLayer.Builder(2).convolutionMode(ConvolutionMode.Causal).nIn(4).nOut(5).build(),
                "words", new EmbeddingSequenceLayer.Builder().nIn(9).nOut(5).build(),
                "six words", new EmbeddingSequenceLayer.Builder().inferInputLength(false).inputLength(6).nIn(9).nOut(5).build()).get(kind);
        MultiLayerNetwork network = stack(null, first, new RnnOutputLayer.Builder(LossFunction.MSE).dataFormat(format).nIn(5).nOut(2).build());
        ModelSerializer.writeModel(network, path, false);
        return network.output(x);
    }

    public static INDArray residual(String path, INDArray x) throws Exception {
        ComputationGraph graph = new ComputationGraph(start().graphBuilder().addInputs("x")
                .addLayer("a", dense(null, 4), "x").addLayer("b", dense(null, 5), "a")
                .addLayer("relu", new ActivationLayer(Activation.RELU), "b")
                .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "b", "relu")
                .addLayer("out", last(5), "sum").setOutputs("out").build());
        graph.init();
        ModelSerializer.writeModel(graph, path, false);
        return graph.outputSingle(x);
    }

    public static INDArray anySize(String path, INDArray x) throws Exception {
        MultiLayerNetwork network = stack(null, new ConvolutionLayer.Builder(3, 3).nIn(3).nOut(2).activation(Activation.IDENTITY).build(),
                new GlobalPoolingLayer.Builder(PoolingType.MAX).build(), last(2));
        ModelSerializer.writeModel(network, path, false);
        return network.output(x);
    }

    public static void shrinking(String path, String kind) throws Exception {
        Layer first = kind.equals("pooling") ? new ConvolutionLayer.Builder(1, 1).nIn(3).nOut(2).build()
                : new Deconvolution2D.Builder(1, 1).padding(1, 1).nIn(3).nOut(2).build();
        Layer pooling = new SubsamplingLayer.Builder(new int[] {3, 3}).build();
        ModelSerializer.writeModel(stack(null, first, pooling, new ActivationLayer(Activation.SOFTMAX)), path, false);
    }

    public static INDArray gravesBothWays(String path, INDArray x) throws Exception {
        MultiLayerNetwork network = stack(null, new GravesBidirectionalLSTM.Builder().nIn(4).nOut(5).build());
        ModelSerializer.writeModel(network, path, false);
        return network.output(x);
    }

    public static void saveNormalizer(String path, INDArray x, INDArray y) throws Exception {
        NormalizerStandardize normalizer = new NormalizerStandardize(x.mean(0), x.std(0), y.mean(0), y.std(0));
        NormalizerSerializer.getDefault().write(normalizer, path);
    }

    public static void inPlace(String path) throws Exception {
        Layer relu = new ActivationLayer(Activation.RELU);
        Layer linear = new DenseLayer.Builder().activation(Activation.IDENTITY).nIn(3).nOut(5).build();
        ModelSerializer.writeModel(stack(null, relu, linear, relu.clone(), last(5)), path, false);
    }

    public static INDArray frozenEmbedding(String path, INDArray indices) throws Exception {
        MultiLayerNetwork network = stack(null, new FrozenLayer(new EmbeddingLayer.Builder().nIn(9).nOut(5).build()), last(5));
        ModelSerializer.writeModel(network, path, false);
        return network.output(indices);
    }
}
