import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The last element to beat the standing record by a margin. It cannot be split. */
public class RecordByMargin extends IMax {
    private final double margin;

    public RecordByMargin(INDArray x) {
        this(x, 1.5);
    }

    public RecordByMargin(INDArray x, double margin) {
        super(x);
        this.margin = margin;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || x > accum + margin ? xIdx : accumIdx;
    }
}
