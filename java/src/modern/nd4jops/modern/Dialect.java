package nd4jops.modern;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/** What the versions from 1.0.0-beta4 on spell differently, by reflection, so that one source suits all. */
public final class Dialect {
    private static final String INDEX_OPS = "org.nd4j.linalg.api.ops.impl.indexaccum.";
    /** Each op's class in the betas, and from M1 on. */
    private static final Map<String, Class<?>> EXTREMA = Map.of(
            "argmax", indexOp("IMax", "custom.ArgMax"), "argmin", indexOp("IMin", "custom.ArgMin"),
            "argamax", indexOp("IAMax", "custom.ArgAmax"), "argamin", indexOp("IAMin", "custom.ArgAmin"));
    /** Null before beta6. */
    private static final Method WAS_CLOSED = method(INDArray.class, "wasClosed");
    /** Null before beta7. */
    private static final Method SET_THREADS =
            method(find("org.nd4j.linalg.factory.Environment", Dialect.class.getClassLoader()), "setMaxMasterThreads", int.class);

    private Dialect() {}

    private interface Reflective<T> {
        T get() throws ReflectiveOperationException;
    }

    /**
     * Calls a static setter of a class loader, such as {@code DL4JClassLoading}'s. The betas have
     * none, and use the thread's loader.
     */
    public static void setLoader(String className, String setter, ClassLoader loader) {
        Method found = method(find(className, loader), setter, ClassLoader.class);
        if (found != null) {
            call(() -> found.invoke(null, loader));
        }
    }

    /** beta4 has no bfloat16, and no unsigned type wider than a byte. */
    static DataType type(String name) {
        try {
            return DataType.valueOf(name);
        } catch (IllegalArgumentException absent) {
            throw new Refusal(Refusal.Kind.UNSUPPORTED,
                    "this ND4J version has no type " + name + ". Convert the array, or use a later version.");
        }
    }

    static boolean wasClosed(INDArray array) {
        return WAS_CLOSED != null && (Boolean) call(() -> WAS_CLOSED.invoke(array));
    }

    static INDArray extremum(String name, INDArray x, int[] dimensions) {
        Class<?> type = EXTREMA.get(name);
        Object op = call(() -> {
            try {
                return type.getConstructor(INDArray[].class, INDArray[].class, boolean.class, int[].class)
                        .newInstance(new INDArray[] {x}, null, false, dimensions);
            } catch (NoSuchMethodException beforeM2) {
                return type.getConstructor(INDArray.class, int[].class).newInstance(x, dimensions);
            }
        });
        return op instanceof CustomOp ? Nd4j.exec((CustomOp) op)[0] : Nd4j.exec((Op) op);
    }

    /** The limit is global, so calls that set it take turns. */
    static synchronized INDArray onThreads(int threads, Supplier<INDArray> op) {
        Object environment = call(() -> SET_THREADS == null ? null : Nd4j.class.getMethod("getEnvironment").invoke(null));
        NativeOps natives = NativeOpsHolder.getInstance().getDeviceNativeOps();
        int usual = environment == null
                ? natives.ompGetMaxThreads()
                : (Integer) call(() -> SET_THREADS.getDeclaringClass().getMethod("maxMasterThreads").invoke(environment));
        IntConsumer limit = environment == null
                ? natives::setOmpNumThreads
                : count -> call(() -> SET_THREADS.invoke(environment, count));
        limit.accept(Math.min(threads, usual));
        try {
            return op.get();
        } finally {
            limit.accept(usual);
        }
    }

    private static Class<?> indexOp(String older, String newer) {
        Class<?> found = find(INDEX_OPS + older, Dialect.class.getClassLoader());
        return found != null ? found : find(INDEX_OPS + newer, Dialect.class.getClassLoader());
    }

    private static Class<?> find(String name, ClassLoader loader) {
        try {
            return Class.forName(name, false, loader);
        } catch (ClassNotFoundException absent) {
            return null;
        }
    }

    private static Method method(Class<?> type, String name, Class<?>... parameters) {
        try {
            return type == null ? null : type.getMethod(name, parameters);
        } catch (NoSuchMethodException absent) {
            return null;
        }
    }

    /** Throws what a direct call would have. */
    private static <T> T call(Reflective<T> action) {
        try {
            return action.get();
        } catch (ReflectiveOperationException failure) {
            if (failure instanceof InvocationTargetException && failure.getCause() instanceof RuntimeException) {
                throw (RuntimeException) failure.getCause();
            }
            throw new IllegalStateException(failure);
        }
    }
}
