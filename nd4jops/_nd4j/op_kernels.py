"""The native kernels that an index op's `opNum` can name, and how to tell one from an `update`."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._ops.conditions import FACTORIES, Comparison

#: By `opNum`, the built-in that the kernel computes, and ND4J's class for it.
FUNCTIONS = ("argmax", "argmin", "argamax", "argamin", "first_index", "last_index")
CLASSES = ("IMax", "IMin", "IAMax", "IAMin", "FirstIndex", "LastIndex")
FIRST_SEARCH = FUNCTIONS.index("first_index")

_PLAIN = (3.0, 9.0, 1.0, -3.0, -9.0, 0.0, 0.5, 19.0, -0.25, 100.0)
_MOST_CONSTANTS = 4


def named_by(op_num: int) -> int:
    """The same number, or -1 if it names no kernel."""
    return op_num if 0 <= op_num < len(CLASSES) else -1


def condition_of(extra_args: Sequence[Any]) -> Comparison | None:
    """What a search's kernel tests, given its value, its tolerance and its test's number."""
    if len(extra_args) < 3 or not extra_args[1] >= 0:
        return None
    value, eps, number = extra_args[:3]
    tests = (Comparison(name, value, eps) for name in FACTORIES)
    return next((test for test in tests if test.condtionNum() == number), None)


def ordinary_values(constants: Iterable[float]) -> list[float]:
    """Small numbers, and some around an op's own, on which no kernel has a known fault."""
    usable = dict.fromkeys(float(one) for one in constants if 1e-6 <= abs(one) <= 1e30)
    marks = list(usable)[:_MOST_CONSTANTS]
    near = [one + step * math.ceil(abs(one) / 1000) for one in marks for step in (0, 1, -1)]
    return list(dict.fromkeys([*_PLAIN, *near]))


def telling_inputs(constants: Iterable[float], pairwise: bool = False) -> list[list[Array]]:
    """Tables of short slices, the easiest to read first: each an x, with a y if it is pairwise."""
    values = ordinary_values(constants)
    pairs = np.array(list(itertools.product(values, repeat=2)))
    tables = pairs, np.random.default_rng(0).choice(values, (60, 5))
    return [[x, np.roll(x, 1, axis=0)][: 1 + pairwise] for x in tables]


def most_telling(by_update: Array, by_kernel: Array) -> int | None:
    """The first row on which they differ, and if possible one where `update` finds something."""
    differs = by_update != by_kernel
    found = [*np.flatnonzero(differs & (by_update >= 0))[:1], *np.flatnonzero(differs)[:1]]
    return int(found[0]) if found else None


def two_meanings(kernel: int, data: str, by_update: object, by_kernel: object) -> str:
    """`kernel` is -1 if `opNum` names none."""
    which = f"that of {CLASSES[kernel]}" if kernel >= 0 else "and this op's names none"
    return (
        f"ND4J's executioner never calls update. It runs the kernel that opNum names, {which}: "
        f"on {data}, update gives index {by_update}, but production gives {by_kernel}"
    )
