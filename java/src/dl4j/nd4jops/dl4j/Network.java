package nd4jops.dl4j;

import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import nd4jops.modern.Model;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.layers.RecurrentLayer;
import org.deeplearning4j.nn.conf.CacheMode;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A DL4J {@code MultiLayerNetwork} or {@code ComputationGraph}. It holds the state of a run, so runs take turns.
 * A graph's layers go by their names, and a MultiLayerNetwork's by their numbers.
 */
public final class Network implements Model {
    private static final int MOST_REMEMBERED = 1 << 12;

    /** One of the two is null. */
    private final ComputationGraph graph;
    private final MultiLayerNetwork stack;
    /** Where each layer or vertex is in the network's array of them. */
    private final Map<String, Integer> positions = new HashMap<>();
    private final Map<String, Layer> layers = new HashMap<>();
    private final List<String> outputNames;
    /** The shapes of examples that have come through every layer. */
    private final Set<String> largeEnough = new HashSet<>();

    public Network(File file) throws IOException {
        Object restored = ModelZip.restore(file);
        graph = restored instanceof ComputationGraph ? (ComputationGraph) restored : null;
        stack = graph == null ? (MultiLayerNetwork) restored : null;
        if (graph != null) {
            for (GraphVertex vertex : graph.getVertices()) {
                add(vertex.getVertexName(), vertex.getVertexIndex(), vertex.getLayer());
            }
        } else {
            for (int i = 0; i < stack.getnLayers(); i++) {
                add(String.valueOf(i), i, stack.getLayer(i));
            }
        }
        outputNames = graph == null ? List.of("output") : graph.getConfiguration().getNetworkOutputs();
    }

    private void add(String name, int position, Layer layer) {
        positions.put(name, position);
        if (layer != null) {
            layers.put(name, layer);
            if (layer.conf().getCacheMode() == null) { // Through 0.8.0. A layer would reuse its last run's freed memory.
                layer.setCacheMode(CacheMode.NONE);
            }
        }
    }

    @Override
    public Map<String, Object> describe() {
        return Map.of(); // Python reads the zip itself.
    }

    @Override
    public Object java() {
        return graph == null ? stack : graph;
    }

    @Override
    public Map<List<String>, INDArray> weights() {
        Map<List<String>, INDArray> weights = new LinkedHashMap<>();
        layers.forEach((name, layer) -> {
            if (layer.numParams() > 0) {
                layer.paramTable(false).forEach((key, array) -> weights.put(List.of(name, key), array));
            }
        });
        return weights;
    }

    @Override
    public List<INDArray> parameters() {
        return List.of();
    }

    @Override
    public void setParameters(INDArray flat) {
        (graph == null ? stack.params() : graph.params()).assign(flat);
    }

    @Override
    public synchronized void save(File file) throws IOException {
        ModelZip.save(graph == null ? stack : graph, file);
    }

    @Override
    public synchronized INDArray[] run(Call call) {
        INDArray[] results = new INDArray[call.outputs.length];
        Map<String, Map<String, INDArray>> nextState = new HashMap<>();
        String shapes = Arrays.deepToString(Arrays.stream(call.inputs).map(Network::exampleShape).toArray());
        try (Taps taps = new Taps(graph == null ? stack.getLayers() : graph.getVertices())) {
            if (!largeEnough.contains(shapes)) {
                layers.forEach((name, layer) -> taps.put(positions.get(name), Sizes.guarding(unwrapped(layer))));
            }
            if (call.state != null) {
                layers.forEach((name, layer) -> carryState(taps, name, call.state, nextState));
            }
            for (int i = 0; i < results.length; i++) {
                int slot = i;
                int input = Arrays.asList(call.names).indexOf(call.outputs[i]);
                if (input >= 0) {
                    results[i] = call.inputs[input].dup();
                } else if (!outputNames.contains(call.outputs[i])) {
                    taps.put(positions.get(call.outputs[i]), (forward, given, memory) -> {
                        INDArray output = forward.call();
                        results[slot] = lastingCopy(output);
                        return output;
                    });
                }
            }
            INDArray[] masks = Arrays.stream(call.masks).allMatch(Objects::isNull) ? null : call.masks;
            INDArray[] last = graph == null
                    ? new INDArray[] {stack.output(call.inputs[0], false, call.masks[0], null)}
                    : graph.output(false, call.inputs, masks, null);
            Arrays.setAll(results, i -> results[i] == null ? last[outputNames.indexOf(call.outputs[i])] : results[i]);
        } catch (RuntimeException failure) {
            closeWorkspaces();
            throw failure;
        } finally {
            forgetInputs();
        }
        if (largeEnough.size() == MOST_REMEMBERED) {
            largeEnough.clear();
        }
        largeEnough.add(shapes);
        if (call.state != null) {
            call.state.putAll(nextState);
        }
        return results;
    }

