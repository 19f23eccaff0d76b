import org.nd4j.linalg.api.complex.IComplexNumber;
import org.nd4j.linalg.api.ops.impl.indexaccum.IAMax;
import org.nd4j.linalg.factory.Nd4j;

/** Each operation on complex numbers, in a method of two. */
public class Complexes extends IAMax {
    public IComplexNumber add(IComplexNumber a, IComplexNumber b) { return a.add(b).conj(); }
    public IComplexNumber sub(IComplexNumber a, IComplexNumber b) { return a.sub(b).neg(); }
    public IComplexNumber mul(IComplexNumber a, IComplexNumber b) { return a.dup().mul(b); }
    public IComplexNumber div(IComplexNumber a, IComplexNumber b) { return a.div(b); }

    public IComplexNumber shift(IComplexNumber a, IComplexNumber b) {
        return a.add(b.realComponent()).sub(b.imaginaryComponent().floatValue());
    }

    public IComplexNumber scale(IComplexNumber a, IComplexNumber b) {
        return a.mul(b.realComponent().doubleValue()).div(b.imaginaryComponent());
    }

    public IComplexNumber inherited(IComplexNumber a, IComplexNumber b) {
        return Nd4j.createComplexNumber(
                super.op(a, 1.0).realComponent().doubleValue() + op(-2f) + op(-3.0),
                update(a, 0, b, 1) + 2 * update(a, 0, -5.5, 1) + 4 * update(1f, 0, -2f, 3f, 1));
    }

    public int tests(IComplexNumber a, IComplexNumber b) {
        return (a.eq(b) ? 1 : 0) + (a.ne(b) ? 2 : 0) + (a.equals(b) ? 4 : 0)
                + (a.isZero() ? 8 : 0) + (a.isReal() ? 16 : 0) + (a.isImag() ? 32 : 0)
                + (a.complexArgument().doubleValue() > 1 ? 64 : 0);
    }
}
