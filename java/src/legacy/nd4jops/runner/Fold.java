package nd4jops.runner;

import java.util.concurrent.RecursiveTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.ops.IndexAccumulation;

/** Drives an op's {@code update} over one slice. ND4J's own executioner never calls it. */
final class Fold {
    /** The best so far. Index -1 means nothing yet. */
    static final class Best {
        final double value;
        final int index;

        Best(double value, int index) {
            this.value = value;
            this.index = index;
        }
    }

    private final IndexAccumulation op;
    private final Slice slice;
    private final boolean isPairwise;
    private final Best zero;

    Fold(IndexAccumulation op, Slice slice) {
        this.op = op;
        this.slice = slice;
        this.isPairwise = slice.isPairwise();
        this.zero = new Best(op.zeroPair().getFirst(), op.zeroPair().getSecond());
    }

    /** The loop that defines the answer. */
    Best serial() {
        return serial(zero, 0, slice.length);
    }

    private Best serial(Best start, int from, int to) {
        double value = start.value;
        int index = start.index;
        for (int i = from; i < to; i++) {
            if (wins(value, index, i)) {
                value = transformed(i);
                index = i;
            }
        }
        return new Best(value, index);
    }

    private boolean wins(double value, int index, int i) {
        int chosen = isPairwise ? op.update(value, index, slice.x(i), slice.y(i), i) : op.update(value, index, slice.x(i), i);
        return isSecond("update", chosen, index, i);
    }

    private double transformed(int i) {
        return isPairwise ? op.op(slice.x(i), slice.y(i)) : op.op(slice.x(i));
    }

    private static boolean isSecond(String method, int chosen, int first, int second) {
        if (chosen != first && chosen != second) {
            throw new Refusal(Refusal.Kind.VALUE, method + " returned " + chosen + ", which is neither the index "
                    + "so far (" + first + ") nor the new one (" + second + "). Return one of the two.");
        }
        return chosen == second;
    }

    /**
     * The loop's answer, from several threads, for any op whether or not it is associative.
     *
     * <p>A chunk in which nothing beats the best so far leaves it as it is, and on most data nearly
     * every chunk is like that. So the chunks ahead are searched in parallel for a challenger, and
     * the loop runs only for a stretch from the first one found.
     */
    Best parallel(int chunkSize, int threads) {
        Best best = zero;
        long stretch = chunkSize;
        for (int from = 0; from < slice.length; ) {
            int end = end(from, stretch);
            best = serial(best, from, end);
            from = nextChallenger(best, end, chunkSize, threads);
            // On sorted data every search ends at once, so searches are made ever more rarely.
            stretch = from - end < chunkSize ? 2 * stretch : chunkSize;
        }
        return best;
    }

    private int nextChallenger(Best best, int start, int chunkSize, int threads) {
        AtomicLong nextChunk = new AtomicLong(start);
        AtomicInteger first = new AtomicInteger(slice.length);
        Runnable search = () -> {
            for (long from; (from = nextChunk.getAndAdd(chunkSize)) < first.get(); ) {
                int end = end((int) from, chunkSize);
                int challenger = challenger(best, (int) from, end);
                if (challenger < end) {
                    first.accumulateAndGet(challenger, Math::min);
                }
            }
        };
        Runner.inParallel(threads, search);
        return first.get();
    }

    private int challenger(Best best, int from, int to) {
        int i = from;
        try {
            while (i < to && !wins(best.value, best.index, i)) {
                i++;
            }
        } catch (RuntimeException onAStaleBest) {
            // The loop may never make this call. If it does, it throws there.
            return i;
        }
        return i;
    }

    private int end(int from, long length) {
        return (int) Math.min(slice.length, from + length);
    }

    /**
     * Folds each chunk from the zero value and merges neighbours, left first. This equals the loop
     * only for an associative op, which is what a cross-check uses it to find out. The typical op
     * is associative except on NaN, so the loop takes over from the first chunk that has one.
     */
    Best split(int chunkSize, boolean hasOwnMerge) {
        int clean = 0;
        while (clean < slice.length && !isNan(clean)) {
            clean++;
        }
        clean -= clean < slice.length ? clean % chunkSize : 0;
        return serial(new Merge(0, clean, chunkSize, hasOwnMerge).invoke(), clean, slice.length);
    }

    private boolean isNan(int i) {
        return Double.isNaN(slice.x(i)) || isPairwise && Double.isNaN(slice.y(i)) || Double.isNaN(transformed(i));
    }

    @SuppressWarnings("serial")
    private final class Merge extends RecursiveTask<Best> {
        private final int from;
        private final int to;
        private final int chunkSize;
        private final boolean hasOwnMerge;

        Merge(int from, int to, int chunkSize, boolean hasOwnMerge) {
            this.from = from;
            this.to = to;
            this.chunkSize = chunkSize;
            this.hasOwnMerge = hasOwnMerge;
        }

        @Override
        protected Best compute() {
            if (to - from <= chunkSize) {
                return serial(zero, from, to);
            }
            int middle = from + ((to - from - 1) / chunkSize + 1) / 2 * chunkSize;
            Merge later = new Merge(middle, to, chunkSize, hasOwnMerge);
            later.fork();
            return merge(new Merge(from, middle, chunkSize, hasOwnMerge).compute(), later.join());
        }

        private Best merge(Best left, Best right) {
            if (left.index < 0 || right.index < 0) {
                return right.index < 0 ? left : right;
            }
            if (hasOwnMerge) {
                int chosen = op.combineSubResults(left.value, left.index, right.value, right.index);
                return isSecond("combineSubResults", chosen, left.index, right.index) ? right : left;
            }
            // Java's inherited merge would pass the transformed value as x, and drop y.
            return wins(left.value, left.index, right.index) ? right : left;
        }
    }
}
