package nd4jops.runner;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.complex.IComplexNumber;
import org.nd4j.linalg.cpu.nativecpu.complex.ComplexDouble;

/**
 * Calls one method of an op on many rows of arguments, so that it can be compared with a port call
 * by call. A complex number or a pair takes two columns, and so does every result.
 */
final class Calls {
    private final JavaOp op;
    private final Method method;
    private final Doubles data;
    private long position;

    Calls(JavaOp op, String name, String signature, Doubles data) {
        this.op = op;
        this.data = data;
        this.method = Arrays.stream(op.type.type.getMethods())
                .filter(candidate -> candidate.getName().equals(name))
                .filter(candidate -> signature.equals(
                        Arrays.stream(candidate.getParameterTypes()).map(Calls::kind).collect(Collectors.joining(","))))
                // A public method of a parent that is not public is seen only through its bridge.
                .min(Comparator.comparing(Method::isBridge))
                .orElseThrow(() -> new Refusal(Refusal.Kind.TYPE,
                        op.type.type.getSimpleName() + " has no public method " + name + "(" + signature + ")."));
        method.setAccessible(true);
    }

    private static String kind(Class<?> type) {
        if (IComplexNumber.class.isAssignableFrom(type)) {
            return "complex";
        }
        // The two ND4J versions use different classes of this name.
        return type.getSimpleName().equals("Pair") ? "pair" : type.getSimpleName();
    }

    /** Replies with the kind of the results, and what each failed row threw. */
    Map<String, Object> run(long argumentStart, int rows, long resultStart) throws ReflectiveOperationException {
        Class<?>[] types = method.getParameterTypes();
        Map<Integer, String> errors = new TreeMap<>();
        position = argumentStart;
        for (int row = 0; row < rows; row++) {
            Object[] arguments = new Object[types.length];
            for (int i = 0; i < types.length; i++) {
                arguments[i] = next(types[i]);
            }
            double[] result = {0, 0};
            try {
                Object returned = method.invoke(op.sample, arguments);
                if (returned == null) {
                    errors.put(row, "returned null");
                } else {
                    result = columns(returned);
                }
            } catch (InvocationTargetException failure) {
                errors.put(row, op.blame(failure.getCause()));
            }
            data.set(resultStart + 2L * row, result[0]);
            data.set(resultStart + 2L * row + 1, result[1]);
        }
        return Map.of("kind", kind(method.getReturnType()), "errors", errors);
    }

    private Object next(Class<?> type) throws ReflectiveOperationException {
        double value = data.get(position++);
        switch (kind(type)) {
            case "double":
                return value;
            case "float":
                return (float) value;
            case "long":
                return (long) value;
            case "int":
                return (int) value;
            case "boolean":
                return value != 0;
            case "complex":
                return new ComplexDouble(value, data.get(position++));
            case "pair":
                return type.getConstructor(Object.class, Object.class).newInstance(value, (int) data.get(position++));
            default:
                throw new Refusal(Refusal.Kind.TYPE, "cannot pass a " + type.getName() + " to " + method.getName() + ".");
        }
    }

    private static double[] columns(Object value) throws ReflectiveOperationException {
        if (value instanceof Long) {
            // In two halves, since a double holds only 53 bits.
            return new double[] {(Long) value & 0xFFFFFFFFL, (Long) value >> 32};
        }
        if (value instanceof IComplexNumber) {
            IComplexNumber number = (IComplexNumber) value;
            return new double[] {number.realComponent().doubleValue(), number.imaginaryComponent().doubleValue()};
        }
        if (value instanceof Number) {
            return new double[] {((Number) value).doubleValue(), 0};
        }
        if (value instanceof Boolean) {
            return new double[] {(Boolean) value ? 1 : 0, 0};
        }
        return new double[] {
            ((Number) value.getClass().getMethod("getFirst").invoke(value)).doubleValue(),
            ((Number) value.getClass().getMethod("getSecond").invoke(value)).doubleValue(),
        };
    }
}
