import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The first element of the highest bucket, once each is rounded to a whole number. */
public class HighestBucket extends IMax {
    private final int width;

    public HighestBucket(INDArray x) {
        this(x, 4);
    }

    public HighestBucket(INDArray x, int width) {
        super(x);
        this.width = Math.max(width, 1);
    }

    private int bucket(double value) {
        return (int) Math.round(value) / width;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || bucket(x) > bucket(accum) ? xIdx : accumIdx;
    }
}
