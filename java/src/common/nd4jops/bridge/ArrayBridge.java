package nd4jops.bridge;

import java.io.IOException;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Moves arrays in and out. Subclasses supply what differs between ND4J versions, and the ops. */
public abstract class ArrayBridge extends Bridge {
    private static final long ALIGNMENT = 64;
    private static final long SMALL_BYTES = 1024;

    /** Lets a later connection to a user's gateway find the bridge that is already there. */
    private static volatile ArrayBridge started;

    protected ArrayBridge() {}

    public static ArrayBridge started() {
        return started;
    }

    /** Loads the native library. */
    protected abstract void start();

    /** An array over memory that it does not own. */
    protected abstract INDArray wrap(long address, Layout layout);

    protected abstract Layout layoutOf(INDArray array);

    /** An array with the same elements in memory that lasts: itself, unless a workspace has it. */
    protected abstract INDArray lasting(INDArray array);

    /** Frees an array that nothing else refers to, without waiting for the collector. */
    protected abstract void free(INDArray array);

    /** Keeps an array's memory valid until the result is run. */
    protected abstract Runnable protect(INDArray array);

    /** Maps a file of more than 2 GiB, which Java's own buffers cannot hold. */
    protected abstract Region mapLarge(String file, long size);

    /** Runs a command that takes and gives arrays. */
    protected abstract INDArray[] compute(String command, Operands operands);

    /** An array over Python's memory, which {@code owner} keeps alive. */
    public final INDArray share(String text, Object owner) {
        return share(new Request(text), 0, owner);
    }

    private INDArray share(Request request, long base, Object owner) {
        long address = base + request.nextLong();
        INDArray array = wrap(address, nextLayout(request));
        if (byteSize(array) > 0) {
            Pins.pin(array.data(), owner, byteSize(array));
        }
        return array;
    }

    @Override
    protected Object run(String command, Request request) throws Exception {
        switch (command) {
            case "start":
                startKeepingDenormals();
                started = this;
                return null;
            case "stop":
                Pins.stop();
                return null;
            case "map":
                return hold(map(request.nextString(), request.nextLong()));
            case "share":
                Region region = taken(request.nextLong(), Region.class);
                return hold(share(request, region.address, region));
            case "function":
                return Map.of("handle", hold(UsersMethod.find(this, request)));
            case "compute":
                return compute(request);
            default:
                return super.run(command, request);
        }
    }

