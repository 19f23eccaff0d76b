package nd4jops.legacy;

import nd4jops.bridge.Conditionals;
import nd4jops.bridge.Request;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.api.ops.impl.indexaccum.IAMax;
import org.nd4j.linalg.api.ops.impl.indexaccum.IAMin;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMin;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Runs the native ops of ND4J up to 1.0.0-beta3 as a Java program would. */
final class LegacyOps {
    private LegacyOps() {}

    /** No dimensions means the whole array. */
    static INDArray builtIn(String name, INDArray x, Request request) {
        int[] dimensions = request.nextInts();
        // On several threads these versions break ties at random, and 0.7.2 gives wrong indices,
        // so one is the default. OpenMP keeps this setting for each calling thread.
        NativeOpsHolder.getInstance().getDeviceNativeOps().setOmpNumThreads(Math.max(1, request.nextInt()));
        if (name.equals("cumsumMethod")) {
            return x.cumsum(dimensions.length == 0 ? Integer.MAX_VALUE : dimensions[0]);
        }
        IndexAccumulation op = create(name, x, request);
        if (dimensions.length > 0) {
            return Nd4j.getExecutioner().exec(op, dimensions);
        }
        return Nd4j.scalar((double) Nd4j.getExecutioner().execAndReturn(op).getFinalResult());
    }

    private static IndexAccumulation create(String name, INDArray x, Request request) {
        switch (name) {
            case "argmax":
                return new IMax(x);
            case "argmin":
                return new IMin(x);
            case "argamax":
                return new IAMax(x);
            case "argamin":
                return new IAMin(x);
            case "first_index":
                return match("FirstIndex", x, request);
            case "last_index":
                return match("LastIndex", x, request);
            default:
                throw new IllegalArgumentException("unknown op " + name);
        }
    }

    /** By reflection, since 0.7.2 lacks these two. */
    private static IndexAccumulation match(String className, INDArray x, Request request) {
        Condition condition = Conditionals.named(request.nextString(), request.nextDouble());
        try {
            return (IndexAccumulation) Class.forName(IMax.class.getPackageName() + "." + className)
                    .getConstructor(INDArray.class, Condition.class, double.class)
                    .newInstance(x, condition, request.nextDouble());
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }
}
