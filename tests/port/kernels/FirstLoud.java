import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.FirstIndex;
import org.nd4j.linalg.indexing.conditions.Conditions;

/** The first sample above a level, written for 1.0.0-beta7. */
public class FirstLoud extends FirstIndex {
    private static final double HEADROOM = 0.5;

    public FirstLoud(SameDiff graph, SDVariable input, double level, int... dimensions) {
        super(graph, input, Conditions.absGreaterThan(level + HEADROOM), false, dimensions);
    }

    public FirstLoud(INDArray x, double level, int... dimensions) {
        this(x, level, false, dimensions);
    }

    public FirstLoud(INDArray x, double level, boolean keepDims, int... dimensions) {
        super(x, Conditions.absGreaterThan(level + HEADROOM), keepDims, dimensions);
    }

    @Override
    public String opName() {
        return "first_loud";
    }
}
