package nd4jops.dl4j;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import nd4jops.bridge.Refusal;
import nd4jops.modern.Model;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.api.layers.RecurrentLayer;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A DL4J {@code MultiLayerNetwork} or {@code ComputationGraph}. It holds the state of a run, so runs take turns. */
public final class Network implements Model {
    private static final String OUTPUT = "output";

    /** One of the two is null. */
    private final ComputationGraph graph;
    private final MultiLayerNetwork stack;
    /** In the order in which the network takes them. */
    private final Map<String, List<Object>> placeholders = new LinkedHashMap<>();
    /** Layers and vertices, in the order of computing. */
    private final Map<String, Trainable> layers = new LinkedHashMap<>();
    private final List<String> outputNames;

    public Network(File file) throws IOException {
        Object restored = ModelZip.restore(file);
        graph = restored instanceof ComputationGraph ? (ComputationGraph) restored : null;
        stack = graph == null ? (MultiLayerNetwork) restored : null;
        if (graph != null) {
            for (String input : graph.getConfiguration().getNetworkInputs()) {
                placeholders.put(input, Placeholders.of(input, graph.getConfiguration()));
            }
            for (int number : graph.topologicalSortOrder()) {
                GraphVertex vertex = graph.getVertices()[number];
                if (!vertex.isInputVertex()) {
                    layers.put(vertex.getVertexName(), vertex.hasLayer() ? vertex.getLayer() : vertex);
                }
            }
            outputNames = graph.getConfiguration().getNetworkOutputs();
        } else {
            MultiLayerConfiguration settings = stack.getLayerWiseConfigurations();
            placeholders.put("input", Placeholders.of(
                    settings.getConf(0).getLayer(), settings.getInputPreProcess(0), settings.getDataType()));
            for (int i = 0; i < stack.getnLayers(); i++) {
                String name = Objects.requireNonNullElse(settings.getConf(i).getLayer().getLayerName(), "layer" + i);
                boolean isTaken = layers.containsKey(name) || placeholders.containsKey(name)
                        || name.equals(OUTPUT) && i < stack.getnLayers() - 1;
                layers.put(isTaken ? name + "_" + i : name, stack.getLayer(i));
            }
            outputNames = List.of(OUTPUT);
        }
    }

    @Override
    public Map<String, Object> describe() {
        // DL4J needs every input for any output.
        List<Object> ops = List.of(List.of(placeholders.keySet(), layers.keySet()));
        return Map.of(
                "placeholders", placeholders, "ops", ops, "outputs", outputNames,
                "weights", List.of(), "constants", List.of(), "losses", List.of(), "texts", List.of());
    }

    @Override
    public Object java() {
        return graph == null ? stack : graph;
    }

    @Override
    public Map<List<String>, INDArray> weights() {
        Map<List<String>, INDArray> weights = new LinkedHashMap<>();
        layers.forEach((layer, trainable) -> {
            if (trainable.numParams() > 0) {
                trainable.paramTable(false).forEach((name, array) -> weights.put(List.of(layer, name), array));
            }
        });
        return weights;
    }

    @Override
    public List<INDArray> parameters() {
        return List.of();
    }

    @Override
    public synchronized INDArray[] run(String[] names, INDArray[] inputs, INDArray[] masks, String[] outputs) {
        INDArray[] results = new INDArray[outputs.length];
        INDArray[] given = Arrays.stream(masks).allMatch(Objects::isNull) ? null : masks;
        try {
            // An activation layer overwrites the output before it, so each inner one takes a pass of its own.
            for (int i = 0; i < outputs.length; i++) {
                if (!outputNames.contains(outputs[i])) {
                    INDArray[] copies = Arrays.stream(inputs).map(INDArray::dup).toArray(INDArray[]::new);
                    int input = Arrays.asList(names).indexOf(outputs[i]);
                    results[i] = input < 0 ? outputOf(outputs[i], copies, given) : copies[input];
                }
            }
            if (Arrays.stream(results).anyMatch(Objects::isNull)) {
                INDArray[] last = graph == null
                        ? new INDArray[] {stack.output(inputs[0], false, masks[0], null)}
                        : graph.output(false, inputs, given, null);
                Arrays.setAll(results, i -> results[i] == null ? last[outputNames.indexOf(outputs[i])] : results[i]);
            }
            return results;
        } finally {
            forgetInputs();
        }
    }

    private INDArray outputOf(String layer, INDArray[] inputs, INDArray[] masks) {
        if (graph != null) {
            return graph.output(List.of(layer), false, inputs, masks)[0];
        }
        int number = new ArrayList<>(layers.keySet()).indexOf(layer);
        stack.setLayerMaskArrays(masks == null ? null : masks[0], null);
        return stack.feedForwardToLayer(number, inputs[0], false).get(number + 1);
    }

    /** They are in Python's memory, which is about to be freed. */
    private void forgetInputs() {
        if (graph == null) {
            stack.clearLayerMaskArrays();
            stack.clear();
        } else {
            graph.clearLayerMaskArrays();
            graph.clearLayersStates();
            graph.clear();
        }
    }

    @Override
    public synchronized INDArray[] step(INDArray[] inputs, Map<Integer, Map<String, INDArray>> state) {
        Map<Integer, Map<String, INDArray>> own = swap(state);
        try {
            INDArray[] results = graph == null ? new INDArray[] {stack.rnnTimeStep(inputs[0])} : graph.rnnTimeStep(inputs);
            state.putAll(swap(Map.of()));
            return results;
        } finally {
            swap(own);
            forgetInputs();
        }
    }

    /** Gives the recurrent layers a state, and returns the one that they had. */
    private Map<Integer, Map<String, INDArray>> swap(Map<Integer, Map<String, INDArray>> state) {
        Layer[] all = graph == null ? stack.getLayers() : graph.getLayers();
        Map<Integer, RecurrentLayer> recurrent = new HashMap<>();
        Map<Integer, Map<String, INDArray>> before = new HashMap<>();
        for (int i = 0; i < all.length; i++) {
            Layer layer = all[i];
            while (layer instanceof BaseWrapperLayer) {
                layer = ((BaseWrapperLayer) layer).getUnderlying();
            }
            if (layer instanceof RecurrentLayer) {
                if (layer.getClass().getSimpleName().contains("Bidirectional")) {
                    throw new Refusal(Refusal.Kind.UNSUPPORTED,
                            "a bidirectional layer needs the whole sequence. Call the model itself, not a stream.");
                }
                recurrent.put(i, (RecurrentLayer) layer);
                before.put(i, ((RecurrentLayer) layer).rnnGetPreviousState());
            }
        }
        recurrent.forEach((i, layer) -> layer.rnnSetPreviousState(state.getOrDefault(i, Map.of())));
        return before;
    }
}
