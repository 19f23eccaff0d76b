package nd4jops.bridge;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Java's own arrays of numbers: from an INDArray, and to Python. */
final class Primitives {
    private static final Map<Class<?>, String> ND4J_TYPES = Map.of(
            double.class, "DOUBLE", float.class, "FLOAT", long.class, "LONG", int.class, "INT",
            short.class, "SHORT", byte.class, "BYTE", boolean.class, "BOOL");
    private static final List<String> FLOATS = List.of("DOUBLE", "FLOAT", "HALF", "BFLOAT16");

    private Primitives() {}

    static boolean isArray(Object value) {
        return value.getClass().isArray() && ND4J_TYPES.containsKey(value.getClass().getComponentType());
    }

    static boolean isExact(INDArray array, Class<?> type) {
        return array.data() != null && array.data().dataType().name().equals(ND4J_TYPES.get(elementOf(type)));
    }

    static boolean holdsFloats(INDArray array) {
        return array.data() != null && FLOATS.contains(array.data().dataType().name());
    }

    static Class<?> elementOf(Class<?> type) {
        return type.isArray() ? elementOf(type.getComponentType()) : type;
    }

    /** The elements as a {@code double[][]} or the like; or null if the rank differs or a value would be lost. */
    static Object of(INDArray array, Class<?> type) {
        Class<?> element = elementOf(type);
        int rank = type.getName().lastIndexOf('[') + 1;
        // The old versions hold a vector as a row.
        boolean isRow = rank == 1 && array.rank() == 2 && array.size(0) == 1;
        if (!ND4J_TYPES.containsKey(element) || rank != array.rank() && !isRow) {
            return null;
        }
        int[] shape = new int[rank];
        Arrays.setAll(shape, axis -> Math.toIntExact(array.size(isRow ? 1 : axis)));
        Object result = Array.newInstance(element, shape);
        if (array.length() > 0) {
            Object flat = flat(array.dup('c'), element);
            if (flat == null) {
                return null;
            }
            fill(result, flat, 0);
        }
        return result;
    }

    private static Object flat(INDArray dense, Class<?> element) {
        String given = dense.data().dataType().name();
        if (element == double.class || element == float.class) {
            return floats(dense, given, element);
        }
        if (FLOATS.contains(given) || given.equals("BOOL") != (element == boolean.class)) {
            return null;
        }
        int count = Math.toIntExact(dense.length());
        long[] values = new long[count];
        if (dense.data().getElementSize() == Long.BYTES) {
            Region.pointer(ArrayBridge.addressOf(dense), (long) Long.BYTES * count).asByteBuffer()
                    .order(ByteOrder.nativeOrder()).asLongBuffer().get(values);
        } else {
            Arrays.setAll(values, i -> (long) dense.data().getDouble(i));
        }
        Object flat = Array.newInstance(element, count);
        for (int i = 0; i < count; i++) {
            Object narrowed = element == boolean.class ? (Object) (values[i] != 0) : Overloads.number(values[i], element);
            if (narrowed == null || values[i] < 0 && given.equals("UINT64")) {
                return null;
            }
            Array.set(flat, i, narrowed);
        }
        return flat;
    }

    private static Object floats(INDArray dense, String given, Class<?> element) {
        if (element == float.class && given.equals("FLOAT")) {
            return dense.data().asFloat();
        }
        double[] wide = dense.data().asDouble();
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
