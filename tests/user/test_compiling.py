"""The Python that ops may be written in, and that it means the same on both back ends."""

import dataclasses
import enum
import math
import subprocess
import sys
import types
from decimal import Decimal

import cloudpickle
import numba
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
    Nd4jOpsError,
    ParallelExecutor,
    index_op,
    index_reduce,
    index_scan,
    javamath,
    legacy,
    scan,
)
from nd4jops._backends.native import user_index
from nd4jops._rules.builtin_rules import predicate
from nd4jops._rules.resolve import resolve
from tests.strategies import assert_same
from tests.user import ops

BACKENDS = ["native", "reference"]
both = pytest.mark.parametrize("backend", BACKENDS)


def winner(op, *inputs):
    native, loop = (index_reduce(op, *inputs, backend=backend) for backend in BACKENDS)
    assert_same(native.value, loop.value)
    assert native.index == loop.index
    return native.index


class Side(enum.IntEnum):
    BELOW = -1
    ABOVE = 1


def distance(a, b, *, power=1):
    return abs(a - b) ** power


def scaled(op, x):
    return x * op.SCALE


def halvings(x):
    return 0 if x < 1 else 1 + halvings(x / 2)


@numba.njit
def already_compiled(x):
    return x + 0.0


class Everything(BaseIndexAccumulation):
    SCALE = 2
    splittable = False

    def __init__(self, target):
        self._target, self.label, self.side = target, "unused", Side.ABOVE
        self.bounds, self.weights = (0.0, 100.0), np.array([1, 1, 1, 50], np.float32)
        self.settings = types.SimpleNamespace(offset=np.float32(0.1))

    @property
    def goal(self):
        return self._target * self.SCALE

    @staticmethod
    def negated(x):
        return -x

    @classmethod
    def unit(cls):
        return cls.SCALE / Everything.SCALE

    def inside(self, x):
        low, high = self.bounds
        return low <= x <= high and self.side == Side.ABOVE

    def op(self, x):
        gaps = [distance(scaled(self, x), self.goal, power=k) for k in range(1, 3)]
        return already_compiled(self.negated(gaps[1]) * self.unit()) - self.settings.offset

    def update(self, accum, accumIdx, x, idx):
        if not self.inside(x) or halvings(x) > 6 or javamath.wrap(idx) < 0:
            return accumIdx
        return idx if accumIdx < 0 or self.op(x) * self.weights[idx] > accum else accumIdx


def test_fields_constants_and_helpers():
    assert winner(Everything(3.0), [-3.0, 9.0, 4.0, 3.5]) == 2


def test_a_new_field_value_needs_no_new_kernel():
    x = np.arange(10.0)[::-1]
    index_reduce(ops.LastAbove(0.5), x)
    compiled = list(user_index._KERNELS._values.values())
    op = ops.LastAbove(0.0)
    for threshold in range(12):
        op.threshold = np.float32(threshold + 0.5)
        assert index_reduce(op, x).index == max(8 - threshold, -1)
    assert list(user_index._KERNELS._values.values()) == compiled


LIMIT, TABLE, config = 0.0, np.zeros(1), types.ModuleType("config")


def shift():
    return 0.0


def test_nothing_that_an_op_reads_goes_stale(monkeypatch):
    captured = config.extra = 0.0

    class Above(BaseIndexAccumulation):
        def bonus(self):
            return 0.0

        def update(self, accum, accumIdx, x, idx):
            limit = LIMIT + TABLE[0] + config.extra + captured + shift() + self.bonus()
            return idx if accumIdx < 0 and x > limit else accumIdx

    op, x = Above(), np.arange(10.0)
    assert winner(op, x) == 1
    monkeypatch.setitem(globals(), "LIMIT", 1.0)
    assert winner(op, x) == 2
    monkeypatch.setitem(globals(), "TABLE", np.zeros(1))
    TABLE[0] = 1.0
    assert winner(op, x) == 3
    config.extra = 1.0
    assert winner(op, x) == 4
    captured = 1.0
    assert winner(op, x) == 5
    monkeypatch.setitem(globals(), "shift", lambda: 1.0)
    assert winner(op, x) == 6
    Above.bonus = lambda self: 1.0
    assert winner(op, x) == 7
    Above.update = lambda self, accum, accumIdx, x, idx: idx
    assert winner(op, x) == 9


