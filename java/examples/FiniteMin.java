import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMin;

/** The smallest element that is neither NaN nor infinite. */
public class FiniteMin extends IMin {
    public FiniteMin(INDArray x) {
        super(x);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        if (Double.isNaN(x) || Double.isInfinite(x)) {
            return accumIdx;
        } else if (accumIdx < 0) {
            return xIdx;
        }
        return super.update(accum, accumIdx, x, xIdx);
    }

    @Override
    public float zeroHalf() {
        return 65504f;
    }
}
