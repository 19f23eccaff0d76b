package nd4jops.modern;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A SameDiff graph from a FlatBuffers file. */
public final class SameDiffModel implements Model {
    private final SameDiff graph;
    private final List<INDArray> parameters = new ArrayList<>();

    public SameDiffModel(File file) throws IOException {
        graph = SameDiff.fromFlatFile(file, false);
        for (SDVariable variable : graph.variables()) {
            if (isStored(variable) && variable.getArr() != null) {
                parameters.add(variable.getArr());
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
        for (SDVariable variable : graph.variables()) {
            if (variable.isPlaceHolder()) {
                placeholders.put(variable.name(), Arrays.asList(variable.dataType().name(), variable.placeholderShape()));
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
                "outputs", orEmpty(graph.outputs()), "losses", losses);
    }

    private static List<String> orEmpty(List<String> names) {
        return names == null ? List.of() : names;
    }

    @Override
    public List<INDArray> parameters() {
        return parameters;
    }

    /** The graph's op objects hold the state of a run, so runs take turns. */
    @Override
    public synchronized INDArray[] run(String[] names, INDArray[] inputs, String[] outputs) {
        Map<String, INDArray> feeds = new HashMap<>();
        for (int i = 0; i < names.length; i++) {
            feeds.put(names[i], inputs[i]);
        }
        Map<String, INDArray> results = graph.output(feeds, outputs);
        return Arrays.stream(outputs).map(results::get).toArray(INDArray[]::new);
    }
}
