"""Features.java and the network of Trainer.java in NumPy alone. It reads flowers.npz."""

import functools

import numpy as np


@functools.cache
def _numbers():
    with np.load("flowers.npz") as file:
        return dict(file)


def prepare(measurements):
    return np.log1p(measurements)


def forward(features):
    """The result of each layer, under the network's name for it."""
    saved = _numbers()
    scaled = (features - saved["mean"]) / saved["std"]
    hidden = np.tanh(scaled @ saved["hidden/W"] + saved["hidden/b"])
    scores = hidden @ saved["layer1/W"] + saved["layer1/b"]
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return {"input": scaled, "hidden": hidden, "output": powers / powers.sum(axis=1, keepdims=True)}


def label(measurements):
    return forward(prepare(measurements))["output"].argmax(axis=1)
