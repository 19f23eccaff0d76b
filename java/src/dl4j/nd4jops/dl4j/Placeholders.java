package nd4jops.dl4j;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.LayerVertex;
import org.deeplearning4j.nn.conf.layers.BaseRecurrentLayer;
import org.deeplearning4j.nn.conf.layers.Convolution1DLayer;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.wrapper.BaseWrapperLayer;
import org.nd4j.linalg.api.buffer.DataType;

/** The type and the shape that a network's input must have, each null if it is unknown; and whether a vector is a batch. */
final class Placeholders {
    private static final long ANY = -1;

    private Placeholders() {}

    static List<Object> of(String input, ComputationGraphConfiguration settings) {
        for (Map.Entry<String, GraphVertex> vertex : settings.getVertices().entrySet()) {
            boolean isFedByIt = settings.getVertexInputs().get(vertex.getKey()).equals(List.of(input));
            if (isFedByIt && vertex.getValue() instanceof LayerVertex) {
                LayerVertex first = (LayerVertex) vertex.getValue();
                return of(first.getLayerConf().getLayer(), first.getPreProcessor(), settings.getDataType());
            }
        }
        return Arrays.asList(settings.getDataType().name(), null, false);
    }

    static List<Object> of(Layer layer, InputPreProcessor before, DataType type) {
        Layer first = unwrapped(layer);
        // An embedding takes its indices in any type.
        boolean takesIndices = first instanceof EmbeddingLayer || first instanceof EmbeddingSequenceLayer;
        return Arrays.asList(takesIndices ? null : type.name(), before == null ? shape(first) : null, first instanceof EmbeddingLayer);
    }

    private static Layer unwrapped(Layer layer) {
        if (layer instanceof BaseWrapperLayer && !layer.getClass().getSimpleName().equals("TimeDistributed")) {
            return unwrapped(((BaseWrapperLayer) layer).getUnderlying());
        }
        if (layer instanceof Bidirectional) {
            return unwrapped(((Bidirectional) layer).getFwd());
        }
        return layer instanceof FrozenLayer ? unwrapped(((FrozenLayer) layer).getLayer()) : layer;
    }

    /** A zip does not store its input's shape, but the usual first layers imply it. */
    private static long[] shape(Layer first) {
        long width = first instanceof FeedForwardLayer ? ((FeedForwardLayer) first).getNIn() : ANY;
        if (first.getClass() == DenseLayer.class || first.getClass() == OutputLayer.class) {
            return new long[] {ANY, width};
        }
        if (first instanceof BaseRecurrentLayer || first instanceof Convolution1DLayer) {
            RNNFormat format = first instanceof BaseRecurrentLayer
                    ? ((BaseRecurrentLayer) first).getRnnDataFormat() : ((Convolution1DLayer) first).getRnnDataFormat();
            return format != RNNFormat.NWC ? new long[] {ANY, width, ANY} : new long[] {ANY, ANY, width};
        }
        if (first.getClass() == ConvolutionLayer.class) {
            boolean isChannelFirst = ((ConvolutionLayer) first).getCnn2dDataFormat() != CNN2DFormat.NHWC;
            return isChannelFirst ? new long[] {ANY, width, ANY, ANY} : new long[] {ANY, ANY, ANY, width};
        }
        return null;
    }
}
