package nd4jops.runner;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The x or y that an op's constructor gets: the current slice as a row vector. Most ops only ask
 * for its length, so a real array, which needs the native library, is made only if one asks more.
 */
final class SliceArray implements InvocationHandler {
    final INDArray array = (INDArray) Proxy.newProxyInstance(
            INDArray.class.getClassLoader(), new Class<?>[] {INDArray.class}, this);

    private final Slice slice;
    private final boolean isY;
    private INDArray real;
    private long realStart;

    SliceArray(Slice slice, boolean isY) {
        this.slice = slice;
        this.isY = isY && slice.isPairwise();
    }

    synchronized boolean wasRead() {
        return real != null;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        switch (method.getName()) {
            case "length":
                return slice.length;
            case "lengthLong":
                return (long) slice.length;
            default:
                try {
                    return method.invoke(real(), unwrap(arguments));
                } catch (InvocationTargetException failure) {
                    throw failure.getCause();
                }
        }
    }

    private static Object[] unwrap(Object[] arguments) {
        for (int i = 0; arguments != null && i < arguments.length; i++) {
            if (arguments[i] instanceof INDArray && Proxy.isProxyClass(arguments[i].getClass())) {
                arguments[i] = ((SliceArray) Proxy.getInvocationHandler(arguments[i])).real();
            }
        }
        return arguments;
    }

    synchronized INDArray real() {
        if (real == null || realStart != slice.start()) {
            double[] row = IntStream.range(0, slice.length).mapToDouble(isY ? slice::y : slice::x).toArray();
            real = Nd4j.create(row, new int[] {1, slice.length}, 'c');
            realStart = slice.start();
        }
        return real;
    }
}
