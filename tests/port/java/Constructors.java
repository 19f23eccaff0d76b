import lombok.Getter;
import lombok.Setter;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

abstract class Scaled extends IMax {
    @Getter @Setter protected double scale = 2;
    protected int unset;

    Scaled(INDArray x, long n, double scale) {
        super(x, null, n);
        if (scale != 0) {
            setScale(scale * getScale());
        }
    }

    protected double score(double x) {
        return x * scale + offset();
    }

    private double offset() {
        return 1;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || score(x) > score(accum) ? xIdx : accumIdx;
    }
}

/** Chained constructors, initializers and a parent in the same file. */
public class Constructors extends Scaled {
    public enum Side { BELOW, ABOVE }

    private static final long serialVersionUID = 1L;

    private final double low;
    private final float high;
    private final double[] weights;
    private final Side side;
    private long span = 1L << 40; // until the block below
    private INDArray original;

    {
        span += (long) scale;
    }

    public Constructors(INDArray x) {
        this(x, 1.0);
    }

    public Constructors(INDArray x, double low) {
        this(x, low, 2.1f, new double[] {1, -2}, Side.ABOVE);
    }

    public Constructors(INDArray x, double low, float high, double[] weights, Side side) {
        super(x, x.length(), low / 2);
        if (low > high) {
            throw new IllegalArgumentException("low is " + low + ", above {high}");
        }
        low = Math.max(low, -5);
        this.low = low;
        this.high = high;
        this.weights = weights.clone();
        this.side = side;
        this.original = x;
        this.extraArgs = new Object[] {low, high};
    }

    private double offset() {
        return 100;
    }

    @Override
    protected double score(double x) {
        double clipped = Math.min(Math.max(x, low), high) * weights[weights.length - 1];
        return super.score(side == Side.ABOVE ? clipped : -clipped) + offset() + unset + span;
    }

    public double scoreOf(double x) {
        return score(x);
    }

    @Override
    public String toString() {
        return String.format("Constructors(%f)", low);
    }
}
