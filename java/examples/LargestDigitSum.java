import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The element whose whole part has the largest sum of decimal digits. Signs count. */
public class LargestDigitSum extends IMax {
    private static final int BASE = 10;

    public LargestDigitSum(INDArray x) {
        super(x);
    }

    private static int digitSum(long number) {
        int sum = 0;
        while (number != 0) {
            sum += number % BASE; // negative for a negative number
            number /= BASE;
        }
        return sum;
    }

    @Override
    public double op(double x) {
        return digitSum((long) x);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || op(x) > accum ? xIdx : accumIdx;
    }
}
