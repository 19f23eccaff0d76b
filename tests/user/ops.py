"""Ops that several test files share, so that each compiles once."""

import math

from nd4jops import BaseIndexAccumulation, IMax, index_op


class LargestGap(BaseIndexAccumulation):
    def op(self, x, y):
        return abs(x - y)

    def update(self, accum, accumIdx, x, y, idx):
        return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx


class JavaMax(BaseIndexAccumulation):
    """ND4J's IMax: its zero competes with the data, and a NaN makes it forget."""

    def update(self, accum, accumIdx, x, idx):
        return accumIdx if accum >= x else idx


class LastAbove(BaseIndexAccumulation):
    """It may end on -1, and its own merge is used."""

    def __init__(self, threshold):
        self.threshold = threshold

    def update(self, accum, accumIdx, x, idx):
        return idx if x > self.threshold else accumIdx

    def combineSubResults(self, first, idxFirst, second, idxSecond):
        return idxSecond


class EvenMax(IMax):
    """It needs slice-wide indices."""

    def update(self, accum, accumIdx, x, idx):
        return accumIdx if idx % 2 else super().update(accum, accumIdx, x, idx)


@index_op(op=lambda x: math.log(x), zero=-math.inf)
def largest_log(best, best_idx, x, idx):
    """Its value is NaN where its element is not."""
    return best_idx if best >= math.log(x) else idx


class ClearlyLarger(BaseIndexAccumulation):
    """Not associative, unless the margin is 0."""

    def __init__(self, margin=1.5):
        self.margin = margin

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum + self.margin else accumIdx


class Expiring(BaseIndexAccumulation):
    """A winner lasts for five positions."""

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum or idx - accumIdx > 5 else accumIdx


def add(a, b):
    return a + b


def affine(a, b):
    return a[0] * b[0], a[1] * b[0] + b[1]


def larger(a, b):
    """Associative except on NaN."""
    return a if a > b else b


def floored_sum(total, x):
    """Not associative."""
    return max(0, total + x)


def product(a, b):
    return a @ b
