package nd4jops.modern;

import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.function.Consumer;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Refusal;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.MultiDataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;

/** A model inside its normalizer. Python has checked that the two fit. */
final class Pipeline {
    final Model model;
    private final Normalizer<?> normalizer;

    /** The normalizer's file, which is empty if there is none. */
    Pipeline(Model model, byte[] normalizer) {
        this.model = model;
        try {
            this.normalizer = normalizer.length == 0 ? null : NormalizerSerializer.getDefault().restore(new ByteArrayInputStream(normalizer));
        } catch (Exception failure) {
            throw new Refusal(Refusal.Kind.UNSUPPORTED, "this ND4J cannot read the normalizer (" + Bridge.describe(failure)
                    + "). Put a custom one's jar on the class path. nd4jops.load_model reads those of ND4J 0.7.2.");
        }
    }

    /** The normalizer's features are the first {@code features} inputs, and its labels the first {@code labels} outputs. */
    INDArray[] run(Model.Call call, int features, int labels) {
        if (normalizer instanceof MultiDataNormalization) {
            ((MultiDataNormalization) normalizer).preProcess(new MultiDataSet(
                    Arrays.copyOf(call.inputs, features), new INDArray[0], Arrays.copyOf(call.masks, features), null));
        } else if (normalizer != null) {
            ((DataNormalization) normalizer).transform(call.inputs[0], call.masks[0]);
        }
        INDArray[] results = model.run(call);
        boolean leavesLabels = normalizer instanceof DataNormalization && !((DataNormalization) normalizer).isFitLabel();
        if (labels > 0 && results.length > 0 && !leavesLabels) {
            Consumer<INDArray[]> revert = normalizer instanceof MultiDataNormalization
                    ? ((MultiDataNormalization) normalizer)::revertLabels
                    : all -> ((DataNormalization) normalizer).revertLabels(all[0]);
            System.arraycopy(reverted(Arrays.copyOf(results, labels), revert), 0, results, 0, labels);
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
}