    private static long[] exampleShape(INDArray batch) {
        return Arrays.copyOfRange(batch.shape(), 1, batch.rank());
    }

    /** Has a layer go on from the steps before, and leaves it as it was. */
    private void carryState(
            Taps taps, String name, Map<String, Map<String, INDArray>> state, Map<String, Map<String, INDArray>> nextState) {
        Layer layer = unwrapped(layers.get(name));
        if (layer instanceof RecurrentLayer) {
            RecurrentLayer recurrent = (RecurrentLayer) layer;
            taps.put(positions.get(name), (forward, input, memory) -> {
                Map<String, INDArray> own = recurrent.rnnGetPreviousState();
                recurrent.rnnSetPreviousState(state.getOrDefault(name, Map.of()));
                try {
                    INDArray output = recurrent.rnnTimeStep(input == null ? layer.input() : input, memory);
                    nextState.put(name, stateAfter(recurrent, output));
                    return output;
                } finally {
                    recurrent.rnnSetPreviousState(own);
                }
            });
        } else if (layer.conf().getLayer() instanceof EmbeddingSequenceLayer) {
            EmbeddingSequenceLayer settings = (EmbeddingSequenceLayer) layer.conf().getLayer();
            boolean takesAnyLength = settings.isInferInputLength();
            int length = settings.getInputLength();
            taps.put(positions.get(name), (forward, input, memory) -> {
                settings.setInferInputLength(true);
                try {
                    return forward.call();
                } finally {
                    settings.setInferInputLength(takesAnyLength);
                    settings.setInputLength(length);
                }
            });
        }
    }

    /** SimpleRnn takes its state from the output's last axis, even if time comes first. */
    private static Map<String, INDArray> stateAfter(RecurrentLayer layer, INDArray output) {
        if (layer instanceof SimpleRnn && ((SimpleRnn) layer).getDataFormat() == RNNFormat.NWC) {
            return Map.of(SimpleRnn.STATE_KEY_PREV_ACTIVATION, lastingCopy(output.tensorAlongDimension(output.size(1) - 1, 0, 2)));
        }
        return layer.rnnGetPreviousState();
    }

    private static Layer unwrapped(Layer layer) {
        return layer instanceof BaseWrapperLayer ? unwrapped(((BaseWrapperLayer) layer).getUnderlying()) : layer;
    }

    private static INDArray lastingCopy(INDArray array) {
        MemoryWorkspace outside = Nd4j.getWorkspaceManager().scopeOutOfWorkspaces();
        try {
            return array.dup('c');
        } finally {
            outside.close();
        }
    }

    /** A pass that fails may leave one open, and every later pass on this thread would fail too. */
    private static void closeWorkspaces() {
        MemoryWorkspace current = Nd4j.getMemoryManager().getCurrentWorkspace();
        for (MemoryWorkspace workspace : Nd4j.getWorkspaceManager().getAllWorkspacesForCurrentThread()) {
            while (workspace.getId().startsWith("WS_") && workspace.isScopeActive()) {
                workspace.close();
            }
        }
        Nd4j.getMemoryManager().setCurrentWorkspace(current != null && current.isScopeActive() ? current : null);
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
}
