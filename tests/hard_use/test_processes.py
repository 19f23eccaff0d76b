"""Threads, forks, signals, and a kernel cache that is cold, damaged or cannot be written."""

import functools
import os
import pty
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nd4jops
from nd4jops._engine.runtime import cache
from nd4jops._engine.runtime.operands import whole
from nd4jops._engine.runtime.records import CONTEXT_BYTES, Board, pack
from nd4jops._engine.runtime.threads import cpu_quota, helpers_for, thread_count
from nd4jops._engine.runtime.work import Work, runner
from nd4jops._storage import cache_directory
from tests.hard_use.support import CTRL_C, IS_SOAK, SEED, finish, run, start

pytestmark = pytest.mark.hard_use

SEARCH = "print(nd4jops.argmax(np.array([1.0, 7.0, 2.0])), 'numba' in sys.modules)"


@pytest.fixture
def cold_cache(tmp_path):
    """It lacks the search's kernel. The drivers are there, since they take longest to compile."""
    nd4jops.argmax(np.arange(600_000, dtype="f4"), threads=2)
    folder = cache.path_of("").relative_to(cache_directory())
    (tmp_path / folder).mkdir(parents=True)
    for pattern in "runtime.*", "search.driver.*":
        for path in cache.path_of("").glob(pattern):
            shutil.copy(path, tmp_path / folder)
    return tmp_path


def test_importing_loads_neither_numba_nor_a_jvm():
    code = """
    for name in nd4jops.__all__:
        if name not in ("crosscheck", "port"):
            getattr(nd4jops, name)
    heavy = {"numba", "llvmlite", "jpype", "py4j", "dask", "torch", "jax", "ml_dtypes"}
    print(sorted(heavy & set(sys.modules)))
    """
    assert run(code) == "[]"


def test_sixteen_threads_mix_native_and_jvm_calls():
    def work(seed):
        rng = np.random.default_rng([SEED, seed])
        for _ in range(60 if IS_SOAK else 4):
            x = rng.integers(-99, 99, (rng.integers(2, 900), 900)).astype("f4")
            axis, backend = rng.integers(2), rng.choice(["native", "jvm"])
            assert np.array_equal(nd4jops.argmax(x, axis, backend=backend), x.argmax(axis))
            assert np.array_equal(nd4jops.cumsum(x, axis, backend=backend), x.cumsum(axis))
            assert np.array_equal(nd4jops.cumsum(x, threads=3), x.cumsum())
        return seed

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(work, range(16))) == list(range(16))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes_shares_a_cold_cache(method, cold_cache):
    code = f"""
    import multiprocessing
    inputs = [np.roll(np.arange(600_000, dtype="f4"), shift) for shift in range(1, 9)]
    threading.Thread(target=nd4jops.argmax, args=(np.ones(3, "i2"),)).start()
    while "numba" not in sys.modules:  # It is there from the start of its import.
        time.sleep(0.01)
    with multiprocessing.get_context({method!r}).Pool({4 if IS_SOAK else 2}) as pool:
        print([int(index) for index in pool.map(nd4jops.argmax, inputs, 1)])
    """
    assert run(code, ND4JOPS_CACHE_DIR=cold_cache, PYTHONWARNINGS="ignore") == str(list(range(8)))
    later = "print(nd4jops.argmax(np.arange(600_000, dtype='f4')), 'numba' in sys.modules)"
    assert run(later, ND4JOPS_CACHE_DIR=cold_cache) == "599999 False"


def test_a_child_forked_while_threads_work_has_threads_of_its_own():
    code = """
    x = np.ones(3_000_000, "f4")
    nd4jops.cumsum(x, threads=2)
    busy = threading.Thread(target=lambda: [nd4jops.cumsum(x, threads=2) for _ in range(30)])
    busy.start()
    if os.fork() == 0:
        is_right = nd4jops.cumsum(x, threads=2)[-1] == len(x)
        helpers = [one for one in threading.enumerate() if one.name.startswith("nd4jops_")]
        os._exit(int(not is_right or len(helpers) != 1))
    print(os.wait()[1])
    """
    assert run(code, PYTHONWARNINGS="ignore") == "0"


