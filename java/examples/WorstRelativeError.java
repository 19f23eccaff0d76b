import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** Where x strays furthest from the reference y, relative to the size of y. */
public class WorstRelativeError extends IMax {
    /** References below this size are treated as this size. */
    private double floor = 1e-3;

    public WorstRelativeError(INDArray x, INDArray y) {
        super(x, y);
    }

    public WorstRelativeError(INDArray x, INDArray y, double floor) {
        super(x, y);
        this.floor = floor;
    }

    @Override
    public double op(double x, double y) {
        return Math.abs(x - y) / Math.max(Math.abs(y), floor);
    }

    @Override
    public int update(double accum, int accumIdx, double x, double y, int idx) {
        final double error = op(x, y);
        if (Double.isNaN(error)) return accumIdx;
        return accumIdx < 0 || error > accum ? idx : accumIdx;
    }
}
