"""Masks and dates, on 2**24 elements: python -m benchmarks.gaps [WORD]

Each call is timed beside the same call on a plain array, and beside what a user would write.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import nd4jops
from benchmarks import loops, timing
from benchmarks.timing import (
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


class Row(NamedTuple):
    name: str
    ours: Call
    plain: Call
    #: The first gives the right answer, and is the one that `floor` refers to.
    peers: dict[str, Call]
    #: The most time that we accept, as a multiple of the plain call's.
    limit: float | None = None
    floor: float | None = None


def masked(name: str, x: np.ndarray, mask: np.ndarray, axis: int | None = None) -> Row:
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    hidden = np.ma.array(x, mask=~mask)
    peers = {
        "np.where": lambda: np.where(mask, x, lowest).argmax(axis),
        "numpy.ma": lambda: hidden.argmax(axis),
    }
    if axis is None:
        peers["Numba loop"] = lambda: loops.argmax_where(x, mask)
    ours, plain = lambda: nd4jops.argmax(x, axis, where=mask), lambda: nd4jops.argmax(x, axis)
    return Row(f"argmax with where, {name}", ours, plain, peers, 1.6, 4)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    x, mask = rng.standard_normal(N, np.float32), rng.random(N) < 0.5
    mask[::16] = True  # NumPy has no answer for a row with nothing left.
    whole = rng.integers(-(2**40), 2**40, N)
    yield masked("float32", x, mask)
    yield masked("float64", x.astype(float), mask)
    yield masked("int64", whole, mask)
    yield masked("axis 0 of 4096 x 4096", x.reshape(4096, -1), mask.reshape(4096, -1), 0)
    yield masked("rows of 16", x.reshape(-1, 16), mask.reshape(-1, 16), 1)

    rare = nd4jops.Conditions.greaterThan(5.2)
    yield Row(
        "argminmax with where",
        lambda: nd4jops.argminmax(x, where=mask),
        lambda: nd4jops.argminmax(x),
        {"np.where": lambda: [np.where(mask, sign * x, -np.inf).argmax() for sign in (-1, 1)]},
        1.6,
        4,
    )
    late = np.where(np.arange(N) == N - 16, 6, x.clip(max=5))
    yield Row(
        "first_index with where, match at the end",
        lambda: nd4jops.first_index(late, rare, where=mask),
        lambda: nd4jops.first_index(late, rare),
        {"NumPy": lambda: ((late > 5.2) & mask).argmax()},
        1.6,
    )
    yield Row(
        "cumsum with where, int64",
        lambda: nd4jops.cumsum(whole, where=mask),
        lambda: nd4jops.cumsum(whole),
        {"np.where": lambda: np.where(mask, whole, 0).cumsum()},
    )

    dates, durations = whole.view("M8[ms]"), whole.view("m8[ms]")
    for name, times in ("argmax", dates), ("argmin", dates), ("cumsum", durations):
        ours, theirs = getattr(nd4jops, name), getattr(np, name)
        yield Row(
            f"{name} of {times.dtype}",
            lambda ours=ours, times=times: ours(times),
            lambda ours=ours: ours(whole),
            {"NumPy": lambda theirs=theirs, times=times: theirs(times)},
            1.4 if name == "cumsum" else 1.1,  # A sum is read once more, for overflow.
        )


def measure(row: Row) -> list[str]:
    answer = row.ours()
    for name, peer in row.peers.items():
        if not np.array_equal(answer, peer()):
            raise SystemExit(f"{row.name}: our answer differs from that of {name}")
    times = best_in_turns({"ours": row.ours, "plain": row.plain, **row.peers}, 0.1)
    ours, plain = times.pop("ours"), times.pop("plain")
    cost = at_most(row.name, ours / plain, row.limit) if row.limit else f"{ours / plain:.3g}"
    gains = {name: f"{seconds / ours:.3g}x" for name, seconds in times.items()}
    if row.floor:
        first = next(iter(times))
        gains[first] = at_least(row.name, times[first] / ours, row.floor)
    peers = "; ".join(f"{name}: {gain}" for name, gain in gains.items())
    return [row.name, duration(ours), cost, peers, f"{extra_memory(row.ours) / 1e6:.0f} MB"]


def main(word: str = "") -> None:
    header = ["Case", "nd4jops", "Cost", "Speed-up", "Memory"]
    lines = [measure(row) for row in rows() if word in row.name]
    print(machine(), markdown(header, lines), sep="\n\n")


if __name__ == "__main__":
    timing.run(main)
