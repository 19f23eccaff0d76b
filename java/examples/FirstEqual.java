import org.apache.commons.math3.util.Pair;
import org.nd4j.linalg.api.complex.IComplexNumber;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseIndexAccumulation;
import org.nd4j.linalg.api.ops.Op;

/** The first position at which x equals y, or -1 if there is none. */
public class FirstEqual extends BaseIndexAccumulation {
    public FirstEqual() {}

    public FirstEqual(INDArray x, INDArray y) {
        super(x, y);
    }

    @Override
    public int update(double accum, int accumIdx, double x, double y, int idx) {
        if (accumIdx >= 0) {
            return accumIdx; // already found
        }
        return x == y ? idx : -1;
    }

    @Override
    public int update(float accum, int accumIdx, float x, float y, int idx) {
        return update((double) accum, accumIdx, (double) x, (double) y, idx);
    }

    @Override
    public double op(double x, double y) {
        return x;
    }

    @Override
    public float op(float x, float y) {
        return x;
    }

    @Override
    public int combineSubResults(double first, int idxFirst, double second, int idxSecond) {
        return idxFirst >= 0 ? idxFirst : idxSecond;
    }

    @Override
    public Pair<Double, Integer> combineSubResults(
            Pair<Double, Integer> first, Pair<Double, Integer> second) {
        return first.getSecond() >= 0 ? first : second;
    }

    @Override
    public String name() {
        return "first_equal";
    }

    // The interface demands the rest.

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int update(float accum, int accumIdx, float x, int xIdx) {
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
    public double op(double x) {
        throw new UnsupportedOperationException();
    }

    @Override
    public float op(float x) {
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
}
