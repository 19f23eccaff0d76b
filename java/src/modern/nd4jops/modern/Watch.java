package nd4jops.modern;

import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.ToLongFunction;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Holds a graph's run before an op, until Python, on another thread, has said that the op is safe. */
final class Watch implements Runnable {
    enum Verdict { STOP, SAFE_THIS_TIME, SAFE_ON_THESE_SHAPES }

    private final BlockingQueue<Map<String, Object>> questions = new LinkedBlockingQueue<>();
    private final BlockingQueue<Verdict> verdicts = new LinkedBlockingQueue<>();
    private final ToLongFunction<Object> hold;

    Watch(ToLongFunction<Object> hold) {
        this.hold = hold;
    }

    Verdict ask(Map<String, Object> op, List<INDArray> inputs) {
        questions.add(Map.of("op", op, "inputs", inputs.stream().mapToLong(hold).toArray()));
        try {
            return verdicts.take();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return Verdict.STOP;
        }
    }

    /** Empty once the run is over. */
    Map<String, Object> nextQuestion() throws InterruptedException {
        return questions.take();
    }

    void answer(Verdict verdict) {
        verdicts.add(verdict);
    }

    /** Frees whichever side is waiting. */
    @Override
    public void run() {
        questions.add(Map.of());
        verdicts.add(Verdict.STOP);
    }
}
