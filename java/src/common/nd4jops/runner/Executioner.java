package nd4jops.runner;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseOp;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** Hands an op to ND4J's executioner, as a Java program does. That runs the kernel of its opNum. */
final class Executioner {
    /** The kernels' numbers. */
    static final int IAMAX = 2;
    static final int IAMIN = 3;
    static final int FIRST_INDEX = 4;
    static final int LAST_INDEX = 5;

    private Executioner() {}

    /** Reduces consecutive slices, each as a row of its own, writing a value and an index for each. */
    static void run(Recipe recipe, Slice slice, long count, Doubles results, long resultStart) {
        Nd4j.getExecutioner();
        // On several threads the older versions break ties at random, and 0.7.2 gives wrong indices.
        NativeOpsHolder.getInstance().getDeviceNativeOps().setOmpNumThreads(1);
        for (long i = 0; i < count; i++, slice.advance(1)) {
            int index = -1;
            double value = Double.NaN;
            if (slice.length > 0) {
                IndexAccumulation op = bound(recipe, slice);
                Number found = Nd4j.getExecutioner().execAndReturn(op).getFinalResult();
                index = found.intValue();
                if (index >= 0 && index < slice.length) {
                    value = op.opNum() == IAMAX || op.opNum() == IAMIN ? Math.abs(slice.x(index)) : slice.x(index);
                }
            }
            results.set(resultStart + i, value);
            results.set(resultStart + count + i, index);
        }
    }

    /** The op over a slice, which one whose constructor takes no array is given afterwards. */
    private static IndexAccumulation bound(Recipe recipe, Slice slice) {
        IndexAccumulation op = recipe.construct(slice, true).op;
        INDArray x = op.x() != null ? op.x() : new SliceArray(slice, false).real();
        try {
            if (OpClass.TAKES_DIMENSIONS) {
                op.setX(x);
                // Whatever the constructor chose: the caller's axis made the slices.
                op.getClass().getMethod("setDimensions", int[].class).invoke(op, (Object) new int[0]);
                Method define = BaseOp.class.getDeclaredMethod("defineDimensions", int[].class);
                define.setAccessible(true);
                define.invoke(op, (Object) new int[0]);
            } else if (op.x() == null) {
                IndexAccumulation.class.getMethod("init", INDArray.class, INDArray.class, INDArray.class, long.class)
                        .invoke(op, x, null, x, slice.length);
            }
        } catch (InvocationTargetException failure) {
            throw new Refusal(Refusal.Kind.JAVA, "giving the op its array threw " + recipe.blame(failure.getCause()) + ".");
        } catch (ReflectiveOperationException failure) {
            throw new Refusal(Refusal.Kind.TYPE, "the op has no constructor that takes its array. Add one.");
        }
        return op;
    }
}
