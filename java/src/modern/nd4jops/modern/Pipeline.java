package nd4jops.modern;

import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipFile;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.MultiDataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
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

    /** It may write to the inputs. */
    INDArray[] run(String[] names, INDArray[] inputs, INDArray[] masks, String[] outputs) {
        if (normalizer instanceof MultiDataNormalization) {
            ((MultiDataNormalization) normalizer).preProcess(new MultiDataSet(inputs, new INDArray[0], masks, null));
        } else if (normalizer != null) {
            requireOne(inputs, "inputs");
            ((DataNormalization) normalizer).transform(inputs[0], masks[0]);
        }
        INDArray[] results = state == null ? model.run(names, inputs, masks, outputs) : model.step(inputs, state);
        if (normalizer instanceof MultiDataNormalization) {
            results = copies(results);
            ((MultiDataNormalization) normalizer).revertLabels(results);
        } else if (normalizer != null && ((DataNormalization) normalizer).isFitLabel()) {
            requireOne(results, "outputs");
            results = copies(results);
            ((DataNormalization) normalizer).revertLabels(results[0]);
        }
        return results;
    }

    /** A result may be a view of a weight, or of a stream's state. */
    private static INDArray[] copies(INDArray[] results) {
        return Arrays.stream(results).map(INDArray::dup).toArray(INDArray[]::new);
    }

    private void requireOne(INDArray[] arrays, String role) {
        if (arrays.length != 1) {
            throw new Refusal(Refusal.Kind.VALUE, "the model has " + arrays.length + " " + role + ", but a "
                    + normalizer.getClass().getSimpleName() + " is for one. Pass a MultiNormalizer's file.");
        }
    }
}
