import org.nd4j.linalg.api.complex.IComplexNumber;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IAMax;
import org.nd4j.linalg.factory.Nd4j;

/** The element farthest from a point of the complex plane. */
public class FarthestFrom extends IAMax {
    private final double re, im;

    public FarthestFrom(INDArray x, double re, double im) {
        super(x);
        this.re = re;
        this.im = im;
    }

    private double distance(IComplexNumber z) {
        return z.sub(Nd4j.createComplexNumber(re, im)).absoluteValue().doubleValue();
    }

    private double distance(double x) {
        return Math.sqrt((x - re) * (x - re) + im * im);
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || distance(x) > distance(accum) ? xIdx : accumIdx;
    }

    @Override
    public int update(IComplexNumber accum, int accumIdx, IComplexNumber x, int xIdx) {
        return accumIdx < 0 || distance(x) > distance(accum) ? xIdx : accumIdx;
    }

    @Override
    public IComplexNumber op(IComplexNumber x) {
        return x;
    }
}
