import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

abstract class DispatchParent extends IMax {
    static int scale(int a) { return 2 * a; }
    int weigh(double a) { return 1; }
    int virtual(int a) { return 1; }
    private int hidden(int a) { return 1; }
    abstract int promised(long a);

    public int overloadOfSubclass(int a, int b) { return weigh(a) + 10 * promised(a); }
    public int hiddenStatic(int a, int b) { return scale(a); }
    public int overridden(int a, int b) { return virtual(a) + 10 * hidden(a); }
}

/** Calls for which Java's choice of method, or of type, is not the obvious one. */
public class Dispatch extends DispatchParent {
    private static final int[] TABLE = {5, 7, 11};

    public Dispatch(INDArray x) {}

    public int update(double accum, int accumIdx, double x, int xIdx) {
        return accumIdx < 0 || TABLE[(int) x] > TABLE[(int) accum] ? xIdx : accumIdx;
    }

    static int scale(int a) { return 3 * a; }
    int weigh(int a) { return 2; }
    int virtual(int a) { return 2; }
    int hidden(int a) { return 2; }
    int promised(long a) { return 3; }
    int promised(int a) { return 4; }

    int box(Integer a) { return 1; }
    int box(long a) { return 2; }
    int either(double a) { return 1; }
    int either(Double a) { return 2; }
    int width(short a) { return 1; }
    int width(char a) { return 2; }
    int width(int a) { return 3; }

    public int namedStatic(int a, int b) { return DispatchParent.scale(a) - Dispatch.scale(b) + scale(1); }

    public int boxing(int a, int b) {
        Integer boxed = a;
        Double real = 1.0;
        return box(a) + 10 * box(boxed) + 100 * either(real) + 1000 * either(real + 1) + 10000 * either(boxed);
    }

    public int narrowChoice(int a, int b) {
        return width(a < b ? (short) a : 0) + 10 * width(a < b ? 65 : (char) a)
                + 100 * width(a < b ? (byte) a : (short) b) + 1000 * width(a < b ? (short) a : 70000);
    }

    public int mixedFloorMod(int a, int b) { return (int) (Math.floorMod((long) a, 7) * 1000000000 / 3); }

    public int lookUp(int a, int b) { return TABLE[a % 4]; }

    public int longStride(int a, int b) {
        int rounds = 0;
        for (int i = a; i < b; i += 1000000000) {
            if (++rounds == 9) break;
        }
        return rounds;
    }

    public int upToTheTop(int a, int b) {
        int rounds = 0;
        for (int i = a; i <= b; i++) {
            if (++rounds == 9) break;
        }
        return rounds;
    }
}
