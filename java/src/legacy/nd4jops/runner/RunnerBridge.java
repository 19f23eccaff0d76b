package nd4jops.runner;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Conditionals;
import nd4jops.bridge.Loader;
import nd4jops.bridge.Refusal;
import nd4jops.bridge.Request;

/** The bridge of a child JVM that hosts users' ops. It loads no native library unless they do. */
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
                JavaOp op = new JavaOp(held(request.nextLong(), OpClass.class), nextValues(request), request.nextBoolean());
                return Map.of("op", op.describe(), "handle", hold(op));
            case "reduce":
                reduce(held(request.nextLong(), Doubles.class), held(request.nextLong(), JavaOp.class), request);
                return null;
            case "calls":
                Doubles data = held(request.nextLong(), Doubles.class);
                return new Calls(held(request.nextLong(), JavaOp.class), request.nextString(), request.nextString(), data)
                        .run(request.nextLong(), request.nextInt(), request.nextLong());
            default:
                return super.run(command, request);
        }
    }

    private static void reduce(Doubles data, JavaOp op, Request request) {
        Slice first = new Slice(data, request.nextLong(), request.nextLong(), request.nextInt());
        Runner runner = new Runner(op, first, request.nextLong(), data, request.nextLong());
        int threads = request.nextInt();
        int chunkSize = request.nextInt();
        try {
            if (request.nextBoolean()) {
                runner.split(chunkSize);
            } else {
                runner.run(threads == 0 ? Runtime.getRuntime().availableProcessors() : threads, chunkSize);
            }
        } catch (Refusal refusal) {
            throw refusal;
        } catch (RuntimeException | StackOverflowError failure) {
            String name = op.type.type.getSimpleName();
            if (failure instanceof UnsupportedOperationException) {
                throw new Refusal(Refusal.Kind.TYPE, name + " threw " + op.blame(failure) + ". If it is "
                        + (first.isPairwise() ? "a one-input op, leave y out." : "a pairwise op, pass y too."));
            }
            throw new Refusal(Refusal.Kind.JAVA, name + " threw " + op.blame(failure) + ".");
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
            default:
                return null;
        }
    }
}
