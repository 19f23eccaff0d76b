"""A real cluster of worker processes on loopback."""

import os
import signal
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from dask.core import get_deps
from distributed import Client, Event, LocalCluster

import nd4jops
from tests.backends.dask.every_op import X, every_result
from tests.backends.dask.ops import Above, NaiveMax, fill_forward
from tests.jvm.helpers import eventually
from tests.strategies import assert_same

SCRIPT = """
import sys
import dask.array as da, numpy as np
from distributed import Client
import nd4jops

class ClosestTo(nd4jops.BaseIndexAccumulation):
    def __init__(self, target):
        self.target = target
    def op(self, x):
        return abs(x - self.target)
    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or self.op(x) < accum else accumIdx

assert ClosestTo.__module__ == "__main__"
with Client(sys.argv[1]):
    x = da.from_array(np.append(np.arange(100.0) % 40, np.nan), 7)
    print([int(nd4jops.index_reduce(ClosestTo(t), x).index.compute()) for t in (30.2, 7.9)])
"""


@pytest.fixture(scope="module")
def client(restore_environment):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        # Dask has set OMP_NUM_THREADS=1 here too, which a shared JVM would keep for good.
        restore_environment()
        yield client


def sample():
    x = np.random.default_rng(0).integers(0, 9, (400, 6)).astype(float)
    x[100:120] = x[:, 5] = np.nan
    return x


def builtins(x):
    return [
        nd4jops.argmax(x, 0, nan="skip"),
        *nd4jops.argminmax(x, ties="last"),
        nd4jops.last_index(x, nd4jops.Conditions.equals(8), 0),
        *nd4jops.cummax(x, 0, nan="skip"),
        nd4jops.cumsum(x, 0, nan="skip"),
        nd4jops.linear_recurrence(-1, x, reverse=True),
    ]


def test_workers_give_the_single_machine_answers(client):
    def calls(x, small):
        results = [
            *builtins(x),
            *nd4jops.index_reduce(NaiveMax(), x, axis=0),
            nd4jops.scan(fill_forward, x),
            *nd4jops.scan_associative(lambda a, b: (a[0] + b[0], b[1]), (x, x)),
        ]
        return results + every_result(small)

    lazy = calls(da.from_array(sample(), (20, 4)), da.from_array(X, (2, 3)))
    for actual, expected in zip(client.compute(lazy, sync=True), calls(sample(), X), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("source", ["persisted", "scattered"])
def test_a_users_reduction_is_finished_from_data_that_the_workers_hold(client, source):
    x = np.arange(240.0).reshape(20, 12) % 37
    x[8] = np.nan  # Twelve lanes wait for their chains, and the cluster has four threads.
    if source == "persisted":
        lazy = client.persist(da.from_array(x, (4, 1)) + 0)
    else:
        held = client.scatter(np.split(x, 5))
        lazy = da.concatenate([da.from_delayed(one, (4, 12), float) for one in held])
    actual = client.compute(nd4jops.index_reduce(NaiveMax(), lazy, axis=0).index, sync=True)
    assert_same(actual, np.nanargmax(x, 0))


def test_an_op_defined_in_main(client, tmp_path):
    script = tmp_path / "closest.py"
    script.write_text(SCRIPT)
    command = [sys.executable, script, client.scheduler.address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == "[30, 8]", done.stderr


def test_every_op_with_query_planning(client):
    """Dask reads the setting once, on import, so this takes a process of its own."""
    command = [sys.executable, "-m", "tests.backends.dask.planning", client.scheduler.address]
    settings = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=settings)
    assert done.returncode == 0, done.stderr


def test_an_error_on_a_worker_reaches_the_caller(client):
    lazy = nd4jops.scan_associative(lambda a, b: a[:1], da.ones(8, chunks=4))
    with pytest.raises(nd4jops.Nd4jOpsError, match=r"returned shape \(1,\) for elems"):
        client.compute(lazy, sync=True)


def test_a_worker_killed_midway(client):
    gate = Event("gate", client)

    def held_back(block, block_id):
        if block_id[0] == 12:
            Event("gate").wait()
        return block

    x = da.from_array(sample(), (20, 6)).map_blocks(held_back, meta=np.empty((0, 0)))
    futures = client.compute(builtins(x))

    def holders_of_carries():
        held = client.has_what().items()
        return [worker for worker, keys in held if any("cumsum" in str(key) for key in keys)]

    holders = eventually(holders_of_carries)
    assert not any(future.done() for future in futures)
    os.kill(client.run(os.getpid, workers=holders[:1])[holders[0]], signal.SIGKILL)
    gate.set()
    for actual, expected in zip(client.gather(futures), builtins(sample()), strict=True):
        assert_same(actual, expected)


def test_the_worker_that_waits_for_a_second_pass_is_killed(client):
    client.wait_for_workers(2, timeout=120)

    def held_back_when_read_again(block, block_id):
        if block_id[0] == 12:
            if Event("read").is_set():
                Event("read again").set()
                Event("killed").wait()
            Event("read").set()
        return block

    data = np.arange(400.0)
    data[100] = np.nan  # It hides the rest of its chunk from the summary, so a guess is wrong.
    x = da.from_array(data, 20).map_blocks(held_back_when_read_again, meta=data[:0])
    future = client.compute(nd4jops.index_reduce(NaiveMax(), x, axis=0).index)
    assert Event("read again", client).wait(timeout=120)

    def waiting(dask_scheduler):
        return [address for address, one in dask_scheduler.workers.items() if one.long_running]

    # The worker's word that it waits may reach the scheduler after the event.
    (worker,) = eventually(lambda: client.run_on_scheduler(waiting))
    os.kill(client.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)
    Event("killed", client).set()
    assert future.result(timeout=120) == 399


def test_a_captured_function_travels(client):
    def reduced(total, again=True):
        return reduced(total % modulus, False) if again else total

    x, ends = da.arange(1, 101, chunks=30), []
    for modulus in 7, 11, 13:  # noqa: B007
        ends.append(nd4jops.scan_associative(lambda a, b: reduced(a + b), x)[-1])
    assert client.compute(ends, sync=True) == [3, 1, 6]


def test_a_worker_repeats_a_chunk_whose_guess_was_wrong(client):
    lazy = nd4jops.scan(lambda s, x: max(0, s + x), da.from_array(np.array([4, 1, -9, 3, 5]), 2))
    assert client.compute(lazy, sync=True).tolist() == [4, 5, 0, 3, 8]


def depth(graph):
    dependencies, _ = get_deps(graph)
    depths = {}
    for key in dask.core.toposort(graph):
        depths[key] = 1 + max((depths[other] for other in dependencies[key]), default=0)
    return max(depths.values())


def test_no_task_needs_two_chunks_and_merges_form_a_tree():
    x = da.ones(4096, chunks=4, dtype=np.float32)
    for result, most in (
        (nd4jops.argmax(x), 6),
        (nd4jops.cumsum(x), 2 * 1024 // 16 + 4),
        (nd4jops.index_reduce(NaiveMax(), x).index, 2 * 1024 // 16 + 10),
        (nd4jops.index_reduce(Above(1.0), x).index, 1024 + 3),
    ):
        graph = dict(result.__dask_graph__())
        assert (
            max(sum(key[0] == x.name for key in keys) for keys in get_deps(graph)[0].values()) == 1
        )
        assert depth(graph) <= most
