import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMin;

/** A repeatable random choice among the non-zero elements: the smallest hash of a position. */
public class SampleNonZero extends IMin {
    private static final long GOLDEN = 0x9E3779B97F4A7C15L;

    private final long seed;

    public SampleNonZero(INDArray x, long seed) {
        super(x);
        this.seed = seed;
    }

    private int hash(int position) {
        long bits = seed + position;
        for (int round = 0; round < 2; round++) {
            bits *= GOLDEN;
            bits ^= bits >>> 29;
        }
        return (int) (bits >> 16);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        if (x == 0) {
            return accumIdx;
        }
        return accumIdx < 0 || hash(xIdx) < hash(accumIdx) ? xIdx : accumIdx;
    }
}
