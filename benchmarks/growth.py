"""What more data costs, and sorted data: python -m benchmarks.growth"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nd4jops
from benchmarks.timing import best_time, copy_time, machine, markdown, read_time
from nd4jops import Conditions

POWERS = [5, 6, 7, 8]
SORTED_SIZE, WIDTH = 2**24, 1000
BEYOND = Conditions.greaterThan(100)

#: Ours, and the same from NumPy. Both take a table `WIDTH` wide.
CALLS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "argmax": (nd4jops.argmax, np.argmax),
    "argmax, axis 0": (partial(nd4jops.argmax, axis=0), partial(np.argmax, axis=0)),
    "argmax, axis 1": (partial(nd4jops.argmax, axis=1), partial(np.argmax, axis=1)),
    "argamax": (nd4jops.argamax, lambda x: np.abs(x).argmax()),
    "first_index": (lambda x: nd4jops.first_index(x, BEYOND), lambda x: (x > 100).argmax() - 1),
    "cumsum": (nd4jops.cumsum, partial(np.cumsum, dtype=float)),
    "cumsum, axis 0": (partial(nd4jops.cumsum, axis=0), partial(np.cumsum, axis=0, dtype=float)),
    "cummax": (lambda x: nd4jops.cummax(x).value, lambda x: np.maximum.accumulate(x.ravel())),
    "cummax, axis 0": (lambda x: nd4jops.cummax(x, 0).value, np.maximum.accumulate),
    "logcumsumexp": (
        nd4jops.logcumsumexp,
        lambda x: np.logaddexp.accumulate(x.ravel(), dtype=float),
    ),
}


def table(size: int) -> np.ndarray:
    return np.random.default_rng(0).random((size // WIDTH, WIDTH), np.float32)


def ascending(size: int) -> np.ndarray:
    """Consecutive floats from 1, so that every element is a new largest."""
    bits = np.arange(size // WIDTH * WIDTH, dtype=np.int32) + np.float32(1).view(np.int32)
    return bits.view(np.float32).reshape(-1, WIDTH)


def times(name: str, inputs: list[np.ndarray]) -> list[float]:
    ours, numpy = CALLS[name]
    for x in inputs:
        if not np.allclose(ours(x), numpy(x), 1e-6, 0):
            raise SystemExit(f"wrong answer for {name} of {x.size}")
    # Taking turns spreads a shared machine's slow spells over all.
    turns = [[best_time(partial(ours, x), 0.2) for x in inputs] for _ in range(3)]
    return list(np.min(turns, axis=0))


def ratios(seconds: list[float]) -> list[str]:
    return [f"{later / earlier:.1f}" for earlier, later in itertools.pairwise(seconds)]


def main() -> None:
    growing, pair = (
        [table(10**power) for power in POWERS],
        [table(SORTED_SIZE), ascending(SORTED_SIZE)],
    )
    rows = [[name, *ratios(times(name, growing)), *ratios(times(name, pair))] for name in CALLS]
    for name, limit in {"NumPy's read": read_time, "NumPy's copy": copy_time}.items():
        rows.append([name, *ratios([limit(x) for x in growing]), ""])
    steps = [f"10**{power} over 10**{power - 1}" for power in POWERS[1:]]
    print(machine(), markdown(["Call", *steps, "Sorted over random"], rows), sep="\n\n")


if __name__ == "__main__":
    main()
