package nd4jops.runner;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Overloads;
import nd4jops.bridge.Refusal;
import nd4jops.bridge.Request;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.indexing.conditions.Condition;

/** An op class with its constructor's arguments. */
class Recipe {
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
    Recipe(OpClass type, List<Object> arguments, boolean prefersArrays) {
        this.type = type;
        this.arguments = arguments;
        boolean wantsArrays = prefersArrays && !(type.isNd4js() && OpClass.HAS_UPDATE);
        this.single = choose(wantsArrays ? 1 : 0);
        this.pairwise = choose(wantsArrays ? 2 : 0);
        this.sample = construct(new Slice(Doubles.of(1, 1), 0, Slice.NO_Y, 2), !OpClass.HAS_UPDATE).op;
    }

    /** By reflection, since JavaOp is built only for the versions whose ops have an update. */
    static Recipe of(OpClass type, List<Object> arguments, boolean prefersArrays) throws ReflectiveOperationException {
        Class<?> kind = OpClass.HAS_UPDATE ? Class.forName("nd4jops.runner.JavaOp") : Recipe.class;
        return (Recipe) kind.getDeclaredConstructor(OpClass.class, List.class, boolean.class)
                .newInstance(type, arguments, prefersArrays);
    }

    /** Runs one of the bridge's commands on shared memory. Without an update there is only one. */
    Object run(String command, Doubles data, Request request) throws ReflectiveOperationException {
        if (!command.equals("execute")) {
            throw new Refusal(Refusal.Kind.UNSUPPORTED, "this ND4J version's ops have no update method to run.");
        }
        Slice first = new Slice(data, request.nextLong(), request.nextLong(), request.nextInt());
        try {
            Executioner.run(this, first, request.nextLong(), data, request.nextLong());
            return null;
        } catch (Refusal refusal) {
            throw refusal;
        } catch (RuntimeException failure) {
            throw new Refusal(Refusal.Kind.JAVA,
                    "ND4J's executioner, given " + type.type.getSimpleName() + ", threw " + blame(failure) + ".");
        }
    }

    private Choice choose(int wantedArrays) {
        Choice best = null;
        long lowest = Long.MAX_VALUE;
        for (Constructor<?> constructor : type.constructors()) {
            Class<?>[] free = OpClass.freeParameters(constructor).stream().map(Parameter::getType).toArray(Class<?>[]::new);
            boolean isVarArgs = constructor.isVarArgs()
                    && !OpClass.isSupplied(constructor.getParameters(), constructor.getParameterCount() - 1);
            Optional<Overloads.Fit> fit = Overloads.fit(free, isVarArgs, arguments);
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

    /** The executioner needs real arrays. For the runner, stand-ins save loading the native library. */
    final Instance construct(Slice slice, boolean isReal) {
        Choice choice = slice.isPairwise() ? pairwise : single;
        Parameter[] parameters = choice.constructor.getParameters();
        Iterator<Object> given = choice.arguments.iterator();
        List<SliceArray> arrays = new ArrayList<>();
        Object[] values = new Object[parameters.length];
        for (int i = 0; i < values.length; i++) {
            Class<?> wanted = parameters[i].getType();
            if (!OpClass.isSupplied(parameters, i)) {
                values[i] = given.next();
            } else if (wanted == int.class || wanted == long.class) {
                values[i] = OpClass.TAKES_DIMENSIONS ? 1 : slice.length; // A slice is a row.
            } else if (wanted != INDArray.class) {
                values[i] = wanted == boolean.class ? (Object) false : new int[0];
            } else if (arrays.isEmpty() || !OpClass.TAKES_DIMENSIONS) { // where a second array is the result
                SliceArray array = new SliceArray(slice, arrays.size() == 1);
                arrays.add(array);
                values[i] = isReal ? array.real() : array.array;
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
    final String blame(Throwable failure) {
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
                if (value instanceof Condition) {
                    works(() -> fields.putIfAbsent(field.getName(), ((Condition) value).getValue()));
                } else if (value instanceof Number && !field.isSynthetic() && !field.getName().equals("serialVersionUID")) {
                    fields.putIfAbsent(field.getName(), value);
                }
            }
        }
        List<Object> extraArgs = new ArrayList<>();
        works(() -> Arrays.stream(sample.extraArgs()).forEach(one -> extraArgs.add(((Number) one).doubleValue())));
        return Map.of("fields", fields, "kernel", kernel(), "extraArgs", extraArgs, "dimensions", fixedDimensions(),
                "byKernel", true, "forms", List.of("single"), "pairwise", false);
    }

    /** Those that its constructor chooses by itself, as they are for a matrix. */
    private List<Integer> fixedDimensions() {
        Parameter[] parameters = single.constructor.getParameters();
        boolean takesThem = IntStream.range(0, parameters.length).anyMatch(i -> OpClass.isSupplied(parameters, i)
                && List.of(int.class, int[].class).contains(parameters[i].getType()));
        if (!OpClass.TAKES_DIMENSIONS || takesThem) {
            return List.of();
        }
        try {
            INDArray dimensions = (INDArray) sample.getClass().getMethod("dimensions").invoke(sample);
            return dimensions == null || dimensions.length() == 0 ? List.of() : Arrays.stream(dimensions.data().asInt())
                    .filter(dimension -> dimension != Integer.MAX_VALUE).boxed().collect(Collectors.toList());
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** Its opNum, or -1 if that names no kernel. */
    final int kernel() {
        int[] number = {-1};
        works(() -> number[0] = sample.opNum());
        return number[0] > Executioner.LAST_INDEX ? -1 : Math.max(-1, number[0]);
    }

    /** Java makes an op declare every method, and an unwanted one throws. */
    static boolean works(Runnable call) {
        try {
            call.run();
            return true;
        } catch (RuntimeException refused) {
            return false;
        }
    }
}
