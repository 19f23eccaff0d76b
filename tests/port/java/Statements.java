import static java.lang.Math.abs;
import static java.lang.Math.*;

import org.apache.commons.math3.util.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** Every kind of statement, each in a method of two ints. A run calls the one that is chosen. */
public class Statements extends IMax {
    enum Size { SMALL, MEDIUM, LARGE }

    private static final int LIMIT = 2 * 3, TWICE = Statements.LIMIT << 1;
    private static final int STEPS[] = {3, -1, 4};
    private static final int ROOT = half(TWICE);

    private final int which;

    public Statements(INDArray x, int which) {
        this.which = which;
    }

    private static int half(int n) {
        return n / 2;
    }

    public int fallThrough(int a, int b) {
        int r = 0;
        switch (a % 7) {
            case 0:
            case -1:
                r += 1;
            default:
                r += 10;
                if (b > 2) break;
                r += 100;
            case 2: {
                if (b < 0) {
                    if (b == -1) break;
                    r += 1000;
                }
                r += 10000;
                break;
            }
            case LIMIT:
                return -r - 1;
            case 3:
        }
        return r;
    }

    public int switchInLoop(int a, int b) {
        int r = 0;
        for (int i = 0; i < (a & 7); ++i) {
            switch (i + b) {
                case 1: continue;
                case 2: break;
                case 3 + 1: r *= 2;
            }
            r += i;
        }
        return r;
    }

    public int arrows(int a, int b) {
        switch (b) {
            case 1, 2 -> a++;
            case 3 -> { if (a > 0) break; a = 0; }
            default -> a--;
        }
        return switch (a) { case 0 -> 'x'; default -> a; case 1, 2 -> b; };
    }

    public int enums(int a, int b) {
        Size size = a < 0 ? Size.SMALL : a < 3 ? Size.MEDIUM : Size.LARGE;
        switch (size) {
            case SMALL:
            case LARGE:
                return size.ordinal();
        }
        return size == Size.MEDIUM ? b : -1;
    }

    public int labels(int a, int b) {
        int r = 0;
        outer:
        for (int i = 0; i <= LIMIT; i++) {
            for (int j = 5; j >= -2; j -= 2) {
                for (int k = 1; k < 5; k *= 2) {
                    if (j == b && k == 2) continue outer;
                    if (i == a) break outer;
                    if (k == 2 && i == 3) continue;
                    r += i * j % (k + 1);
                }
            }
            r++;
        }
        found: {
            if (r > 20) break found;
            r = -r;
        }
        return r;
    }

    public int doWhile(int a, int b) {
        int r = 0;
        do {
            a /= 2;
            if (a % 2 != 0) continue;
            r += b;
        } while (a != 0);
        return r;
    }

    public int movingLimit(int a, int b) {
        int r = 0, n = a & 15;
        for (int i = 0; i < n; i++) n--;
        for (int i = 0, j = b & 7; i < j; i++, j--) r += 3;
        for (int i = 0; i < 10; i++) i += n;
        for (;;) if (++r > 4) break;
        return r * 100 + n;
    }

    public int sideEffects(int a, int b) {
        int c, d;
        c = d = a++ + ++a;
        b += b = 3;
        while ((c >>= 1) > 4 && d-- > 0) b ^= c;
        boolean either = a > 0 || b++ > 0;
        either &= d != 0;
        d = (a) - (b) * 2 + (d > 0 ? c++ : --d) + c + d;
        for (int i = 0; i++ < 3 && (c += i) < 9; ) d += Math.min(c, c = c - 2);
        return either == true ? b - c : d;
    }

    public int narrowing(int a, int b) {
        byte small = (byte) a;
        small += 200;
        small >>>= 1;
        short middle = (short) b;
        middle *= 1.5;
        char letter = 'a';
        letter -= a;
        letter++;
        return small + middle + letter;
    }

    public int scopes(int a, int b) {
        int lambda = 0, max = max(a, b), range = 2, self = 1, l = abs(a), $in = 3, half = half(a);
        { int t = a; lambda += t; }
        { double t = b / 2.0; lambda += (int) t; }
        for (int step : STEPS) lambda += step * range;
        for (int i = 0; i < STEPS.length; i++) lambda -= STEPS[i] * i;
        assert lambda > 0 : "never checked";
        return lambda + max + self + l + $in + half + ROOT;
    }

    public int overloads(int a, int b) {
        return kind(a) + 10 * kind((long) a) + 100 * kind(b * 1f) + 1000 * kind((short) b);
    }

    private int kind(int n) { return 1; }
    private int kind(float n) { return 2; }
    private int kind(double n) { return 3; }

    public int pairs(int a, int b) {
        Pair<Double, Integer> first = new Pair<>((double) a, 0);
        var second = Pair.create(b * 1.0, 1);
        Integer boxed = combineSubResults(first, second).getValue();
        return boxed.equals(second.getSecond()) ? second.getKey().intValue() : boxed.compareTo(a);
    }

    @Override
    public double op(double x, double y) {
        int a = (int) x, b = (int) y;
        switch (which) {
            case 0: return fallThrough(a, b);
            case 1: return switchInLoop(a, b);
            case 2: return arrows(a, b);
            case 3: return enums(a, b);
            case 4: return labels(a, b);
            case 5: return doWhile(a, b);
            case 6: return movingLimit(a, b);
            case 7: return sideEffects(a, b);
            case 8: return narrowing(a, b);
            case 9: return scopes(a, b);
            case 10: return overloads(a, b);
            default: return pairs(a, b);
        }
    }

    @Override
    public int update(double accum, int accumIdx, double x, double y, int idx) {
        return idx;
    }
}
