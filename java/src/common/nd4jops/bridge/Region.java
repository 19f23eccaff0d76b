package nd4jops.bridge;

import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.bytedeco.javacpp.Pointer;

/** Memory that Python shares. It stays mapped for as long as this object is reachable. */
public final class Region {
    /** Python's own address space, when both run in one process. */
    static final Region PROCESS = new Region(0, 0, null);

    final long address;
    final long size;
    @SuppressWarnings("unused")
    private final Object mapping;

    public Region(long address, long size, Object mapping) {
        this.address = address;
        this.size = size;
        this.mapping = mapping;
    }

    static Region of(String file, int size) throws IOException {
        MappedByteBuffer buffer = map(file, 0, size);
        return new Region(new Pointer(buffer).address(), size, buffer);
    }

    public static MappedByteBuffer map(String file, long offset, int size) throws IOException {
        try (FileChannel channel = FileChannel.open(Path.of(file), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, offset, size);
            buffer.order(ByteOrder.nativeOrder());
            return buffer;
        }
    }

    /** A pointer that owns nothing, with room for so many items of whatever type it is cast to. */
    public static Pointer pointer(long address, long capacity) {
        return new Address(address, capacity);
    }

    private static final class Address extends Pointer {
        Address(long address, long capacity) {
            this.address = address;
            this.capacity = capacity;
            this.limit = capacity;
        }
    }
}
