"""Many cases, strict bounds, a generic CPU and huge arrays."""

import functools
import gc
import multiprocessing
import signal
import tracemalloc
import weakref
from collections import Counter

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from tests.hard_use import generated
from tests.hard_use.support import IS_SOAK, SEED, cases, finish, run, start

pytestmark = pytest.mark.hard_use


def test_generated_cases_agree_with_the_plain_loops():
    if IS_SOAK:
        with multiprocessing.get_context("spawn").Pool() as pool:
            parts = pool.starmap(generated.run, [(50_000, 100 * SEED + part) for part in range(20)])
    else:
        parts = [generated.run(3000, SEED, map(np.dtype, ["f4", "i1"]))]
    total = sum(parts, Counter())
    print(total.total(), "cases agreed:", dict(total))
    assert total.total() == (1_000_000 if IS_SOAK else 3000)


def test_no_kernel_strays_outside_its_arrays():
    count, names = (20_000, "") if IS_SOAK else (1200, "f4 i1")
    assert run(cases(count, names, guarded=True)) == str(count)


@pytest.mark.slow
def test_no_kernel_of_a_users_strays_outside_its_arrays():
    count, names = (5000, "f8 f4 f2 i4 i1") if IS_SOAK else (500, "f4")
    assert run(cases(count, names, True, generated.USERS_FAMILIES)) == str(count)


@pytest.mark.slow
def test_no_window_strays_outside_its_arrays():
    count, names = (20_000, "") if IS_SOAK else (400, "f4")
    assert run(cases(count, names, True, generated.WINDOWS)) == str(count)


def test_no_search_of_lists_strays_outside_their_elements():
    code = """
    import pyarrow as pa
    from tests.hard_use import guard_pages
    for n in list(range(2, 20)) * 5:
        with guard_pages.guarding():
            offsets, values = np.array([0, 1, n]), np.arange(n, dtype="f4")
            found = nd4jops.argmax(pa.LargeListArray.from_arrays(offsets, values), 1)
        assert found.tolist() == [0, n - 2]
    print(n)
    """
    assert run(code) == "19"


def test_guard_pages_catch_a_stray_read():
    code = """
    from tests.hard_use import guard_pages
    with guard_pages.guarding():
        sums = [nd4jops.cumsum(np.ones(9, "f4")) for _ in range(5)]
    print([np.lib.stride_tricks.as_strided(one, (10,)).sum() for one in sums])
    """
    assert finish(start(code))[0] == -signal.SIGSEGV


@pytest.mark.slow
def test_kernels_are_right_on_a_generic_cpu():
    count, names, families = (30_000, "", ()) if IS_SOAK else (200, "f2", ["sum"])
    code = """
    from nd4jops._engine.runtime.target import target
    from tests.functions.builtins import test_arithmetic as arithmetic
    assert target() == ("generic", "")
    arithmetic.test_every_half_widens_and_every_near_tie_rounds_the_right_way(np.dtype("f2"))
    x = np.resize(np.array([1, -7, 2, np.nan, 5], "f2"), 99)
    assert (nd4jops.argmax(x), nd4jops.argmax(x, nan="skip")) == (3, 4)
    """
    assert run(code + cases(count, names, False, families), NUMBA_CPU_NAME="generic") == str(count)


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
    "130 rows": lambda x: x.reshape(-1)[: x.size // 130 * 130].reshape(130, -1),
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
        lambda axis: nd4jops.top_k(x, min(7, *x.shape), axis),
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
