"""Seeded cases against the reference back end, made fast enough to run a million.

python -m tests.hard_use.generated COUNT [--seed N] [--dtypes f4 i1] [--guarded]
"""

import argparse
import random
from collections import Counter

import numpy as np

from nd4jops import Conditions, _dtypes
from nd4jops._backends.base import Split
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.reductions import reduce_op
from nd4jops._functions.scans import recur, scan_op
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._ops.records import Extremum, Match
from tests.hard_use import guard_pages
from tests.strategies import DTYPES, EDGES, SWAPPED, exact_values, hard_values

CONDITIONS = [
    Conditions.greaterThan(1),
    Conditions.lessThanOrEqual(-2.5),
    Conditions.notEquals(0),
    Conditions.absGreaterThanOrEqual(3),
    Conditions.epsEquals(2, 1),
    Conditions.isNan() | Conditions.equals(3),
]
FAMILIES = ["search"] * 4 + ["running", "sum", "sum", "product", "log", "recur"]


class Cases:
    def __init__(self, seed, dtypes, guarded, families):
        self.random, self.numpy = random.Random(seed), np.random.default_rng(seed)
        self.dtypes, self.guarded, self.families = dtypes, guarded, families

    def flip(self):
        return self.random.random() < 0.5

    def shape(self):
        pick = self.random
        shape = [pick.randint(1, 4) for _ in range(pick.choice([0, 0, 1, 1, 2]))]
        is_at_edge = self.guarded or pick.random() < 0.06
        shape.append(pick.choice(EDGES) if is_at_edge else pick.randint(1, 40))
        if pick.random() < 0.1:
            shape = [pick.choice(EDGES[:14]), min(shape[-1], pick.choice(EDGES[:21]))]
        elif pick.random() < (0.2 if self.guarded else 0.03):  # Searches take these in strands.
            shape = [pick.randint(2, 6), pick.randint(2, 12), pick.randint(8, 20)]
        pick.shuffle(shape)
        return tuple(shape)

    def array(self, dtype, shape, values):
        pick = self.random
        palette = np.array(pick.choices(values, k=4), dtype)
        is_rare = self.numpy.random(shape) < pick.choice([1, 0.1, 0.005])
        order = pick.sample(range(len(shape)), len(shape))
        steps = [pick.choice([1] * 8 + [-1, -1, 2, 2, -2, 3, 5]) for _ in order]
        if pick.random() < 0.2:
            steps = [pick.choice([1, -1])] * len(order)
        stored = [(shape[a] - 1) * abs(step) + 1 for a, step in zip(order, steps, strict=True)]
        memory = (guard_pages.empty if self.guarded else np.empty)(stored, dtype)
        view = memory[(*(slice(None, None, step) for step in steps), ...)]
        view = view.transpose(np.argsort(order))
        view[...] = palette[self.numpy.integers(1, 4, shape) * is_rare]
        return view

    def index_op(self):
        if self.random.random() < 0.3:
            return Match(self.random.choice(CONDITIONS), self.flip())
        return Extremum(self.flip(), self.flip(), self.flip(), self.flip())

    def draw(self):
        """A family's name, the input, and a call that takes the back end and the split."""
        pick, shape, dtype = self.random, self.shape(), self.random.choice(self.dtypes)
        axis = pick.choice([None, tuple(a for a in range(len(shape)) if self.flip())])
        axis, reverse = pick.choice([axis, pick.randrange(len(shape))]), self.flip()
        family = pick.choice(self.families)
        if family in ("search", "running"):
            x, op = self.array(dtype, shape, hard_values(dtype)), self.index_op()
            run = reduce_op if family == "search" else scan_op
            return family, x, lambda *how: run(op, x, None, axis, reverse, *how)
        x = self.array(dtype, shape, exact_values(dtype, [0.0, -0.0, 1.0, -1.0, 2.0, 0.5]))
        if family == "recur":
            a = self.array(dtype, shape, exact_values(dtype, [0.0, 1.0, 1.0, -1.0]))
            return family, x, lambda *how: [recur(a, x, axis, 1, reverse, *how)]
        if dtype.kind == "c" and (family == "log" or _dtypes.is_extended(dtype)):
            family = "sum"
        op = {"sum": SUM, "product": PRODUCT, "log": LOG_SUM_EXP}[family]
        resets = self.array(np.dtype(bool), shape, [False, True]) if self.flip() else None
        options = (self.flip(), reverse, False, resets, pick.choice(["propagate", "skip"]))
        return family, x, lambda *how: [cumulate(op, x, axis, *options, None, None, *how)]

    def check(self):
        family, x, call = self.draw()
        chunk_size = None if self.flip() else self.random.randint(x.size // 8 + 1, x.size + 1)
        split = Split(self.random.choice([1, 1, 2, 3]), chunk_size)
        for actual, expected in zip(call("native", split), call("reference", Split()), strict=True):
            if not agree(np.asarray(actual), np.asarray(expected), family == "log"):
                raise AssertionError(f"wrong {family} of {x!r}, strides {x.strides}, {split}")
        return family


def agree(actual, expected, is_rounded):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if is_rounded:
        tolerance = {2: 2**-7, 4: 2**-23}.get(actual.itemsize, 1e-12)
        return np.allclose(actual.astype(float), expected.astype(float), tolerance, 1e-12, True)
    return bool(((actual == expected) | ((actual != actual) & (expected != expected))).all())


def run(count, seed=0, dtypes=(*DTYPES, *SWAPPED), guarded=False, families=FAMILIES):
    """How many cases of each family agreed. It raises at the first that does not."""
    if guarded:
        guard_pages.guard_the_native_back_end()
    cases = Cases(seed, list(dtypes), guarded, families)
    with np.errstate(all="ignore"):
        return Counter(cases.check() for _ in range(count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dtypes", nargs="+", type=np.dtype, default=[*DTYPES, *SWAPPED])
    parser.add_argument("--guarded", action="store_true", help="fault on any access out of bounds")
    options = parser.parse_args()
    print(dict(run(options.count, options.seed, options.dtypes, options.guarded)))
