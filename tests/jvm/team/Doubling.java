package com.acme;

import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffLambdaLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;

/** A custom layer. */
public class Doubling extends SameDiffLambdaLayer {
    @Override
    public SDVariable defineLayer(SameDiff graph, SDVariable input) {
        return input.mul(2);
    }

    @Override
    public InputType getOutputType(int layer, InputType input) {
        return input;
    }

    public static void save(String path) throws Exception {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .list(new DenseLayer.Builder().nIn(4).nOut(3).build(), new Doubling()).build());
        network.init();
        ModelSerializer.writeModel(network, path, false);
    }
}
