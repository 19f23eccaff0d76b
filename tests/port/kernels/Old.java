import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

/** Ops for 0.7.2, whose executioner runs the kernel of opNum. */
public class Old {
    public static class Quietest extends IMax {
        @Override
        public int opNum() {
            return 1;
        }
    }

    /** Its rule and its kernel mean the same. */
    public static class Honest extends IMax {
        public Honest(INDArray x) {
            super(x);
        }

        @Override
        public int update(double accum, int accumIdx, double x, int xIdx) {
            if (x == 100) {
                throw new IllegalArgumentException("a hundred");
            }
            return accumIdx < 0 || x > accum ? xIdx : accumIdx;
        }
    }
}
