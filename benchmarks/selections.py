"""Top k, groups and windows, on 2**24 elements: python -m benchmarks.selections [WORD]

Each call is timed beside what a user would write, and their answers are compared.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

import nd4jops
from benchmarks import group_peers, timing
from benchmarks.timing import (
    Panel,
    at_least,
    at_most,
    best_in_turns,
    duration,
    extra_memory,
    machine,
    markdown,
)

N = 2**24
Call = Callable[[], Any]
CHARTED = (
    "top 10 of one slice, float32, random",
    "argmax by 1,000 groups, float32, random",
    "window of 1,000, random float32",
)


class Peers(NamedTuple):
    calls: dict[str, Call]
    #: The least speed-up over the fastest of them that we accept.
    floor: float


class Row(NamedTuple):
    name: str
    x: np.ndarray
    ours: Call
    #: Called only if the row is run, since a peer may have to convert its input.
    peers: Callable[[], list[Peers]]
    agree: Callable[[Any, Any], bool] = np.array_equal
    #: Bytes that we may use beside the result, 5% of x and 8 MB.
    table_bytes: int = 0


def top_k_peers(x: np.ndarray, k: int, floor: float) -> list[Peers]:
    """Each gives the values and their indices, best first. Polars takes only one slice."""
    import jax
    import polars as pl
    import torch

    def in_numpy() -> Any:
        if k == x.shape[-1]:
            index = np.argsort(x)[..., ::-1]
        else:
            index = np.argpartition(x, -k)[..., -k:]
            index = np.take_along_axis(index, np.argsort(np.take_along_axis(x, index, -1)), -1)
            index = index[..., ::-1]
        return np.take_along_axis(x, index, -1), index

    def in_jax() -> Any:
        return jax.block_until_ready(jax.lax.top_k(on_cpu, k))

    def in_polars() -> Any:
        best = frame.lazy().sort("x", descending=True).head(k).collect()
        return best["x"], best["index"]

    # A peer is left out where it sorts whole slices for seconds, far behind the others.
    calls, tensor = {"NumPy": in_numpy}, torch.from_numpy(x)
    if k < 10**6:
        calls["PyTorch"] = lambda: torch.topk(tensor, k)
        if x.dtype == np.float32 and k < x.shape[-1]:
            calls["JAX"], on_cpu = in_jax, jax.numpy.asarray(x)
        if x.ndim == 1:
            calls["Polars"], frame = in_polars, pl.DataFrame({"x": x}).with_row_index()
    return [Peers(calls, floor)]


def top_k_row(x: np.ndarray, order: str, length: int, k: int, floor: float) -> Row:
    def agree(ours: Any, theirs: Any) -> bool:
        """Peers break ties at will."""
        at_index = np.take_along_axis(x, ours.index, -1)
        return np.array_equal(ours.value, theirs[0]) and np.array_equal(ours.value, at_index)

    x = x if length == N else x[: N // length * length].reshape(-1, length)
    slices = "one slice" if length == N else f"rows of {length:,}"
    name = f"top {k:,} of {slices}, {x.dtype}, {order}"
    return Row(name, x, lambda: nd4jops.top_k(x, k), lambda: top_k_peers(x, k, floor), agree)


def top_k_rows() -> Iterator[Row]:
    for dtype in np.float32, np.float64:
        random = np.random.default_rng(0).standard_normal(N, dtype)
        rising = np.sort(random)
        for order, x in ("random", random), ("rising", rising), ("falling", rising[::-1].copy()):
            yield top_k_row(x, order, N, 10, 5 if order == "random" else 1)
            yield top_k_row(x, order, 100, 5, 1)
            for length, k in (1000, 5), (50_000, 50):
                yield top_k_row(x, order, length, k, 2)
            for length, k in [(1000, 1000), (N, 10**4), (N, 10**6)] * (x is random) + [(N, N)]:
                yield top_k_row(x, order, length, k, 0.8)


def group_row(op: str, order: str, x: np.ndarray, codes: np.ndarray, count: int) -> Row:
    def ours() -> Any:
        if op == "a user's op":
            return nd4jops.index_reduce(group_peers.closest_to_half, x, groups=codes).index
        return getattr(nd4jops, op)(x, groups=codes)

    def peers() -> list[Peers]:
        loop = {"Numba loop": lambda: group_peers.LOOPS[op](x, codes, count)}
        floor = 2 if op == "cumsum" or count == 10**6 else 4
        return [Peers(group_peers.libraries(op, x, codes, count), floor), Peers(loop, 0.95)]

    def agree(ours: Any, theirs: Any) -> bool:
        """The libraries leave out empty groups, and may sum in float32."""
        theirs = np.asarray(theirs)
        if op == "cumsum":
            return bool(np.allclose(ours, theirs, 1e-2))
        return np.array_equal(ours[ours >= 0], theirs[theirs >= 0])

    # A table has two words for each group, and each of two threads may have one.
    return Row(f"{op} by {count:,} groups, {x.dtype}, {order}", x, ours, peers, agree, 33 * count)


def short_group_row(x: np.ndarray, codes: np.ndarray) -> Row:
    loop = {"Numba loop": lambda: group_peers.argmax_of_rows(x, codes, 10)}
    name, ours = (
        f"argmax by 10 groups of rows of 100, {x.dtype}, random",
        functools.partial(nd4jops.argmax, x, 1, groups=codes),
    )
    return Row(name, x, ours, lambda: [Peers(loop, 0.95)], table_bytes=200 * len(x))


def group_rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for dtype in np.float32, np.float64:
        random = rng.random(N, dtype)
        for count in 10, 1000, 10**6:
            codes = rng.integers(0, count, N)
            for order, x in ("random", random), ("sorted", np.sort(random)):
                yield from (group_row(op, order, x, codes, count) for op in group_peers.LOOPS)
        yield short_group_row(random[: N - N % 100].reshape(-1, 100), np.arange(100) % 10)


@numba.njit
def deque_argmax(x: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    value, index = np.empty_like(x), np.empty(x.shape, np.int64)
    room = 1 << int(np.log2(window)) + 1
    ring, wrap = np.empty(room, np.int64), room - 1
    for r in range(len(x)):
        row, head, tail = x[r], 0, 0
        for i in range(len(row)):
            while tail > head and row[ring[(tail - 1) & wrap]] < row[i]:
                tail -= 1
            ring[tail & wrap], tail = i, tail + 1
            head += ring[head & wrap] <= i - window
            index[r, i] = winner = ring[head & wrap]
            value[r, i] = row[winner]
    return value, index


def window_rows() -> Iterator[Row]:
    """numbagg has no moving maximum. Bottleneck gives only the values, or only their ages."""
    import bottleneck

    def row(kind: str, x: np.ndarray, window: int) -> Row:
        def agree(ours: Any, theirs: Any) -> bool:
            if isinstance(theirs, tuple):
                return all(map(np.array_equal, ours, theirs))
            winners = np.arange(x.shape[1]) - theirs.astype(np.int64)
            return np.array_equal(ours.value, np.take_along_axis(x, winners, 1))

        peers = {
            "Bottleneck": lambda: bottleneck.move_argmax(x, window, 1),
            "Numba deque": lambda: deque_argmax(x, window),
        }
        ours = functools.partial(nd4jops.cummax, x, 1, window=window)
        name = f"window of {window:,}, {kind} {x.dtype}"
        return Row(name, x, ours, lambda: [Peers(peers, 2.5)], agree)

    for dtype in np.float32, np.float64:
        x = np.random.default_rng(0).random((1, N), dtype)
        for kind, data in ("random", x), ("sorted", np.arange(N, dtype=dtype)[None]):
            yield from (row(kind, data, window) for window in (10, 1000, 100_000))
        yield row("rows of 100, random", x[0, : N - N % 100].reshape(-1, 100), 10)


def ragged_rows() -> Iterator[Row]:
    import polars as pl
    import pyarrow as pa

    def row(x: np.ndarray, longest: int) -> Row:
        offsets = np.random.default_rng(1).integers(1, longest + 1, 3 * N // longest).cumsum()
        lists = pl.Series(pa.LargeListArray.from_arrays(np.r_[0, offsets[offsets <= N]], x))
        ours, peers = lambda: nd4jops.argmax(lists, 1), {"Polars": lists.list.arg_max}
        name = f"argmax of lists of 1 to {longest:,}, {x.dtype}"
        return Row(name, x, ours, lambda: [Peers(peers, 1)])

    for dtype in np.float32, np.float64:
        x = np.random.default_rng(0).permutation(N).astype(dtype)
        yield from (row(x, longest) for longest in (10, 200, 20_000))


def measure(row: Row) -> list[str]:
    answer, kinds = row.ours(), row.peers()
    peers = {name: call for kind in kinds for name, call in kind.calls.items()}
    for name, peer in peers.items():
        if not row.agree(answer, peer()):
            raise SystemExit(f"{row.name}: our answer differs from that of {name}")
    times, gains = best_in_turns({"ours": row.ours, **peers}, 0.05), []
    for calls, floor in kinds:
        best = min(calls, key=times.__getitem__)
        gains.append(f"{best}: {at_least(row.name, times[best] / times['ours'], floor)}")
    if row.name in CHARTED:
        best = min(peers, key=times.__getitem__)
        timing.chart(Panel.ARRAYS, row.name, times[best] / times["ours"], best)
    limit = (0.05 * row.x.nbytes + row.table_bytes) / 1e6 + 8
    memory = at_most(row.name, extra_memory(row.ours) / 1e6, round(limit, 1), " MB")
    return [row.name, duration(times["ours"]), "; ".join(gains), memory]


def main(word: str = "") -> None:
    kinds = top_k_rows, group_rows, window_rows, ragged_rows
    lines = [measure(row) for rows in kinds for row in rows() if word in row.name]
    header = ["Case", "nd4jops", "Speed-up over the fastest peer", "Memory"]
    print(machine(), markdown(header, lines), sep="\n\n")


if __name__ == "__main__":
    timing.run(main)
