package nd4jops.bridge;

import java.util.Arrays;

/**
 * A command and its arguments, sent as one string so that a call is one round trip. Fields are
 * separated by NUL, and a list is its length followed by its items.
 */
public final class Request {
    private final String text;
    private int position;

    public Request(String text) {
        this.text = text;
    }

    public String nextString() {
        if (position > text.length()) {
            throw new IllegalArgumentException("the request ended early");
        }
        int end = text.indexOf('\0', position);
        String field = text.substring(position, end < 0 ? text.length() : end);
        position += field.length() + 1;
        return field;
    }

    public long nextLong() {
        return Long.parseLong(nextString());
    }

    public int nextInt() {
        return Integer.parseInt(nextString());
    }

    public double nextDouble() {
        return Double.parseDouble(nextString());
    }

    public boolean nextBoolean() {
        return nextInt() != 0;
    }

    public String[] nextStrings() {
        String[] items = new String[nextInt()];
        Arrays.setAll(items, i -> nextString());
        return items;
    }

    public long[] nextLongs() {
        long[] items = new long[nextInt()];
        for (int i = 0; i < items.length; i++) {
            items[i] = nextLong();
        }
        return items;
    }

    public int[] nextInts() {
        return Arrays.stream(nextLongs()).mapToInt(Math::toIntExact).toArray();
    }

    public double[] nextDoubles() {
        return Arrays.stream(nextStrings()).mapToDouble(Double::parseDouble).toArray();
    }
}
