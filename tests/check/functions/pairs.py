"""Rewrites as people write them, right and wrong: a sample, the rewrite and its original."""

import math

import numpy as np

_rng = np.random.default_rng(5)
f4, f8 = np.float32, np.float64
LOGITS = f4(_rng.normal(0, 6, (40, 5)))
TABLE = f4(_rng.normal([0, 1, 50, 2000], [1, 2, 10, 5], (40, 4)))
WITH_A_CONSTANT = np.c_[TABLE, np.full(40, 77.7, f4)]
DOUBLES = _rng.normal([0, 1, 50, 2000], [1, 2, 10, 5], (40, 4))
SERIES = f4(_rng.normal(10, 3, 50))
LONG = f4(_rng.normal(100, 3, (3000, 2)))
IMAGES = _rng.integers(0, 256, (6, 8, 8, 3), np.uint8)
COUNTS = _rng.integers(0, 10**6, (30, 3))
SECONDS = 1.7e9 + _rng.uniform(0, 86400 * 30, 40)
HUGE = f4(10**7 + _rng.integers(0, 10**6, 40))
MIXED = np.array([3.1e5, 9.8e3, 1.6e-4])
WEIGHTS = [f4(_rng.normal(0, n**-0.5, (n, 64))) for n in (5, 64, 64, 64)]
BIAS = f4(_rng.normal(0, 0.3, 64))
MEAN, STD = f4([0.485, 0.456, 0.406]), f4([0.229, 0.224, 0.225])


def in_doubles(function):
    """As Java that takes and returns floats, and computes in doubles."""
    return lambda x: np.asarray(function(np.asarray(x, f8)), f4)


def softmax(x, axis=1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def log_sum_exp(x):
    top = x.max(1, keepdims=True)
    return top + np.log(np.exp(x - top).sum(1, keepdims=True))


def standardize(x, axis=0, eps=1e-8):
    return (x - x.mean(axis, keepdims=True)) / (x.std(axis, keepdims=True) + eps)


def layer_norm(x, eps=1e-5):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + eps)


def welford(x):
    mean = squares = 0
    for count, row in enumerate(x, 1):
        step = row - mean
        mean = mean + step / count
        squares = squares + step * (row - mean)
    return squares / len(x)


def variance(x):
    return x.var(0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))


def network(x, activation=np.tanh):
    for weights in WEIGHTS:
        x = activation(x @ weights + BIAS)
    return x


def relu(x):
    return np.maximum(x, 0)


def moving_mean(x, width=5):
    return np.array([x[max(0, i + 1 - width) : i + 1].mean() for i in range(len(x))])


def moving_mean_by_totals(x):
    totals, ends = np.cumsum(np.r_[f4(0), x]), np.arange(1, len(x) + 1)
    return (totals[ends] - totals[np.maximum(ends - 5, 0)]) / f4(np.minimum(ends, 5))


def imagenet(x):
    return (x / f4(255) - MEAN) / STD


def centred_sum(x):
    return (x - x.mean(0)).sum(0)


def sum_less_means(x):
    return x.sum(0) - len(x) * x.mean(0)


def cosine(x):
    return (x @ x[0]) / (np.linalg.norm(x, axis=1) * np.linalg.norm(x[0]) + 1e-6)


def trace_of_nine(x):
    return x[0] + x[4] + x[8]


def last_negated(x):
    return np.r_[x[:-1], -x[-1]]


RIGHT = {
    "softmax with no shift": (LOGITS, lambda x: np.exp(x) / np.exp(x).sum(1)[:, None], softmax),
    "softmax by log-sum-exp": (LOGITS, lambda x: np.exp(x - log_sum_exp(x)), in_doubles(softmax)),
    "log of softmax": (LOGITS, lambda x: np.log(softmax(x)), lambda x: x - log_sum_exp(x)),
    "log-softmax in floats": (
        LOGITS,
        lambda x: x - log_sum_exp(x),
        in_doubles(lambda x: np.log(softmax(x))),
    ),
    "cross-entropy in floats": (
        LOGITS,
        lambda x: log_sum_exp(x)[:, 0] - x[:, 0],
        in_doubles(lambda x: -np.log(softmax(x)[:, 0])),
    ),
    "log-sum-exp by pairs": (LOGITS, lambda x: np.logaddexp.reduce(x, 1)[:, None], log_sum_exp),
    "sigmoid by tanh": (LOGITS, lambda x: (1 + np.tanh(x / 2)) / 2, sigmoid),
    "softplus spelled out": (LOGITS, lambda x: np.log(1 + np.exp(x)), lambda x: np.logaddexp(0, x)),
    "standardize in floats": (TABLE, standardize, in_doubles(standardize)),
    "standardize in doubles": (TABLE, lambda x: standardize(f8(x)), standardize),
    "standardize a constant": (WITH_A_CONSTANT, standardize, in_doubles(standardize)),
    "standardize many rows": (LONG, standardize, in_doubles(standardize)),
    "layer norm in floats": (LOGITS + 20, layer_norm, in_doubles(layer_norm)),
    "Welford's variance": (TABLE, welford, variance),
    "Welford's, in doubles": (DOUBLES, variance, welford),
    "variance in floats": (LONG, variance, in_doubles(variance)),
    "image scaling folded": (IMAGES, lambda x: x * (1 / (255 * STD)) - MEAN / STD, imagenet),
    "pixels to [-1, 1]": (IMAGES, lambda x: x / 127.5 - 1, lambda x: (x / f4(255) - f4(0.5)) * 2),
    "a network in floats": (LOGITS, network, in_doubles(network)),
    "a ReLU network": (LOGITS, lambda x: network(f8(x), relu), lambda x: network(x, relu)),
    "doubles that were floats": (f8(LOGITS), network, lambda x: f8(network(f4(x)))),
    "a moving mean by totals": (SERIES, moving_mean_by_totals, moving_mean),
    "a moving mean far from 0": (SERIES + 2000, moving_mean, in_doubles(moving_mean)),
    "log returns": (SERIES, lambda x: np.diff(np.log(x)), lambda x: np.log(x[1:] / x[:-1])),
    "cosine in floats": (LOGITS, cosine, in_doubles(cosine)),
    "a centred sum": (DOUBLES, centred_sum, sum_less_means),
    "a centred sum, reversed": (DOUBLES, sum_less_means, centred_sum),
    "a centred sum of floats": (TABLE, centred_sum, sum_less_means),
    "a centred sum of counts": (COUNTS, centred_sum, lambda x: centred_sum(x[::-1])),
    "the mean of scores": (
        TABLE,
        lambda x: standardize(x).mean(0),
        lambda x: standardize(x[::-1]).mean(0),
    ),
    "a centred mean": (
        TABLE[:, :3],
        lambda x: centred_sum(x) / len(x),
        in_doubles(centred_sum),
    ),
    "a vector of 9 as 3 x 3": (SERIES[:9], lambda x: x.reshape(3, 3).trace(), trace_of_nine),
    "hours of the day": (SECONDS, lambda x: x % 86400 / 3600, lambda x: x / 3600 % 24),
}