def test_closures_and_defaults_of_scan_functions_do_not_go_stale():
    def capped(limit):
        return lambda a, b, floor=limit - 1: min(max(a, b, floor), limit)

    for backend in BACKENDS:
        results = [scan(capped(limit), [0, 0, 9], backend=backend).tolist() for limit in (3, 5, 3)]
        assert results == [[0, 2, 3], [0, 4, 5], [0, 2, 3]]


def edge_cases(which, x):
    zero = 0
    results = (
        *(1 / 0.0, 1 / x, x / zero, x // 0.0, x % 0.0, 1.0 * (7 // zero), 1.0 * (7 % zero)),
        *(x**0.5, x**-1, x**3, 10.0**x, math.pow(x, 0.5), math.fmod(1.0, x), x % 3, x // 3),
        *(math.log(x), math.log(x, 2), math.log1p(x), math.log10(x), math.sqrt(x), math.exp(x)),
        *(math.acos(x), math.atanh(x), math.sin(x), math.cosh(x), np.log(x), np.sign(x)),
        *(1.0 * math.floor(x), 1.0 * math.ceil(x), 1.0 * round(x), 1.0 * int(x)),
        *(max(x, 1.0), min(1.0, x), 1.0 * math.isclose(x, -1.0), 1.0 * ((x > 0) - (x < 0))),
    )
    return results[int(which)]


def test_arithmetic_is_ieee_on_both_back_ends():
    op = index_op(lambda best, best_idx, x, y, idx: idx, op=edge_cases)
    values = [0.0, -0.0, -1.0, 2.5, -7.3, 1e300, -1e300, math.inf, -math.inf, math.nan]
    which, x = np.meshgrid(np.arange(35), values, indexing="ij")
    native, loop = (index_scan(op, which, x, axis=None, backend=b).value for b in BACKENDS)
    np.testing.assert_allclose(native.reshape(x.shape), loop.reshape(x.shape), rtol=1e-15)
    table = loop.reshape(x.shape)
    assert (table[0, 0], table[15, 0], str(table[19, 2])) == (math.inf, -math.inf, "nan")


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


def line_of(function, offset):
    return f"line {function.__code__.co_firstlineno + offset} of .*test_compiling.py"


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
    with pytest.raises(ValueError, match=r"returned (True|False), which is neither index"):
        index_reduce(index_op(lambda a, i, x, j: x > a), [0.5, 0.0, 2.5], backend=backend)
    with pytest.raises(TypeError, match="must always return a real number"):
        index_reduce(index_op(lambda a, i, x, j: j, op=lambda x: (x, x)), [1.0], backend=backend)


def test_an_array_field_is_bounds_checked():
    with pytest.raises(ValueError, match="IndexError"):
        index_reduce(Everything(3.0), np.ones(5))


def test_ops_with_no_source_survive_pickling_into_another_process():
    namespace = {"__name__": "__main__", "IMax": IMax, "index_op": index_op}
    source = """
class Shifted(IMax):
    def update(self, accum, accumIdx, x, idx):
        return accumIdx if x > self.limit else super().update(accum, accumIdx, x, idx)
last = index_op(lambda best, best_idx, x, idx: idx)
"""
    exec(source, namespace)
    op = namespace["Shifted"](np.zeros(10**5))
    op.limit = 2.0
    rules = [resolve(one, pairwise=False, is_complex=False) for one in (op, namespace["last"])]
    op.limit = 9.0
    assert rules[0].python.update(0.0, -1, 3.0, 0) == -1
    payload = cloudpickle.dumps(rules)
    assert len(payload) < 20_000  # The array stayed behind.
    script = """
import pickle, sys, nd4jops
for rule in pickle.load(sys.stdin.buffer):
    print(nd4jops.index_reduce(rule.source, [1.0, 2.0, 3.0]).index, rule.source.update(0, -1, 1, 5))
"""
    done = subprocess.run([sys.executable, "-c", script], input=payload, capture_output=True)
    assert done.stdout.split() == [b"1", b"5", b"2", b"5"], done.stderr.decode()
