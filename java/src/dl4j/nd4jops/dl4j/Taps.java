package nd4jops.dl4j;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Stands between a network and some of its layers, for one ordinary forward pass.
 *
 * <p>DL4J's own ways to reach a layer take other passes, with other faults. A graph's leaves a
 * workspace open, {@code feedForward} lets a layer overwrite the one before it, and neither that
 * nor {@code rnnTimeStep} transposes between layers whose formats differ.
 */
final class Taps implements AutoCloseable {
    interface Tap {
        /** {@code input} is null in a graph, whose layers are given theirs beforehand. */
        INDArray around(Callable<INDArray> forward, INDArray input, LayerWorkspaceMgr memory) throws Exception;
    }

    private final Object[] slots;
    private final Object[] originals;

    /** The network's own array of layers or of vertices. */
    Taps(Object[] slots) {
        this.slots = slots;
        this.originals = slots.clone();
    }

    void put(int position, Tap tap) {
        Object target = slots[position];
        boolean isVertex = target instanceof GraphVertex;
        Set<Class<?>> faces = new LinkedHashSet<>();
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            faces.addAll(List.of(type.getInterfaces()));
        }
        slots[position] = Proxy.newProxyInstance(ModelZip.LOADER, faces.toArray(new Class<?>[0]), (proxy, method, arguments) -> {
            try {
                if (!method.getName().equals(isVertex ? "doForward" : "activate")) {
                    return method.invoke(target, arguments);
                }
                return tap.around(() -> (INDArray) method.invoke(target, arguments),
                        isVertex ? null : (INDArray) arguments[0], (LayerWorkspaceMgr) arguments[arguments.length - 1]);
            } catch (InvocationTargetException failure) {
                throw failure.getCause();
            }
        });
    }

    @Override
    public void close() {
        System.arraycopy(originals, 0, slots, 0, slots.length);
    }
}
