package nd4jops.modern;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A saved model. An implementation has a public constructor that takes its {@code File}. */
public interface Model {
    /** The arguments of one run, which may write to the inputs. */
    final class Call {
        public String[] names;
        public INDArray[] inputs;
        /** Null where an input has none. */
        public INDArray[] masks;
        public String[] outputs;
        /** In a stream, each recurrent layer's, which starts empty. Otherwise null. */
        public Map<String, Map<String, INDArray>> state;
        /** Null if Python is not waiting to be asked about ops. */
        Watch watch;

        Call() {}
    }

    /** What Python cannot read from the file. */
    Map<String, Object> describe();

    /** The network or the graph itself. */
    Object java();

    /** Each trainable array, under its layer's name and its own, or under its own alone. */
    Map<List<String>, INDArray> weights();

    /** The arrays that belong to the model, which an output may be a view of. */
    List<INDArray> parameters();

    /** Of a DL4J network, from one flat vector. */
    default void setParameters(INDArray flat) {
        throw new UnsupportedOperationException();
    }

    /** As it now stands. */
    void save(File file) throws IOException;

    /** No arrays, if it came to an op that needs a {@link Watch} and has none. */
    INDArray[] run(Call call);
}
