package nd4jops.bridge;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The arguments and the result of a user's method. Each travels as a pair: its kind, and its content. */
final class Values {
    private final ArrayBridge bridge;
    private final ArrayBridge.Operands operands;
    private final Request request;
    private final List<Object> replies = new ArrayList<>();

    Values(ArrayBridge bridge, ArrayBridge.Operands operands) {
        this.bridge = bridge;
        this.operands = operands;
        this.request = operands.request;
    }

    List<Object> nextList() {
        List<Object> items = new ArrayList<>();
        for (int left = request.nextInt(); left > 0; left--) {
            items.add(next());
        }
        return items;
    }

    private Object next() {
        request.nextInt();
        switch (request.nextString()) {
            case "array":
                // A copy that Java owns, since the method may change it or keep it.
                return collectable(operands.nextArray().dup('c'));
            case "numbers":
                request.nextInt();
                return new Numbers(request.nextString(), request.nextLongs(), operands.nextAddress());
            case "path":
                request.nextInt();
                return new PythonPath(request.nextString(), request.nextString());
            case "java":
                return bridge.take(request.nextLong());
            case "list":
                return nextList();
            case "map":
                List<Object> items = nextList();
                Map<Object, Object> map = new LinkedHashMap<>();
                for (int i = 0; i < items.size(); i += 2) {
                    map.put(items.get(i), items.get(i + 1));
                }
                return map;
            case "bool":
                return request.nextBoolean();
            case "int":
                return request.nextLong();
            case "float":
                return request.nextDouble();
            case "str":
                return request.nextString();
            default:
                request.nextString();
                return null;
        }
    }

    /** Only the collector can free it, and so must hear of its size. */
    private INDArray collectable(INDArray array) {
        Pins.pin(new Object(), null, bridge.byteSize(array));
        return array;
    }

    /** The result's arrays, and then the result, which names them by position. */
    List<Object> reply(Object result) {
        Object value = describe(result);
        replies.add(Map.of("value", value));
        return replies;
    }

    private static boolean holdsStrings(INDArray array) {
        return array.data() != null && array.data().dataType().name().equals("UTF8");
    }

    private List<Object> describe(Object value) {
        if (value instanceof INDArray && !holdsStrings((INDArray) value)) {
            replies.add(operands.giveOrCopy(collectable(bridge.lasting((INDArray) value)), false));
            return List.of("array", replies.size() - 1);
        }
        if (value instanceof Optional) {
            return describe(((Optional<?>) value).orElse(null));
        }
        if (value instanceof Enum) {
            return describe(((Enum<?>) value).name());
        }
        boolean isNumber = value instanceof Number && value.getClass().getName().startsWith("java.")
                && !(value instanceof BigDecimal);
        if (value == null || isNumber || value instanceof Boolean || value instanceof String || value instanceof Character) {
            return Arrays.asList("plain", value);
        }
        if (Primitives.isArray(value)) {
            return List.of("numbers", Primitives.encode(value));
        }
        if (value instanceof Map) {
            List<Object> items = new ArrayList<>();
            ((Map<?, ?>) value).forEach((key, item) -> items.add(List.of(describe(key), describe(item))));
            return List.of("map", items);
        }
        if (value instanceof Object[] || value instanceof Collection) {
            List<Object> items = new ArrayList<>();
            for (Object item : value instanceof Object[] ? (Object[]) value : ((Collection<?>) value).toArray()) {
                items.add(describe(item));
            }
            // The name of a class such as double[][] has no semicolon.
            boolean isTable = value instanceof Object[] && !value.getClass().getName().endsWith(";");
            return List.of(isTable ? "table" : "list", items);
        }
        return List.of("java", bridge.hold(value));
    }
}
