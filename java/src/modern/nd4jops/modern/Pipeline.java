package nd4jops.modern;

import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.zip.ZipFile;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.MultiDataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;

/** One way to run a model: bare or inside a normalizer, and afresh each time or as a stream. */
final class Pipeline {
    final Model model;
    private final Normalizer<?> normalizer;
    private final Map<Integer, Map<String, INDArray>> state;

    /** The normalizer is in a file of its own, or in that entry of a zip. An empty path means none. */
    Pipeline(Model model, String path, String entry, boolean isStream) throws Exception {
        this.model = model;
        this.normalizer = path.isEmpty() ? null : read(new File(path), entry);
        this.state = isStream ? new HashMap<>() : null;
    }

    private static Normalizer<?> read(File file, String entry) throws Exception {
        try (ZipFile zip = entry.isEmpty() ? null : new ZipFile(file);
                InputStream stream = zip == null ? new FileInputStream(file) : zip.getInputStream(zip.getEntry(entry))) {
            return NormalizerSerializer.getDefault().restore(stream);
        }
    }

    /**
     * It may write to the inputs. The normalizer's features are the first {@code features} of them,
     * and its labels the first {@code labels} outputs.
     */
    INDArray[] run(String[] names, INDArray[] inputs, INDArray[] masks, String[] outputs, int features, int labels) {
        if (normalizer != null) {
            normalize(Arrays.copyOf(inputs, features), Arrays.copyOf(masks, features));
        }
        INDArray[] results = state == null ? model.run(names, inputs, masks, outputs) : model.step(inputs, state);
        if (normalizer != null && labels > 0) {
            System.arraycopy(restored(Arrays.copyOf(results, labels)), 0, results, 0, labels);
        }
        return results;
    }

    private void normalize(INDArray[] inputs, INDArray[] masks) {
        if (normalizer instanceof MultiDataNormalization) {
            ((MultiDataNormalization) normalizer).preProcess(new MultiDataSet(inputs, new INDArray[0], masks, null));
        } else {
            requireOne(inputs, "inputs");
            requireFitting(inputs[0]);
            ((DataNormalization) normalizer).transform(inputs[0], masks[0]);
        }
    }

    private INDArray[] restored(INDArray[] results) {
        if (normalizer instanceof MultiDataNormalization) {
            return reverted(results, ((MultiDataNormalization) normalizer)::revertLabels);
        }
        if (((DataNormalization) normalizer).isFitLabel()) {
            requireOne(results, "outputs");
            return reverted(results, all -> ((DataNormalization) normalizer).revertLabels(all[0]));
        }
        return results;
    }

    /** It works on copies, since a result may be a view of a weight or of a stream's state. */
    private static INDArray[] reverted(INDArray[] results, Consumer<INDArray[]> revert) {
        INDArray[] copies = Arrays.stream(results).map(INDArray::dup).toArray(INDArray[]::new);
        try {
            revert.accept(copies);
        } catch (IllegalArgumentException | IllegalStateException otherPrecision) {
            // ND4J will not mix float with double, and not every normalizer tells which it holds.
            DataType other = results[0].dataType() == DataType.FLOAT ? DataType.DOUBLE : DataType.FLOAT;
            Arrays.setAll(copies, i -> results[i].dup().castTo(other));
            revert.accept(copies);
            Arrays.setAll(copies, i -> copies[i].castTo(results[i].dataType()));
        }
        return copies;
    }

    /** ND4J would round the results to integers, and stretch one column's statistics over many. */
    private void requireFitting(INDArray input) {
        if (!input.dataType().isFPType()) {
            throw new Refusal(Refusal.Kind.TYPE, "a normalizer cannot work on the model's integer input. Pass normalizer=False.");
        }
        INDArray statistics = normalizer instanceof NormalizerStandardize ? ((NormalizerStandardize) normalizer).getMean()
                : normalizer instanceof NormalizerMinMaxScaler ? ((NormalizerMinMaxScaler) normalizer).getMin() : null;
        if (statistics != null && input.rank() > 1 && statistics.length() != input.size(1)) {
            throw new Refusal(Refusal.Kind.VALUE, "the normalizer was fitted on " + statistics.length()
                    + " features, but the input has " + input.size(1) + ". Pass the normalizer that goes with this model.");
        }
    }

    private void requireOne(INDArray[] arrays, String role) {
        if (arrays.length != 1) {
            throw new Refusal(Refusal.Kind.VALUE, "the model has " + arrays.length + " " + role + ", but a "
                    + normalizer.getClass().getSimpleName() + " is for one. Pass a MultiNormalizer's file.");
        }
    }
}
