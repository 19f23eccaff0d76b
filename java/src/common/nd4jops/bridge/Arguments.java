package nd4jops.bridge;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.indexing.conditions.And;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Not;
import org.nd4j.linalg.indexing.conditions.Or;

/** Reads the arguments of a user's method or constructor. Each is a pair: its kind, and its content. */
public class Arguments {
    final Request request;

    public Arguments(Request request) {
        this.request = request;
    }

    public final List<Object> nextList() {
        List<Object> items = new ArrayList<>();
        for (int left = request.nextInt(); left > 0; left--) {
            request.nextInt();
            items.add(next(request.nextString()));
        }
        return items;
    }

    Object next(String kind) {
        switch (kind) {
            case "bool":
                return request.nextBoolean();
            case "int":
                return request.nextLong();
            case "float":
                return request.nextDouble();
            case "str":
                return request.nextString();
            case "path":
                request.nextInt();
                return new PythonPath(request.nextString(), request.nextString());
            case "list":
                return nextList();
            case "map":
                List<Object> items = nextList();
                Map<Object, Object> map = new LinkedHashMap<>();
                for (int i = 0; i < items.size(); i += 2) {
                    map.put(items.get(i), items.get(i + 1));
                }
                return map;
            case "condition":
                request.nextInt();
                return Conditionals.named(request.nextString(), request.nextDouble());
            case "and":
                return new And(nextList().toArray(new Condition[0]));
            case "or":
                return new Or(nextList().toArray(new Condition[0]));
            case "not":
                return new Not((Condition) nextList().get(0));
            default:
                request.nextString();
                return null;
        }
    }
}
