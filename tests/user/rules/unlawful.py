"""Seeded ops and scan functions that are not associative, with data that shows it only rarely.

Each is checked against a loop in Python, on slices long enough to be split as users' are.
"""

import itertools
import math
import random

import numpy as np

from nd4jops import index_op
from nd4jops._functions.reductions import reduce_op
from nd4jops._functions.running import scan_op
from nd4jops._functions.user_scan import scan_function
from nd4jops._slices import Split

RULES = ["x > best", "x >= best", "x < best", "abs(x - 0.3) < abs(best - 0.3)"]
TWISTS = [
    "idx % PERIOD == 0 or ({})",
    "idx - at > PERIOD or ({})",
    "({}) != (idx > 3 * PERIOD)",
    "x == RARE or ({})",
    "best == RARE or ({})",
    "x != x or best != best or ({})",
    "math.isinf(best) or ({})",
    "({}) and abs(x - best) > 0.05",
    "({}) or abs(x - best) < 1e4 * SLOW * (idx - at)",
    "({}) and (x * 4) // 1 != (best * 4) // 1",
]
STEPS = ["{a} + {b}", "max({a}, {b})", "{b} if {b} > 2 else {a}", "0.9 * {a} + {b}"]
KINKS = [
    "0.0 if math.isinf({b}) else ({})",
    "0.0 if {a} != {a} else ({})",
    "0.0 if {b} == RARE * {unit} else ({})",
    "{b} if abs({a}) > PERIOD * {unit} else ({})",
    "max(0.0, {})",
    "({}) + SLOW * {a}",
    "({}) - SLOW * {a}",
    "np.floor(({}) / {unit} / 2) * 2 * {unit}",
    # A queue and a clamp, whose every change is tiny beside the offset.
    "max({a}, OFFSET * {unit}) + {b}",
    "min(max({}, OFFSET * {unit}), (OFFSET + PERIOD) * {unit})",
    # An unstable fixed point at 1, and chaos: both magnify one stray rounding without bound.
    "1.001 * {a} - 0.001 * {unit} if {b} != RARE * {unit} else {unit}",
    "(3.7 * ({})) % (5 * {unit})",
    # Zeros that differ only in their sign.
    "0.0 * {a} * ({b} + 0.5 * {unit}) if {b} != RARE * {unit} else ({})",
]
# Of each leaf. A first of two is a plain sum, far larger or smaller than the leaf with the kink.
UNITS = [[1.0], [1.0], [1.0], [2.0**60, 2.0**-40], [2.0**-40, 2.0**60]]


class Unlawful:
    """One seed's code. Its numbers are globals, so every case shares one compilation."""

    def __init__(self, seed):
        self.pick, self.numpy = random.Random(seed), np.random.default_rng(seed)
        self.names = {"math": math, "np": np, "__name__": __name__, "RARE": 7.0}

    def define(self, source):
        self.source = source
        return eval(source, self.names)

    def data(self, usual, length):
        """It also draws the code's numbers."""
        self.names["PERIOD"] = self.pick.choice([700, 9001, 40_000])
        self.names["SLOW"] = self.pick.choice([1e-12, 1e-9, 1e-6])
        self.names["OFFSET"] = self.pick.choice([0.1, 1.7e9, 1.7e15])
        x = usual(length).astype(self.pick.choice(["f8", "f8", "f4"]))
        for special in self.pick.sample([7.0, 7.0, math.inf, math.nan], self.pick.randint(0, 2)):
            x[self.numpy.integers(0, length, self.pick.choice([1, 3, 60]))] = special
        return x

    def routes(self, length):
        yield None, Split()
        yield "native", Split(1)
        for _ in range(3):
            cut = self.pick.choice([None, self.pick.randint(500, length), 1 << 12])
            yield "native", Split(self.pick.randint(2, 5), cut)

    def require(self, is_right, *how):
        numbers = {name: self.names[name] for name in ("PERIOD", "SLOW", "OFFSET")}
        assert is_right, f"wrong answer of {self.source} with {numbers}, by {how}"


class IndexOp(Unlawful):
    def __init__(self, seed):
        super().__init__(seed)
        test = TWISTS[seed % len(TWISTS)].format(self.pick.choice(RULES))
        if self.pick.random() < 0.5:
            test = self.pick.choice(TWISTS).format(test)
        self.update = self.define(f"lambda best, at, x, idx: idx if {test} else at")
        self.op = index_op(self.update)

    def case(self, length):
        """The input, and the loop's running index."""
        normal = self.numpy.standard_normal
        x = self.data(self.pick.choice([normal, normal, lambda n: np.sort(normal(n))]), length)
        best, at, running = float(x[0]), 0, [0]
        for idx, element in enumerate(x.tolist()[1:], 1):
            if self.update(best, at, element, idx) == idx:
                best, at = element, idx
            running.append(at)
        return x, np.array(running)

    def check(self, length):
        x, running = self.case(length)
        for how in self.routes(length):
            found = reduce_op(self.op, x, None, None, False, *how)
            self.require(found.index == running[-1], *how)
            found = scan_op(self.op, x, None, None, False, *how)
            self.require(np.array_equal(found.index, running), *how)
            self.require(np.array_equal(found.value, x[running], equal_nan=True), *how)


class Function(Unlawful):
    def __init__(self, seed):
        super().__init__(seed)
        self.units = self.pick.choice(UNITS)
        a, b = ("a", "b") if len(self.units) == 1 else ("a[1]", "b[1]")
        unit, step = self.units[-1], self.pick.choice(STEPS[:1] * 2 + STEPS).format(a=a, b=b)
        for kink in [KINKS[seed % len(KINKS)], *self.pick.sample(KINKS, self.pick.randint(0, 1))]:
            step = kink.format(step, a=a, b=b, unit=unit)
        self.fn = self.define(f"lambda a, b: {step if a == 'a' else f'(a[0] + b[0], {step})'}")

    def case(self, length):
        """The input, and the loop's results as rows of float64."""
        x = self.data(lambda n: self.numpy.integers(self.pick.choice([-3, 0]), 4, n), length)
        x *= self.pick.choice([1, 1, 0.1])  # Sums of tenths round, and so cannot be regrouped.
        leaves = [np.ones_like(x) * unit for unit in self.units[:-1]] + [x * self.units[-1]]
        elements = np.transpose(leaves).squeeze().tolist()
        with np.errstate(all="ignore"):
            running = list(itertools.accumulate(elements, self.fn))
        return x if len(leaves) == 1 else tuple(leaves), np.array(running).T

    def require_same(self, found, running, *how):
        """The loop's bits, rounded once to each leaf's type. Any NaN stands for another."""
        for leaf, exact in zip(np.atleast_2d(found), np.atleast_2d(running), strict=True):
            with np.errstate(all="ignore"):
                pair = leaf, exact.astype(leaf.dtype)
            ours, loop = (np.where(np.isnan(one), np.nan, one).tobytes() for one in pair)
            self.require(ours == loop, *how)

    def check(self, length):
        elems, running = self.case(length)
        for backend, split in self.routes(length):
            found = scan_function(self.fn, elems, backend=backend, split=split)
            self.require_same(found, running, split)


def run(kind, seed, count):
    """It raises at the first case that differs from the loop."""
    subject = kind(seed)
    for _ in range(count):
        subject.check(subject.pick.randint(140_000, 330_000))
