"""Build a digit classifier as a SameDiff graph, save it, and run it on both transports.

    python examples/classifier_pipeline.py [classifier.fb]

It needs scikit-learn, for the digits.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import nd4jops
from nd4jops import jvm


def fit(images, labels):
    """Weights and biases, by ridge regression on one-hot labels."""
    features = np.column_stack([images, np.ones(len(images))])
    gram = features.T @ features + 10 * np.eye(features.shape[1])
    solution = np.linalg.solve(gram, features.T @ np.eye(10)[labels])
    return solution[:-1], solution[-1]


def save_graph(nd4j, weights, biases, path):
    """softmax(input @ weights + biases), written as in Java."""
    SameDiff = nd4j.java_class("org.nd4j.autodiff.samediff.SameDiff")
    DataType = nd4j.java_class("org.nd4j.linalg.api.buffer.DataType")
    File = nd4j.java_class("java.io.File")

    graph = SameDiff.create()
    images = graph.placeHolder("input", DataType.DOUBLE, -1, 64)
    product = images.mmul(graph.var("weights", nd4j.to_java(weights)))
    logits = product.add("logits", graph.var("biases", nd4j.to_java(biases)))
    graph.nn().softmax("softmax", logits, 1)
    graph.save(File(str(path.absolute())), False)


def main(path):
    images, labels = load_digits(return_X_y=True)
    weights, biases = fit(images[::2], labels[::2])
    images, labels = images[1::2], labels[1::2]
    scores = np.exp(images @ weights + biases)
    expected = scores / scores.sum(axis=1, keepdims=True)

    with jvm.connect() as nd4j:
        save_graph(nd4j, weights, biases, path)

    for transport in ("jpype", "py4j"):
        with jvm.connect(transport=transport) as nd4j:
            model = nd4j.load_model(path)
            probabilities = model.run({"input": images})["softmax"]
            predicted = nd4jops.argmax(probabilities, axis=1, backend=nd4j)
        np.testing.assert_allclose(probabilities, expected)
        np.testing.assert_array_equal(predicted, expected.argmax(axis=1))
        accuracy = np.mean(predicted == labels)
        print(f"{transport}: {accuracy:.1%} of {len(labels)} unseen digits right, as with NumPy")
    print(model)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(folder, "classifier.fb"))
