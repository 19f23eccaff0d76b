from nd4jops import BaseIndexAccumulation


class LargestGap(BaseIndexAccumulation):
    def op(self, x, y):
        return abs(x - y)

    def update(self, accum, accumIdx, x, y, idx):
        return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx


class NaiveMax(BaseIndexAccumulation):
    """Lawful except on NaN, which sticks if it comes first."""

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum else accumIdx


class JavaMax(BaseIndexAccumulation):
    """Lawful except on NaN, which wins and then loses to whatever follows it."""

    def update(self, accum, accumIdx, x, idx):
        return accumIdx if accumIdx >= 0 and accum >= x else idx


class Above(BaseIndexAccumulation):
    """Not associative."""

    splittable = False

    def __init__(self, margin):
        self.margin = margin

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum + 2 * self.margin else accumIdx


def fill_forward(last, new):
    return new if new != 0 else last


def floored_sum(total, x):
    return max(0, total + x)


floored_sum.splittable = False


def multiply(a, b):
    return a @ b
