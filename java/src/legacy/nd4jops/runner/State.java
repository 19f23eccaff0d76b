package nd4jops.runner;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.indexing.conditions.Condition;

/** What an op's own fields hold at one moment, to tell whether its {@code update} changes them. */
final class State {
    private State() {}

    static List<Object> of(OpClass type, Object op) {
        List<Object> state = new ArrayList<>();
        for (Class<?> own : type.ownClasses()) {
            for (Field field : own.getDeclaredFields()) {
                if (!field.isSynthetic() && !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible()) {
                    try {
                        state.add(snapshot(field.get(op)));
                    } catch (IllegalAccessException failure) {
                        throw new IllegalStateException(failure);
                    }
                }
            }
        }
        return state;
    }

    private static Object snapshot(Object value) {
        if (value == null || value instanceof Number || value instanceof CharSequence || value instanceof Boolean
                || value instanceof Character || value instanceof Enum) {
            return String.valueOf(value);
        }
        if (value.getClass().isArray() || value instanceof Collection || value instanceof Map) {
            return Arrays.deepHashCode(new Object[] {value});
        }
        // Any other object, such as a Random, may change unseen, and so never equals what it was.
        return value instanceof Condition || value instanceof INDArray ? System.identityHashCode(value) : new Object();
    }
}
