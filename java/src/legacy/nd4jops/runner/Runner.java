package nd4jops.runner;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;

/** Reduces consecutive slices on the fork/join pool, writing a value and an index for each. */
final class Runner {
    private final JavaOp op;
    private final Slice first;
    private final long count;
    private final Doubles results;
    private final long resultStart;

    Runner(JavaOp op, Slice first, long count, Doubles results, long resultStart) {
        this.op = op;
        this.first = first;
        this.count = count;
        this.results = results;
        this.resultStart = resultStart;
    }

    /** Gives the loop's answer. Threads share the slices if there are enough, or else each slice. */
    void run(int threads, int chunkSize) {
        if (!op.changesItself) {
            if (threads > 1 && first.length > chunkSize && count < 4L * threads) {
                each(1, 1, fold -> fold.parallel(chunkSize, threads));
            } else {
                each(threads, Math.max(1, chunkSize / Math.max(1, first.length)), Fold::serial);
            }
        }
        // It may have turned out to just now. Each slice then gets a new op, which sees every element.
        if (op.changesItself) {
            each(1, 1, Fold::serial);
        }
    }

    /** Gives the answer of splitting and merging: see {@link Fold#split}. */
    void split(int chunkSize) {
        boolean hasOwnMerge = op.type.hasOwnMerge();
        each(1, 1, fold -> fold.split(chunkSize, hasOwnMerge));
    }

    private void each(int threads, long batch, Function<Fold, Fold.Best> reduce) {
        AtomicLong next = new AtomicLong();
        inParallel((int) Math.min(threads, (count + batch - 1) / batch), () -> {
            for (long from; (from = next.getAndAdd(batch)) < count; ) {
                reduce(from, Math.min(count, from + batch), reduce);
            }
        });
    }

    private void reduce(long from, long to, Function<Fold, Fold.Best> reduce) {
        Slice slice = first.copy();
        slice.advance(from);
        Recipe.Instance instance = null;
        Fold fold = null;
        List<Object> before = null;
        for (long i = from; i < to; i++, slice.advance(1)) {
            if (instance == null || instance.wasBuiltFromData) {
                instance = op.construct(slice, false);
                fold = new Fold(instance.op, slice);
                before = instance.wasBuiltFromData && i < to - 1 ? null : State.of(op.type, instance.op);
            }
            Fold.Best best = reduce.apply(fold);
            results.set(resultStart + i, best.value);
            results.set(resultStart + count + i, best.index);
        }
        if (before != null && !before.equals(State.of(op.type, instance.op))) {
            op.changesItself = true;
        }
    }

    /** Runs copies of a task, one of them here. It waits for all, since they write to shared memory. */
    static void inParallel(int copies, Runnable task) {
        AtomicReference<Throwable> failure = new AtomicReference<>();
        Runnable guarded = () -> {
            try {
                task.run();
            } catch (RuntimeException | Error thrown) {
                failure.compareAndSet(null, thrown);
            }
        };
        List<ForkJoinTask<?>> others = new ArrayList<>();
        for (int i = 1; i < copies; i++) {
            others.add(ForkJoinTask.adapt(guarded).fork());
        }
        guarded.run();
        others.forEach(ForkJoinTask::join);
        if (failure.get() instanceof Error) {
            throw (Error) failure.get();
        }
        if (failure.get() != null) {
            throw (RuntimeException) failure.get();
        }
    }
}
