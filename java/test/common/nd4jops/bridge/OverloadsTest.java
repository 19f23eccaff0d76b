package nd4jops.bridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class OverloadsTest {
    @Test
    void trailingArgumentsArePackedAsVarargs() {
        Class<?>[] types = {String.class, long[].class};
        List<Object> fitted = Overloads.fit(types, true, List.of("x", -1, 4)).orElseThrow().arguments;
        assertArrayEquals(new long[] {-1, 4}, (long[]) fitted.get(1));
        assertTrue(Overloads.fit(types, false, List.of("x", -1, 4)).isEmpty());
    }

    @Test
    void numbersAreNeverTruncated() {
        for (Object value : Arrays.asList(1.5, 1L << 40, "1", true, null)) {
            assertTrue(Overloads.fit(new Class<?>[] {int.class}, false, Arrays.asList(value)).isEmpty());
        }
        assertEquals(List.of(2f), Overloads.fit(new Class<?>[] {float.class}, false, List.of(2L)).orElseThrow().arguments);
    }
}
