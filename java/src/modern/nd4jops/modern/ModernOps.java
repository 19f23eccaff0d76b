package nd4jops.modern;

import java.util.Arrays;
import java.util.function.Supplier;
import nd4jops.bridge.Conditionals;
import nd4jops.bridge.Request;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.indexaccum.FirstIndex;
import org.nd4j.linalg.api.ops.impl.indexaccum.LastIndex;
import org.nd4j.linalg.api.ops.impl.indexaccum.custom.ArgAmax;
import org.nd4j.linalg.api.ops.impl.indexaccum.custom.ArgAmin;
import org.nd4j.linalg.api.ops.impl.indexaccum.custom.ArgMax;
import org.nd4j.linalg.api.ops.impl.indexaccum.custom.ArgMin;
import org.nd4j.linalg.api.ops.impl.transforms.custom.CumProd;
import org.nd4j.linalg.api.ops.impl.transforms.custom.CumSum;
import org.nd4j.linalg.factory.Environment;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Condition;

/** Runs ND4J 1.0.0-M2.1's ops as a Java program would. */
final class ModernOps {
    private ModernOps() {}

    static INDArray[] byName(String name, INDArray[] inputs, Request request) {
        // The builder counts arguments against a table that is wrong for some ops; the op checks too.
        DynamicCustomOp op = new DynamicCustomOp(name, inputs, null);
        op.addIArgument(request.nextLongs());
        op.addTArgument(request.nextDoubles());
        Arrays.stream(request.nextLongs()).forEach(flag -> op.addBArgument(flag != 0));
        return Nd4j.exec(op);
    }

    /** No dimensions means the whole array, and 0 threads means ND4J's choice. */
    static INDArray builtIn(String name, INDArray x, Request request) {
        int[] dimensions = request.nextInts();
        int threads = request.nextInt();
        Supplier<INDArray> op = () -> run(name, x, dimensions, request);
        return threads == 0 ? op.get() : onThreads(threads, op);
    }

    /** The limit is global, so calls that set it take turns. */
    private static synchronized INDArray onThreads(int threads, Supplier<INDArray> op) {
        Environment environment = Nd4j.getEnvironment();
        int usual = environment.maxMasterThreads();
        environment.setMaxMasterThreads(Math.min(threads, usual));
        try {
            return op.get();
        } finally {
            environment.setMaxMasterThreads(usual);
        }
    }

    private static INDArray run(String name, INDArray x, int[] dimensions, Request request) {
        INDArray[] inputs = {x};
        switch (name) {
            case "argmax":
                return exec(new ArgMax(inputs, null, false, dimensions));
            case "argmin":
                return exec(new ArgMin(inputs, null, false, dimensions));
            case "argamax":
                return exec(new ArgAmax(inputs, null, false, dimensions));
            case "argamin":
                return exec(new ArgAmin(inputs, null, false, dimensions));
            case "first_index":
            case "last_index":
                Condition condition = Conditionals.named(request.nextString(), request.nextDouble());
                double eps = request.nextDouble();
                return Nd4j.getExecutioner().exec(name.equals("first_index")
                        ? new FirstIndex(x, condition, eps, dimensions)
                        : new LastIndex(x, condition, eps, dimensions));
            case "cumsum":
                return exec(new CumSum(x, null, request.nextBoolean(), request.nextBoolean(), dimensions));
            case "cumprod":
                return exec(new CumProd(x, null, request.nextBoolean(), request.nextBoolean(), dimensions));
            case "cumsumMethod":
                return x.cumsum(dimensions.length == 0 ? Integer.MAX_VALUE : dimensions[0]);
            default:
                throw new IllegalArgumentException("unknown op " + name);
        }
    }

    private static INDArray exec(CustomOp op) {
        return Nd4j.exec(op)[0];
    }
}
