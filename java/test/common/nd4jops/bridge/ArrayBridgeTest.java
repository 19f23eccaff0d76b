package nd4jops.bridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.WeakReference;
import java.nio.DoubleBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.bytedeco.javacpp.DoublePointer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Runs against whichever ND4J is on the class path. */
class ArrayBridgeTest {
    private static ArrayBridge bridge;

    @BeforeAll
    static void start() throws ReflectiveOperationException {
        boolean isModern = ArrayBridgeTest.class.getResource("/nd4jops/modern/ModernBridge.class") != null;
        String name = isModern ? "nd4jops.modern.ModernBridge" : "nd4jops.legacy.LegacyBridge";
        bridge = (ArrayBridge) Class.forName(name).getConstructor().newInstance();
        assertEquals("{\"result\":null}", bridge.call("start"));
    }

    private static String fields(String spaced) {
        return spaced.replace(' ', '\0');
    }

    @Test
    void sharedMemoryIsWrittenInPlaceAndItsOwnerOutlivesEveryView() throws InterruptedException {
        DoublePointer memory = new DoublePointer(1, 2, 3, 4, 5, 6);
        Object owner = new Object();
        WeakReference<Object> alive = new WeakReference<>(owner);
        INDArray row = bridge.share(fields(memory.address() + " DOUBLE 2 2 3 2 3 1"), owner).getRow(1);
        owner = null;
        collect();
        assertNotNull(alive.get());
        row.addi(10);
        assertEquals(14, memory.get(3));
        row = null;
        for (int tries = 0; tries < 100 && alive.get() != null; tries++) {
            collect();
        }
        assertNull(alive.get());
    }

    private static void collect() throws InterruptedException {
        for (int i = 0; i < 2; i++) {
            System.gc();
            Thread.sleep(20);
        }
    }

    @Test
    void anOpReadsFromAMappedFileAndAnswersInIt(@TempDir Path folder) throws Exception {
        String file = Files.write(folder.resolve("shared"), new byte[256]).toString();
        DoubleBuffer shared = Region.map(file, 0, 256).asDoubleBuffer().put(new double[] {1, 2, 3, 4});
        String region = bridge.call("map\0" + file + "\0" + 256).replaceAll("\\D", "");
        String reply = bridge.call(fields("compute " + region + " 64 0 cumsumMethod 0 0 DOUBLE 2 1 4 2 4 1 1 1 0"));
        assertTrue(reply.contains("\"address\":64"), reply);
        assertEquals(10, shared.get(8 + 3));
    }

    @Test
    void aFailureIsAReply() {
        assertTrue(bridge.call("nonsense").contains("unknown command nonsense"));
        String reply = bridge.call(fields("compute 0 0 0 read " + bridge.hold("text")));
        assertTrue(reply.contains("\"kind\":\"TYPE\""), reply);
    }
}
