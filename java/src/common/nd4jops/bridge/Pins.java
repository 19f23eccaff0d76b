package nd4jops.bridge;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.reflect.Method;
import java.util.concurrent.atomic.AtomicLong;
import org.bytedeco.javacpp.Pointer;

/**
 * Keeps the owner of some memory alive for as long as Java can reach the buffer over it.
 *
 * <p>The collector sees only a small wrapper and would not hurry to free it, so a thread asks for
 * a collection when much memory has been pinned, and ever more rarely while some stays pinned.
 */
public final class Pins {
    private static final long NEGLIGIBLE = 1 << 20;
    private static final long MUCH = 32 << 20;
    private static final long SHORTEST_PAUSE_MS = 3_000;
    private static final long LONGEST_PAUSE_MS = 60_000;
    /** Collections take at most one part in this many of the time, whatever the heap's size. */
    private static final long REST_FACTOR = 10;

    private static final Cleaner CLEANER = Cleaner.create();
    private static final Object LOCK = new Object();
    private static final AtomicLong FREED_BYTES = new AtomicLong();
    private static long pinnedBytes;
    private static long recentBytes;

    private static final Thread COLLECTOR = new Thread(Pins::collect, "nd4jops-collector");

    static {
        COLLECTOR.setDaemon(true);
        COLLECTOR.start();
    }

    private Pins() {}

    /** Asks for no more collections. */
    static void stop() throws InterruptedException {
        COLLECTOR.interrupt();
        COLLECTOR.join();
    }

    /** The owner may be null, for memory that the buffer owns itself. */
    public static void pin(Object buffer, Object owner, long bytes) {
        CLEANER.register(buffer, () -> {
            Reference.reachabilityFence(owner);
            synchronized (LOCK) {
                pinnedBytes -= bytes;
            }
        });
        synchronized (LOCK) {
            boolean wakesCollector = recentBytes == 0 || recentBytes < MUCH && recentBytes + bytes >= MUCH;
            pinnedBytes += bytes;
            recentBytes += bytes;
            if (wakesCollector) {
                LOCK.notifyAll();
            }
        }
    }

    /**
     * Reports native memory that has just been freed. ND4J asks for aligned blocks, which glibc
     * before 2.38 cannot fit back into the holes that they leave, so each call would grow the heap
     * by its result. Trimming returns the holes' pages, and a collection lets the holes merge.
     */
    public static void freed(long bytes) {
        if (FREED_BYTES.addAndGet(bytes) >= 2 * MUCH) {
            FREED_BYTES.set(0);
            trim();
            pin(new Object(), null, 1);
        }
    }

    private static void trim() {
        try {
            Method trim = Pointer.class.getDeclaredMethod("trimMemory");
            trim.setAccessible(true);
            trim.invoke(null);
        } catch (ReflectiveOperationException olderJavaCpp) {
            // Only ND4J 1.0.0-M2.1 aligns its blocks, and its JavaCPP has the method.
        }
    }

    private static void collect() {
        try {
            for (long pause = SHORTEST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
                synchronized (LOCK) {
                    while (recentBytes == 0 && pinnedBytes < NEGLIGIBLE) {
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
                trim();
                Thread.sleep(REST_FACTOR * (System.nanoTime() - start) / 1_000_000);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }
}
