import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** A team's own step before its network. */
public class Features {
    public static INDArray prepare(INDArray measurements) {
        return Transforms.log(measurements.add(1));
    }
}
