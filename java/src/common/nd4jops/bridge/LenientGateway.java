package nd4jops.bridge;

import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.nd4j.linalg.api.ndarray.INDArray;
import py4j.CallbackClient;
import py4j.Gateway;
import py4j.GatewayServer;
import py4j.Protocol;
import py4j.Py4JException;
import py4j.Py4JJavaException;
import py4j.ReturnObject;
import py4j.reflection.ReflectionEngine;
import py4j.reflection.ReflectionUtil;

/** A Py4J gateway that takes varargs, and lists for arrays, as JPype does. */
final class LenientGateway extends Gateway {
    private static final ClassValue<Map<String, List<Method>>> METHODS = new ClassValue<>() {
        @Override
        protected Map<String, List<Method>> computeValue(Class<?> owner) {
            return Arrays.stream(owner.getMethods()).collect(Collectors.groupingBy(Method::getName));
        }
    };

    /** Py4J numbers objects from 0 in every JVM, so one from another JVM would pass for one of ours. */
    private final String suffix = "_" + Long.toHexString(ThreadLocalRandom.current().nextLong());

    LenientGateway(Bridge bridge) {
        // The server insists on a callback client, though Python never listens for it.
        super(bridge, new CallbackClient(GatewayServer.DEFAULT_PYTHON_PORT));
    }

    @Override
    protected String getNextObjectId() {
        return super.getNextObjectId() + suffix;
    }

    @Override
    public Object getObject(String id) {
        if (id.startsWith("o") && !id.contains(suffix)) {
            throw new Py4JException("An argument belongs to another JVM. Convert it with to_numpy and to_java.");
        }
        return super.getObject(id);
    }

    /** Python gives the objects so marked their own class, which NumPy can read. */
    @Override
    public String putNewObject(Object object) {
        String id = getNextObjectId() + (object instanceof INDArray ? "_INDArray" : "");
        putObject(id, object);
        return id;
    }

    @Override
    public ReturnObject invoke(String className, List<Object> arguments) {
        return retry(arguments, adapted -> super.invoke(className, adapted), () -> List.of(type(className).getConstructors()));
    }

    @Override
    public ReturnObject invoke(String name, String target, List<Object> arguments) {
        boolean isStatic = target.startsWith(Protocol.STATIC_PREFIX);
        Object receiver = isStatic ? null : getObject(target);
        if (!isStatic && receiver == null) {
            return super.invoke(name, target, arguments);
        }
        Class<?> owner = isStatic ? type(target.substring(Protocol.STATIC_PREFIX.length())) : receiver.getClass();
        List<Method> overloads = METHODS.get(owner).getOrDefault(name, List.of());
        // Py4J would take the erased form of a generic method, such as transform(Object), for the best.
        if (overloads.stream().anyMatch(Method::isBridge)) {
            List<Method> declared = overloads.stream().filter(m -> !m.isBridge()).collect(Collectors.toList());
            var choice = Overloads.choose(declared, arguments).filter(found -> found.getKey().trySetAccessible());
            if (choice.isPresent()) {
                return invokeExactly(choice.get().getKey(), receiver, choice.get().getValue().arguments);
            }
        }
        return retry(arguments, adapted -> super.invoke(name, target, adapted), () -> overloads);
    }

    private ReturnObject invokeExactly(Method method, Object receiver, List<Object> arguments) {
        try {
            Object result = method.invoke(receiver, arguments.toArray());
            return getReturnObject(method.getReturnType() == void.class ? ReflectionEngine.RETURN_VOID : result);
        } catch (InvocationTargetException thrownByTheCallee) {
            throw new Py4JJavaException(thrownByTheCallee.getCause());
        } catch (IllegalAccessException refused) {
            throw new Py4JException(refused);
        }
    }

    private static <T extends Executable> ReturnObject retry(
            List<Object> arguments, Function<List<Object>, ReturnObject> call, Supplier<List<T>> overloads) {
        try {
            return call.apply(arguments);
        } catch (Py4JJavaException thrownByTheCallee) {
            throw thrownByTheCallee;
        } catch (Py4JException noOverloadFits) {
            return call.apply(Overloads.choose(overloads.get(), arguments).orElseThrow(() -> noOverloadFits).getValue().arguments);
        }
    }

    private static Class<?> type(String name) {
        try {
            return ReflectionUtil.classForName(name);
        } catch (ClassNotFoundException missing) {
            throw new Py4JException(missing);
        }
    }
}
