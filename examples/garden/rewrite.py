"""Garden.java with no Java. It reads flowers.onnx, which `nd4jops port` writes."""

import numpy as np
import onnxruntime


def classify(bed):
    cells = np.loadtxt(bed, str, delimiter=",", skiprows=1, ndmin=2)
    sizes = cells[:, 1:].astype(float) * np.where(cells[:, :1] == "in", 2.54, 1)
    network = onnxruntime.InferenceSession("flowers.onnx")
    return network.run(None, {"input": np.log1p(sizes).astype(np.float32)})[0]
