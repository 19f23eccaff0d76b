"""Large results take the memory of freed ones, and are ordinary arrays all the same."""

import gc
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nd4jops
from nd4jops._engine.runtime import reuse
from nd4jops._engine.runtime.records import Pool
from tests.strategies import assert_same

X = np.arange(reuse.LEAST_BYTES // 4)


def kept_bytes():
    return reuse._allocator()._pool.values[Pool._fields.index("kept_bytes")]


def wait_for_the_timers():
    for thread in threading.enumerate():
        if thread.name == "nd4jops-reuse":
            thread.join()


@pytest.fixture
def long_open(monkeypatch):
    """So that no test depends on being quick."""
    gc.collect()  # Or an earlier test's result could be freed, and kept, during this one.
    wait_for_the_timers()
    monkeypatch.setattr(reuse, "SECONDS", 600)
    yield
    for thread in threading.enumerate():
        if thread.name == "nd4jops-reuse":
            thread.cancel()
    reuse._allocator()._close()


def test_memory_is_reused_only_once_the_last_view_is_gone(long_open):
    view = nd4jops.cumsum(X)[:3]
    address = view.ctypes.data
    other = nd4jops.cumsum(-X)
    assert (view.tolist(), kept_bytes()) == ([0, 1, 3], 0) and other.ctypes.data != address
    del view
    assert kept_bytes() == X.nbytes
    assert nd4jops.cumsum(X[:-5]).ctypes.data == address


@pytest.mark.parametrize("order", "CF")
def test_a_result_is_an_ordinary_array(order):
    x = X.reshape(512, -1, order=order)
    result, expected = nd4jops.cumsum(x, 0), x.cumsum(0)
    assert result.flags == np.empty_like(x).flags and result.base is None
    assert_same(pickle.loads(pickle.dumps(result)), expected)
    assert np._core.multiarray.get_handler_name(result + 1) == "default_allocator"
    for size in (8 * X.size, 10, 0):
        result.resize(size)
        assert_same(result[: X.size], expected.ravel(order)[:size])
        assert not result[X.size :].any()


def test_what_is_kept_is_bounded(long_open):
    make = reuse.reusing(np.empty)  # Its pages are never touched.
    arrays = [make((reuse.MOST_BYTES // 3,), np.dtype("u1")) for _ in range(5)]
    arrays.clear()
    assert kept_bytes() == reuse.MOST_BYTES // 3 * 3
    with pytest.raises(MemoryError):
        make((2**60,), np.dtype("u1"))
    assert kept_bytes() == 0


def test_it_is_soon_given_back():
    outlives_the_timer = nd4jops.cumsum(X)
    nd4jops.cumsum(X)
    wait_for_the_timers()
    assert kept_bytes() == 0
    del outlives_the_timer
    assert kept_bytes() == 0


def test_threads_never_share_a_block(monkeypatch):
    monkeypatch.setattr(reuse, "SECONDS", 0.001)

    def is_right(k):
        return np.array_equal(nd4jops.cumsum(np.full(X.size, k)), k * (X + 1))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(100)))


def test_results_are_freed_in_a_fork_beside_an_exception_and_at_exit():
    code = """if True:
        import os, sys, numpy as np, nd4jops
        sys.kept = [nd4jops.cumsum(np.ones(2**18, int)) for _ in range(3)]
        try:
            sys.kept.pop()[2**20]
        except IndexError:
            print("raised", flush=True)
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        del sys.kept[0]
        print(nd4jops.cumsum(sys.kept[0] * 0 + 2)[-1])
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"raised\n{2**19}\n"), done.stderr
