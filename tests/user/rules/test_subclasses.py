"""Ops that build on the shipped classes, and on one another."""

import dataclasses
import math

import numpy as np
import pytest

from nd4jops import (
    BaseIndexAccumulation,
    Conditions,
    FirstIndex,
    IAMax,
    IMax,
    IMin,
    LastIndex,
    ParallelExecutor,
    index_reduce,
    legacy,
)
from nd4jops._user.linking.predicates import predicate
from tests.user import ops
from tests.user.backends import winner


@pytest.mark.parametrize("parent", [IMin, IAMax])
def test_a_subclass_of_a_built_in_never_runs_its_parents_kernel(parent):
    class SkipsFirst(parent):
        def update(self, accum, accumIdx, x, idx):
            return accumIdx if idx == 0 else super().update(accum, accumIdx, x, idx)

    assert winner(SkipsFirst(), [-9.0, 2.0, -5.0, -5.0, 3.0]) == 2
    assert winner(SkipsFirst(), [1.0, 2.0, math.nan, -7.0, math.nan]) == 2
    assert winner(SkipsFirst(), [0, 3 + 4j, 1j, 6]) == (2 if parent is IMin else 3)


def test_a_subclass_of_a_legacy_class_keeps_javas_faults():
    class BelowNine(legacy.IMax):
        def update(self, accum, accumIdx, x, idx):
            return super().update(accum, accumIdx, x if x < 9 else accum, idx)

    assert winner(BelowNine(), [1.0, 9.0, 3.0]) == 2
    assert winner(BelowNine(), [-1.0, -2.0]) == -1


def test_explicit_parents_and_both_forms():
    class Gap(IMax):
        def opPairwise(self, x, y):
            return abs(x - y)

        def update(self, accum, accumIdx, x, idx):
            return IMax.update(self, accum, accumIdx, x, idx)

        def updatePairwise(self, accum, accumIdx, x, y, idx):
            return super(Gap, self).update(accum, accumIdx, self.op(x, y), idx)  # noqa: UP008

    assert winner(Gap(), [1.0, 5.0, 2.0]) == 1
    assert winner(Gap(), [1.0, 5.0, 2.0], [1.0, 4.0, 9.0]) == 2


def test_an_op_may_call_another_and_name_its_own_methods():
    class Negated(BaseIndexAccumulation):
        def __init__(self, inner):
            self.inner = inner

        def update(self, accum, accumIdx, x, idx):
            value = self.op
            return self.inner.update(-accum, accumIdx, -value(x), idx)

    x = [2.0, 1.0, 3.0]
    assert [winner(Negated(inner), x) for inner in (IMax(), IMin())] == [1, 2]


def test_complex_forms_start_from_the_complex_zero():
    class Uppermost(BaseIndexAccumulation):
        def zeroComplex(self):
            return 2j

        def update(self, accum, accumIdx, x, idx):
            return accumIdx

        def updateComplex(self, accum, accumIdx, x, idx):
            return idx if x.imag > accum.imag else accumIdx

        def opComplex(self, x):
            return x / (x - x + 1) if x != 7j else x / 0

    assert index_reduce(Uppermost(), [1j, 5.0]) == (2j, -1)
    assert winner(Uppermost(), np.array([1j, 1 + 3j, 9 + 3j], np.complex64)) == 1
    assert winner(Uppermost(), [7j]) == 0


@pytest.mark.parametrize(("parent", "expected"), [(FirstIndex, 2), (LastIndex, 3)])
def test_a_subclass_of_a_search_keeps_its_condition(parent, expected):
    class NotFirst(parent):
        def update(self, accum, accumIdx, x, idx):
            return accumIdx if idx == 0 else super().update(accum, accumIdx, x, idx)

    condition = Conditions.absGreaterThan(1) & ~Conditions.equals(3)
    assert winner(NotFirst(condition), [2.0, 3.0, -2.0, 4.0, 0.0]) == expected


def test_the_compilable_form_of_each_condition_means_the_same():
    values = [0.0, 2.0, -2.0, 2.000001, 3.0, -math.inf, math.inf, math.nan]
    for name in (name for name in vars(Conditions) if "_" not in name):
        is_classifier = name.startswith(("is", "notF"))
        for value in values:
            condition = getattr(Conditions, name)(*[value][is_classifier:])
            for whole in (condition, ~condition | Conditions.equals(3)):
                assert [*map(predicate(whole), values)] == [*map(whole.apply, values)], whole


def test_a_zero_pair_with_an_index_is_followed():
    class FromFirst(ops.JavaMax):
        splittable = False

        def zeroPair(self):
            return 9.0, 0

    assert index_reduce(FromFirst(), [1.0, 0.0]) == (1.0, 0)
    assert winner(FromFirst(), [1.0, 2.0]) == 1


def test_a_frozen_dataclass_is_an_op():
    @dataclasses.dataclass(frozen=True, slots=True)
    class Near(BaseIndexAccumulation):
        target: float

        def update(self, accum, accumIdx, x, idx):
            closer = abs(x - self.target) < abs(accum - self.target)
            return idx if accumIdx < 0 or closer else accumIdx

    op = Near(2.0)
    op.setX([5.0, 2.5, 1.0])
    assert ParallelExecutor().execAndReturn(op).getFinalResult() == 1
