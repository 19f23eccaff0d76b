import lombok.Getter;
import lombok.NonNull;
import lombok.ToString;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** The first element above a threshold, or -1 if there is none. */
@ToString
public class FirstAbove extends IMax {
    @Getter private final double threshold;

    public FirstAbove(@NonNull INDArray x, double threshold) {
        super(x);
        this.threshold = threshold;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx == -1 && x > threshold ? xIdx : accumIdx;
    }
}
