import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IAMin;

/** The smallest magnitude after a gain, as single-precision hardware would see it. */
public class QuietestInFloat extends IAMin {
    private static final float OFFSET = 0.1f;

    private final float gain;

    public QuietestInFloat(INDArray x, float gain) {
        super(x);
        this.gain = gain;
    }

    private float level(float sample) {
        return Math.abs(sample * gain + OFFSET);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return update((float) accum, accumIdx, (float) x, xIdx);
    }

    @Override
    public int update(float accum, int accumIdx, float x, int xIdx) {
        return accumIdx < 0 || Float.compare(level(x), level(accum)) < 0 ? xIdx : accumIdx;
    }
}
