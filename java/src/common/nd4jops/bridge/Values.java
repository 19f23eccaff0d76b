package nd4jops.bridge;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The arguments of a user's method, arrays and Java objects included, and its result in the same pairs. */
final class Values extends Arguments {
    private final ArrayBridge bridge;
    private final ArrayBridge.Operands operands;
    private final List<Object> replies = new ArrayList<>();

    Values(ArrayBridge bridge, ArrayBridge.Operands operands) {
        super(operands.request);
        this.bridge = bridge;
        this.operands = operands;
    }

    @Override
    Object next(String kind) {
        switch (kind) {
            case "array":
                // A copy that Java owns, since the method may change it or keep it.
                return collectable(operands.nextArray().dup('c'));
            case "numbers":
                request.nextInt();
                return new Numbers(request.nextString(), request.nextLongs(), operands.nextAddress());
            case "java":
                return bridge.take(request.nextLong());
            default:
                return super.next(kind);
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
