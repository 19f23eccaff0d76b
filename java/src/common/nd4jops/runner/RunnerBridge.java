package nd4jops.runner;

import java.util.Map;
import nd4jops.bridge.Arguments;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Loader;
import nd4jops.bridge.Request;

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
                Recipe op = Recipe.of(held(request.nextLong(), OpClass.class), new Arguments(request).nextList(), request.nextBoolean());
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
}
