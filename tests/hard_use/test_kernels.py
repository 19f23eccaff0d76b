"""Many cases, strict bounds, a generic CPU, huge arrays, and faults planted to be caught."""

import functools
import gc
import multiprocessing
import shutil
import signal
import tracemalloc
import weakref
from collections import Counter

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from tests.hard_use import generated
from tests.hard_use.support import IS_SOAK, ROOT, SEED, finish, run, start

pytestmark = pytest.mark.hard_use


def test_generated_cases_agree_with_the_plain_loops():
    if IS_SOAK:
        with multiprocessing.get_context("spawn").Pool() as pool:
            parts = pool.starmap(generated.run, [(50_000, 100 * SEED + part) for part in range(20)])
    else:
        parts = [generated.run(3000, SEED, map(np.dtype, ["f4", "i1", "c8"]))]
    total = sum(parts, Counter())
    print(total.total(), "cases agreed:", dict(total))
    assert total.total() == (1_000_000 if IS_SOAK else 3000)


# Small arrays reach the kernels that read in place, too.
CASES = """
    from nd4jops._backends.native import walk_schedule
    from tests.hard_use import generated
    walk_schedule._DIRECT_ELEMENTS = 0
    types = [np.dtype(name) for name in {names!r}] or generated.DTYPES + generated.SWAPPED
    print(generated.run({count}, {seed}, types, {guarded}).total())
"""


def cases(count, names, guarded=False):
    return CASES.format(count=count, seed=SEED, names=names.split(), guarded=guarded)


def test_no_kernel_strays_outside_its_arrays():
    count, names = (20_000, "") if IS_SOAK else (1200, "f4 i1")
    assert run(cases(count, names, guarded=True)) == str(count)


def test_kernels_are_right_on_a_generic_cpu():
    count, names = (30_000, "") if IS_SOAK else (1500, "f2")
    code = """
    from nd4jops._kernels.cache import target
    from tests.builtins import test_arithmetic as arithmetic
    assert target() == ("generic", "")
    arithmetic.test_every_half_widens_and_every_near_tie_rounds_the_right_way(np.dtype("f2"))
    """
    assert run(code + cases(count, names), NUMBA_CPU_NAME="generic") == str(count)


def test_bits_do_not_depend_on_the_cpu():
    code = """
    import hashlib
    x = np.random.default_rng(0).random(50_000)
    for result in nd4jops.cumsum(x), nd4jops.logcumsumexp(x), nd4jops.linear_recurrence(x, x):
        print(hashlib.sha256(result).hexdigest())
    """
    assert run(code, NUMBA_CPU_NAME="generic") == run(code)


def test_more_than_2_to_the_31_elements():
    x = np.zeros(2**31 + 70, np.int8)  # Pages that are never written take no memory.
    x[2**31 + 5], x[2**31 + 60] = 9, -4
    assert nd4jops.argminmax(x) == (2**31 + 60, 2**31 + 5)
    assert nd4jops.argmax(x[::-1]) == 64
    assert nd4jops.first_index(x, Conditions.lessThan(0)) == 2**31 + 60
    assert nd4jops.last_index(x, Conditions.greaterThan(0)) == 2**31 + 5
    assert nd4jops.argmin(x.reshape(2, -1), 1).tolist() == [0, 2**30 + 25]
    if IS_SOAK:
        assert nd4jops.index_reduce(nd4jops.index_op(is_larger), x).index == 2**31 + 5
    x[7] = 1
    assert nd4jops.cumsum(x, out=x)[[6, 7, 2**31 + 4, 2**31 + 5, -1]].tolist() == [0, 1, 1, 10, 6]


def is_larger(best, best_index, x, index):
    return index if x > best else best_index


LAYOUTS = {
    "C": lambda x: x,
    "transposed": lambda x: x.T,
    "stepped and reversed": lambda x: x[::-1, ::2],
    "swapped": lambda x: x.view(x.dtype.newbyteorder()),
    "rows of 2": lambda x: x.reshape(-1, 2),
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_call_takes_little_memory_beyond_its_result(layout):
    x = LAYOUTS[layout](np.zeros((3000, 3000), np.float32))
    calls = [
        lambda axis: [nd4jops.argmax(x, axis, ties="last")],
        lambda axis: nd4jops.index_reduce(nd4jops.IAMax(), x, axis=axis),
        lambda axis: [nd4jops.cumsum(x, axis, reverse=True, resets=False)],
        lambda axis: [nd4jops.linear_recurrence(0.5, x, axis)],
        lambda axis: nd4jops.cummax(x, axis),
    ]
    for axis in (None, 0, 1):
        for number, call in enumerate(calls):
            call(axis)  # It compiles.
            tracemalloc.start()
            try:
                kept = sum(part.nbytes for part in call(axis))
                peak = tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()
            assert peak - kept < 0.05 * x.nbytes + 8e6, (axis, number)


def test_no_call_keeps_its_arrays_alive():
    larger = nd4jops.index_op(is_larger)
    for call in nd4jops.argmax, nd4jops.cumsum, functools.partial(nd4jops.index_reduce, larger):
        for length in (100, 1_000_000):
            x = np.ones(length, "f4")
            call(x, threads=1)
            watcher, x = weakref.ref(x), None
            gc.collect()
            assert watcher() is None


PLANTED = {
    "the merge prefers the later piece": (
        "_backends/native/search.py",
        "indices.min(axis=(0, 1))",
        "np.where(indices == _LAST_INDEX, -1, indices).max(axis=(0, 1))",
    ),
    "a carry is taken too late": ("_backends/native/walk.py", "= carry.copy()", "= carry"),
    "a tie across rows goes to the later": (
        "_kernels/search.py",
        "candidate > best",
        "candidate >= best",
    ),
    "a search skips its last vector": ("_kernels/search.py", "while j < stop:", "while j < last:"),
    "a search reads past its end": (
        "_kernels/search.py",
        "at + min(j, last) * step",
        "at + j * step",
    ),
    "the bulk pass misses NaN": ("_kernels/search.py", "nan_wins or ", ""),
    "-0.0 is below 0.0": ("_kernels/ranking.py", "is_negative, 0 - size", "is_negative, -1 - size"),
    "infinity counts as NaN": ("_kernels/ranking.py", "size > infinity", "size >= infinity"),
    "a strip's carry is dropped": (
        "_kernels/strips.py",
        "carry + total if is_open else total",
        "total",
    ),
    "a reset leaks a carry": ("_kernels/strips.py", "if is_open else total", ""),
    "a reversed reset comes early": ("_kernels/walker.py", "searched - 1 + lag", "searched - 1"),
    "a store overruns": (
        "_kernels/movers.py",
        "destination, n, last = at, count, count - WIDTH",
        "destination, n = at, count",
    ),
    "a running tie goes to the later": ("_kernels/running.py", " & takes_tie", ""),
    "exp is a term short": ("_kernels/exponential.py", "range(1, 13)", "range(1, 7)"),
}


@pytest.mark.parametrize("fault", list(PLANTED)[: None if IS_SOAK else 2])
def test_a_planted_fault_is_caught(fault, tmp_path):
    for folder in ("nd4jops", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("data"))
    name, right, wrong = PLANTED[fault]
    source = tmp_path / "nd4jops" / name
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    status, _, errors = finish(start(cases(4000, "f8" if IS_SOAK else "f4", True), cwd=tmp_path))
    assert status == -signal.SIGSEGV or "AssertionError: wrong" in errors
