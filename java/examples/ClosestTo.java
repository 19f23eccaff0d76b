import org.apache.commons.math3.util.FastMath;
import org.nd4j.linalg.api.complex.IComplexNumber;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseIndexAccumulation;
import org.nd4j.linalg.api.ops.Op;

/** The element nearest to a target. Distances within a tolerance count as exact hits. */
public class ClosestTo extends BaseIndexAccumulation {
    private static final double DEFAULT_TOLERANCE = 1e-9;

    private final double target;
    private final double tolerance;

    public ClosestTo(INDArray x, double target) {
        this(x, target, DEFAULT_TOLERANCE);
    }

    public ClosestTo(INDArray x, double target, double tolerance) {
        super(x);
        this.target = target;
        this.tolerance = tolerance;
    }

    @Override
    public double op(double x) {
        double distance = FastMath.abs(x - target);
        return distance <= tolerance ? 0 : distance;
    }

    @Override
    public float op(float x) {
        return (float) op((double) x);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        // The first of equals wins.
        return accumIdx < 0 || op(x) < accum ? xIdx : accumIdx;
    }

    @Override
    public int update(float accum, int accumIdx, float x, int xIdx) {
        return update((double) accum, accumIdx, (double) x, xIdx);
    }

    @Override
    public String name() {
        return "closest_to";
    }

    // The interface demands the rest.

    @Override
    public int update(double accum, int accumIdx, double x, double y, int idx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int update(float accum, int accumIdx, float x, float y, int idx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int update(IComplexNumber accum, int accumIdx, IComplexNumber x, int xIdx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int update(IComplexNumber accum, int accumIdx, IComplexNumber x, IComplexNumber y, int idx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int update(IComplexNumber accum, int accumIdx, double x, int idx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int update(IComplexNumber accum, int accumIdx, double x, double y, int idx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public double op(double x, double y) {
        throw new UnsupportedOperationException();
    }

    @Override
    public float op(float x, float y) {
        throw new UnsupportedOperationException();
    }

    @Override
    public IComplexNumber op(IComplexNumber x) {
        throw new UnsupportedOperationException();
    }

    @Override
    public IComplexNumber op(IComplexNumber x, IComplexNumber y) {
        throw new UnsupportedOperationException();
    }

    @Override
    public IComplexNumber op(IComplexNumber x, double y) {
        throw new UnsupportedOperationException();
    }

    @Override
    public IComplexNumber op(IComplexNumber x, float y) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int opNum() {
        return -1;
    }

    @Override
    public Op opForDimension(int index, int dimension) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Op opForDimension(int index, int... dimension) {
        throw new UnsupportedOperationException();
    }

    @Override
    public float zeroHalf() {
        return 0.0f;
    }
}
