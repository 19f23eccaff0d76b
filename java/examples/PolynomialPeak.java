import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The element at which a fixed polynomial is largest. */
public class PolynomialPeak extends IMax {
    // Highest power first.
    private static final double[] COEFFICIENTS = {-0.5, 0, 3, 1};

    public PolynomialPeak(INDArray x) {
        super(x);
    }

    @Override
    public double op(double x) {
        double sum = 0;
        for (double coefficient : COEFFICIENTS) {
            sum = sum * x + coefficient;
        }
        return sum;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return op(x) > accum ? xIdx : accumIdx;
    }

    @Override
    public double zeroDouble() {
        return -Double.MAX_VALUE;
    }
}
