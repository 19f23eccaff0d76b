"""Right rewrites of the Java in java/. The tests plant mistakes in this file's text."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LIMIT = 0.35


def standardize(x):
    return (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-8)


def spread(x):
    return x.std(axis=0, ddof=1) if len(x) > 1 else np.zeros(x.shape[1])


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def flag(x):
    return (x > LIMIT).sum(axis=1)


def unit(x):
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-6)


def maskedMean(x, mask):
    return (x * mask).sum(axis=1) / mask.sum(axis=1)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def loss(x):
    return np.log(sigmoid(x) + 1e-7).mean()


def flatten(x):
    return x.ravel(order="F")


def round(x):
    return np.floor(x.astype(float) + 0.5).astype(int)


def divide(x, by):
    return {"quotient": np.trunc(x / by).astype(int), "remainder": np.fmod(x, by)}


def lastBest(x):
    return len(x) - 1 - x[::-1].argmax()


def smooth(x, alpha):
    smoothed = x.copy()
    for i in range(1, len(x)):
        smoothed[i] = alpha * x[i] + (1 - alpha) * smoothed[i - 1]
    return smoothed


def fill(x):
    return np.where(np.isnan(x), 0, x)


def regression(w, x):
    scaled = (x - w["mean"]) / w["std"]
    first = np.maximum(scaled @ w["first"]["W"] + w["first"]["b"], 0)
    sums = first @ w["square"]["W"] + w["square"]["b"]
    square = np.where(sums > 0, sums, 0.01 * sums)
    last = square @ w["last"]["W"] + w["last"]["b"]
    output = last * w["label_std"] + w["label_mean"]
    return {"output": output, "input": scaled, "first": first, "square": square, "last": last}


def classes(w, x):
    return softmax(x @ w["classes"]["W"] + w["classes"]["b"])


def recurrent(w, x, mask):
    lstm = w["memory"]
    h = c = np.zeros((len(x), 4), np.float32)
    steps = []
    for step in np.moveaxis(x, 2, 0):
        g, f, o, i = np.split(step @ lstm["W"] + h @ lstm["RW"] + lstm["b"], 4, axis=1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        steps.append(h)
    pooled = (np.stack(steps, 2) * mask[:, None]).sum(axis=2) / mask.sum(axis=1, keepdims=True)
    return {"pooled": pooled, "output": classes(w, pooled)}


def convolutional(w, x):
    windows = sliding_window_view(x / np.float32(255), (3, 3), axis=(2, 3))
    sums = np.einsum("ncyxij,ocij->noyx", windows, w["convolved"]["W"])
    convolved = np.tanh(sums + w["convolved"]["b"].reshape(3, 1, 1))
    norm = {name: one.reshape(3, 1, 1) for name, one in w["normed"].items()}
    variance = 100 ** norm["log10stdev"]
    normed = (convolved - norm["mean"]) / np.sqrt(variance + 1e-3) * norm["gamma"] + norm["beta"]
    pooled = normed.reshape(-1, 3, 2, 2, 2, 2).max(axis=(3, 5))
    output = classes(w, pooled.reshape(len(x), -1))
    return {"convolved": convolved, "normed": normed, "pooled": pooled, "output": output}
