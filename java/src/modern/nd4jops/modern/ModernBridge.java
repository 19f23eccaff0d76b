package nd4jops.modern;

import java.io.File;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Base64;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.TreeSet;
import nd4jops.bridge.ArrayBridge;
import nd4jops.bridge.Layout;
import nd4jops.bridge.Pins;
import nd4jops.bridge.Refusal;
import nd4jops.bridge.Region;
import nd4jops.bridge.Request;
import org.bytedeco.javacpp.LongPointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/** The bridge to ND4J from 1.0.0-beta4 on. */
public final class ModernBridge extends ArrayBridge {
    private static final Cleaner CLEANER = Cleaner.create();

    /** How many NumPy arrays look at each buffer that we have made impossible to close. */
    private final Map<DataBuffer, Integer> viewers = new IdentityHashMap<>();

    public ModernBridge() {}

    @Override
    protected void start() {
        // DL4J, whose jars may be added later, looks its own classes up through ND4J.
        Dialect.setLoader("org.nd4j.common.config.ND4JClassLoading", "setNd4jClassloader", loader());
        Nd4j.getExecutioner();
    }

    @Override
    protected Object run(String command, Request request) throws Exception {
        switch (command) {
            case "opNames":
                return new TreeSet<>(Nd4j.getExecutioner().getCustomOperations().keySet());
            case "randomStates":
                return OpsByName.randomStates();
            case "setRandomStates":
                OpsByName.setRandomStates(request.nextLongs());
                return null;
            case "readText":
                return OpsByName.readText(taken(request.nextLong(), INDArray.class));
            case "makeText":
                return hold(OpsByName.makeText(request.nextStrings(), request.nextLongs()));
            case "loadModel":
                Model model = (Model) loader().loadClass(request.nextString()).getConstructor(File.class)
                        .newInstance(new File(request.nextString()));
                Pipeline pipeline = new Pipeline(model, Base64.getDecoder().decode(request.nextString()));
                return Map.of("graph", model.describe(), "handle", hold(pipeline));
            case "modelItself":
                return hold(nextModel(request).java());
            case "saveModel":
                nextModel(request).save(new File(request.nextString()));
                return null;
            case "weightNames":
                return nextModel(request).weights().keySet();
            case "newStream":
                return Map.of("handle", hold(new HashMap<>()));
            case "newWatch":
                return hold(new Watch(this::hold));
            case "nextQuestion":
                return held(request.nextLong(), Watch.class).nextQuestion();
            case "answer":
                held(request.nextLong(), Watch.class).answer(Watch.Verdict.valueOf(request.nextString()));
                return null;
            case "endWatch":
                held(request.nextLong(), Watch.class).run();
                return null;
            case "describe":
                Layout layout = layoutOf(lasting(taken(request.nextLong(), INDArray.class)));
                return Map.of("type", layout.type, "shape", layout.shape);
            default:
                return super.run(command, request);
        }
    }

    @Override
    protected INDArray[] compute(String command, Operands operands) {
        Request request = operands.request;
        switch (command) {
            case "op":
                return OpsByName.run(operands, this::free);
            case "opAsGuest":
                return OpsByName.runAsGuest(operands, this::free);
            case "model":
                return runModel(held(request.nextLong(), Pipeline.class), operands);
            case "weights":
                return nextModel(request).weights().values().stream().map(weight -> weight.dup('c')).toArray(INDArray[]::new);
            case "setParameters":
                nextModel(request).setParameters(operands.nextArray());
                return new INDArray[0];
            default:
                return new INDArray[] {ModernOps.builtIn(command, operands.nextArray(), request)};
        }
    }

    private Model nextModel(Request request) {
        return held(request.nextLong(), Pipeline.class).model;
    }

    @SuppressWarnings("unchecked")
    private INDArray[] runModel(Pipeline pipeline, Operands operands) {
        Request request = operands.request;
        pipeline.model.parameters().forEach(operands::borrow);
        Model.Call call = new Model.Call();
        long stream = request.nextLong();
        long watch = request.nextLong();
        call.state = stream == 0 ? null : held(stream, Map.class);
        call.watch = watch == 0 ? null : held(watch, Watch.class);
        call.names = request.nextStrings();
        call.inputs = operands.nextArrays();
        call.masks = new INDArray[call.inputs.length];
        for (INDArray mask : operands.nextArrays()) {
            call.masks[request.nextInt()] = mask;
        }
        call.outputs = request.nextStrings();
        return pipeline.run(call, request.nextInt(), request.nextInt());
    }

    @Override
    protected INDArray wrap(long address, Layout layout) {
        DataType type = Dialect.type(layout.type);
        if (layout.size() == 0) {
            return Nd4j.create(type, layout.shape);
        }
        long span = layout.span();
        DataBuffer buffer = Nd4j.createBuffer(Region.pointer(address, span), span, type);
        return Nd4j.create(buffer, layout.shape, layout.strides, 0L, layout.order(), type);
    }

    @Override
    protected Layout layoutOf(INDArray array) {
        // Nd4j.empty() has rank 0, which to NumPy means one element.
        boolean isShapeless = array.isEmpty() && array.rank() == 0;
        return isShapeless
                ? new Layout(array.dataType().name(), new long[] {0}, new long[] {1})
                : new Layout(array.dataType().name(), array.shape(), array.stride());
    }

    @Override
    protected INDArray lasting(INDArray array) {
        if (Dialect.wasClosed(array)) {
            throw new Refusal(Refusal.Kind.VALUE, "the Java array has been closed, and its memory is gone.");
        }
        if (array.isCompressed()) {
            return Nd4j.getCompressor().decompress(array);
        }
        return array.isAttached() ? array.detach() : array;
    }

    @Override
    protected void free(INDArray array) {
        if (array.closeable()) {
            long bytes = array.length() * Nd4j.sizeOfDataType(array.dataType());
            array.close();
            Pins.freed(bytes);
        }
    }

    /** ND4J refuses to close a constant buffer, so it is marked as one while NumPy looks at it. */
    @Override
    protected Runnable protect(INDArray array) {
        DataBuffer original = array.data().originalDataBuffer();
        DataBuffer buffer = original == null ? array.data() : original;
        synchronized (viewers) {
            if (buffer.isConstant() && !viewers.containsKey(buffer)) {
                return () -> Reference.reachabilityFence(array);
            }
            viewers.merge(buffer, 1, Integer::sum);
            buffer.setConstant(true);
        }
        return () -> {
            synchronized (viewers) {
                if (viewers.compute(buffer, (key, count) -> count == 1 ? null : count - 1) == null) {
                    buffer.setConstant(false);
                }
            }
            Reference.reachabilityFence(array);
        };
    }

    @Override
    protected Region mapLarge(String file, long size) {
        NativeOps natives = NativeOpsHolder.getInstance().getDeviceNativeOps();
        LongPointer mapping = natives.mmapFile(null, file, size);
        if (mapping == null) {
            throw new IllegalStateException("cannot map " + size + " bytes of shared memory");
        }
        Region region = new Region(mapping.get(0), size, mapping);
        CLEANER.register(region, () -> natives.munmapFile(null, mapping, size));
        return region;
    }
}
