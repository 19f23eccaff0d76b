package nd4jops.modern;

import java.util.function.Supplier;
import nd4jops.bridge.Conditionals;
import nd4jops.bridge.Request;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.indexaccum.FirstIndex;
import org.nd4j.linalg.api.ops.impl.indexaccum.LastIndex;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Condition;

/** Runs ND4J's ops as a Java program would. */
final class ModernOps {
    private ModernOps() {}

    /** No dimensions means the whole array, and 0 threads means ND4J's choice. */
    static INDArray builtIn(String name, INDArray x, Request request) {
        int[] dimensions = request.nextInts();
        int threads = request.nextInt();
        Supplier<INDArray> op = () -> run(name, x, dimensions, request);
        return threads == 0 ? op.get() : Dialect.onThreads(threads, op);
    }

    private static INDArray run(String name, INDArray x, int[] dimensions, Request request) {
        switch (name) {
            case "argmax":
            case "argmin":
            case "argamax":
            case "argamin":
                return Dialect.extremum(name, x, dimensions);
            case "first_index":
            case "last_index":
                Condition condition = Conditionals.named(request.nextString(), request.nextDouble());
                double eps = request.nextDouble();
                return Nd4j.getExecutioner().exec(name.equals("first_index")
                        ? new FirstIndex(x, condition, eps, dimensions)
                        : new LastIndex(x, condition, eps, dimensions));
            case "cumsum":
            case "cumprod":
                // By name, since before beta7 the classes cannot allocate their result.
                DynamicCustomOp scan = new DynamicCustomOp(name, new INDArray[] {x}, null);
                scan.addIArgument(request.nextBoolean() ? 1 : 0, request.nextBoolean() ? 1 : 0);
                scan.addIArgument(dimensions);
                return Nd4j.exec(scan)[0];
            case "cumsumMethod":
                return x.cumsum(dimensions.length == 0 ? Integer.MAX_VALUE : dimensions[0]);
            default:
                throw new IllegalArgumentException("unknown op " + name);
        }
    }
}
