"""Calls with any of Java's signatures reach the form that a class declared."""

import math

import pytest

from nd4jops import BaseIndexAccumulation, IMax, Nd4jOpsError, index_op, index_reduce
from nd4jops._ops.builtins import ARGMAX
from nd4jops._user.rules.resolve import resolve
from tests.user.ops import JavaMax, LargestGap


def reference(op, *inputs):
    return index_reduce(op, *inputs, backend="reference")


class EveryForm(BaseIndexAccumulation):
    def update(self, accum, accumIdx, x, idx):
        return "one"

    def updatePairwise(self, accum, accumIdx, x, y, idx):
        return "two"

    def updateComplex(self, accum, accumIdx, x, idx):
        return "complex one"

    def updateComplexPairwise(self, accum, accumIdx, x, y, idx):
        return "complex two"

    def opComplex(self, x, y=None):
        return "complex"


def test_update_and_op():
    op = EveryForm()
    assert op.update(0.0, -1, 1.0, 0) == op.update(accum=0, accumIdx=0, x=0, idx=1) == "one"
    assert op.update(0.0, -1, 1.0, 2.0, 0) == "two"
    assert op.update(0j, -1, 1.0, 0) == op.update(0j, -1, 1j, 0) == "complex one"
    assert op.update(0j, -1, 1.0, 2.0, 0) == "complex two"
    assert (op.op(3.0), op.op(3.0, 4.0), op.op(3j), op.op(3j, 4.0)) == (3, 3, "complex", "complex")


def test_one_form_does_not_hide_a_parents_other():
    class Child(EveryForm):
        def update(self, accum, accumIdx, x, y, idx):
            return super().update(accum, accumIdx, x, y, idx) + " more"

    assert (Child().update(0, 0, 0, 1), Child().updatePairwise(0, 0, 0, 0, 1)) == (
        "one",
        "two more",
    )


def test_a_mixin_may_declare_the_rule():
    class Last:
        def update(self, accum, accumIdx, x, idx):
            return idx

    class Mixed(Last, IMax):
        pass

    assert reference(Mixed(), [5, 1]).index == Mixed().update(5.0, 0, 1.0, 9.0, 1) == 1


def test_pairs_go_to_the_four_scalar_merge():
    class Right(JavaMax):
        def combineSubResults(self, first, idxFirst, second, idxSecond):
            return idxSecond

    assert JavaMax().combineSubResults((5.0, 1), (2.0, 4)) == (5.0, 1)
    assert Right().combineSubResults((5.0, 1), (2.0, 4)) == (2.0, 4)


def test_only_a_changed_rule_leaves_the_built_in_kernel():
    class Renamed(IMax):
        def name(self):
            return "mine"

    class Rezeroed(IMax):
        def zeroDouble(self):
            return -math.inf

    assert resolve(Renamed(), pairwise=False, is_complex=False) == ARGMAX
    assert resolve(Rezeroed(), pairwise=False, is_complex=False).name == "Rezeroed"


class OneInputChild(IMax):
    def update(self, accum, accumIdx, x, idx):
        return idx


class PairwiseChild(IMax):
    def update(self, accum, accumIdx, x, y, idx):
        return idx


class MisshapenChild(IMax):
    def update(self, accum, x):
        return 0


class MismatchedOp(BaseIndexAccumulation):
    def op(self, x):
        return -x

    def update(self, accum, accumIdx, x, y, idx):
        return idx


class HiddenMethod(JavaMax):
    def __init__(self):
        self.op = abs


class BadZero(JavaMax):
    def zeroDouble(self):
        return None


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        (IMax(), 2, "IMax takes one input, but a y was given"),
        (ARGMAX, 2, "argmax takes one input"),
        (JavaMax(), 2, "takes one input"),
        (OneInputChild(), 2, "takes one input"),
        (LargestGap(), 1, "LargestGap is pairwise, but no y was given"),
        (PairwiseChild(), 1, "is pairwise"),
        (index_op(lambda a, i, x, y, j: j), 1, "is pairwise"),
        (BaseIndexAccumulation(), 1, "has no update"),
        (MisshapenChild(), 1, "has no update"),
        (MismatchedOp(), 2, "has no op that takes 2 arguments"),
        (HiddenMethod(), 1, "op as an attribute of the instance"),
        (BadZero(), 1, r"starts from \(None, -1\)"),
        (IMax, 1, r"Pass an instance: IMax\(\)"),
        (max, 1, "is not an index op"),
    ],
)
def test_an_op_that_does_not_fit_is_a_type_error(op, inputs, message):
    with pytest.raises(TypeError, match=f"index_reduce: .*{message}") as caught:
        reference(op, *[[1.0]] * inputs)
    assert isinstance(caught.value, Nd4jOpsError)


def test_a_direct_call_in_a_missing_form_is_a_type_error():
    with pytest.raises(TypeError, match="has no update that takes 4"):
        LargestGap().update(0.0, -1, 1.0, 0)


def test_index_op_takes_the_first_element_unless_it_has_a_zero():
    def larger(best, best_idx, x, idx):
        """Its documentation."""
        return idx if x > best else best_idx

    op = index_op(larger)
    assert reference(op, [-3, -5]) == (-3, 0)
    assert reference(index_op(zero=0)(larger), [-3, -5]) == (0, -1)
    assert reference(index_op(larger, op=lambda x: 10 * x), [1, 5, 11]) == (110, 2)
    assert (op.name(), op.__doc__, op(1, 0, 2, 1)) == ("larger", "Its documentation.", 1)


@pytest.mark.parametrize(
    ("function", "more", "message"),
    [
        (lambda a, b: a, {}, "not shaped like update"),
        (3, {}, "not shaped like update"),
        (lambda a, i, x, y, j: j, {"op": abs}, "a function of x and y"),
        (lambda a, i, x, j: j, {"zero": "0"}, "zero is '0'"),
    ],
)
def test_index_op_refuses_what_is_not_an_op(function, more, message):
    with pytest.raises(TypeError, match=message):
        index_op(function, **more)
