import java.io.File;
import java.io.IOException;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** A team's Java system: it trains a network, and labels a CSV with it. */
public class Trainer {
    public static void train(String path, INDArray features, INDArray oneHot) throws IOException {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1).updater(new Adam(0.05))
                .list(new DenseLayer.Builder().name("hidden").nIn(features.columns()).nOut(8).activation(Activation.TANH).build(),
                        new OutputLayer.Builder().nIn(8).nOut(oneHot.columns()).activation(Activation.SOFTMAX).build())
                .build());
        network.init();
        DataSet data = new DataSet(features.castTo(DataType.FLOAT), oneHot.castTo(DataType.FLOAT));
        NormalizerStandardize normalizer = new NormalizerStandardize();
        normalizer.fit(data);
        normalizer.transform(data);
        for (int epoch = 0; epoch < 50; epoch++) {
            network.fit(data);
        }
        ModelSerializer.writeModel(network, new File(path), true, normalizer);
    }

    public static long[] label(String path, String csv) throws IOException {
        INDArray features = Features.prepare(Nd4j.readNumpy(DataType.DOUBLE, csv, ",")).castTo(DataType.FLOAT);
        NormalizerStandardize normalizer = ModelSerializer.restoreNormalizerFromFile(new File(path));
        normalizer.transform(features);
        return ModelSerializer.restoreMultiLayerNetwork(path).output(features).argMax(1).toLongVector();
    }
}
