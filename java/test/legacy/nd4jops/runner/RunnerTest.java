package nd4jops.runner;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.Random;
import nd4jops.bridge.Refusal;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;

class RunnerTest {
    static class LastMax extends IMax {
        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return accumIdx < 0 || !(x < accum) ? idx : accumIdx;
        }
    }

    /** Not associative, and it reads the index. */
    static class SpacedRecord extends IMax {
        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return x > accum + 1 && idx > accumIdx + 2 ? idx : accumIdx;
        }
    }

    static class Lost extends IMax {
        @Override
        public int update(double accum, int accumIdx, double x, int idx) {
            return x > 0 ? idx + 1 : accumIdx;
        }
    }

    private static Fold fold(IndexAccumulation op, double... x) {
        return new Fold(op, new Slice(Doubles.of(x), 0, Slice.NO_Y, x.length));
    }

    private static double[] draw(Random random) {
        return random.ints(random.nextInt(40), -3, 9).mapToDouble(n -> n == -3 ? Double.NaN : n).toArray();
    }

    private static void assertBest(Fold.Best expected, Fold.Best actual) {
        assertEquals(List.of(expected.value, expected.index), List.of(actual.value, actual.index));
    }

    @Test
    void theLoopStartsFromTheZeroPair() {
        assertBest(new Fold.Best(0, -1), fold(new IMax(), -3, -1).serial());
        assertBest(new Fold.Best(5, 2), fold(new LastMax(), 5, 1, 5).serial());
    }

    @Test
    void theParallelRunEqualsTheLoopForAnyOp() {
        Random random = new Random(0);
        for (int trial = 0; trial < 2000; trial++) {
            Fold fold = fold(trial % 2 == 0 ? new LastMax() : new SpacedRecord(), draw(random));
            assertBest(fold.serial(), fold.parallel(1 + random.nextInt(8), 1 + random.nextInt(4)));
        }
    }

    @Test
    void mergingEqualsTheLoopForAnOpThatIsLawfulExceptOnNan() {
        Random random = new Random(0);
        for (int trial = 0; trial < 2000; trial++) {
            Fold fold = fold(trial % 2 == 0 ? new LastMax() : new IMax(), draw(random));
            assertBest(fold.serial(), fold.split(1 + random.nextInt(8), random.nextBoolean()));
        }
    }

    @Test
    void eachSliceHasItsOwnIndices() {
        Doubles results = Doubles.of(new double[6]);
        JavaOp op = new JavaOp(new OpClass(LastMax.class), List.of(), false);
        new Runner(op, new Slice(Doubles.of(1, 2, 4, 3, 5, 5), 0, Slice.NO_Y, 2), 3, results, 0).run(2, 2);
        assertEquals(List.of(1.0, 0.0, 1.0), List.of(results.get(3), results.get(4), results.get(5)));
        assertEquals(4, results.get(1));
    }

    @Test
    void anIndexThatIsNeitherIsRefusedFromAnyChunk() {
        assertThrows(Refusal.class, () -> fold(new Lost(), 0, 0, 0, 0, 1).parallel(2, 2));
    }
}
