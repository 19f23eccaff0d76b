package nd4jops.bridge;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Fits Python's values to Java's parameters, never losing more than a float's rounding. */
public final class Overloads {
    /** The types that a number can take, best first, and the cost of each. */
    private static final List<Class<?>> FOR_INTEGERS =
            List.of(long.class, int.class, short.class, byte.class, double.class, float.class);
    private static final List<Class<?>> FOR_FRACTIONS = List.of(double.class, float.class);
    private static final int VARARGS_COST = 100;

    private Overloads() {}

    /** Arguments in the types of some parameters, and how far they had to be bent. */
    public static final class Fit {
        public final List<Object> arguments = new ArrayList<>();
        public int cost;
    }

    /** The overload that fits best. Among equals it is the first. */
    static <T extends Executable> Optional<Map.Entry<T, Fit>> choose(List<T> overloads, List<Object> arguments) {
        return overloads.stream()
                .flatMap(overload -> fit(overload.getParameterTypes(), overload.isVarArgs(), arguments).stream()
                        .map(fit -> Map.entry(overload, fit)))
                .min(Comparator.comparingInt(choice -> choice.getValue().cost));
    }

    /** The methods that take an int in one overload and a long in another, which JPype cannot choose between. */
    static Set<String> ambiguous(Class<?> owner) {
        Set<String> names = taking(owner, int.class, int[].class);
        names.retainAll(taking(owner, long.class, long[].class));
        return names;
    }

    private static Set<String> taking(Class<?> owner, Class<?>... types) {
        return Arrays.stream(owner.getMethods())
                .filter(method -> !Collections.disjoint(Arrays.asList(method.getParameterTypes()), Arrays.asList(types)))
                .map(Method::getName).collect(Collectors.toCollection(HashSet::new));
    }

    public static Optional<Fit> fit(Class<?>[] types, boolean isVarArgs, List<Object> arguments) {
        Optional<Fit> plain = fit(types, arguments);
        int fixed = types.length - 1;
        if (plain.isPresent() || !isVarArgs || arguments.size() < fixed) {
            return plain;
        }
        List<Object> packed = new ArrayList<>(arguments.subList(0, fixed));
        packed.add(arguments.subList(fixed, arguments.size()));
        Optional<Fit> spread = fit(types, packed);
        spread.ifPresent(fit -> fit.cost += VARARGS_COST);
        return spread;
    }

    private static Optional<Fit> fit(Class<?>[] types, List<?> arguments) {
        Fit fit = new Fit();
        boolean fits = types.length == arguments.size();
        for (int i = 0; fits && i < types.length; i++) {
            fits = add(arguments.get(i), types[i], fit);
        }
        return fits ? Optional.of(fit) : Optional.empty();
    }

    private static boolean add(Object value, Class<?> type, Fit fit) {
        Class<?> primitive = MethodType.methodType(type).unwrap().returnType();
        Object converted = null;
        if (value instanceof Number && primitive.isPrimitive()) {
            int cost = (value instanceof Double ? FOR_FRACTIONS : FOR_INTEGERS).indexOf(primitive);
            converted = cost < 0 ? null : number((Number) value, primitive);
            fit.cost += cost;
        } else if (value == null || MethodType.methodType(type).wrap().returnType().isInstance(value)) {
            fit.cost += type == Object.class ? FOR_INTEGERS.size() : 0;
            return fit.arguments.add(value) && (value != null || !type.isPrimitive());
        } else if (value instanceof List && type.isArray()) {
            converted = array((List<?>) value, type.getComponentType(), fit);
        } else if (value instanceof INDArray && type.isArray()) {
            converted = Primitives.of((INDArray) value, type);
            fit.cost += Primitives.isExact((INDArray) value, type) ? 1 : 2;
        } else if (value instanceof String && primitive == char.class && ((String) value).length() == 1) {
            converted = ((String) value).charAt(0);
        } else if (value instanceof String && type.isEnum()) {
            converted = Arrays.stream(type.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(value)).findAny().orElse(null);
        }
        return converted != null && fit.arguments.add(converted);
    }

    private static Object array(List<?> items, Class<?> component, Fit fit) {
        Object array = Array.newInstance(component, items.size());
        int worst = 0;
        for (int i = 0; i < items.size(); i++) {
            Fit item = new Fit();
            if (!add(items.get(i), component, item)) {
                return null;
            }
            Array.set(array, i, item.arguments.get(0));
            worst = Math.max(worst, item.cost);
        }
        fit.cost += worst;
        return array;
    }

    static Number number(Number value, Class<?> type) {
        if (type == double.class) {
            return value.doubleValue();
        }
        if (type == float.class) {
            return value.floatValue();
        }
        Number narrowed = type == long.class ? (Number) value.longValue()
                : type == int.class ? (Number) value.intValue()
                : type == short.class ? (Number) value.shortValue() : (Number) value.byteValue();
        return narrowed.longValue() == value.longValue() ? narrowed : null;
    }
}
