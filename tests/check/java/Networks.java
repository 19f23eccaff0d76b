import java.io.File;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Saves networks whose weights, biases and statistics are all far from their defaults. */
public class Networks {
    private static void save(String path, DataNormalization normalizer, InputType type, Layer... layers) throws Exception {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1)
                .activation(Activation.TANH).list(layers).setInputType(type).build());
        network.init();
        network.paramTable().values().forEach(one -> one.assign(Nd4j.rand(one.shape()).subi(0.5)));
        ModelSerializer.writeModel(network, new File(path), false, normalizer);
    }

    private static Layer classes() {
        return new OutputLayer.Builder().name("classes").nOut(3).activation(Activation.SOFTMAX).build();
    }

    public static void regression(String path, INDArray x, INDArray y) throws Exception {
        DataNormalization normalizer = new NormalizerStandardize();
        normalizer.fitLabel(true);
        normalizer.fit(new DataSet(x, y));
        save(path, normalizer, InputType.feedForward(4),
                new DenseLayer.Builder().name("first").nOut(6).activation(Activation.RELU).build(),
                new DenseLayer.Builder().name("square").nOut(6).activation(Activation.LEAKYRELU).build(),
                new OutputLayer.Builder(LossFunction.MSE).name("last").nOut(2).activation(Activation.IDENTITY).build());
    }

    public static void recurrent(String path) throws Exception {
        save(path, null, InputType.recurrent(3), new LSTM.Builder().name("memory").nOut(4).build(),
                new GlobalPoolingLayer.Builder(PoolingType.AVG).name("pooled").build(), classes());
    }

    public static void convolutional(String path) throws Exception {
        save(path, new ImagePreProcessingScaler(), InputType.convolutional(6, 6, 2),
                new ConvolutionLayer.Builder(3, 3).name("convolved").nOut(3).build(),
                new BatchNormalization.Builder().name("normed").activation(Activation.IDENTITY).eps(1e-3).build(),
                new SubsamplingLayer.Builder(new int[] {2, 2}).name("pooled").build(), classes());
    }
}
