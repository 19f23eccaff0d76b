package nd4jops.bridge;

import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Java's own arrays of numbers: from an INDArray, and to Python. */
final class Primitives {
    private static final Map<Class<?>, String> ND4J_TYPES = Map.of(
            double.class, "DOUBLE", float.class, "FLOAT", long.class, "LONG", int.class, "INT",
            short.class, "SHORT", byte.class, "BYTE", boolean.class, "BOOL");
    static final List<String> FLOATS = List.of("DOUBLE", "FLOAT", "HALF", "BFLOAT16");

    private Primitives() {}

    static boolean isArray(Object value) {
        return value.getClass().isArray() && ND4J_TYPES.containsKey(value.getClass().getComponentType());
    }

    static String typeOf(INDArray array) {
        return array.data() == null ? "" : array.data().dataType().name();
    }

    /** How far elements of the given ND4J type are bent to fill a Java array. */
    static int cost(String given, Class<?> type) {
        List<Class<?>> order = FLOATS.contains(given) ? Overloads.FOR_FRACTIONS : Overloads.FOR_INTEGERS;
        return given.equals(ND4J_TYPES.get(elementOf(type))) ? 1 : 2 + order.indexOf(elementOf(type));
    }

    private static Class<?> elementOf(Class<?> type) {
        return type.isArray() ? elementOf(type.getComponentType()) : type;
    }

    static Object of(INDArray array, Class<?> type) {
        int[] shape = new int[array.rank()];
        Arrays.setAll(shape, axis -> Math.toIntExact(array.size(axis)));
        if (array.length() == 0 && shape.length == 0) {
            return null;
        }
        return of(typeOf(array), shape, type, () -> array.dup('c').data().asDouble(), () -> longs(array.dup('c')));
    }

    /** The elements as a {@code double[][]} or the like; or null if the rank differs or a value would be lost. */
    static Object of(String given, int[] shape, Class<?> type, Supplier<double[]> doubles, Supplier<long[]> longs) {
        Class<?> element = elementOf(type);
        int rank = type.getName().lastIndexOf('[') + 1;
        // The old versions hold a vector as a row.
        boolean isRow = rank == 1 && shape.length == 2 && shape[0] == 1;
        if (!ND4J_TYPES.containsKey(element) || rank != shape.length && !isRow) {
            return null;
        }
        Object result = Array.newInstance(element, isRow ? new int[] {shape[1]} : shape);
        if (Arrays.stream(shape).allMatch(extent -> extent > 0)) {
            Object flat = element == double.class || element == float.class
                    ? floats(doubles.get(), given, element) : integers(longs, given, element);
            if (flat == null) {
                return null;
            }
            fill(result, flat, 0);
        }
        return result;
    }

    static long[] words(long address, int count) {
        long[] words = new long[count];
        if (count > 0) {
            new BytePointer(Region.pointer(address, (long) Long.BYTES * count)).asByteBuffer()
                    .order(ByteOrder.nativeOrder()).asLongBuffer().get(words);
        }
        return words;
    }

    private static long[] longs(INDArray dense) {
        int count = Math.toIntExact(dense.length());
        long[] values = dense.data().getElementSize() == Long.BYTES ? words(ArrayBridge.addressOf(dense), count)
                : IntStream.range(0, count).mapToLong(i -> (long) dense.data().getDouble(i)).toArray();
        Reference.reachabilityFence(dense);
        return values;
    }

    private static Object integers(Supplier<long[]> longs, String given, Class<?> element) {
        if (FLOATS.contains(given) || given.equals("BOOL") != (element == boolean.class)) {
            return null;
        }
        long[] values = longs.get();
        Object flat = Array.newInstance(element, values.length);
        for (int i = 0; i < values.length; i++) {
            Object narrowed = element == boolean.class ? (Object) (values[i] != 0) : Overloads.number(values[i], element);
            if (narrowed == null || values[i] < 0 && given.equals("UINT64")) {
                return null;
            }
            Array.set(flat, i, narrowed);
        }
        return flat;
    }

    static Object floats(double[] wide, String given, Class<?> element) {
        if (given.equals("UINT64")) { // ND4J reads them as signed.
            Arrays.setAll(wide, i -> wide[i] < 0 ? wide[i] + 0x1p64 : wide[i]);
        }
        if (element == double.class) {
            return wide;
        }
        float[] narrow = new float[wide.length];
        for (int i = 0; i < wide.length; i++) {
            narrow[i] = (float) wide[i];
            if (Float.isInfinite(narrow[i]) && Double.isFinite(wide[i])) {
                return null;
            }
        }
        return narrow;
    }

    /** Returns the position after the elements that it took. */
    private static int fill(Object target, Object flat, int start) {
        if (target instanceof Object[]) {
            for (Object row : (Object[]) target) {
                start = fill(row, flat, start);
            }
            return start;
        }
        System.arraycopy(flat, start, target, 0, Array.getLength(target));
        return start + Array.getLength(target);
    }

    /** The type's name, and the big-endian bytes in Base64. */
    static List<String> encode(Object array) {
        int count = Array.getLength(array);
        ByteBuffer bytes;
        if (array instanceof double[]) {
            (bytes = ByteBuffer.allocate(Double.BYTES * count)).asDoubleBuffer().put((double[]) array);
        } else if (array instanceof float[]) {
            (bytes = ByteBuffer.allocate(Float.BYTES * count)).asFloatBuffer().put((float[]) array);
        } else if (array instanceof long[]) {
            (bytes = ByteBuffer.allocate(Long.BYTES * count)).asLongBuffer().put((long[]) array);
        } else if (array instanceof int[]) {
            (bytes = ByteBuffer.allocate(Integer.BYTES * count)).asIntBuffer().put((int[]) array);
        } else if (array instanceof short[]) {
            (bytes = ByteBuffer.allocate(Short.BYTES * count)).asShortBuffer().put((short[]) array);
        } else if (array instanceof byte[]) {
            bytes = ByteBuffer.wrap((byte[]) array);
        } else {
            bytes = ByteBuffer.allocate(count);
            for (boolean flag : (boolean[]) array) {
                bytes.put((byte) (flag ? 1 : 0));
            }
        }
        return List.of(ND4J_TYPES.get(array.getClass().getComponentType()), Base64.getEncoder().encodeToString(bytes.array()));
    }
}
