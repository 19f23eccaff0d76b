import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The best element by one of several measures. */
public class BestByMode extends IMax {
    public static final int LARGEST = 0;
    public static final int SMALLEST = 1;
    public static final int LOUDEST = 2;
    public static final int QUIETEST = 3;

    private final int mode;

    public BestByMode(INDArray x, int mode) {
        super(x);
        this.mode = mode;
    }

    private double score(double value) {
        switch (mode) {
            case LARGEST:
                break;
            case LOUDEST:
                value = Math.abs(value);
                break;
            case QUIETEST:
                value = Math.abs(value);
                // falls through
            case SMALLEST:
                value *= -1;
                break;
            default:
                return 0; // every element ties
        }
        return value;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || score(x) > score(accum) ? xIdx : accumIdx;
    }
}
