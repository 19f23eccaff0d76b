"""The native kernels that an index op's `opNum` can name."""

from collections.abc import Sequence
from typing import Any

from nd4jops._ops.conditions import FACTORIES, Comparison

#: By `opNum`, the built-in that the kernel computes, and ND4J's class for it.
FUNCTIONS = ("argmax", "argmin", "argamax", "argamin", "first_index", "last_index")
CLASSES = ("IMax", "IMin", "IAMax", "IAMin", "FirstIndex", "LastIndex")
FIRST_SEARCH = FUNCTIONS.index("first_index")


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
