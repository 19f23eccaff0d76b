package nd4jops.runner;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Conditionals;
import nd4jops.bridge.Loader;
import nd4jops.bridge.Request;
import org.nd4j.linalg.indexing.conditions.And;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Not;
import org.nd4j.linalg.indexing.conditions.Or;

/** The bridge of a child JVM that hosts users' ops. It loads the native library only if needed. */
public final class RunnerBridge extends Bridge {
    public RunnerBridge() {}

    @Override
    protected Object run(String command, Request request) throws Exception {
        switch (command) {
            case "map":
                return hold(Doubles.map(request.nextString(), request.nextLong()));
            case "loadClass":
                // A loader each, so that two ops may share a name and an edited one can be loaded again.
                Loader own = new Loader(loader());
                own.add(request.nextStrings());
                OpClass type = OpClass.find(own, request.nextStrings(), request.nextString());
                return Map.of("class", type.describe(), "handle", hold(type));
            case "construct":
                Recipe op = Recipe.of(held(request.nextLong(), OpClass.class), nextValues(request), request.nextBoolean());
                return Map.of("op", op.describe(), "handle", hold(op));
            case "execute":
            case "reduce":
            case "calls":
                Doubles data = held(request.nextLong(), Doubles.class);
                return held(request.nextLong(), Recipe.class).run(command, data, request);
            default:
                return super.run(command, request);
        }
    }

    /** Constructor arguments, each preceded by its kind. */
    private static List<Object> nextValues(Request request) {
        List<Object> values = new ArrayList<>();
        for (int left = request.nextInt(); left > 0; left--) {
            values.add(nextValue(request));
        }
        return values;
    }

    private static Object nextValue(Request request) {
        switch (request.nextString()) {
            case "bool":
                return request.nextBoolean();
            case "int":
                return request.nextLong();
            case "float":
                return request.nextDouble();
            case "str":
                return request.nextString();
            case "list":
                return nextValues(request);
            case "condition":
                return Conditionals.named(request.nextString(), request.nextDouble());
            case "and":
                return new And(nextConditions(request));
            case "or":
                return new Or(nextConditions(request));
            case "not":
                return new Not(nextConditions(request)[0]);
            default:
                return null;
        }
    }

    private static Condition[] nextConditions(Request request) {
        return nextValues(request).toArray(new Condition[0]);
    }
}
