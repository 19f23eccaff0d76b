"""Top k, groups and windows, on 2**24 elements: python -m benchmarks.selections [WORD]

Each call is timed beside what a user would write, and their answers are compared.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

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


def window_rows() -> Iterator[Row]:
    yield from ()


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
