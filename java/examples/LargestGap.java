import org.nd4j.linalg.api.complex.IComplexNumber;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseIndexAccumulation;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.primitives.Pair;

/** The position of the largest difference between x and y. The first of equals wins. */
public class LargestGap extends BaseIndexAccumulation {
    public LargestGap() {}

    public LargestGap(INDArray x, INDArray y) {
        super(x, y);
    }

    public LargestGap(INDArray x, INDArray y, long n) {
        super(x, y, n);
    }

    @Override
    public double op(double x, double y) {
        return Math.abs(x - y);
    }

    @Override
    public float op(float x, float y) {
        return Math.abs(x - y);
    }

    @Override
    public int update(double accum, int accumIdx, double x, double y, int idx) {
        return accumIdx < 0 || op(x, y) > accum ? idx : accumIdx;
    }

    @Override
    public int update(float accum, int accumIdx, float x, float y, int idx) {
        return accumIdx < 0 || op(x, y) > accum ? idx : accumIdx;
    }

    @Override
    public int combineSubResults(double first, int idxFirst, double second, int idxSecond) {
        // Both values are gaps already.
        return idxFirst < 0 || second > first ? idxSecond : idxFirst;
    }

    @Override
    public Pair<Double, Integer> combineSubResults(
            Pair<Double, Integer> first, Pair<Double, Integer> second) {
        int winner = combineSubResults(
                first.getFirst(), first.getSecond(), second.getFirst(), second.getSecond());
        return winner == first.getSecond() ? first : second;
    }

    @Override
    public String name() {
        return "largest_gap";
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

    @Override
    public float zeroHalf() {
        return 0.0f;
    }
}
