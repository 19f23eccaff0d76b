import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The largest element, with a classic bug: it finds nothing in data that is not positive. */
public class MinValueMax extends IMax {
    public MinValueMax(INDArray x) {
        super(x);
    }

    @Override
    public double zeroDouble() {
        return Double.MIN_VALUE;
    }
}
