import java.util.Map;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;

/** The networks that networks.py times. */
public class Networks {
    public static void save(String kind, String path) throws Exception {
        Layer[] layers = Map.of(
                "MLP", new Layer[] {dense(64), dense(64), last()},
                "LeNet", new Layer[] {convolution(20), pooling(), convolution(50), pooling(), dense(500), last()},
                "LSTM", new Layer[] {memory(), memory(), new RnnOutputLayer.Builder().nOut(10).activation(Activation.SOFTMAX).build()})
                .get(kind);
        InputType type = Map.of(
                "MLP", InputType.feedForward(20), "LeNet", InputType.convolutional(28, 28, 1), "LSTM", InputType.recurrent(16))
                .get(kind);
        var settings = new NeuralNetConfiguration.Builder().seed(1).activation(Activation.RELU).list(layers).setInputType(type);
        MultiLayerNetwork network = new MultiLayerNetwork(settings.build());
        network.init();
        ModelSerializer.writeModel(network, path, false);
    }

    private static Layer dense(int width) {
        return new DenseLayer.Builder().nOut(width).build();
    }

    private static Layer convolution(int channels) {
        return new ConvolutionLayer.Builder(5, 5).nOut(channels).build();
    }

    private static Layer pooling() {
        return new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2).build();
    }

    private static Layer memory() {
        return new LSTM.Builder().nOut(128).activation(Activation.TANH).build();
    }

    private static Layer last() {
        return new OutputLayer.Builder().nOut(10).activation(Activation.SOFTMAX).build();
    }
}
