package nd4jops.modern;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import nd4jops.bridge.ArrayBridge.Operands;
import nd4jops.bridge.Request;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/** Runs any of ND4J's ops by its name. */
final class OpsByName {
    /** Their first output has to be their first input: they update the one, and ignore the other. */
    private static final Set<String> IN_PLACE = Set.of(
            "scatter_update", "scatterupdate", "encode_bitmap", "encode_threshold", "decode_bitmap", "decode_threshold");
    private static final Pattern RANDOM = Pattern.compile("random|dropout|multinomial", Pattern.CASE_INSENSITIVE);

    private OpsByName() {}

    /** The request's last field lists the inputs to copy even if their layout is plain. */
    static INDArray[] run(Operands operands, Consumer<INDArray> free) {
        Request request = operands.request;
        String name = request.nextString();
        INDArray[] given = operands.nextArrays();
        long[] integers = request.nextLongs();
        double[] floats = request.nextDoubles();
        long[] flags = request.nextLongs();
        int[] toCopy = request.nextInts();
        INDArray[] inputs = given.clone();
        try {
            for (int i = 0; i < inputs.length; i++) {
                boolean hasNumbers = !given[i].isEmpty() && given[i].dataType() != DataType.UTF8;
                if (hasNumbers && (Arrays.binarySearch(toCopy, i) >= 0 || !isPlain(given[i]))) {
                    inputs[i] = given[i].dup('c');
                }
            }
            // The builder counts arguments against a table that is wrong for some ops; the op checks too.
            DynamicCustomOp op = new DynamicCustomOp(name, inputs, null);
            op.addIArgument(integers);
            op.addTArgument(floats);
            Arrays.stream(flags).forEach(flag -> op.addBArgument(flag != 0));
            INDArray[] results = IN_PLACE.contains(name) && inputs.length > 0 ? runInPlace(op, inputs[0]) : Nd4j.exec(op);
            if (RANDOM.matcher(name).find()) {
                advanceRandomStates();
            }
            return results;
        } finally {
            for (int i = 0; i < inputs.length; i++) {
                if (inputs[i] != given[i]) {
                    free.accept(inputs[i]);
                }
            }
        }
    }

    /** The target is a copy of the user's array, which lasts only as long as the call. */
    private static INDArray[] runInPlace(DynamicCustomOp op, INDArray target) {
        List<LongShapeDescriptor> shapes = op.calculateOutputShape();
        op.addOutputArgument(target);
        shapes.stream().skip(1).forEach(shape -> op.addOutputArgument(Nd4j.create(shape)));
        INDArray[] results = Nd4j.exec(op);
        results[0] = target.dup('c');
        return results;
    }

    /** Some ops, such as split, read an array's buffer as if it were laid out like this. */
    private static boolean isPlain(INDArray array) {
        return !array.isView() && array.ordering() == 'c'
                && (array.rank() == 0 || Arrays.equals(array.stride(), Nd4j.getStrides(array.shape(), 'c')));
    }

    /** Runs an op with another JVM's random states. The last result is what they have become. */
    static INDArray[] runAsGuest(Operands operands, Consumer<INDArray> free) {
        setRandomStates(operands.request.nextLongs());
        INDArray[] outputs = run(operands, free);
        INDArray[] results = Arrays.copyOf(outputs, outputs.length + 1);
        results[outputs.length] = Nd4j.createFromArray(randomStates());
        return results;
    }

    static String[] readText(INDArray array) {
        String[] items = new String[Math.toIntExact(array.length())];
        Arrays.setAll(items, array::getString);
        return items;
    }

    static INDArray makeText(String[] items, long[] shape) {
        return items.length == 0 ? Nd4j.empty(DataType.UTF8) : Nd4j.create(Arrays.asList(items), shape, 'c');
    }

    /** An op draws from a copy of the generator, and so the next would draw the same numbers. */
    private static void advanceRandomStates() {
        long[] states = randomStates();
        SplittableRandom next = new SplittableRandom(31 * states[0] + states[1]);
        setRandomStates(new long[] {next.nextLong(), next.nextLong()});
    }

    static long[] randomStates() {
        Random random = Nd4j.getRandom();
        return new long[] {random.rootState(), random.nodeState()};
    }

    static void setRandomStates(long[] states) {
        Nd4j.getRandom().setStates(states[0], states[1]);
    }
}