@pytest.mark.parametrize(
    "call",
    [
        "nd4jops.argmax(np.broadcast_to(x, (n, len(x))), threads=2)",
        "nd4jops.first_index(np.broadcast_to(x, (n, len(x))), nd4jops.Conditions.isNan(), 0)",
        "nd4jops.index_reduce(smallest, np.broadcast_to(x, (n, len(x))), threads=2)",
    ],
    ids=["argmax", "first_index", "a user's op"],
)
def test_ctrl_c_stops_a_call_that_would_take_hours(call):
    code = f"""{CTRL_C}
    smallest = nd4jops.index_op(lambda best, at, x, i: i if x < best else at)
    x, n = np.ones(4000, "f4"), 1000
    {call}
    n = 10**10
    try:
        ctrl_c_soon()
        {call}
    except KeyboardInterrupt:
        n = 1000
        {call}
        print("stopped")
    """
    assert finish(start(code)) == (0, "stopped", "")


@functools.cache
def tally():
    """A task that counts its runs and marks its thread busy. The params say where it fails.

    Later tasks last until the board shows that failure, however long its thread is held up.
    """
    import numba

    from nd4jops._engine.runtime.signals import context_at, pause
    from nd4jops._engine.vectors import atomics
    from nd4jops._engine.vectors.memory import words

    def task(context, number, thread):
        runs, busy = words(context + CONTEXT_BYTES)[0], words(context + CONTEXT_BYTES)[1]
        if atomics.claim(busy + 8 * thread, 1):
            return -2
        params = words(context_at(context).params)
        failing, status = params[0], params[1]
        pause(context)
        while 0 <= failing < number and not atomics.read(status):
            pause(context)
        atomics.add(runs + 8 * number, 1)
        atomics.swap(busy + 8 * thread, 0)
        return -1 if number == failing else 0

    return numba.cfunc("int64(int64, int64, int64)")(task)


def run_tally(runs, busy, failing=-1):
    work = Work(tally().address, 0, len(runs), len(busy), 4, 0, 0, None)
    run = runner(lambda threads: work, [whole(0, runs), whole(1, busy)], 0, 4)
    status = helpers_for(4).board.address + 8 * Board._fields.index("status")
    return run(pack(failing, status), runs, busy)


def test_callers_that_share_helpers_each_get_every_task_run_once():
    def call(threads):
        for count in range(1, 200):
            runs, busy = np.zeros(count, np.int64), np.zeros(threads, np.int64)
            assert run_tally(runs, busy) == 0
            assert (runs == 1).all()
            assert not busy.any()

    tally()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(call, [2, 3, 4]))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_failing_task_stops_the_others(threads):
    runs = np.zeros(1000, np.int64)
    assert run_tally(runs, np.zeros(threads, np.int64), failing=4) == -1
    assert runs[:5].all()
    assert not runs[4 + threads :].any()


def test_a_pool_that_cannot_start_threads_is_not_asked_at_every_call():
    code = """
    from concurrent.futures import ThreadPoolExecutor
    from nd4jops._engine.runtime import threads
    threads._RETRY_SECONDS = 1e6
    def refuse(*arguments):
        print("asked")
        raise RuntimeError("can't start new thread")
    ThreadPoolExecutor.submit = refuse
    for _ in range(20):
        assert np.array_equal(nd4jops.cumsum(np.ones(10**6, "f4"), threads=7), np.arange(10**6) + 1)
    """
    assert run(code) == "asked"


def test_a_daemon_thread_that_keeps_calling_lets_python_exit():
    code = """
    x = np.ones(300_000, "f4")
    nd4jops.argmax(x), nd4jops.argmax(x)
    def call_for_ever():
        while True:
            nd4jops.argmax(x)
    threading.Thread(target=call_for_ever, daemon=True).start()
    time.sleep(0.2)
    """
    assert finish(start(code)) == (0, "", "")


@pytest.mark.parametrize("threads", [1, 2])
def test_a_match_ends_a_search_that_would_take_days(threads):
    code = f"""
    x = np.broadcast_to(np.arange(5000, dtype="f4"), (10**14, 5000))
    print(nd4jops.first_index(x, nd4jops.Conditions.equals(7), threads={threads}))
    """
    assert finish(start(code)) == (0, "7", "")


def test_a_small_call_leaves_most_of_many_helpers_asleep():
    code = """
    from nd4jops._engine.runtime import threads
    threads._LOOP_SECONDS, woken, assist = 1e6, set(), threads.Helpers._help
    threads.Helpers._help = lambda self, *call: (woken.add(call[0]), assist(self, *call))
    x = np.ones((200, 300), "f4")
    for _ in range(100):
        nd4jops.cumsum(x, 1, threads=64), nd4jops.argmax(x, 1, threads=64)
    print(len(woken))
    """
    assert int(run(code)) <= 5


