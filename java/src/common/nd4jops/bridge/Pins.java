package nd4jops.bridge;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;

/**
 * Keeps the owner of some memory alive for as long as Java can reach the buffer over it.
 *
 * <p>The collector sees only a small wrapper and would not hurry to free it, so a thread asks for
 * a collection when much memory has been pinned, and now and then while much stays pinned.
 */
public final class Pins {
    private static final long MUCH = 32 << 20;
    private static final long SHORTEST_PAUSE_MS = 1_000;
    private static final long LONGEST_PAUSE_MS = 60_000;
    /** Collections take at most one part in this many of the time, whatever the heap's size. */
    private static final long REST_FACTOR = 10;

    private static final Cleaner CLEANER = Cleaner.create();
    private static final Object LOCK = new Object();
    private static long pinnedBytes;
    private static long recentBytes;

    static {
        Thread collector = new Thread(Pins::collect, "nd4jops-collector");
        collector.setDaemon(true);
        collector.start();
    }

    private Pins() {}

    /** The owner may be null, for memory that the buffer owns itself. */
    public static void pin(Object buffer, Object owner, long bytes) {
        CLEANER.register(buffer, () -> {
            Reference.reachabilityFence(owner);
            synchronized (LOCK) {
                pinnedBytes -= bytes;
            }
        });
        synchronized (LOCK) {
            boolean wasQuiet = recentBytes == 0 || recentBytes < MUCH && recentBytes + bytes >= MUCH;
            pinnedBytes += bytes;
            recentBytes += bytes;
            if (wasQuiet) {
                LOCK.notifyAll();
            }
        }
    }

    private static void collect() {
        try {
            for (long pause = SHORTEST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
                synchronized (LOCK) {
                    while (recentBytes == 0 && pinnedBytes < MUCH) {
                        LOCK.wait();
                    }
                    if (recentBytes == 0) {
                        LOCK.wait(pause);
                    }
                    if (recentBytes > 0) {
                        pause = SHORTEST_PAUSE_MS;
                        if (recentBytes < MUCH) {
                            LOCK.wait(pause);
                        }
                    }
                    recentBytes = 0;
                }
                // The first collection finds the dead buffers, and the second their owners.
                long start = System.nanoTime();
                System.gc();
                Thread.sleep(5);
                System.gc();
                Thread.sleep(REST_FACTOR * (System.nanoTime() - start) / 1_000_000);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }
}
