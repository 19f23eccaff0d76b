"""Top k, groups and windows, on 2**24 elements: python -m benchmarks.selections [WORD]

Each call is timed beside what a user would write, and their answers are compared.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

import nd4jops
from benchmarks import timing
from benchmarks.gaps import extra_memory
from benchmarks.timing import at_least, at_most, best_in_turns, duration, machine, markdown

N = 2**24
Call = Callable[[], Any]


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


def top_k_rows() -> Iterator[Row]:
    yield from ()


def group_rows() -> Iterator[Row]:
    yield from ()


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
    limit = (0.05 * row.x.nbytes + row.table_bytes) / 1e6 + 8
    memory = at_most(row.name, extra_memory(row.ours) / 1e6, round(limit, 1), " MB")
    return [row.name, duration(times["ours"]), "; ".join(gains), memory]


def main(word: str = "") -> None:
    kinds = top_k_rows, group_rows, window_rows
    lines = [measure(row) for rows in kinds for row in rows() if word in row.name]
    header = ["Case", "nd4jops", "Speed-up over the fastest peer", "Memory"]
    print(machine(), markdown(header, lines), sep="\n\n")


if __name__ == "__main__":
    timing.run(main)
