package nd4jops.dl4j;

import org.deeplearning4j.nn.conf.preprocessor.CnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Stands in for the old Keras importer's {@code TensorFlowCnnToFeedForwardPreProcessor}. */
public final class ChannelsLastFlattening extends CnnToFeedForwardPreProcessor {
    private static final long serialVersionUID = 1;

    public ChannelsLastFlattening() {}

    @Override
    public INDArray preProcess(INDArray input, int batch, LayerWorkspaceMgr memory) {
        if (input.rank() == 2) {
            return memory.leverageTo(ArrayType.ACTIVATIONS, input);
        }
        return memory.dup(ArrayType.ACTIVATIONS, input.permute(0, 2, 3, 1), 'c').reshape('c', input.size(0), -1);
    }

    @Override
    public INDArray backprop(INDArray errors, int batch, LayerWorkspaceMgr memory) {
        INDArray images = errors.dup('c').reshape('c', errors.size(0), inputHeight, inputWidth, numChannels);
        return memory.dup(ArrayType.ACTIVATION_GRAD, images.permute(0, 3, 1, 2), 'c');
    }
}
