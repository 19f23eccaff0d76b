package nd4jops.bridge;

import java.lang.reflect.Executable;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Supplier;
import py4j.CallbackClient;
import py4j.Gateway;
import py4j.GatewayServer;
import py4j.Protocol;
import py4j.Py4JException;
import py4j.Py4JJavaException;
import py4j.ReturnObject;
import py4j.reflection.ReflectionUtil;

/** A Py4J gateway that takes varargs, and lists for arrays, as JPype does. */
final class LenientGateway extends Gateway {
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
        if (id.startsWith("o") && !id.endsWith(suffix)) {
            throw new Py4JException("An argument belongs to another JVM. Convert it with to_numpy and to_java.");
        }
        return super.getObject(id);
    }

    @Override
    public ReturnObject invoke(String className, List<Object> arguments) {
        return retry(arguments, adapted -> super.invoke(className, adapted), () -> type(className).getConstructors());
    }

    @Override
    public ReturnObject invoke(String name, String target, List<Object> arguments) {
        return retry(arguments, adapted -> super.invoke(name, target, adapted), () -> {
            Class<?> owner = target.startsWith(Protocol.STATIC_PREFIX)
                    ? type(target.substring(Protocol.STATIC_PREFIX.length()))
                    : getObject(target).getClass();
            return Arrays.stream(owner.getMethods()).filter(m -> m.getName().equals(name)).toArray(Executable[]::new);
        });
    }

    private static ReturnObject retry(
            List<Object> arguments, Function<List<Object>, ReturnObject> call, Supplier<Executable[]> overloads) {
        try {
            return call.apply(arguments);
        } catch (Py4JJavaException thrownByTheCallee) {
            throw thrownByTheCallee;
        } catch (Py4JException noOverloadFits) {
            return call.apply(Overloads.adapt(overloads.get(), arguments).orElseThrow(() -> noOverloadFits));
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
