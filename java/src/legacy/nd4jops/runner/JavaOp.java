package nd4jops.runner;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Overloads;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.IndexAccumulation;

/** An op class with its constructor's arguments. */
final class JavaOp {
    private static final double[] PROBES = {-1e9, -7.5, -1, 0, 0.25, 1, 3, 1e9};

    static final class Instance {
        final IndexAccumulation op;
        /** Whether its constructor read the slice, so that it cannot serve another. */
        final boolean wasBuiltFromData;

        Instance(IndexAccumulation op, boolean wasBuiltFromData) {
            this.op = op;
            this.wasBuiltFromData = wasBuiltFromData;
        }
    }

    final OpClass type;
    /** Built on two ones, for calls that have no data. */
    final IndexAccumulation sample;
    private final List<Object> arguments;
    private final Choice single;
    private final Choice pairwise;

    private static final class Choice {
        final Constructor<?> constructor;
        final List<Object> arguments;

        Choice(Constructor<?> constructor, List<Object> arguments) {
            this.constructor = constructor;
            this.arguments = arguments;
        }
    }

    /**
     * A constructor that takes arrays is preferred if {@code prefersArrays}, since that is the one
     * a Java program calls: the one without often leaves the fields unset.
     */
    JavaOp(OpClass type, List<Object> arguments, boolean prefersArrays) {
        this.type = type;
        this.arguments = arguments;
        boolean wantsArrays = prefersArrays && !type.isNd4js();
        this.single = choose(wantsArrays ? 1 : 0);
        this.pairwise = choose(wantsArrays ? 2 : 0);
        this.sample = construct(new Slice(Doubles.of(1, 1), 0, Slice.NO_Y, 2)).op;
    }

    private Choice choose(int wantedArrays) {
        Choice best = null;
        long lowest = Long.MAX_VALUE;
        for (Constructor<?> constructor : type.constructors()) {
            Class<?>[] free = OpClass.freeParameters(constructor).stream().map(Parameter::getType).toArray(Class<?>[]::new);
            Optional<Overloads.Fit> fit = Overloads.fit(free, constructor.isVarArgs(), arguments);
            long arrays = Arrays.stream(constructor.getParameterTypes()).filter(INDArray.class::equals).count();
            long distance = arrays == 0 && wantedArrays > 0 ? 9 : Math.abs(arrays - wantedArrays);
            if (fit.isPresent() && 10L * fit.get().cost + distance < lowest) {
                lowest = 10L * fit.get().cost + distance;
                best = new Choice(constructor, fit.get().arguments);
            }
        }
        if (best == null) {
            String choices = type.constructors().stream()
                    .map(constructor -> OpClass.freeParameters(constructor).stream()
                            .map(parameter -> parameter.getType().getSimpleName() + " " + parameter.getName())
                            .collect(Collectors.joining(", ", "(", ")")))
                    .distinct().collect(Collectors.joining(" or "));
            throw new Refusal(Refusal.Kind.TYPE, "no constructor of " + type.type.getSimpleName() + " takes the "
                    + "arguments " + arguments + ". Leaving out the arrays, it takes " + choices + ".");
        }
        best.constructor.setAccessible(true);
        return best;
    }

    Instance construct(Slice slice) {
        Choice choice = slice.isPairwise() ? pairwise : single;
        Parameter[] parameters = choice.constructor.getParameters();
        Iterator<Object> given = choice.arguments.iterator();
        List<SliceArray> arrays = new ArrayList<>();
        Object[] values = new Object[parameters.length];
        for (int i = 0; i < values.length; i++) {
            if (parameters[i].getType() == INDArray.class) {
                arrays.add(new SliceArray(slice, arrays.size() == 1));
                values[i] = arrays.get(arrays.size() - 1).array;
            } else {
                values[i] = OpClass.isSupplied(parameters, i) ? (Object) slice.length : given.next();
            }
        }
        try {
            IndexAccumulation op = (IndexAccumulation) choice.constructor.newInstance(values);
            return new Instance(op, arrays.stream().anyMatch(SliceArray::wasRead));
        } catch (InvocationTargetException failure) {
            throw new Refusal(Refusal.Kind.VALUE, "the constructor threw " + blame(failure.getCause()) + ".");
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** A failure with the line of the user's code that it came from. */
    String blame(Throwable failure) {
        for (StackTraceElement frame : failure.getStackTrace()) {
            if (type.ownClasses().stream().anyMatch(own -> frame.getClassName().startsWith(own.getName()))) {
                return Bridge.describe(failure) + " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")";
            }
        }
        return Bridge.describe(failure);
    }

    Map<String, Object> describe() throws IllegalAccessException {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (Class<?> own : type.ownClasses()) {
            for (Field field : own.getDeclaredFields()) {
                field.setAccessible(true);
                Object value = field.get(sample);
                if (value instanceof Number && !field.isSynthetic() && !field.getName().equals("serialVersionUID")) {
                    fields.putIfAbsent(field.getName(), value);
                }
            }
        }
        List<String> forms = new ArrayList<>();
        if (works(() -> sample.update(1.0, 0, 2.0, 1))) {
            forms.add("single");
        }
        if (works(() -> sample.update(1.0, 0, 2.0, 3.0, 1))) {
            forms.add("pairwise");
        }
        boolean isPairwise = forms.contains("pairwise") && (forms.size() == 1 || readsY());
        return Map.of("fields", fields, "forms", forms, "pairwise", isPairwise);
    }

    /** Java makes every op declare both forms; the unwanted one throws, or ignores y. */
    private static boolean works(Runnable call) {
        try {
            call.run();
            return true;
        } catch (RuntimeException refused) {
            return false;
        }
    }

    private boolean readsY() {
        for (double accum : PROBES) {
            for (double x : PROBES) {
                Set<Object> answers = new HashSet<>();
                for (double y : PROBES) {
                    works(() -> answers.add(List.of(sample.update(accum, -1, x, y, 1), sample.update(accum, 0, x, y, 1))));
                }
                if (answers.size() > 1) {
                    return true;
                }
            }
        }
        return false;
    }
}
