"""An op that was linked once is not linked again, and yet never runs as it used to be."""

import functools
import gc
import weakref

import numpy as np
import pytest

from nd4jops import BaseIndexAccumulation, IMax, Nd4j, index_op, index_reduce, scan
from tests.user.backends import winner

X = np.arange(10.0)


class FirstAbove(BaseIndexAccumulation):
    splittable = False

    def limit(self):
        return 0.0

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 and x > self.limit() else accumIdx


def twice(op):
    """The second call is a remembered one."""
    first, second = winner(op, X), winner(op, X)
    assert first == second
    return second


def test_a_helpers_code_defaults_and_lists_are_watched():
    table = [0.0]

    def helper(base=0.0, *, extra=0.0):
        return base + extra + table[0]

    class Op(FirstAbove):
        def limit(self):
            return helper()

    op = Op()
    assert twice(op) == 1
    helper.__defaults__ = (1.0,)
    assert twice(op) == 2
    helper.__kwdefaults__["extra"] = 1.0
    assert twice(op) == 3
    table[0] = 1.0
    assert twice(op) == 4
    helper.__code__ = (lambda base=0.0, *, extra=0.0: table[0] + 6).__code__
    assert twice(op) == 8


def test_a_parents_methods_and_an_instances_own_are_watched():
    class Parent(FirstAbove):
        pass

    class Child(Parent):
        def limit(self):
            return super().limit() + 1

    op = Child()
    assert twice(op) == 2
    Parent.limit = lambda self: 2.0
    assert twice(op) == 4
    op.limit = lambda: 5.0
    assert twice(op) == 6
    assert twice(Child()) == 4
    Parent.update = lambda self, accum, accumIdx, x, idx: idx
    assert twice(op) == 9
    op.update = None
    with pytest.raises(TypeError, match="hiding the method"):
        index_reduce(op, X)


def test_fields_are_read_from_the_op_at_hand_in_whatever_form():
    class Op(FirstAbove):
        def __init__(self, bounds, zero=0.0):
            self.bounds, self.zero = bounds, zero

        def zeroDouble(self):
            return self.zero

        def limit(self):
            return self.bounds[0]

    forms = (1.5,), (2,), np.array([3.0]), np.array([4.0], "f4"), [5.0], (6.5,)
    assert [twice(Op(bounds)) for bounds in forms] == [2, 3, 4, 5, 6, 7]
    assert [index_reduce(Op((99.0,), zero), X).value for zero in (1.0, 2.0)] == [1.0, 2.0]


def test_ops_and_functions_of_one_code_keep_their_own_closures():
    def above(limit):
        return index_op(lambda best, at, x, i: i if x <= limit else at)

    def floored(floor, a, b):
        return max(a, b, floor)

    assert [twice(above(limit)) for limit in (2.0, 5.0, 2.0)] == [2, 5, 2]
    floors = [scan(functools.partial(floored, floor), X)[1] for floor in (3.0, 3.0, 5.0, 3.0)]
    assert floors == [3.0, 3.0, 5.0, 3.0]


def test_a_remembered_call_keeps_neither_the_op_nor_its_arrays():
    op = FirstAbove(X.copy())
    for _ in range(2):
        assert Nd4j.getExecutioner().execAndReturn(op).getFinalResult() == 1
    watchers, op = [weakref.ref(op), weakref.ref(op.x())], None
    gc.collect()
    assert [watcher() for watcher in watchers] == [None, None]


def test_a_direct_call_follows_a_replaced_method():
    class Parent(IMax):
        pass

    class Child(Parent):
        pass

    def answers():
        calls = [(9.0, 0, 1.0, 5), (9.0, 0, 1.0, 2.0, 5), (9j, 0, 1j, 5)]
        return [Child().update(*call) for call in calls * 2][3:]

    assert answers() == [0, 0, 0]
    Parent.update = lambda self, accum, accumIdx, x, idx: idx
    assert answers() == [5, 5, 5]
    Parent.updatePairwise = lambda self, accum, accumIdx, x, y, idx: -1
    assert answers() == [5, -1, 5]
    Parent.updateComplex = lambda self, accum, accumIdx, x, idx: -2
    assert answers() == [5, -1, -2]
