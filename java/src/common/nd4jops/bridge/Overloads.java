package nd4jops.bridge;

import java.io.File;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Executable;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Fits Python's values to Java's parameters, never losing more than a float's rounding. */
public final class Overloads {
    /** The types that a number can take, best first, and the cost of each. */
    static final List<Class<?>> FOR_INTEGERS =
            List.of(long.class, int.class, short.class, byte.class, double.class, float.class);
    static final List<Class<?>> FOR_FRACTIONS = List.of(double.class, float.class);
    private static final int OBJECT_COST = FOR_INTEGERS.size() + 2;
    private static final int VARARGS_COST = 100;

    private Overloads() {}

    /** Arguments in the types of some parameters, and how far they had to be bent. */
    public static final class Fit {
        public final List<Object> arguments = new ArrayList<>();
        public int cost;
    }

    /** The overload that fits best. Among equals it is the most specific, and then the first. */
    static <T extends Executable> Optional<Map.Entry<T, Fit>> choose(List<T> overloads, List<Object> arguments) {
        Comparator<Map.Entry<T, Fit>> byCost = Comparator.comparingInt(choice -> choice.getValue().cost);
        return overloads.stream()
                .flatMap(overload -> fit(typesOf(overload), overload.isVarArgs(), arguments).stream()
                        .map(fit -> Map.entry(overload, fit)))
                .min(byCost.thenComparingInt(choice -> -depth(choice.getKey().getParameterTypes())));
    }

    /** An inner class's constructor leaves its hidden parameter out of the generic ones. */
    private static Type[] typesOf(Executable overload) {
        return overload instanceof Method ? overload.getGenericParameterTypes() : overload.getParameterTypes();
    }

    /** A class has more ancestors than any of those has. */
    private static int depth(Class<?>... types) {
        return Arrays.stream(types).mapToInt(
                type -> type == null ? 0 : 1 + depth(type.getSuperclass()) + depth(type.getInterfaces())).sum();
    }

    private static Class<?> erased(Type type) {
        if (type instanceof ParameterizedType) {
            return erased(((ParameterizedType) type).getRawType());
        }
        if (type instanceof GenericArrayType) {
            return Array.newInstance(erased(((GenericArrayType) type).getGenericComponentType()), 0).getClass();
        }
        if (type instanceof WildcardType) {
            return erased(((WildcardType) type).getUpperBounds()[0]);
        }
        return type instanceof TypeVariable ? erased(((TypeVariable<?>) type).getBounds()[0]) : (Class<?>) type;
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

    public static Optional<Fit> fit(Type[] types, boolean isVarArgs, List<Object> arguments) {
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

    private static Optional<Fit> fit(Type[] types, List<?> arguments) {
        Fit fit = new Fit();
        boolean fits = types.length == arguments.size();
        for (int i = 0; fits && i < types.length; i++) {
            fits = add(arguments.get(i), types[i], fit);
        }
        return fits ? Optional.of(fit) : Optional.empty();
    }

    private static boolean add(Object value, Type generic, Fit fit) {
        Class<?> type = erased(generic);
        Class<?> primitive = MethodType.methodType(type).unwrap().returnType();
        Type[] parts = generic instanceof ParameterizedType ? ((ParameterizedType) generic).getActualTypeArguments() : new Type[0];
        Object converted = null;
        if (value instanceof Pending) {
            converted = ((Pending) value).as(type, fit);
            fit.cost += type == Object.class ? OBJECT_COST : 0;
        } else if (value instanceof Number && primitive.isPrimitive()) {
            int cost = (value instanceof Double || value instanceof Float ? FOR_FRACTIONS : FOR_INTEGERS).indexOf(primitive);
            converted = cost < 0 ? null : number((Number) value, primitive);
            fit.cost += cost;
        } else if (value instanceof ArrayList && parts.length == 1 && type.isAssignableFrom(ArrayList.class)) {
            converted = list((List<?>) value, parts[0], fit);
        } else if (value instanceof List && parts.length == 1 && type.isAssignableFrom(LinkedHashSet.class) && !type.isInstance(value)) {
            List<?> items = list((List<?>) value, parts[0], fit);
            converted = items == null ? null : new LinkedHashSet<>(items);
            fit.cost += 1;
        } else if (value instanceof LinkedHashMap && parts.length == 2 && type.isAssignableFrom(LinkedHashMap.class)) {
            converted = map((Map<?, ?>) value, parts, fit);
        } else if (value == null || MethodType.methodType(type).wrap().returnType().isInstance(value)) {
            fit.cost += type == Object.class ? OBJECT_COST : 0;
            return fit.arguments.add(Pending.settled(value)) && (value != null || !type.isPrimitive());
        } else if (value instanceof List && type.isArray()) {
            boolean isGeneric = generic instanceof GenericArrayType;
            converted = array((List<?>) value, isGeneric ? ((GenericArrayType) generic).getGenericComponentType() : type.getComponentType(), fit);
            fit.cost += 1;
        } else if (value instanceof INDArray && type.isArray()) {
            converted = Primitives.of((INDArray) value, type);
            fit.cost += Primitives.cost(Primitives.typeOf((INDArray) value), type);
        } else if (value instanceof String && (type == File.class || type == Path.class)) {
            converted = type == File.class ? new File((String) value) : Path.of((String) value);
            fit.cost += OBJECT_COST + 1;
        } else if (value instanceof String && primitive == char.class && ((String) value).length() == 1) {
            converted = ((String) value).charAt(0);
            fit.cost += 1;
        } else if (value instanceof String && type.isEnum()) {
            converted = Arrays.stream(type.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(value)).findAny().orElse(null);
            fit.cost += 2;
        }
        return converted != null && fit.arguments.add(converted);
    }

    /** Java would let a Long into a list of Integers, and then never find it there. A list that fits stays itself. */
    private static List<?> list(Collection<?> items, Type element, Fit fit) {
        List<?> given = items instanceof List ? (List<?>) items : new ArrayList<>(items);
        Object[] fitted = erased(element) == Object.class ? given.stream().map(Pending::settled).toArray()
                : (Object[]) array(given, element, fit);
        if (fitted == null) {
            return null;
        }
        return given.equals(Arrays.asList(fitted)) ? given : new ArrayList<>(Arrays.asList(fitted));
    }

    private static Map<?, ?> map(Map<?, ?> given, Type[] parts, Fit fit) {
        List<?> keys = list(given.keySet(), parts[0], fit);
        List<?> values = list(given.values(), parts[1], fit);
        if (keys == null || values == null) {
            return null;
        }
        Map<Object, Object> fitted = new LinkedHashMap<>();
        for (int i = 0; i < keys.size(); i++) {
            fitted.put(keys.get(i), values.get(i));
        }
        return fitted.equals(given) ? given : fitted;
    }

    private static Object array(List<?> items, Type component, Fit fit) {
        Object array = Array.newInstance(erased(component), items.size());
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
            return Float.isInfinite(value.floatValue()) && Double.isFinite(value.doubleValue()) ? null : value.floatValue();
        }
        Number narrowed = type == long.class ? (Number) value.longValue()
                : type == int.class ? (Number) value.intValue()
                : type == short.class ? (Number) value.shortValue() : (Number) value.byteValue();
        return narrowed.longValue() == value.longValue() ? narrowed : null;
    }
}
