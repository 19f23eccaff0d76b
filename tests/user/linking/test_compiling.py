"""The Python that ops may be written in, and that it means the same on both back ends."""

import enum
import subprocess
import sys
import types

import cloudpickle
import numba
import numpy as np
import pytest

from nd4jops import (
    BaseIndexAccumulation,
    IMax,
    index_op,
    index_reduce,
    javamath,
    scan,
)
from nd4jops._engine.jit import stubs
from nd4jops._user.rules.resolve import resolve
from tests.user.backends import BACKENDS, winner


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


def files_in(folder):
    return sorted(folder.rglob("*"))


SWEPT = 0.0


def test_a_sweep_over_fields_globals_closures_and_defaults_compiles_once(tmp_path, monkeypatch):
    class Above(BaseIndexAccumulation):
        def update(self, accum, accumIdx, x, idx):
            return idx if x > self.threshold + SWEPT else accumIdx

    matrix = np.eye(2)

    def answers(value):
        op, x = Above(), np.arange(700.0)[::-1]
        op.threshold = np.float32(value + 0.5)
        monkeypatch.setitem(globals(), "SWEPT", value)
        weighted = scan(lambda a, b, twice=2 * value: value * a + twice * b, [1.0, 1.0])
        unrolled = scan(lambda a, b: value * (matrix @ a) + 0 * b, np.ones((2, 2)), core_dims=1)
        return index_reduce(op, x).index, weighted[-1] + unrolled[-1, 0]

    monkeypatch.setenv("ND4JOPS_CACHE_DIR", str(tmp_path))
    answers(0.0)
    compiled = files_in(tmp_path)
    assert [answers(float(k)) for k in range(300)] == [(698 - 2 * k, 4 * k) for k in range(300)]
    assert compiled
    assert files_in(tmp_path) == compiled


@pytest.mark.parametrize("place", [0, 1])
def test_a_captured_number_may_index_a_tuple_of_mixed_types(place):
    def pick(a, b):
        return a[0] + b[0], a[1] + int(b[place])

    elems = np.array([1.0, 2.0]), np.array([10, 20])
    assert scan(pick, elems)[1].tolist() == [10, [12, 30][place]]


def test_so_may_one_in_a_merge():
    mixed, place = (1, 2.5, 0), 2

    class Merged(BaseIndexAccumulation):
        def update(self, accum, accumIdx, x, idx):
            return idx if accumIdx < 0 or x > accum else accumIdx

        def combineSubResults(self, first, idxFirst, second, idxSecond):
            return idxSecond if second > first + mixed[place] else idxFirst

    assert index_reduce(Merged(), np.arange(10.0**6), threads=2).index == 10**6 - 1


def test_a_structured_scalar_that_changes_in_place_is_read_again():
    record = np.zeros(1, [("step", "f8")])[0]
    for record["step"] in 0, 5:
        assert scan(lambda a, b: a + b + record["step"], [1.0, 2.0])[1] == 3 + record["step"]


def is_even(n):
    return True if n < 1 else is_odd(n - 1)


def is_odd(n):
    return False if n < 1 else is_even(n - 1)


def test_helpers_may_call_each_other():
    assert winner(index_op(lambda best, at, x, i: i if is_even(x) else at), [1.0, 6.0, 9.0]) == 1


def test_an_op_may_print_and_allocate(capfd):
    @index_op
    def by_digits(best, at, x, i):
        digits = np.array([x // 10, x % 10])
        if x == 19:
            print("saw", x)
        return i if digits.sum() > best // 10 + best % 10 else at

    assert index_reduce(by_digits, [30.0, 19.0, 81.0]).index == 1
    assert "saw 19.0" in capfd.readouterr().out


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
    rules = [
        resolve(one, pairwise=False, is_complex=False).frozen() for one in (op, namespace["last"])
    ]
    op.limit = 9.0
    assert rules[0].python.update(0.0, -1, 3.0, 0) == -1
    payload = cloudpickle.dumps(rules)
    assert len(payload) < 20_000  # The array stayed behind.
    script = """
import pickle, sys, numpy as np
from nd4jops._engine.jit.index_ops import Folder, Inputs
from nd4jops._slices import Split
for rule in pickle.load(sys.stdin.buffer):
    x = np.array([1.0, 2.0, 3.0])
    call = Folder(rule, (0,), Split()).prepare_reduction(Inputs(x))
    print(call(rule, x, None, None)[1], rule.python.update(0, -1, 1, 5))
"""
    done = subprocess.run([sys.executable, "-c", script], input=payload, capture_output=True)
    assert done.stdout.split() == [b"1", b"5", b"2", b"5"], done.stderr.decode()


class Branching(BaseIndexAccumulation):
    def op(self, x):
        return abs(x)

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or self.op(x) > accum else accumIdx


class Looping(Branching):
    def op(self, x):
        while x > 1:
            x /= 2
        return x


@pytest.mark.parametrize(("op", "is_quick"), [(Branching(), True), (Looping(), False)])
def test_only_code_that_loops_is_kept_from_the_vectorised_kernels(op, is_quick):
    assert stubs.build(resolve(op, False, False).frozen(), "main").is_quick == is_quick


def test_numpy_is_a_library_wherever_it_is_installed(tmp_path):
    (tmp_path / "numpy").symlink_to(np.__path__[0])
    script = (
        "import numpy as np, nd4jops; print(np.__path__[0]);"
        "print(nd4jops.scan(lambda a, b: a + np.full(2, b).sum(), np.ones(3)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [str(tmp_path / "numpy"), "[1. 3. 5.]"], done.stderr
