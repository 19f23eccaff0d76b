package nd4jops.runner;

import java.io.DataInputStream;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.IndexAccumulation;

/** A class that implements {@code IndexAccumulation}, and what can be told without running it. */
final class OpClass {
    static final boolean HAS_UPDATE = hasMethod("update");
    /** From 1.0.0-beta4 on, an op's constructor takes the dimensions, and no y or n. */
    static final boolean TAKES_DIMENSIONS = hasMethod("dimensions");

    final Class<? extends IndexAccumulation> type;

    OpClass(Class<? extends IndexAccumulation> type) {
        this.type = type;
    }

    private static boolean hasMethod(String name) {
        return Arrays.stream(IndexAccumulation.class.getMethods()).anyMatch(method -> method.getName().equals(name));
    }

    /** The one concrete op among some classes, or else the one with the preferred simple name. */
    static OpClass find(ClassLoader loader, String[] names, String preferred) {
        List<Class<? extends IndexAccumulation>> ops = new ArrayList<>();
        String trouble = "";
        for (String name : names) {
            try {
                Class<?> type = loader.loadClass(name);
                if (IndexAccumulation.class.isAssignableFrom(type) && !Modifier.isAbstract(type.getModifiers())
                        && !type.isAnonymousClass()) {
                    ops.add(type.asSubclass(IndexAccumulation.class));
                }
            } catch (ClassNotFoundException | LinkageError missing) {
                trouble = " (" + missing + ")";
            }
        }
        if (ops.stream().anyMatch(type -> type.getSimpleName().equals(preferred))) {
            ops.removeIf(type -> !type.getSimpleName().equals(preferred));
        }
        if (ops.isEmpty()) {
            throw new Refusal(Refusal.Kind.VALUE, "found no concrete class that implements IndexAccumulation"
                    + trouble + ". Extend BaseIndexAccumulation, or one of its subclasses.");
        }
        if (ops.size() > 1) {
            String choices = ops.stream().map(Class::getName).sorted().collect(Collectors.joining(", "));
            throw new Refusal(Refusal.Kind.VALUE, "found several ops: " + choices + ". Choose one with class_name.");
        }
        return new OpClass(ops.get(0));
    }

    boolean isNd4js() {
        return isNd4js(type);
    }

    private static boolean isNd4js(Class<?> type) {
        return type.getClassLoader() == null || type.getClassLoader() == IndexAccumulation.class.getClassLoader()
                && type.getName().startsWith("org.nd4j.");
    }

    /** The class and those of its ancestors that the user wrote. */
    List<Class<?>> ownClasses() {
        List<Class<?>> classes = new ArrayList<>(List.of(type));
        for (Class<?> parent = type.getSuperclass(); !isNd4js(parent); parent = parent.getSuperclass()) {
            classes.add(parent);
        }
        return classes;
    }

    boolean declares(String name) {
        return ownClasses().stream().flatMap(own -> Arrays.stream(own.getDeclaredMethods()))
                .anyMatch(method -> method.getName().equals(name));
    }

    boolean hasOwnMerge() {
        try {
            return !isNd4js(type.getMethod("combineSubResults", double.class, int.class, double.class, int.class)
                    .getDeclaringClass());
        } catch (NoSuchMethodException impossible) {
            throw new AssertionError(impossible);
        }
    }

    List<Constructor<?>> constructors() {
        return Arrays.stream(type.getDeclaredConstructors())
                .filter(constructor -> !constructor.isSynthetic() && !Modifier.isPrivate(constructor.getModifiers()))
                .filter(constructor -> Arrays.stream(constructor.getParameterTypes())
                        .noneMatch(parameter -> parameter.getSimpleName().equals("SameDiff")))
                .sorted(Comparator.comparing(Constructor::toString))
                .collect(Collectors.toList());
    }

