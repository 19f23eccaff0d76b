package nd4jops.dl4j;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.zip.ZipFile;
import nd4jops.modern.Model;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.LayerVertex;
import org.deeplearning4j.nn.conf.layers.BaseRecurrentLayer;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A DL4J {@code MultiLayerNetwork} or {@code ComputationGraph} from a model zip. */
public final class Network implements Model {
    private static final long ANY = -1;

    /** In the order in which the network takes them. */
    private final Map<String, List<Object>> placeholders = new LinkedHashMap<>();
    private final List<String> outputNames;
    private final UnaryOperator<INDArray[]> forward;

    public Network(File file) throws IOException {
        if (isGraph(file)) {
            ComputationGraph graph = ModelSerializer.restoreComputationGraph(file, false);
            ComputationGraphConfiguration settings = graph.getConfiguration();
            for (String input : settings.getNetworkInputs()) {
                placeholders.put(input, placeholder(input, settings));
            }
            outputNames = settings.getNetworkOutputs();
            forward = inputs -> graph.output(false, inputs);
        } else {
            MultiLayerNetwork network = ModelSerializer.restoreMultiLayerNetwork(file, false);
            MultiLayerConfiguration settings = network.getLayerWiseConfigurations();
            Layer first = settings.getConf(0).getLayer();
            placeholders.put("input", placeholder(first, settings.getInputPreProcess(0), settings.getDataType()));
            outputNames = List.of("output");
            forward = inputs -> new INDArray[] {network.output(inputs[0], false)};
        }
    }

    private static boolean isGraph(File file) throws IOException {
        try (ZipFile zip = new ZipFile(file)) {
            byte[] json = zip.getInputStream(zip.getEntry("configuration.json")).readAllBytes();
            return new String(json, StandardCharsets.UTF_8).contains("\"networkInputs\"");
        }
    }

    private static List<Object> placeholder(String input, ComputationGraphConfiguration settings) {
        for (Map.Entry<String, GraphVertex> vertex : settings.getVertices().entrySet()) {
            boolean isFedByIt = settings.getVertexInputs().get(vertex.getKey()).equals(List.of(input));
            if (isFedByIt && vertex.getValue() instanceof LayerVertex) {
                LayerVertex first = (LayerVertex) vertex.getValue();
                return placeholder(first.getLayerConf().getLayer(), first.getPreProcessor(), settings.getDataType());
            }
        }
        return Arrays.asList(settings.getDataType().name(), null);
    }

    private static List<Object> placeholder(Layer first, InputPreProcessor before, DataType type) {
        // An embedding takes its indices in any type.
        boolean takesIndices = first instanceof EmbeddingLayer || first instanceof EmbeddingSequenceLayer;
        return Arrays.asList(takesIndices ? null : type.name(), before == null ? shape(first) : null);
    }

    /** A zip does not store its input's shape, but the usual first layers imply it. */
    private static long[] shape(Layer first) {
        long width = first instanceof FeedForwardLayer ? ((FeedForwardLayer) first).getNIn() : ANY;
        if (first.getClass() == DenseLayer.class || first.getClass() == OutputLayer.class) {
            return new long[] {ANY, width};
        }
        if (first instanceof BaseRecurrentLayer) {
            boolean isTimeLast = ((BaseRecurrentLayer) first).getRnnDataFormat() != RNNFormat.NWC;
            return isTimeLast ? new long[] {ANY, width, ANY} : new long[] {ANY, ANY, width};
        }
        if (first.getClass() == ConvolutionLayer.class) {
            boolean isChannelFirst = ((ConvolutionLayer) first).getCnn2dDataFormat() != CNN2DFormat.NHWC;
            return isChannelFirst ? new long[] {ANY, width, ANY, ANY} : new long[] {ANY, ANY, ANY, width};
        }
        return null;
    }

    @Override
    public Map<String, Object> describe() {
        return Map.of(
                "placeholders", placeholders, "ops", List.of(List.of(placeholders.keySet(), outputNames)),
                "weights", List.of(), "constants", List.of(), "outputs", outputNames, "losses", List.of());
    }

    @Override
    public List<INDArray> parameters() {
        return List.of();
    }

    /** A network holds the state of a run, so runs take turns. */
    @Override
    public synchronized INDArray[] run(String[] names, INDArray[] inputs, String[] outputs) {
        List<String> given = Arrays.asList(names);
        INDArray[] results = forward.apply(
                placeholders.keySet().stream().map(name -> inputs[given.indexOf(name)]).toArray(INDArray[]::new));
        return Arrays.stream(outputs).map(name -> results[outputNames.indexOf(name)]).toArray(INDArray[]::new);
    }
}
