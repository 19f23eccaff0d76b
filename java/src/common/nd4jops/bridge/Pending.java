package nd4jops.bridge;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** An argument whose Java type waits for the parameter that it fills. */
interface Pending {
    /** The value in that type, adding its cost to the fit; or null if it cannot take that type. */
    Object as(Class<?> type, Overloads.Fit fit);

    /** The value where the parameter names no type of its own, as {@code Object} does. */
    Object usual();

    /** The same value with nothing pending in it. */
    static Object settled(Object value) {
        if (value instanceof Pending) {
            return ((Pending) value).usual();
        }
        if (!isIn(value)) {
            return value;
        }
        if (value instanceof List) {
            List<Object> items = new ArrayList<>((List<?>) value);
            items.replaceAll(Pending::settled);
            return items;
        }
        Map<Object, Object> map = new LinkedHashMap<>();
        ((Map<?, ?>) value).forEach((key, item) -> map.put(settled(key), settled(item)));
        return map;
    }

    private static boolean isIn(Object value) {
        if (value instanceof LinkedHashMap) {
            return ((Map<?, ?>) value).entrySet().stream().anyMatch(entry -> isIn(entry.getKey()) || isIn(entry.getValue()));
        }
        return value instanceof Pending || value instanceof ArrayList && ((List<?>) value).stream().anyMatch(Pending::isIn);
    }
}
