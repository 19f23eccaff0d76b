import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;
import org.nd4j.linalg.indexing.conditions.Condition;

/** Ops for the runner's tests, in one file so that they compile once. */
public class Ops {
    public static class LastMax extends IMax {
        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return accumIdx < 0 || x >= accum ? idx : accumIdx;
        }
    }

    public static class Gap extends IMax {
        @Override
        public double op(double x, double y) {
            return Math.abs(x - y);
        }

        @Override
        public int update(double accum, int accumIdx, double x, double y, int idx) {
            return accumIdx < 0 || op(x, y) > accum ? idx : accumIdx;
        }

        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            throw new UnsupportedOperationException();
        }
    }

    /** Not associative: a new record must win by a margin. */
    public static class ByMargin extends IMax {
        static final double SCALE = 1.0;
        private double margin;

        public ByMargin() {}

        public ByMargin(INDArray x) {
            this(x, 0.125);
        }

        public ByMargin(INDArray x, double margin) {
            super(x);
            this.margin = margin;
        }

        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return accumIdx < 0 || x > accum + margin * SCALE ? idx : accumIdx;
        }
    }

    public static class NearestTheMean extends IMax {
        private final double mean;

        public NearestTheMean(INDArray x) {
            super(x);
            mean = x.meanNumber().doubleValue();
        }

        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return accumIdx < 0 || Math.abs(x - mean) < Math.abs(accum - mean) ? idx : accumIdx;
        }
    }

    public static class WrongMerge extends LastMax {
        @Override
        public int combineSubResults(double first, int idxFirst, double second, int idxSecond) {
            return idxFirst;
        }
    }

    public static class Configured extends IMax {
        public enum Side { LEFT, RIGHT }

        private final double total;

        public Configured(INDArray x, INDArray y, long n, int k, float f, boolean b, Side side, double[] w, Condition c) {
            total = k + f + (b ? 10 : 0) + side.ordinal() * 100 + w[1] + (c.apply(5.0) ? 1000 : 0);
        }
    }

    /** Finds the second element that equals a mark, by counting in a field. */
    public static class SecondOf extends IMax {
        private final double mark;
        private int seen;

        public SecondOf(double mark) {
            this.mark = mark;
        }

        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return x == mark && ++seen == 2 ? idx : accumIdx;
        }
    }

    static class Tally {
        static int seen;
    }

    /** Counts in a field that every op shares, and that ends each slice as it began. */
    public static class SecondOne extends IMax {
        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            Tally.seen = x == 9 ? 0 : Tally.seen + (x == 1 ? 1 : 0);
            return x == 1 && Tally.seen == 2 ? idx : accumIdx;
        }
    }

    /** Misbehaves in a way that the element chooses. */
    public static class Faulty extends IMax {
        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            if (x == 2) {
                throw new IllegalStateException("two");
            }
            if (x == 3) {
                Runtime.getRuntime().halt(3);
            }
            while (x == 4) {
                Thread.onSpinWait();
            }
            return x == 1 ? 99 : idx;
        }
    }
}
