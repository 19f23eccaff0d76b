import org.apache.commons.math3.util.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The largest element. Unlike in {@code IMax}, the last of equals wins. */
public class LastMax extends IMax {
    public LastMax() {}

    public LastMax(INDArray x) {
        super(x);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return x >= accum ? xIdx : accumIdx;
    }

    @Override
    public int update(float accum, int accumIdx, float x, int xIdx) {
        return x >= accum ? xIdx : accumIdx;
    }

    @Override
    public double zeroDouble() {
        return Double.NEGATIVE_INFINITY;
    }

    @Override
    public Pair<Double, Integer> zeroPair() {
        return new Pair<>(zeroDouble(), -1);
    }
}
