"""Users' code never hangs or crashes Python, is compiled once, and is freed when dropped."""

import gc
import os
import weakref

import numpy as np
import pytest

from nd4jops import Nd4jOpsError, index_op, index_reduce, legacy, scan
from nd4jops._engine.runtime import cache
from tests.hard_use.support import CTRL_C, IS_SOAK, finish, run, start
from tests.user.backends import BACKENDS

ENDLESS = """
    def wrapped(v):
        while v > np.pi:
            v -= 2 * np.pi
        return v
    def slow(v):
        for k in range(100_000):
            v = np.sin(v) + 1
        return v
    def branching(n):
        return 1.0 if n < 2 else branching(n - 1) + branching(n - 2)
    def lazy(x):
        import dask.array as da
        return da.from_array(x, 250_000)
    def op_of(helper):
        return nd4jops.index_op(lambda top, at, x, i: i if helper(x) > helper(top) else at)
"""


@pytest.mark.parametrize(
    ("call", "bad"),
    [
        ("nd4jops.index_reduce(op_of(wrapped), x[:9])", "np.inf"),
        ("nd4jops.index_reduce(op_of(wrapped), x, threads=2)", "np.inf"),
        ("nd4jops.index_reduce(op_of(wrapped), x.reshape(-1, 1000), axis=0)", "np.inf"),
        ("nd4jops.index_scan(op_of(branching), x, threads=2)", "99"),
        ("nd4jops.scan(lambda a, b: wrapped(a + b), x, threads=2)", "np.inf"),
        ("nd4jops.scan(lambda a, b: wrapped(a + b), lazy(x)).compute()", "np.inf"),
        ("nd4jops.index_reduce(op_of(wrapped), lazy(x)).index.compute()", "np.inf"),
        ("nd4jops.scan(lambda a, b: slow(a + b) if b else a, x, threads=2)", "1"),
    ],
)
def test_ctrl_c_stops_users_code(call, bad):
    code = f"""{ENDLESS}{CTRL_C}
    x = np.zeros(10**6)
    before = {call}
    x[5:] = {bad}
    try:
        ctrl_c_soon()
        {call}
    except KeyboardInterrupt:
        x[:] = 0
        print(np.array_equal({call}, before))
    """
    assert finish(start(code)) == (0, "True", "")


@pytest.mark.parametrize("threads", [1, 2])
def test_runaway_recursion_is_an_error(threads):
    code = f"""
    def depth(n):
        return 0.0 if n < 1 else 1 + depth(n - 1)
    x = np.ones(300_000)
    x[200_000] = 5000
    print(nd4jops.scan(lambda a, b: a + depth(b), x, threads={threads})[-1])
    x[200_000] = 10**7
    try:
        nd4jops.scan(lambda a, b: a + depth(b), x, threads={threads})
    except nd4jops.Nd4jOpsError as error:
        print("recursion" in str(error))
    """
    assert run(code).split() == ["304999.0", "True"]


def test_so_it_is_on_a_small_stack():
    code = """
    def depth(n):
        return 0.0 if n < 1 else np.sin(depth(n - 1)) + 1
    def call():
        try:
            nd4jops.scan(lambda a, b: a + depth(b), [1.0, 1e8])
        except nd4jops.Nd4jOpsError as error:
            print("recursion" in str(error))
    call()
    threading.stack_size(1 << 20)
    (thread := threading.Thread(target=call)).start()
    thread.join()
    """
    assert run(code).split() == ["True", "True"]


def chain_of_helpers(length):
    names = {"helper0": abs}
    for k in range(length):
        exec(f"def helper{k + 1}(x): return helper{k}(x) + 1", names)
    return eval(f"lambda best, at, x, i: i if helper{length}(x) > best else at", names)


def test_a_chain_of_helpers_runs_or_is_refused_by_name():
    assert index_reduce(index_op(chain_of_helpers(8)), [5.0, -4.0, 1.0]).index == 2
    with pytest.raises(Nd4jOpsError, match=r"too long a chain.*reference"):
        index_reduce(index_op(chain_of_helpers(400)), [5.0, -4.0, 1.0])


HELPERS = "LIMIT = {limit}\ndef score(x):\n    return {score}\n"
SCRIPT = """
    import helpers
    op = nd4jops.index_op(lambda best, at, x, i: i if helpers.score(x) {test} helpers.LIMIT else at)
    x = np.arange(10.0)
    last = nd4jops.scan(lambda a, b: a + helpers.score(b), x)[-1]
    print(nd4jops.index_reduce(op, x).index, last, "numba" in sys.modules)
"""


