package nd4jops.runner;

/** One run of elements to reduce: x, and y for a pairwise op. It can be moved along the data. */
final class Slice {
    static final long NO_Y = -1;

    final int length;
    private final Doubles data;
    private long xStart;
    private long yStart;

    Slice(Doubles data, long xStart, long yStart, int length) {
        this.data = data;
        this.xStart = xStart;
        this.yStart = yStart;
        this.length = length;
    }

    boolean isPairwise() {
        return yStart != NO_Y;
    }

    double x(int i) {
        return data.get(xStart + i);
    }

    double y(int i) {
        return data.get(yStart + i);
    }

    /** Tells this position from the others. */
    long start() {
        return xStart;
    }

    void advance(long slices) {
        xStart += slices * length;
        yStart += isPairwise() ? slices * length : 0;
    }

    Slice copy() {
        return new Slice(data, xStart, yStart, length);
    }
}
