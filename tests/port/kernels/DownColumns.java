import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The largest of each column, written for 1.0.0-beta7. */
public class DownColumns extends IMax {
    public DownColumns(INDArray x) {
        super(x, 0);
    }
}