def test_helpers_go_to_sleep_after_a_loop_of_calls():
    code = """
    from nd4jops._engine.runtime import threads
    threads._LOOP_SECONDS = 1e6
    x = np.ones(200_000, "f4")
    for _ in range(200):
        assert nd4jops.cumsum(x, threads=2)[-1] == len(x)
    while any(threads.helpers_for(2)._is_awake.values):
        time.sleep(0.01)
    print(sum(thread.name.startswith("nd4jops_") for thread in threading.enumerate()))
    """
    assert finish(start(code)) == (0, "1", "")


def test_the_default_thread_count_respects_affinity_and_numbas_limit(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(5)) == (1, 5)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "many")
    with pytest.raises(ValueError, match="NUMBA_NUM_THREADS"):
        thread_count(None)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    code = """
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    nd4jops.argmax(np.ones(3_000_000, "f4"))
    print(sum(thread.name.startswith("nd4jops_") for thread in threading.enumerate()))
    """
    assert run(code) == "0"


@pytest.mark.parametrize(("value", "limit"), [("1", 1), ("1,4", 1), ("0", None), ("auto", None)])
def test_openmps_limit_counts_unless_numbas_is_set(monkeypatch, value, limit):
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    available = thread_count(None)
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert thread_count(None) == (limit or available)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "256")
    assert thread_count(None) == available


V1 = "cpu,cpuacct/cpu.cfs_quota_us", "cpu,cpuacct/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 256),
        ("0::/pod/app", {"pod/cpu.max": "350000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("4:memory:/\n2:cpu,cpuacct:/docker/1f", {V1[0]: "200000", V1[1]: "100000"}, 2),
        ("2:cpu,cpuacct:/", {V1[0]: "-1", V1[1]: "100000"}, 256),
    ],
)
def test_a_containers_cpu_quota_is_read(tmp_path, groups, files, expected):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**contents, "proc/self/cgroup": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(str(tmp_path)) == expected


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_the_next_run_works_after_a_signal_during_a_compile(number, cold_cache):
    code = f"""
    class Interrupter:
        def find_spec(name, *arguments):
            if name == "nd4jops._engine.search.kernels":
                os.kill(os.getpid(), {int(number)})
    sys.meta_path.insert(0, Interrupter)
    try:
        nd4jops.argmax(np.array([1.0]))
    except KeyboardInterrupt:
        print(nd4jops.argmax(np.array([1.0, 7.0])))
    """
    expected = (0, "1", "") if number == signal.SIGINT else (-number, "", "")
    assert finish(start(code, ND4JOPS_CACHE_DIR=cold_cache)) == expected
    assert run(SEARCH, ND4JOPS_CACHE_DIR=cold_cache).startswith("1 ")


def test_a_damaged_cache_is_rebuilt(cold_cache):
    assert run(SEARCH, ND4JOPS_CACHE_DIR=cold_cache) == "1 True"
    first, second = (next(cold_cache.rglob(name)) for name in ("search.kern*", "search.driver*"))
    second.write_bytes(first.read_bytes())  # Whole, but another kernel's.
    first.write_bytes(first.read_bytes()[:-9])
    damaged = first.read_bytes(), second.read_bytes()
    assert run(SEARCH, ND4JOPS_CACHE_DIR=cold_cache) == "1 True"
    assert first.read_bytes() != damaged[0] and second.read_bytes() != damaged[1]
    assert run(SEARCH, ND4JOPS_CACHE_DIR=cold_cache) == "1 False"


def test_a_home_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    for name in ("ND4JOPS_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    # Permissions do not bind root, but nobody can make a folder inside a file.
    (tmp_path / "home").touch()
    assert run(SEARCH, HOME=tmp_path / "home") == "1 True"


def test_a_full_disk_leaves_no_part_of_a_kernel(tmp_path):
    code = f"""
    import resource
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
    {SEARCH}
    """
    assert run(code, ND4JOPS_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1) == "1 True"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_wait_for_the_compiler_is_told_once_and_only_to_a_terminal(is_terminal):
    reader, writer = pty.openpty() if is_terminal else os.pipe()
    code = """if True:
    import threading
    from nd4jops._engine.runtime import kernels, notice
    notice._PATIENCE_SECONDS = 0
    def outlast_the_patience(module):
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.join()
    for _ in range(2):
        kernels.compile_with("runtime.records", outlast_the_patience)
    """
    subprocess.run([sys.executable, "-c", code], stderr=writer, check=True)
    os.write(writer, b"end")
    told = b""
    while not told.endswith(b"end"):
        told += os.read(reader, 4096)
    assert told.count(b"nd4jops: compiling") == is_terminal
