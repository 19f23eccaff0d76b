package nd4jops.runner;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntSupplier;
import nd4jops.bridge.Refusal;
import nd4jops.bridge.Request;

/** An op of a version whose ops have an {@code update}. */
final class JavaOp extends Recipe {
    private static final double[] PROBES = {-1e9, -7.5, -1, 0, 0.25, 1, 3, 1e9};

    /** Whether update or op may change a static field or was seen to change another, so that no two slices or threads can share one. */
    volatile boolean changesItself;

    JavaOp(OpClass type, List<Object> arguments, boolean prefersArrays) {
        super(type, arguments, prefersArrays);
    }

    @Override
    Object run(String command, Doubles data, Request request) throws ReflectiveOperationException {
        switch (command) {
            case "reduce":
                reduce(data, request);
                return null;
            case "calls":
                return new Calls(this, request.nextString(), request.nextString(), data)
                        .run(request.nextLong(), request.nextInt(), request.nextLong());
            default:
                return super.run(command, data, request);
        }
    }

    private void reduce(Doubles data, Request request) {
        Slice first = new Slice(data, request.nextLong(), request.nextLong(), request.nextInt());
        Runner runner = new Runner(this, first, request.nextLong(), data, request.nextLong());
        int threads = request.nextInt();
        int chunkSize = request.nextInt();
        try {
            if (request.nextBoolean()) {
                runner.split(chunkSize);
            } else {
                runner.run(threads == 0 ? Runtime.getRuntime().availableProcessors() : threads, chunkSize);
            }
        } catch (Refusal refusal) {
            throw refusal;
        } catch (RuntimeException | StackOverflowError failure) {
            String name = type.type.getSimpleName();
            if (failure instanceof UnsupportedOperationException) {
                throw new Refusal(Refusal.Kind.TYPE, name + " threw " + blame(failure) + ". If it is "
                        + (first.isPairwise() ? "a one-input op, leave y out." : "a pairwise op, pass y too."));
            }
            throw new Refusal(Refusal.Kind.JAVA, name + " threw " + blame(failure) + ".");
        }
    }

    @Override
    Map<String, Object> describe() throws IllegalAccessException {
        List<Object> before = State.of(type, sample);
        List<String> forms = new ArrayList<>();
        if (works(() -> sample.update(1.0, 0, 2.0, 1))) {
            forms.add("single");
        }
        if (works(() -> sample.update(1.0, 0, 2.0, 3.0, 1))) {
            forms.add("pairwise");
        }
        changesItself = type.mayHaveStaticState() || !before.equals(State.of(type, sample));
        Map<String, Object> described = new HashMap<>(super.describe());
        if (!isOnlyAKernel()) {
            described.put("byKernel", false);
            described.put("forms", forms);
            described.put("pairwise", forms.contains("pairwise") && (forms.size() == 1 || readsY()));
        }
        return described;
    }

    /** Whether its author chose a kernel and wrote no rule. FirstIndex's own update is IMax's. */
    private boolean isOnlyAKernel() {
        int kernel = kernel();
        if (type.isNd4js() || kernel < 0 || !type.declares("opNum") && kernel < Executioner.FIRST_INDEX) {
            return false;
        }
        return !type.declares("update") && !type.declares("op") || hasOnlyStubs();
    }

    private boolean hasOnlyStubs() {
        for (double x : PROBES) {
            if (chooses(() -> sample.update(1.0, 5, x, 7)) || chooses(() -> sample.update(1.0, 5, x, 3.0, 7))) {
                return false;
            }
        }
        return true;
    }

    private static boolean chooses(IntSupplier update) {
        Set<Integer> answers = new HashSet<>();
        works(() -> answers.add(update.getAsInt()));
        return answers.contains(5) || answers.contains(7);
    }

    private boolean readsY() {
        for (double accum : PROBES) {
            for (double x : PROBES) {
                Set<Object> answers = new HashSet<>();
                for (double y : PROBES) {
                    works(() -> answers.add(List.of(sample.update(accum, -1, x, y, 1), sample.update(accum, 0, x, y, 1))));
                }
                if (answers.size() > 1) {
                    return true;
                }
            }
        }
        return false;
    }
}
