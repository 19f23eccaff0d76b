package nd4jops.legacy;

import java.lang.ref.Reference;
import java.lang.reflect.Method;
import java.util.Arrays;
import nd4jops.bridge.ArrayBridge;
import nd4jops.bridge.Layout;
import nd4jops.bridge.Pins;
import nd4jops.bridge.Refusal;
import nd4jops.bridge.Region;
import nd4jops.bridge.Request;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.indexer.DoubleIndexer;
import org.bytedeco.javacpp.indexer.FloatIndexer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.util.DataTypeUtil;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The bridge to ND4J up to 1.0.0-beta3, which holds one float type a process. */
public final class LegacyBridge extends ArrayBridge {
    /** Null before 0.9, which has no workspaces. */
    private static final Method DETACH = Arrays.stream(INDArray.class.getMethods())
            .filter(method -> method.getName().equals("detach")).findAny().orElse(null);

    public LegacyBridge() {}

    @Override
    protected void start() {
        Nd4j.getExecutioner();
        // 0.8.0 ignores the property. An ND4J that the user loaded keeps its type.
        boolean isOurs = Nd4j.class.getClassLoader() == LegacyBridge.class.getClassLoader();
        if (isOurs && "double".equals(System.getProperty("dtype")) && Nd4j.dataType() != DataBuffer.Type.DOUBLE) {
            DataTypeUtil.setDTypeForContext(DataBuffer.Type.DOUBLE);
        }
    }

    @Override
    protected Object run(String command, Request request) throws Exception {
        return command.equals("floatType") ? Nd4j.dataType().name() : super.run(command, request);
    }

    @Override
    protected INDArray[] compute(String command, Operands operands) {
        return new INDArray[] {LegacyOps.builtIn(command, operands.nextArray(), operands.request)};
    }

    @Override
    protected INDArray wrap(long address, Layout layout) {
        long span = layout.span();
        DataBuffer buffer;
        if (layout.type.equals("DOUBLE")) {
            DoublePointer pointer = new DoublePointer(Region.pointer(address, span));
            buffer = Nd4j.createBuffer(pointer, DataBuffer.Type.DOUBLE, span, DoubleIndexer.create(pointer));
        } else {
            FloatPointer pointer = new FloatPointer(Region.pointer(address, span));
            buffer = Nd4j.createBuffer(pointer, DataBuffer.Type.FLOAT, span, FloatIndexer.create(pointer));
        }
        return Nd4j.create(buffer, ints(layout.shape), ints(layout.strides), 0, layout.order());
    }

    private static int[] ints(long[] values) {
        return Arrays.stream(values).mapToInt(Math::toIntExact).toArray();
    }

    @Override
    protected Layout layoutOf(INDArray array) {
        return new Layout(array.data().dataType().name(), longs(array.shape()), longs(array.stride()));
    }

    private static long[] longs(int[] values) {
        return Arrays.stream(values).asLongStream().toArray();
    }

    /** The betas count in longs already. */
    private static long[] longs(long[] values) {
        return values;
    }

    @Override
    protected INDArray lasting(INDArray array) {
        if (array.isCompressed()) {
            return Nd4j.getCompressor().decompress(array);
        }
        try {
            // Outside a workspace this returns the array itself.
            return DETACH == null ? array : (INDArray) DETACH.invoke(array);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** These versions free memory only through the collector. */
    @Override
    protected void free(INDArray array) {
        Pins.pin(array.data(), null, array.lengthLong() * array.data().getElementSize());
    }

    @Override
    protected Runnable protect(INDArray array) {
        return () -> Reference.reachabilityFence(array);
    }

    @Override
    protected Region mapLarge(String file, long size) {
        throw new Refusal(Refusal.Kind.UNSUPPORTED, "this ND4J version cannot map more than 2 GiB in a child "
                + "JVM. Pass the array in parts, or use 1.0.0-M2.1.");
    }
}
