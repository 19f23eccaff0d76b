"""Seeded cases against the reference back end, made fast enough to run a million.

python -m tests.hard_use.generated COUNT [--seed N] [--dtypes f4 i1] [--guarded]
"""

import argparse
import contextlib
import functools
import random
from collections import Counter

import numpy as np

from nd4jops import Conditions, _dtypes, index_op
from nd4jops._functions.arguments import normalise_axes
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.groups import by_group
from nd4jops._functions.recurrence import recur
from nd4jops._functions.reductions import reduce_op
from nd4jops._functions.running import scan_op
from nd4jops._functions.top import top_of
from nd4jops._functions.user_scan import scan_function
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import Split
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
FAMILIES = ["search"] * 4 + ["running", "sum", "sum", "product", "log", "recur", "top"]
#: These compile for every kind of element, and so are drawn only when asked for.
USERS_FAMILIES, WINDOWS = ["user's op", "user's scan"], ["window"]


@index_op
def last_largest(best, best_index, x, index):
    return index if x >= best else best_index


def last_nonzero(so_far, x):
    return x if x != 0 else so_far


class Cases:
    def __init__(self, seed, dtypes, guarded, families):
        self.random, self.numpy = random.Random(seed), np.random.default_rng(seed)
        self.dtypes, self.guarded, self.families = dtypes, guarded, families
        self.allocator = guard_pages.guarding if guarded else contextlib.nullcontext

    def flip(self):
        return self.random.random() < 0.5

    def shape(self):
        pick = self.random
        shape = [pick.randint(1, 4) for _ in range(pick.choice([0, 0, 1, 1, 2]))]
        is_at_edge = self.guarded or pick.random() < 0.06
        shape.append(pick.choice(EDGES) if is_at_edge else pick.randint(1, 40))
        if pick.random() < 0.1:
            shape = [pick.choice(EDGES[:14]), min(shape[-1], pick.choice(EDGES[:21]))]
        elif pick.random() < (0.2 if self.guarded else 0.03):  # Searches take these in strips.
            shape = [pick.randint(2, 6), pick.randint(2, 12), pick.randint(8, 20)]
            if self.flip():  # Tall and thin, which leaves rows over after the last strip.
                shape = [pick.randint(17, 90), pick.randint(2, 6)]
        pick.shuffle(shape)
        return tuple(shape)

    def array(self, dtype, shape, values):
        pick = self.random
        palette = np.array(pick.choices(values, k=4), dtype)
        is_rare = self.numpy.random(shape) < pick.choice([1, 0.1, 0.005])
        if pick.random() < 0.25:  # Only at one end, so that the answer lies in a loop's remainder.
            is_rare[...] = False
            np.moveaxis(is_rare, int(np.argmax(shape)), 0)[pick.choice([0, -1])] = True
        order = pick.sample(range(len(shape)), len(shape))
        steps = [pick.choice([1] * 8 + [-1, -1, 2, 2, -2, 3, 5]) for _ in order]
        if pick.random() < 0.2:
            steps = [pick.choice([1, -1])] * len(order)
        stored = [(shape[a] - 1) * abs(step) + 1 for a, step in zip(order, steps, strict=True)]
        with self.allocator():
            memory = np.empty(stored, dtype)
        view = memory[(*(slice(None, None, step) for step in steps), ...)]
        view = view.transpose(np.argsort(order))
        view[...] = palette[self.numpy.integers(1, 4, shape) * is_rare]
        return view

    def flags(self, shape):
        """A mask and resets, either of which may be None."""
        are_given = self.random.random() < 0.35, self.flip()
        return [self.array(np.dtype(bool), shape, [0, 1]) if given else None for given in are_given]

    def index_op(self):
        if self.random.random() < 0.3:
            return Match(self.random.choice(CONDITIONS), self.flip())
        return Extremum(self.flip(), self.flip(), self.flip(), self.flip())

    def draw(self):
        """A family's name, the input, and a call that takes the back end and the split."""
        pick, shape, dtype = self.random, self.shape(), self.random.choice(self.dtypes)
        axis = pick.choice([None, tuple(a for a in range(len(shape)) if self.flip())])
        axis, reverse = pick.choice([axis, pick.randrange(len(shape))]), self.flip()
        family, (where, resets) = pick.choice(self.families), self.flags(shape)
        extents = tuple(shape[a] for a in normalise_axes(axis, len(shape)))
        self.groups = None
        if extents and family not in ("top", "window") and pick.random() < 0.2:
            self.groups = self.array(
                np.dtype(pick.choice(["i8", "i1"])), extents, [-1, 0, 1, 2, 70]
            )
        flags = [where] if family == "search" else [where, resets]
        if family == "window":
            x, op = self.array(dtype, shape, hard_values(dtype)), self.index_op()
            window = pick.choice([pick.randint(1, 12), pick.choice(EDGES), pick.randint(129, 300)])
            call = functools.partial(scan_op, op, x, None, axis, reverse)
            return family, x, lambda *how: call(*how, *flags, None, window)
        if family in ("search", "running"):
            x, op = self.array(dtype, shape, hard_values(dtype)), self.index_op()
            run = reduce_op if family == "search" else scan_op
            return family, x, lambda *how: run(op, x, None, axis, reverse, *how, *flags)
        if family == "top":
            x, k = self.array(dtype, shape, hard_values(dtype)), pick.choice([1, 2, 5, 9, 50])
            op = Extremum(self.flip(), False, self.flip(), self.flip())
            return family, x, lambda *how: top_of(op, x, k, axis, *how, where)
        if family in USERS_FAMILIES:
            x = self.array(dtype, shape, [0, 1, 2, *[np.nan] * (dtype.kind == "f")])
            if family == "user's op":
                run, flags = pick.choice([(reduce_op, [where]), (scan_op, flags)])
                call = functools.partial(run, last_largest, x, None, axis, reverse)
                return family, x, lambda *how: call(*how, *flags)
            options = {
                "reverse": reverse,
                "identity": 0,
                "exclusive": self.flip(),
                "resets": resets,
            }
            scan = functools.partial(scan_function, last_nonzero, x, axis, **options)
            return family, x, lambda backend, split: [scan(backend=backend, split=split)]
        x = self.array(dtype, shape, exact_values(dtype, [0.0, -0.0, 1.0, -1.0, 2.0, 0.5]))
        if family == "recur":
            a = self.array(dtype, shape, exact_values(dtype, [0.0, 1.0, 1.0, -1.0]))
            return family, x, lambda *how: [recur(a, x, axis, 1, reverse, *how, *flags)]
        if dtype.kind == "c" and (family == "log" or _dtypes.is_extended(dtype)):
            family = "sum"
        op = {"sum": SUM, "product": PRODUCT, "log": LOG_SUM_EXP}[family]
        options = (self.flip(), reverse, False, resets, pick.choice(["propagate", "skip"]))
        return family, x, lambda *how: [cumulate(op, x, axis, *options, None, None, *how, where)]

    def check(self):
        family, x, call = self.draw()
        chunk_size = None if self.flip() else self.random.randint(x.size // 8 + 1, x.size + 1)
        backend, split = "native", Split(self.random.choice([1, 1, 2, 3]), chunk_size)
        if self.random.random() < 0.4:  # As users call it.
            backend, split = None, Split()
        backend, plain = by_group(backend, self.groups), by_group("reference", self.groups)
        with self.allocator():  # The second call is a remembered one.
            answers = [*call(backend, split), *call(backend, split)]
        for actual, expected in zip(answers, [*call(plain, Split())] * 2, strict=True):
            if not agree(np.asarray(actual), np.asarray(expected), family == "log"):
                raise AssertionError(
                    f"wrong {family} of {x!r}, strides {x.strides}, {split}, groups {self.groups}"
                )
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
