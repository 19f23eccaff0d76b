package nd4jops.bridge;

import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What Python calls, the same way under JPype and Py4J. No method is overloaded, since Python's
 * numbers would make the choice ambiguous.
 */
public abstract class Bridge {
    private final Map<Long, Object> held = new ConcurrentHashMap<>();
    private final AtomicLong handles = new AtomicLong();
    private final Loader loader = new Loader(Bridge.class.getClassLoader());

    protected Bridge() {}

    /** Runs one {@link Request}. The reply is JSON: a result, or an error. */
    public final String call(String text) {
        Thread thread = Thread.currentThread();
        ClassLoader previous = thread.getContextClassLoader();
        // ND4J finds its back end through this loader, which in a joined JVM is not the usual one.
        thread.setContextClassLoader(loader);
        try {
            Request request = new Request(text);
            return "{\"result\":" + Json.of(run(request.nextString(), request)) + "}";
        } catch (Exception | Error failure) {
            Throwable cause = failure instanceof InvocationTargetException ? failure.getCause() : failure;
            if (cause instanceof Refusal) {
                return Json.of(Map.of("error", cause.getMessage(), "kind", ((Refusal) cause).kind));
            }
            return Json.of(Map.of("error", describe(failure), "kind", Refusal.Kind.JAVA));
        } finally {
            thread.setContextClassLoader(previous);
        }
    }

    /** Keeps an object until it is released, under a number that requests can carry. Never 0. */
    public final long hold(Object object) {
        long handle = handles.incrementAndGet();
        held.put(handle, object);
        return handle;
    }

    /** Hands a held object over to Python. */
    public final Object take(long handle) {
        return held.remove(handle);
    }

    /** Sees ND4J and every jar added since. */
    public final Loader loader() {
        return loader;
    }

    protected final <T> T held(long handle, Class<T> type) {
        return cast(held.get(handle), type);
    }

    protected final <T> T taken(long handle, Class<T> type) {
        return cast(take(handle), type);
    }

    private static <T> T cast(Object object, Class<T> type) {
        if (!type.isInstance(object)) {
            String found = object == null ? "a released object" : "a " + object.getClass().getName();
            throw new Refusal(Refusal.Kind.TYPE, "got " + found + " in place of a " + type.getName() + ".");
        }
        return type.cast(object);
    }

    /** Runs a command. Subclasses add their own, and pass the rest up. */
    protected Object run(String command, Request request) throws Exception {
        switch (command) {
            case "release":
                for (long handle : request.nextLongs()) {
                    Object object = take(handle);
                    if (object instanceof Runnable) {
                        ((Runnable) object).run();
                    }
                }
                return null;
            case "addJars":
                loader.add(request.nextStrings());
                return null;
            case "linkTarget":
                return Files.readSymbolicLink(Path.of(request.nextString()));
            case "initialize":
                Class.forName(request.nextString(), true, loader);
                return null;
            case "ambiguousMethods":
                return Overloads.ambiguous(loader.loadClass(request.nextString()));
            case "hasClass":
                return loader.has(request.nextString());
            default:
                throw new IllegalArgumentException("unknown command " + command);
        }
    }

    /** The messages of a failure and its causes, on one line. */
    public static String describe(Throwable failure) {
        StringBuilder text = new StringBuilder();
        int depth = 0;
        for (Throwable cause = failure; cause != null && depth++ < 8; cause = cause.getCause()) {
            String message = cause.getMessage() == null ? "" : cause.getMessage().strip();
            boolean isRepeat = !message.isEmpty() && text.indexOf(message) >= 0;
            if (!(cause instanceof InvocationTargetException) && !isRepeat) {
                text.append(text.length() == 0 ? "" : "; caused by ").append(cause.getClass().getSimpleName());
                text.append(message.isEmpty() ? "" : ": ").append(message);
            }
        }
        return text.toString();
    }
}
