package nd4jops.modern;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Refusal;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.graph.FlatGraph;
import org.nd4j.graph.FlatVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A SameDiff graph from a FlatBuffers file. */
public final class SameDiffModel implements Model {
    private final SameDiff graph;

    public SameDiffModel(File file) throws IOException {
        try {
            graph = SameDiff.fromFlatFile(file, false);
        } catch (RuntimeException failure) {
            readEveryPart(file);
            throw new Refusal(Refusal.Kind.UNSUPPORTED, file + " is a whole SameDiff graph, but this ND4J cannot load it ("
                    + Bridge.describe(failure) + "). Save it again with the version that you connect to.");
        }
    }

    /** It throws for a file that is cut short, or is of another kind. */
    private static void readEveryPart(File file) throws IOException {
        FlatGraph flat = FlatGraph.getRootAsFlatGraph(ByteBuffer.wrap(Files.readAllBytes(file.toPath())));
        Objects.requireNonNull(flat.nodes(0), "it has no ops");
        for (int i = 0; i < flat.nodesLength(); i++) {
            flat.nodes(i).name();
        }
        for (int i = 0; i < flat.variablesLength(); i++) {
            FlatVariable variable = flat.variables(i);
            variable.name();
            if (variable.ndarray() != null) {
                variable.ndarray().bufferAsByteBuffer();
            }
        }
    }

    private static boolean isStored(SDVariable variable) {
        return variable.isConstant() || variable.getVariableType() == VariableType.VARIABLE;
    }

    @Override
    public Map<String, Object> describe() {
        Map<String, Object> placeholders = new LinkedHashMap<>();
        List<String> weights = new ArrayList<>();
        List<String> constants = new ArrayList<>();
        List<String> texts = new ArrayList<>();
        for (SDVariable variable : graph.variables()) {
            if (variable.dataType() == DataType.UTF8) {
                texts.add(variable.name());
            }
            if (variable.isPlaceHolder()) {
                // Saving turns an undeclared shape into a scalar's.
                long[] shape = variable.placeholderShape();
                placeholders.put(variable.name(),
                        Arrays.asList(variable.dataType().name(), shape == null || shape.length == 0 ? null : shape));
            } else if (isStored(variable)) {
                (variable.isConstant() ? constants : weights).add(variable.name());
            }
        }
        List<Object> ops = new ArrayList<>();
        List<String> losses = new ArrayList<>(graph.getLossVariables());
        for (SameDiffOp op : graph.getOps().values()) {
            ops.add(List.of(orEmpty(op.getInputsToOp()), orEmpty(op.getOutputsOfOp())));
            if (op.getOp().getClass().getPackageName().endsWith(".loss")) {
                losses.addAll(orEmpty(op.getOutputsOfOp()));
            }
        }
        return Map.of(
                "placeholders", placeholders, "ops", ops, "weights", weights, "constants", constants,
                "outputs", orEmpty(graph.outputs()), "losses", losses, "texts", texts);
    }

    private static List<String> orEmpty(List<String> names) {
        return names == null ? List.of() : names;
    }

    @Override
    public Object java() {
        return graph;
    }

    @Override
    public Map<List<String>, INDArray> weights() {
        Map<List<String>, INDArray> weights = new LinkedHashMap<>();
        for (SDVariable variable : graph.variables()) {
            if (variable.getVariableType() == VariableType.VARIABLE && variable.getArr() != null) {
                weights.put(List.of(variable.name()), variable.getArr());
            }
        }
        return weights;
    }

    /** Training may replace them, so they are looked up each time. */
    @Override
    public List<INDArray> parameters() {
        return graph.variables().stream()
                .filter(SameDiffModel::isStored).map(SDVariable::getArr).filter(Objects::nonNull)
                .collect(Collectors.toList());
    }

    /** The graph's op objects hold the state of a run, so runs take turns. */
    @Override
    public synchronized INDArray[] run(String[] names, INDArray[] inputs, INDArray[] masks, String[] outputs) {
        Map<String, INDArray> feeds = new HashMap<>();
        for (int i = 0; i < names.length; i++) {
            feeds.put(names[i], inputs[i]);
        }
        Map<String, INDArray> results = graph.output(feeds, outputs);
        return Arrays.stream(outputs).map(results::get).toArray(INDArray[]::new);
    }

    @Override
    public INDArray[] step(INDArray[] inputs, Map<Integer, Map<String, INDArray>> state) {
        throw new UnsupportedOperationException("a SameDiff graph keeps no state between runs");
    }
}
