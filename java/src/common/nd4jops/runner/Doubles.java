package nd4jops.runner;

import java.io.IOException;
import java.nio.DoubleBuffer;
import nd4jops.bridge.Region;

/** Shared float64 memory of any length. It needs no native library. */
final class Doubles {
    /** A Java buffer ends at 2 GiB, so a longer file is mapped in windows. */
    private static final int WINDOW_BITS = 27;
    private static final int WINDOW = 1 << WINDOW_BITS;

    private final DoubleBuffer[] windows;

    private Doubles(DoubleBuffer[] windows) {
        this.windows = windows;
    }

    static Doubles map(String file, long bytes) throws IOException {
        long windowBytes = (long) WINDOW * Double.BYTES;
        DoubleBuffer[] windows = new DoubleBuffer[(int) ((bytes + windowBytes - 1) / windowBytes)];
        for (int i = 0; i < windows.length; i++) {
            long start = i * windowBytes;
            windows[i] = Region.map(file, start, (int) Math.min(windowBytes, bytes - start)).asDoubleBuffer();
        }
        return new Doubles(windows);
    }

    static Doubles of(double... values) {
        return new Doubles(new DoubleBuffer[] {DoubleBuffer.wrap(values)});
    }

    double get(long position) {
        return windows[(int) (position >>> WINDOW_BITS)].get((int) position & (WINDOW - 1));
    }

    void set(long position, double value) {
        windows[(int) (position >>> WINDOW_BITS)].put((int) position & (WINDOW - 1), value);
    }
}
