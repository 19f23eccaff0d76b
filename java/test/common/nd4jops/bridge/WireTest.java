package nd4jops.bridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;

class WireTest {
    @Test
    void aRequestIsReadFieldByField() {
        Request request = new Request(String.join("\0", "a b", "2", "-1", "7", "-Infinity", ""));
        assertEquals("a b", request.nextString());
        assertArrayEquals(new long[] {-1, 7}, request.nextLongs());
        assertEquals(Double.NEGATIVE_INFINITY, request.nextDouble());
        assertEquals("", request.nextString());
        assertThrows(IllegalArgumentException.class, request::nextString);
    }

    @Test
    void repliesAreAsciiJsonAndKeepAFloatsValue() {
        Object reply = Map.of("k", Arrays.asList("\"é\n", null, new int[] {1, 2}, Double.NaN, 0.1f));
        assertEquals("{\"k\":[\"\\u0022\\u00e9\\u000a\",null,[1,2],NaN,0.10000000149011612]}", Json.of(reply));
    }

    @Test
    void aLayoutKnowsItsSpanAndOrder() {
        assertEquals(9, layout(new long[] {2, 2}, 6, 2).span());
        assertEquals(0, layout(new long[] {0, 3}, 3, 1).span());
        assertEquals('f', layout(new long[] {2, 3}, 1, 2).order());
        assertEquals('c', layout(new long[] {2, 3}, 1, 4).order());
        assertEquals('c', layout(new long[] {1, 3}, 1, 1).order());
    }

    private static Layout layout(long[] shape, long... strides) {
        return new Layout("DOUBLE", shape, strides);
    }
}
