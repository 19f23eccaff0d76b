"""The errors for an op that does not compile, raises, or returns the wrong thing."""

from decimal import Decimal

import numpy as np
import pytest

from nd4jops import (
    BaseIndexAccumulation,
    IMax,
    Nd4jOpsError,
    ParallelExecutor,
    index_op,
    index_reduce,
    index_scan,
)
from tests.user.backends import both


def line_of(function, offset):
    return f"line {function.__code__.co_firstlineno + offset} of .*test_failures.py"


def exactly(x):
    return float(Decimal(x))


class Uncompilable(IMax):
    def update(self, accum, accumIdx, x, idx):
        return super().update(accum, accumIdx, self.op(x), idx)

    def op(self, x):
        return exactly(x)

    def opPairwise(self, x, y):
        return x + self.missing

    def updatePairwise(self, accum, accumIdx, x, y, idx):
        return idx


def test_what_cannot_compile_names_its_line_and_runs_on_the_reference():
    message = rf"Uncompilable, at {line_of(exactly, 1)}.*support Decimal.*backend=\"reference\""
    with pytest.raises(TypeError, match=message):
        index_reduce(Uncompilable(), [1.0, 2.0])
    assert index_reduce(Uncompilable(), [1.0, 2.0], backend="reference").index == 1
    with pytest.raises(Nd4jOpsError, match=r"`return x \+ self.missing`.*no attribute 'missing'"):
        index_reduce(Uncompilable(), [1.0], [2.0])


def test_state_changed_in_update_is_refused():
    class Counting(BaseIndexAccumulation):
        count = 0

        def update(self, accum, accumIdx, x, idx):
            self.count += 1
            return idx

    with pytest.raises(TypeError, match=r"`self.count \+= 1`"):
        index_reduce(Counting(), [1.0])


class Faulty(BaseIndexAccumulation):
    def op(self, x):
        if x == 4 or x == -4:
            raise KeyError("four")
        return x

    def update(self, accum, accumIdx, x, idx):
        if x == 1:
            return idx + 1
        if x == 2:
            return None
        if x == 3:
            raise ArithmeticError("three")
        if x == 5 and accumIdx < 0:
            raise ArithmeticError("only a chunk starts here")
        return idx if accumIdx < 0 or x > accum else accumIdx


@both
@pytest.mark.parametrize("run", [index_reduce, index_scan])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (1, r"update\(0.0, 0, 1.0, 2\), at line \d+ .* returned 3, which is neither index"),
        (2, "returned None, which is neither index"),
        (3, r"raised ArithmeticError at line \d+ .*`raise ArithmeticError\(\"three\"\)`"),
        (4, r"Faulty.op\(4.0\) raised KeyError at line \d+"),
    ],
)
def test_a_failing_op_gets_one_clear_error(bad, message, run, backend):
    x = np.zeros((4, 20))
    x[2, 13] = bad
    for data in (x, x[:, 13]):
        with pytest.raises(ValueError, match=message) as caught:
            run(Faulty(), data, axis=0, backend=backend)
        assert isinstance(caught.value, Nd4jOpsError)


def test_a_failure_that_the_loop_never_meets_is_not_reported():
    assert ParallelExecutor(chunk_size=1).exec(Faulty([0.0, -4.0, 5.0, 0.0])) == 2


@both
def test_other_wrong_results(backend):
    with pytest.raises(ValueError, match=r"returned 2.5, which is neither index"):
        index_reduce(index_op(lambda a, i, x, j: max(a, x)), [0.5, 2.5], backend=backend)
    with pytest.raises(TypeError, match="must always return a real number"):
        index_reduce(index_op(lambda a, i, x, j: j, op=lambda x: (x, x)), [1.0], backend=backend)


@both
def test_true_and_false_are_not_indices(backend):
    is_larger = index_op(lambda best, best_idx, x, idx: x > best)
    with pytest.raises(ValueError, match="returned True, which is neither index"):
        index_reduce(is_larger, [1.0, 2.0, 3.0], backend=backend)