def test_a_later_process_compiles_only_what_was_edited(tmp_path):
    def output(limit, score, test):
        (tmp_path / "helpers.py").write_text(HELPERS.format(limit=limit, score=score))
        return run(SCRIPT.format(test=test), PYTHONPATH=tmp_path, PYTHONDONTWRITEBYTECODE=1)

    assert output(5.0, "x", "<").startswith("4 45.0")
    assert output(5.0, "x", "<") == "4 45.0 False"
    assert output(7.0, "x", "<") == "6 45.0 False"
    assert output(7.0, "x", "<=").startswith("7 45.0")
    assert output(7.0, "2 * x", "<=").startswith("3 90.0")
    assert output(7.0, "3 * x", "<=").startswith("2 135.0")
    assert output(10, "3 * x", "<=").startswith("3 135.0")


def test_the_cache_drops_what_has_gone_unused_for_longest(tmp_path, monkeypatch):
    monkeypatch.setenv("ND4JOPS_CACHE_DIR", str(tmp_path))
    third, paths = bytes(cache.MOST_BYTES // 3 - 100), list(map(cache.path_of, "abcd"))
    for second, path in enumerate(paths[:3]):
        cache.write(path, third)
        os.utime(path, (second, second))
    assert cache.read(paths[0]) == third
    cache.write(paths[3], third)
    assert [path.exists() for path in paths] == [True, False, True, True]


@pytest.mark.hard_use
@pytest.mark.slow
def test_dropped_code_leaves_little_behind(tmp_path):
    # The latest calls are remembered, with their code. Once those caches are full, nothing grows.
    first, count, most_each = (1100, 400, 15_000) if IS_SOAK else (10, 60, 130_000)
    code = f"""
    import gc, psutil
    def memory_after(numbers):
        for k in numbers:
            assert nd4jops.scan(eval(f"lambda a, b: a + b + {{k}}"), [1.0, 1.0])[1] == k + 2
        gc.collect()
        return psutil.Process().memory_info().rss
    before = memory_after(range({first}))
    print(memory_after(range({first}, {first + count})) - before)
    """
    assert int(run(code, ND4JOPS_CACHE_DIR=tmp_path)) < count * most_each


def test_an_overloaded_method_stays_out_of_numbas_engine():
    """That engine frees nothing, and aborts the process if it cannot find a field's symbol."""
    from numba.core.registry import cpu_target

    from nd4jops._engine.jit import stubs
    from nd4jops._user.rules.resolve import resolve

    class Shifted(legacy.IMax):
        shift = 2.0

        def op(self, x):
            return x + self.shift

        def update(self, accum, at, x, i):
            return i if at < 0 or self.op(x) > accum else at

    assert tuple(index_reduce(Shifted(), [1.0, 4.0, 3.0])) == (6, 1)
    stubs.build(resolve(Shifted(), False, False).frozen(), "main")  # Even if it was in the cache.
    symbols = cpu_target.target_context.codegen()._engine._defined_symbols
    assert [name for name in symbols if "Shifted" in name] == []


def as_function(table, backend):
    def score(x, depth=1):
        return score(x, 0) if depth else table[int(x)]

    return index_reduce(
        index_op(lambda top, at, x, i: i if score(x) else at), [0, 1], backend=backend
    )


def as_class(table, backend):
    class Listed(legacy.IMax):
        def update(self, accum, at, x, i):
            return super().update(accum, at, x, i) if table[int(x)] else at

    Listed().update(0.0, -1, 1.0, 0)
    return index_reduce(Listed(), [0, 1], backend=backend)


def as_scan(table, backend):
    def looked_up(x):
        return table[int(x)]

    return scan(lambda a, b: a + looked_up(b), [0.0, 1.0], backend=backend)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("define_and_run", [as_function, as_class, as_scan])
def test_no_array_outlives_the_code_that_was_defined_over_it(define_and_run, backend):
    held = []
    for _ in range(3):
        table = np.ones(2)
        assert define_and_run(table, backend)[1] == 1
        held.append(weakref.ref(table))
    del table
    gc.collect()
    assert [one() for one in held] == [None] * 3
