package nd4jops.modern;

import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A saved model. An implementation has a public constructor that takes its {@code File}. */
public interface Model {
    /**
     * The graph: "placeholders" (name to type and shape, each null if unknown), "ops" (each with
     * its inputs and outputs), and the names of its "weights", "constants", "outputs" and "losses".
     */
    Map<String, Object> describe();

    /** The arrays that belong to the model, which an output may be a view of. */
    List<INDArray> parameters();

    INDArray[] run(String[] names, INDArray[] inputs, String[] outputs);
}
