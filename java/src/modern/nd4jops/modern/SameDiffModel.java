package nd4jops.modern;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.stream.Collectors;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Refusal;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.graph.FlatGraph;
import org.nd4j.graph.FlatVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.ScalarOp;

/** A SameDiff graph from a FlatBuffers file. */
public final class SameDiffModel implements Model {
    private static final int MOST_REMEMBERED = 1 << 16;

    private final SameDiff graph;
    /** Ops with the types and shapes of inputs on which they are safe, whatever the values. */
    private final Set<List<Object>> safe = new HashSet<>();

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

    /**
     * "placeholders" (name to type and shape, which is null if unknown), "ops" (each with its class,
     * inputs and outputs, in the order of computing), and the names of the "weights", "constants",
     * "outputs", "losses" and "texts", which are the variables that hold strings.
     */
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
            ops.add(List.of(op.getOp().getClass().getSimpleName(), orEmpty(op.getInputsToOp()), orEmpty(op.getOutputsOfOp())));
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

    @Override
    public synchronized void save(File file) {
        graph.save(file, false);
    }

    /** The graph's op objects hold the state of a run, so runs take turns. */
    @Override
    public synchronized INDArray[] run(Call call) {
        Map<String, INDArray> feeds = new HashMap<>();
        for (int i = 0; i < call.names.length; i++) {
            feeds.put(call.names[i], call.inputs[i]);
        }
        Listener guard = new BaseListener() {
            @Override
            public boolean isActive(Operation operation) {
                return true;
            }

            @Override
            public void preOpExecution(SameDiff running, At at, SameDiffOp op, OpContext context) {
                if (context != null) { // Control flow has none.
                    requireSafe(op, context, call.watch);
                }
            }
        };
        try {
            Map<String, INDArray> results = graph.output(feeds, List.of(guard), call.outputs);
            return Arrays.stream(call.outputs).map(results::get).toArray(INDArray[]::new);
        } catch (CancellationException stopped) {
            return new INDArray[0];
        }
    }

    private void requireSafe(SameDiffOp op, OpContext context, Watch watch) {
        List<INDArray> inputs = new ArrayList<>(context.getInputArrays());
        List<Object> outline = new ArrayList<>(List.of(op.getName()));
        inputs.forEach(x -> outline.add(x.dataType() + Arrays.toString(x.shape()) + x.isEmpty()));
        if (safe.contains(outline)) {
            return;
        }
        Object function = op.getOp();
        if (function instanceof ScalarOp && inputs.size() == 1) {
            inputs.add(((ScalarOp) function).scalar());
        }
        Map<String, Object> described = new HashMap<>(Map.of("name", op.getOp().opName(), "outputs", op.getOutputsOfOp(),
                "stored", orEmpty(op.getInputsToOp()).stream().map(name -> isStored(graph.getVariable(name))).toArray()));
        if (function instanceof CustomOp) {
            CustomOp custom = (CustomOp) function;
            described.put("arguments", List.of(custom.iArgs(), custom.tArgs(), custom.bArgs()));
        }
        Watch.Verdict verdict = watch == null ? Watch.Verdict.STOP : watch.ask(described, inputs);
        if (verdict == Watch.Verdict.STOP) {
            throw new CancellationException();
        }
        if (verdict == Watch.Verdict.SAFE_ON_THESE_SHAPES) {
            if (safe.size() == MOST_REMEMBERED) {
                safe.clear();
            }
            safe.add(outline);
        }
    }
}