    /**
     * The DLLs of old versions turn on flush-to-zero in the thread that loads them, for Java and for NumPy. So on
     * Windows a thread of its own does that, since a JVM that the user started lacks our option against it.
     */
    private void startKeepingDenormals() throws InterruptedException {
        if (!System.getProperty("os.name").startsWith("Windows")) {
            start();
            return;
        }
        FutureTask<Void> starting = new FutureTask<>(this::start, null);
        new Thread(starting, "nd4jops-start").start();
        try {
            starting.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Error) {
                throw (Error) e.getCause();
            }
            throw (RuntimeException) e.getCause();
        }
    }

    private Region map(String file, long size) throws IOException {
        return size > Integer.MAX_VALUE ? mapLarge(file, size) : Region.of(file, (int) size);
    }

    private List<Object> compute(Request request) {
        long handle = request.nextLong();
        Operands operands = new Operands(request, handle == 0 ? Region.PROCESS : held(handle, Region.class));
        boolean staysInJava = request.nextBoolean();
        String command = request.nextString();
        try {
            if (command.equals("read")) {
                return List.of(operands.give(lasting(operands.nextArray()), false));
            }
            if (command.equals("function")) {
                UsersMethod method = held(request.nextLong(), UsersMethod.class);
                Values values = new Values(this, operands);
                return values.reply(method.call(values.nextList()));
            }
            List<Object> replies = new ArrayList<>();
            for (INDArray result : operands.separate(compute(command, operands))) {
                replies.add(staysInJava ? keep(result) : operands.giveOrCopy(result, true));
            }
            return replies;
        } finally {
            Reference.reachabilityFence(operands);
        }
    }

    private long keep(INDArray result) {
        if (byteSize(result) > 0) {
            Pins.pin(result.data(), null, byteSize(result));
        }
        return hold(result);
    }

    private static Layout nextLayout(Request request) {
        return new Layout(request.nextString(), request.nextLongs(), request.nextLongs());
    }

    /** Unlike the buffer's {@code address()}, this counts a view's offset. */
    static long addressOf(INDArray array) {
        return array.data().addressPointer().address();
    }

    long byteSize(INDArray array) {
        return array.data() == null ? 0 : layoutOf(array).span() * array.data().getElementSize();
    }

    /** The arguments of one computation, and the room for its results. */
    public final class Operands {
        public final Request request;
        private final Region region;
        private final List<INDArray> borrowed = new ArrayList<>();
        private long free;

        Operands(Request request, Region region) {
            this.request = request;
            this.region = region;
            this.free = request.nextLong();
        }

        public INDArray nextArray() {
            long handle = request.nextLong();
            INDArray array = handle == 0
                    ? wrap(region.address + request.nextLong(), nextLayout(request))
                    : lasting(taken(handle, INDArray.class));
            borrowed.add(array);
            return array;
        }

        /** Where Python's next array lies, for one that ND4J could not wrap. */
        long nextAddress() {
            request.nextLong();
            long address = region.address + request.nextLong();
            nextLayout(request);
            return address;
        }

        public INDArray[] nextArrays() {
            INDArray[] arrays = new INDArray[request.nextInt()];
            Arrays.setAll(arrays, i -> nextArray());
            return arrays;
        }

        /** Names an array that a result may turn out to be a view of. */
        public void borrow(INDArray array) {
            borrowed.add(array);
        }

        /** Copies the results that share memory with anything else, so that each can be freed. */
        INDArray[] separate(INDArray[] results) {
            for (int i = 0; i < results.length; i++) {
                INDArray result = lasting(results[i]);
                results[i] = borrowed.stream().anyMatch(other -> overlap(result, other)) ? result.dup() : result;
                borrowed.add(results[i]);
            }
            return results;
        }

        private boolean overlap(INDArray a, INDArray b) {
            long aBytes = byteSize(a);
            long bBytes = byteSize(b);
            if (aBytes == 0 || bBytes == 0) {
                return false;
            }
            long distance = addressOf(b) - addressOf(a);
            return distance < aBytes && -distance < bBytes;
        }

        /** A small result goes in the reply itself, which spares Python a call to release it. */
        Map<String, Object> giveOrCopy(INDArray array, boolean isOwned) {
            long bytes = byteSize(array);
            if (region != Region.PROCESS || bytes == 0 || bytes > SMALL_BYTES) {
                return give(array, isOwned);
            }
            byte[] content = new byte[(int) bytes];
            new BytePointer(Region.pointer(addressOf(array), bytes)).get(content);
            Map<String, Object> reply = layoutOf(array).toJson();
            reply.put("bytes", Base64.getEncoder().encodeToString(content));
            if (isOwned) {
                free(array);
            }
            Reference.reachabilityFence(array);
            return reply;
        }

        /**
         * Describes an array to Python: at its own address in one process, otherwise as a copy in
         * the region. One that does not fit there comes with a handle to read it by.
         */
        Map<String, Object> give(INDArray array, boolean isOwned) {
            Layout layout = layoutOf(array);
            Map<String, Object> reply = layout.toJson();
            long bytes = byteSize(array);
            if (bytes == 0) {
                return reply;
            }
            if (region == Region.PROCESS) {
                reply.put("address", addressOf(array));
                reply.put("handle", hold(isOwned ? (Runnable) () -> free(array) : protect(array)));
            } else if (layout.span() != layout.size()) {
                return give(array.dup('c'), true);
            } else if (free + bytes <= region.size) {
                Pointer.memcpy(Region.pointer(region.address + free, bytes), Region.pointer(addressOf(array), bytes), bytes);
                reply.put("address", free);
                free += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
                if (isOwned) {
                    free(array);
                }
                Reference.reachabilityFence(array);
            } else {
                reply.put("handle", hold(array));
                reply.put("release", isOwned ? hold((Runnable) () -> free(array)) : 0);
            }
            return reply;
        }
    }
}
