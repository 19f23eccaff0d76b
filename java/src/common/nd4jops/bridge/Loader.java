package nd4jops.bridge;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

/** A class path that can grow after the JVM has started. */
public final class Loader extends URLClassLoader {
    private boolean isFirst;

    public Loader(ClassLoader parent) {
        super(new URL[0], parent);
    }

    public void add(String[] jars) throws MalformedURLException {
        for (String jar : jars) {
            addURL(Path.of(jar).toUri().toURL());
        }
    }

    /** Their classes hide the parent's, so that an edited source replaces an older build of itself. */
    void addFirst(String[] jars) throws MalformedURLException {
        isFirst = true;
        add(jars);
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!isFirst || findResource(name.replace('.', '/') + ".class") == null) {
            return super.loadClass(name, resolve);
        }
        synchronized (getClassLoadingLock(name)) {
            Class<?> loaded = findLoadedClass(name);
            return loaded == null ? findClass(name) : loaded;
        }
    }

    boolean has(String name) {
        return getResource(name.replace('.', '/') + ".class") != null;
    }

    /**
     * Makes Py4J look here for the classes that it does not find otherwise. It goes by reflection
     * because a user's gateway has its own Py4J, which this class cannot see.
     */
    public void serve(Class<?> reflectionUtil) throws ReflectiveOperationException {
        Method getter = reflectionUtil.getMethod("getClassLoadingStrategy");
        Class<?> strategy = getter.getReturnType();
        Object usual = getter.invoke(null);
        Object extended = Proxy.newProxyInstance(
                strategy.getClassLoader(), new Class<?>[] {strategy}, (proxy, method, arguments) -> {
                    try {
                        return method.invoke(usual, arguments);
                    } catch (InvocationTargetException failure) {
                        if (failure.getCause() instanceof ClassNotFoundException) {
                            return Class.forName((String) arguments[0], true, this);
                        }
                        throw failure.getCause();
                    }
                });
        reflectionUtil.getMethod("setClassLoadingStrategy", strategy).invoke(null, extended);
    }
}