WRONG = {
    "softmax on the wrong axis": (LOGITS, lambda x: softmax(x, 0), softmax),
    "softmax with its tail cut": (LOGITS, lambda x: np.maximum(softmax(x), f4(1e-5)), softmax),
    "softmax in half precision": (LOGITS, lambda x: softmax(x).astype("f2"), softmax),
    "log-sum-exp as a maximum": (LOGITS * 5, lambda x: x.max(1, keepdims=True), log_sum_exp),
    "GELU by tanh": (
        LOGITS,
        lambda x: x / 2 * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3))),
        in_doubles(gelu),
    ),
    "standardize on the wrong axis": (TABLE, lambda x: standardize(x, 1), standardize),
    "another epsilon": (TABLE, lambda x: standardize(x, eps=1e-3), standardize),
    "another epsilon in layer norm": (LOGITS, lambda x: layer_norm(x, 1e-3), layer_norm),
    "an epsilon under the root": (TABLE, lambda x: np.sqrt(x.var(0) + 1e-8), lambda x: x.std(0)),
    "n - 1 for n": (LONG, lambda x: x.var(0) * len(x) / max(len(x) - 1, 1), variance),
    "a variance that cancels": (TABLE, lambda x: (x * x).mean(0) - x.mean(0) ** 2, variance),
    "256 for 255": (IMAGES, lambda x: (x / f4(256) - MEAN) / STD, imagenet),
    "256 for 255, in half precision": (
        IMAGES,
        lambda x: (x / 256).astype("f2"),
        lambda x: x / f4(255),
    ),
    "BGR for RGB": (IMAGES, lambda x: imagenet(x[..., ::-1]), imagenet),
    "pixels that wrap": (IMAGES, lambda x: (x - 128) / f4(128), lambda x: (f4(x) - 128) / 128),
    "a window off by one": (SERIES, lambda x: moving_mean(x, 4), moving_mean),
    "a sum without the last": (LONG, lambda x: x[:-1].sum(0), lambda x: x.sum(0)),
    "a leaky ReLU": (
        LOGITS,
        lambda x: network(x, lambda y: np.maximum(y, y / 1000)),
        lambda x: network(x, relu),
    ),
    "floats for doubles": (DOUBLES, lambda x: f4(x).mean(0), lambda x: x.mean(0)),
    "floats passed off as doubles": (SECONDS, lambda x: f8(f4(x)), np.positive),
    "an hour late, in floats": (SECONDS, lambda x: f4(x + 3600), np.positive),
    "an hour late, all in floats": (f4(SECONDS), lambda x: x + 3600, np.positive),
    "a longitude 20 m off": (f4(13.4 + SERIES / 1000), lambda x: x + f4(3e-4), np.positive),
    "the sign of a small element": (MIXED, last_negated, np.positive),
    "the sign of a small float": (f4(MIXED), last_negated, np.positive),
    "the sign of a small column": (
        TABLE * f4([1e-7, 1, 1, 1]),
        lambda x: x * f4([-1, 1, 1, 1]),
        np.positive,
    ),
    "a sum centred on the median": (TABLE, lambda x: (x - np.median(x, 0)).sum(0), centred_sum),
    ">= for >, as a share": (
        SERIES.round(),
        lambda x: f4(x >= 10).mean(),
        lambda x: f4(x > 10).mean(),
    ),
    "a flag on large amounts": (HUGE, lambda x: f4(x >= x.max()), lambda x: f4(x > x.max())),
    "every maximum of a tie": (
        LOGITS.round(),
        lambda x: f4(x == x.max(1, keepdims=True)),
        lambda x: np.eye(5, dtype=f4)[x.argmax(1)],
    ),
    "only the sample's length": (SERIES, lambda x: x * np.ones(50, f4), np.positive),
}

# Wrong too, but the last bit of the input decides the answer, so no comparison could show it.
HOPELESS = {
    "cos for sin": (HUGE, np.cos, np.sin),
    "cos for sin, scaled down": (HUGE, lambda x: np.cos(x) / 1000, lambda x: np.sin(x) / 1000),
    "cos for sin in one column": (
        np.c_[TABLE, HUGE],
        lambda x: np.c_[x[:, :4], np.cos(x[:, 4])],
        lambda x: np.c_[x[:, :4], np.sin(x[:, 4])],
    ),
}
