package nd4jops.bridge;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.MalformedURLException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The overloads of one method of a user's class or object. */
final class UsersMethod {
    /** A source's functions share its classes, and so its static fields. An edit gives it another jar. */
    private static final Map<List<String>, Loader> LOADERS = new ConcurrentHashMap<>();

    private final Class<?> owner;
    private final String name;
    private final List<Method> overloads;
    /** Those that are not public, which serve only where no public one fits. */
    private final List<Method> hidden;
    private Object receiver;

    private UsersMethod(Class<?> owner, Object receiver, String name) {
        this.owner = owner;
        this.receiver = receiver;
        this.name = owner.getSimpleName() + "." + name;
        // Reflection's own order differs from run to run.
        this.overloads = methodsOf(owner)
                .filter(method -> method.getName().equals(name) && method.trySetAccessible())
                .sorted(Comparator.comparing(Method::isBridge).thenComparing(Method::toString))
                .collect(Collectors.toList());
        Set<List<Class<?>>> seen = new HashSet<>();
        this.hidden = hiddenMethodsOf(owner)
                .filter(method -> method.getName().equals(name) && seen.add(List.of(method.getParameterTypes())))
                .filter(Method::trySetAccessible)
                .sorted(Comparator.comparing(Method::toString))
                .collect(Collectors.toList());
        if (overloads.isEmpty() && hidden.isEmpty()) {
            String others = Stream.concat(Arrays.stream(owner.getMethods()), hiddenMethodsOf(owner))
                    .filter(method -> method.getDeclaringClass() != Object.class)
                    .map(Method::getName).distinct().sorted().limit(12).collect(Collectors.joining(", "));
            throw new Refusal(Refusal.Kind.VALUE, owner.getName() + " has no method " + name + ". It has "
                    + (others.isEmpty() ? "none" : others) + ".");
        }
    }

    /** Those that are not public, a subclass's first. Java's own classes do not open theirs. */
    private static Stream<Method> hiddenMethodsOf(Class<?> type) {
        if (type == null || type.getModule().isNamed()) {
            return Stream.empty();
        }
        Stream<Method> own;
        try {
            own = Arrays.stream(type.getDeclaredMethods());
        } catch (NoClassDefFoundError missing) { // The public ones may do without that class.
            own = Stream.empty();
        }
        return Stream.concat(own.filter(method -> !Modifier.isPublic(method.getModifiers()) && !method.isSynthetic()),
                hiddenMethodsOf(type.getSuperclass()));
    }

    /** A class of Java's own that is not public can be called only through its interfaces. */
    private static Stream<Method> methodsOf(Class<?> type) {
        Stream<Method> own = Arrays.stream(type.getMethods());
        return Modifier.isPublic(type.getModifiers()) || !type.getModule().isNamed() ? own
                : Stream.concat(own, Stream.concat(Arrays.stream(type.getInterfaces()), Stream.ofNullable(type.getSuperclass()))
                        .flatMap(UsersMethod::methodsOf)).distinct();
    }

    /** The request has the method's name, an object's handle or 0, a class's name, and jars that only it sees. */
    static UsersMethod find(Bridge bridge, Request request) throws ClassNotFoundException, MalformedURLException {
        String name = request.nextString();
        Object receiver = bridge.take(request.nextLong());
        String className = request.nextString();
        String[] jars = request.nextStrings();
        Loader fresh = new Loader(bridge.loader());
        fresh.addFirst(jars);
        Loader loader = LOADERS.computeIfAbsent(List.of(jars), key -> fresh);
        try {
            return new UsersMethod(receiver == null ? loader.loadClass(className) : receiver.getClass(), receiver, name);
        } catch (LinkageError failure) {
            throw explain(className, failure);
        }
    }

    Object call(List<Object> arguments) {
        Map.Entry<Method, Overloads.Fit> choice = Overloads.choose(overloads, arguments)
                .or(() -> Overloads.choose(hidden, arguments)).orElseThrow(() -> misfit(arguments));
        Method method = choice.getKey();
        try {
            return method.invoke(Modifier.isStatic(method.getModifiers()) ? null : receiver(), choice.getValue().arguments.toArray());
        } catch (InvocationTargetException failure) {
            throw explain(name, failure.getCause());
        } catch (ReflectiveOperationException | LinkageError failure) {
            throw explain(name, failure);
        }
    }

    private synchronized Object receiver() throws ReflectiveOperationException {
        if (receiver == null) {
            Constructor<?> plain = Arrays.stream(owner.getDeclaredConstructors())
                    .filter(made -> made.getParameterCount() == 0 && made.trySetAccessible()).findAny()
                    .orElseThrow(() -> new Refusal(Refusal.Kind.VALUE, name + " is not static, and its class has no constructor "
                            + "without arguments. Make an object with java_class, and pass that in place of the class."));
            receiver = plain.newInstance();
        }
        return receiver;
    }

    private Refusal misfit(List<Object> arguments) {
        String given = arguments.stream().map(UsersMethod::kindOf).collect(Collectors.joining(", "));
        String taken = Stream.concat(overloads.stream(), hidden.stream()).filter(method -> !method.isBridge())
                .map(method -> Arrays.stream(method.getParameterTypes()).map(Class::getSimpleName)
                        .collect(Collectors.joining(", ", "(", ")")))
                .collect(Collectors.joining(" or "));
        return new Refusal(Refusal.Kind.TYPE, name + " cannot take (" + given + "). Pass " + taken + ".");
    }

    private static String kindOf(Object value) {
        if (value instanceof INDArray) {
            return "an array of rank " + ((INDArray) value).rank();
        }
        if (value instanceof Pending) {
            return value instanceof Numbers ? value.toString() : "a path";
        }
        return value == null ? "null" : value instanceof List ? "a list" : value.getClass().getSimpleName();
    }

    private static Refusal explain(String what, Throwable failure) {
        String message = String.valueOf(failure.getMessage()).replace('/', '.');
        boolean isMissing = failure instanceof NoClassDefFoundError && !message.contains(" ");
        if ((isMissing || failure instanceof IncompatibleClassChangeError) && message.matches("(?s).*org\\.(nd4j|deeplearning4j)\\..*")) {
            return new Refusal(Refusal.Kind.JAVA, what + " needs " + message + ", which this ND4J and DL4J lack. Connect to the "
                    + "version that it was built with, and put any other module of theirs on the class path.");
        }
        if (isMissing) {
            return new Refusal(Refusal.Kind.JAVA, what + " needs the class " + message + ". Add its jar to classpath= or maven=.");
        }
        String place = Arrays.stream(failure.getStackTrace())
                .filter(frame -> !frame.getClassName().matches("(java|jdk|sun|nd4jops|py4j|org\\.(nd4j|deeplearning4j|jpype|apache|bytedeco))\\..*"))
                .findFirst().map(frame -> " at " + frame.getFileName() + ":" + frame.getLineNumber()).orElse("");
        return new Refusal(Refusal.Kind.JAVA, what + " threw" + place + ": " + Bridge.describe(failure));
    }
}
