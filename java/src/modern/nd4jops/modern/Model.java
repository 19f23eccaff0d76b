package nd4jops.modern;

import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A saved model. An implementation has a public constructor that takes its {@code File}. */
public interface Model {
    /**
     * The graph: "placeholders" (name to type and shape, each null if unknown), "ops" (each with
     * its inputs and outputs, in the order of computing), and the names of its "weights",
     * "constants", "outputs", "losses" and "texts", which are the variables that hold strings.
     */
    Map<String, Object> describe();

    /** The network or the graph itself. */
    Object java();

    /** Each trainable array, under its layer's name and its own, or under its own alone. */
    Map<List<String>, INDArray> weights();

    /** The arrays that belong to the model, which an output may be a view of. */
    List<INDArray> parameters();

    /** It may write to the inputs. A mask is null where an input has none. */
    INDArray[] run(String[] names, INDArray[] inputs, INDArray[] masks, String[] outputs);

    /** Runs the next time steps. The state, which starts empty, has each recurrent layer's. */
    INDArray[] step(INDArray[] inputs, Map<Integer, Map<String, INDArray>> state);
}