    /**
     * Whether the runner fills this parameter: an array, the {@code n} that follows x and y, or what
     * later versions take in its place, {@code keepDims} and the dimensions.
     */
    static boolean isSupplied(Parameter[] parameters, int i) {
        Class<?> type = parameters[i].getType();
        if (TAKES_DIMENSIONS) {
            boolean isKeepDims = parameters[i].isNamePresent()
                    ? parameters[i].getName().equalsIgnoreCase("keepDims")
                    : i == parameters.length - 2 && parameters[i + 1].getType() == int[].class;
            return type == INDArray.class || type == int[].class && i == parameters.length - 1
                    || type == boolean.class && isKeepDims
                    || type == int.class && List.of("dimension", "dim", "axis").contains(parameters[i].getName());
        }
        if (i == 0 || parameters[i - 1].getType() != INDArray.class || type != long.class && type != int.class) {
            return type == INDArray.class;
        }
        return parameters[i].isNamePresent()
                ? parameters[i].getName().equals("n")
                : type == long.class && i > 1 && parameters[i - 2].getType() == INDArray.class;
    }

    /** The parameters that the user fills. */
    static List<Parameter> freeParameters(Constructor<?> constructor) {
        Parameter[] all = constructor.getParameters();
        return IntStream.range(0, all.length).filter(i -> !isSupplied(all, i)).mapToObj(i -> all[i])
                .collect(Collectors.toList());
    }

    Map<String, Object> describe() throws IOException {
        Set<Object> signatures = new LinkedHashSet<>();
        for (Constructor<?> constructor : constructors()) {
            signatures.add(freeParameters(constructor).stream()
                    .map(parameter -> List.of(parameter.getName(), parameter.getType().getSimpleName()))
                    .collect(Collectors.toList()));
        }
        Set<Number> constants = new LinkedHashSet<>();
        for (Class<?> own : ownClasses()) {
            readConstants(own, constants, new ArrayList<>());
        }
        return Map.of("name", type.getName(), "constructors", signatures, "constants", constants);
    }

    /** Whether it, or any class of the user's that it leads to, has a static field that is no constant. */
    boolean mayHaveStaticState() {
        List<Class<?>> reached = new ArrayList<>(List.of(type));
        try {
            for (int i = 0; i < reached.size(); i++) {
                Class<?> own = reached.get(i);
                if (isNd4js(own)) {
                    continue;
                }
                if (!Arrays.stream(own.getDeclaredFields()).allMatch(OpClass::isUnsharedOrConstant)) {
                    return true;
                }
                List<String> names = new ArrayList<>();
                readConstants(own, new LinkedHashSet<>(), names);
                for (String name : names) {
                    Class<?> other = Class.forName(name.replace('/', '.'), false, own.getClassLoader());
                    if (!other.isArray() && !reached.contains(other)) {
                        reached.add(other);
                    }
                }
            }
            return false;
        } catch (IOException | ClassNotFoundException | LinkageError unreadable) {
            return true;
        }
    }

    private static boolean isUnsharedOrConstant(Field field) {
        Class<?> held = field.getType();
        return !Modifier.isStatic(field.getModifiers()) || field.isSynthetic()
                || Modifier.isFinal(field.getModifiers()) && (held.isPrimitive() || held == String.class || held.isEnum());
    }

    /** Reads the numbers and the classes in a class file's constant pool (JVM specification, section 4.4). */
    private static void readConstants(Class<?> type, Set<Number> constants, List<String> classes) throws IOException {
        Map<Integer, String> texts = new HashMap<>();
        List<Integer> names = new ArrayList<>();
        String file = "/" + type.getName().replace('.', '/') + ".class";
        try (DataInputStream in = new DataInputStream(type.getResourceAsStream(file))) {
            in.readLong();
            for (int entry = 1, end = in.readUnsignedShort(); entry < end; entry++) {
                int tag = in.readUnsignedByte();
                switch (tag) {
                    case 1: texts.put(entry, in.readUTF()); break;
                    case 3: constants.add(in.readInt()); break;
                    case 4: constants.add(in.readFloat()); break;
                    case 5: constants.add(in.readLong()); entry++; break;
                    case 6: constants.add(in.readDouble()); entry++; break;
                    case 7: names.add(in.readUnsignedShort()); break;
                    case 8: case 16: case 19: case 20: in.readNBytes(2); break;
                    case 15: in.readNBytes(3); break;
                    default: in.readNBytes(4); break;
                }
            }
        }
        names.forEach(name -> classes.add(texts.get(name)));
    }
}
