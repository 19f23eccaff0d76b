import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;
import org.nd4j.linalg.indexing.conditions.Condition;

/** The last element that meets a condition, or -1 if there is none. */
public class LastMatch extends IMax {
    private final Condition condition;

    public LastMatch(INDArray x, Condition condition) {
        super(x);
        this.condition = condition;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return condition.apply(x) ? xIdx : accumIdx;
    }
}
