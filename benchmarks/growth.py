"""What more data costs, and sorted data: python -m benchmarks.growth"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import nd4jops
from benchmarks import timing
from benchmarks.timing import at_most, best_in_turns, copy_time, machine, markdown, read_time
from nd4jops import Conditions

POWERS = [5, 6, 7, 8]
MOST_GROWTH, MOST_FOR_SORTED = 12, 2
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
    calls = {str(k): partial(ours, x) for k, x in enumerate(inputs)}
    return list(best_in_turns(calls, 0.1).values())


def ratios(seconds: list[float]) -> list[float]:
    return [later / earlier for earlier, later in itertools.pairwise(seconds)]


def main() -> None:
    growing, pair = (
        [table(10**power) for power in POWERS],
        [table(SORTED_SIZE), ascending(SORTED_SIZE)],
    )
    steps, rows = [f"10**{power} over 10**{power - 1}" for power in POWERS[1:]], []
    for name in CALLS:
        growths = zip(steps, ratios(times(name, growing)), strict=True)
        cells = [at_most(f"{name}, {step}", growth, MOST_GROWTH) for step, growth in growths]
        (cost,) = ratios(times(name, pair))
        rows.append([name, *cells, at_most(f"{name}, sorted", cost, MOST_FOR_SORTED)])
    for name, limit in {"NumPy's read": read_time, "NumPy's copy": copy_time}.items():
        rows.append([name, *(f"{growth:.3g}" for growth in ratios([*map(limit, growing)])), ""])
    print(machine(), markdown(["Call", *steps, "Sorted over random"], rows), sep="\n\n")


if __name__ == "__main__":
    timing.run(main)
