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
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.nd4j.linalg.api.buffer.DataType;

/** The type and the shape that a network's input must have, each null if it is unknown. */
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
        return Arrays.asList(settings.getDataType().name(), null);
    }

    static List<Object> of(Layer layer, InputPreProcessor before, DataType type) {
        Layer first = thawed(layer);
        // An embedding takes its indices in any type.
        boolean takesIndices = first instanceof EmbeddingLayer || first instanceof EmbeddingSequenceLayer;
        return Arrays.asList(takesIndices ? null : type.name(), before == null ? shape(first) : null);
    }

    private static Layer thawed(Layer layer) {
        if (layer instanceof FrozenLayerWithBackprop) {
            return thawed(((FrozenLayerWithBackprop) layer).getUnderlying());
        }
        return layer instanceof FrozenLayer ? thawed(((FrozenLayer) layer).getLayer()) : layer;
    }

    /** A zip does not store its input's shape, but the usual first layers imply it. */
    private static long[] shape(Layer first) {
        long width = first instanceof FeedForwardLayer ? ((FeedForwardLayer) first).getNIn() : ANY;
        if (first.getClass() == DenseLayer.class || first.getClass() == OutputLayer.class) {
            return new long[] {ANY, width};
        }
        if (first instanceof BaseRecurrentLayer) {
            boolean isTimeLast = ((BaseRecurrentLayer) first).getRnnDataFormat() != RNNFormat.NWC;
            return isTimeLast ? new long[] {ANY, width, ANY} : new long[] {ANY, ANY, width};
        }
        if (first.getClass() == ConvolutionLayer.class) {
            boolean isChannelFirst = ((ConvolutionLayer) first).getCnn2dDataFormat() != CNN2DFormat.NHWC;
            return isChannelFirst ? new long[] {ANY, width, ANY, ANY} : new long[] {ANY, ANY, ANY, width};
        }
        return null;
    }
}
