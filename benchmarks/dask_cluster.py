"""nd4jops beside dask.array on one local cluster: python -m benchmarks.dask_cluster"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import nd4jops
from benchmarks import timing
from benchmarks.timing import CORES, at_least, duration, machine, markdown

WIDTH = 4096


class Case(NamedTuple):
    name: str
    ours: Callable[[], Any]
    #: Ways to the same answer in dask.array. The fastest counts.
    peers: list[Callable[[], Any]]
    floor: float = 1.0


@nd4jops.index_op(op=lambda x, y: abs(x - y))
def largest_gap(best, best_index, x, y, index):
    return index if abs(x - y) > best else best_index


def cases(elements: int, chunks: int) -> Iterator[Case]:
    rng = da.random.default_rng(0)
    x, y = (rng.random(elements, np.float32, chunks=elements // chunks).persist() for _ in "xy")
    table = x.reshape(-1, WIDTH).persist()
    near_one = (1 + (x - 0.5) / 1024).persist()
    wait([x, y, table, near_one])
    top = nd4jops.Conditions.greaterThanOrEqual(float(x.max().compute()))

    def scans(name: str, array: Any, axis: int) -> list[Callable[[], Any]]:
        methods = ("sequential", "blelloch")
        return [lambda m=method: getattr(da, name)(array, axis, method=m) for method in methods]

    yield Case("argmax, axis 0", lambda: nd4jops.argmax(table, 0), [lambda: table.argmax(0)], 3)
    yield Case("argmax, axis 1", lambda: nd4jops.argmax(table, 1), [lambda: table.argmax(1)])
    yield Case("argmax", lambda: nd4jops.argmax(x), [lambda: x.argmax()])
    yield Case(
        'argmax, nan="skip"', lambda: nd4jops.argmax(x, nan="skip"), [lambda: da.nanargmax(x)]
    )
    yield Case("argamax", lambda: nd4jops.argamax(x), [lambda: abs(x).argmax()])
    yield Case("argminmax", lambda: nd4jops.argminmax(x), [lambda: (x.argmin(), x.argmax())])
    yield Case(
        "first_index", lambda: nd4jops.first_index(x, top), [lambda: (x >= top.getValue()).argmax()]
    )
    yield Case(
        "a user's op: the largest gap",
        lambda: nd4jops.index_reduce(largest_gap, x, y).index,
        [lambda: abs(x - y).argmax()],
    )
    yield Case("cumsum", lambda: nd4jops.cumsum(x), scans("cumsum", x, 0), 1.5)
    yield Case("cumsum, axis 0", lambda: nd4jops.cumsum(table, 0), scans("cumsum", table, 0), 1.5)
    yield Case("cumsum, axis 1", lambda: nd4jops.cumsum(table, 1), scans("cumsum", table, 1), 1.5)
    yield Case("cumprod", lambda: nd4jops.cumprod(near_one), scans("cumprod", near_one, 0))


def run(build: Callable[[], Any]) -> tuple[Any, ...]:
    """Build the graph and compute it, leaving the results on the workers."""
    lazy = build()
    results = dask.persist(*(lazy if isinstance(lazy, tuple) else (lazy,)))
    wait(results)
    return results


def seconds(client: Client, build: Callable[[], Any], budget: float) -> float:
    """The best of up to seven runs."""
    times, deadline = [], time.perf_counter() + budget
    while len(times) < 2 or (len(times) < 7 and time.perf_counter() < deadline):
        # Results that the scheduler still held would be reused, and not computed again.
        while True:
            held = len(client.cluster.scheduler.tasks)
            time.sleep(0.05)
            if held == len(client.cluster.scheduler.tasks):
                break
        start = time.perf_counter()
        results = run(build)
        times.append(time.perf_counter() - start)
        del results
    return min(times)


def require_same(case: Case, ours: Any, theirs: Any) -> None:
    """Indices must be equal. Scans need only be close, as dask.array's accumulate in float32."""
    if ours.dtype.kind == "i":
        is_same = (ours == theirs).all()
    else:
        is_same = da.allclose(ours, theirs, rtol=0.05)
    if not is_same.compute():
        raise SystemExit(f"{case.name}: nd4jops and dask.array disagree")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--power", type=int, default=27, help="2**POWER float32 elements")
    parser.add_argument("--chunks", type=int, default=16, help="a power of two")
    parser.add_argument("--workers", type=int, default=max(CORES, 2))
    parser.add_argument("--seconds", type=float, default=1.5, help="time for each measurement")
    options = parser.parse_args()
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            host="127.0.0.1",
            memory_limit=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        rows = []
        for case in cases(2**options.power, options.chunks):
            for pair in zip(run(case.ours), run(case.peers[0]), strict=True):
                require_same(case, *pair)
            del pair
            ours = seconds(client, case.ours, options.seconds)
            theirs = min(seconds(client, peer, options.seconds) for peer in case.peers)
            speedup = at_least(case.name, theirs / ours, case.floor)
            rows.append([case.name, duration(ours), duration(theirs), speedup])
    print(f"{machine()}, dask {dask.__version__}")
    print(
        f"2**{options.power} float32 elements in {options.chunks} chunks, held by "
        f"{options.workers} workers of one thread; tables are {WIDTH} wide.\n"
    )
    print(markdown(["Case", "nd4jops", "dask.array", "Speed-up"], rows))


if __name__ == "__main__":
    timing.run(main)
