from nd4jops import BaseIndexAccumulation


class NaiveMax(BaseIndexAccumulation):
    """Lawful except on NaN, which sticks if it comes first."""

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum else accumIdx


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
