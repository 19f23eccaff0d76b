package nd4jops.dl4j;

import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import nd4jops.bridge.Bridge;
import nd4jops.bridge.Refusal;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.Convolution3D;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.Deconvolution2D;
import org.deeplearning4j.nn.conf.layers.Deconvolution3D;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Names the layer that an input does not fit. One that leaves nothing of it counts, since ND4J's ops crash on empty arrays. */
final class Sizes {
    private Sizes() {}

    static Taps.Tap guarding(Layer layer) {
        return (forward, given, memory) -> {
            INDArray input = given == null ? layer.input() : given;
            String cause = "it leaves nothing of it";
            try {
                INDArray output = isAllPadding(layer.conf().getLayer(), input) ? null : forward.call();
                if (output != null && output.length() > 0) {
                    return output;
                }
            } catch (InvocationTargetException failure) {
                if (!(failure.getCause() instanceof RuntimeException)) {
                    throw failure;
                }
                cause = Bridge.describe(failure);
            }
            throw new Refusal(Refusal.Kind.VALUE, "the layer '" + layer.conf().getLayer().getLayerName() + "' cannot take its input of shape "
                    + Arrays.toString(input == null ? null : input.shape()) + " (" + cause + "). Pass what the network was trained on.");
        };
    }

    /** A deconvolution crashes before it could give its empty result. */
    private static boolean isAllPadding(Object settings, INDArray input) {
        boolean isChannelsLast;
        if (settings instanceof Deconvolution2D) {
            isChannelsLast = ((Deconvolution2D) settings).getCnn2dDataFormat() == CNN2DFormat.NHWC;
        } else if (settings instanceof Deconvolution3D) {
            isChannelsLast = ((Deconvolution3D) settings).getDataFormat() == Convolution3D.DataFormat.NDHWC;
        } else {
            return false;
        }
        ConvolutionLayer window = (ConvolutionLayer) settings;
        int[] kernel = window.getKernelSize();
        for (int i = 0; i < kernel.length && input.rank() == kernel.length + 2; i++) {
            long spread = window.getStride()[i] * (input.size(i + (isChannelsLast ? 1 : 2)) - 1)
                    + (long) window.getDilation()[i] * (kernel[i] - 1) + 1;
            if (window.getConvolutionMode() != ConvolutionMode.Same && spread <= 2L * window.getPadding()[i]) {
                return true;
            }
        }
        return false;
    }
}
