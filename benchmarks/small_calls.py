"""Calls on one row of 100 float32 elements: python -m benchmarks.small_calls [WORD]"""

import itertools
import timeit
from typing import Any, NamedTuple

import numpy as np

import nd4jops
from benchmarks import timing
from benchmarks.timing import Panel, at_most, duration, machine, markdown


class LargestValue(nd4jops.BaseIndexAccumulation):
    def __init__(self, floor: float = -9.0) -> None:
        self.floor = floor

    def update(self, accum: float, accumIdx: int, x: float, idx: int) -> int:
        return idx if x > self.floor and (accumIdx < 0 or x > accum) else accumIdx


class Bare:
    floor, update = -9.0, LargestValue.update.__wrapped__


@nd4jops.index_op
def closest_to_one(best: float, best_idx: int, x: float, idx: int) -> int:
    return best_idx if abs(best - 1) <= abs(x - 1) else idx


def fill_forward(last: float, new: float) -> float:
    return new if new > 0 else last


class Row(NamedTuple):
    """`{}` in the call is where another back end is named, to get the right answer."""

    call: str
    limit: float
    unit: str = "np.argmax(row)"
    #: Its name in the README's chart, if it is there.
    label: str | None = None


ROWS = [
    Row("argmax(row{})", 1.4, label="argmax"),
    Row('argmax(row, 0, nan="skip", ties="last", keepdims=True, threads=2{})', 2.9),
    Row("argmax(row, where=flags{})", 2.9, label="argmax with a mask"),
    Row("argminmax(row{})", 2.9),
    Row("last_index(row, above_one{})", 2.9),
    Row("index_reduce(largest_magnitude, row{})", 2.9),
    Row("cumsum(row{})", 2.9, label="cumsum"),
    Row('cumsum(row, exclusive=True, reverse=True, resets=flags, nan="skip"{})', 2.9),
    Row("cumsum(row, include_initial=True, dtype=float{})", 2.9),
    Row("cumsum(row, out=out{})", 2.9),
    Row("cumprod(row{})", 2.9),
    Row("logcumsumexp(row{})", 2.9),
    Row('cummax(row, reverse=True, ties="last"{})', 2.9),
    Row("linear_recurrence(0.5, row, initial=1.0{})", 2.9),
    Row("scan_associative(np.maximum, row{})", 2.9),
    Row("first_index(row, Conditions.greaterThan(next(thresholds)){})", 3.5, label="first_index"),
    Row("executioner.execAndReturn(IMax(row){}).getFinalResult()", 4.5, label="ND4J's IMax"),
    Row("executioner.exec(ArgAmin(row, 0){})[0]", 4.5),
    Row("executioner.exec(FirstIndex(row, above_one){})", 4.5),
    Row("executioner.exec(CumSum(row, 0){})[0]", 4.5),
    Row("Nd4j.exec(IMax(row, 0){})", 4.5),
    Row("Nd4j.argMax(row, 0{})", 4.5),
    Row("Nd4j.argMax(row, 0{}).getInt(0)", 4.5),
    Row("index_reduce(largest_value, row{})", 6),
    Row("index_reduce(closest_to_one, row{})", 6, label="a user's op"),
    Row("scan(fill_forward, row{})", 6, label="a user's scan"),
    Row("argmax(next(new_lengths){})", 10),
    Row("first_index(next(new_lengths), above_one{})", 10),
    Row("cumsum(next(new_lengths){})", 10),
    Row("cummax(next(new_lengths){})", 10),
    Row("linear_recurrence(0.5, next(new_lengths){})", 10),
    Row("largest_value.update(1.0, 0, 2.0, 5)", 60, "bare.update(1.0, 0, 2.0, 5)"),
]


def namespace() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    row, memory = rng.standard_normal(100, np.float32), rng.standard_normal(5000, np.float32)
    # More layouts than are remembered, so that each is new, and yet all are about 100 long.
    rows = [memory[:: 1 + k][:n] for k in range(12) for n in range(50, 151)]
    return {name: getattr(nd4jops, name) for name in nd4jops.__all__} | globals() | {
        "row": row,
        "flags": row > 1,
        "out": np.empty_like(row),
        "above_one": nd4jops.Conditions.greaterThan(1),
        "executioner": nd4jops.Nd4j.getExecutioner(),
        "largest_magnitude": nd4jops.IAMax(),
        "largest_value": LargestValue(),
        "bare": Bare(),
        "thresholds": itertools.count(0.5, 2**-20),
        "new_lengths": itertools.cycle(rows),
    }  # fmt: skip


def measure(row: Row) -> list[str]:
    ours = row.call.format("")
    right = row.call.format(', backend="reference"') if "{}" in row.call else row.unit
    if not np.allclose(eval(ours, namespace()), eval(right, namespace())):
        raise SystemExit(f"{ours}: the answer is wrong")
    timers = [timeit.Timer(call, globals=namespace()) for call in (ours, row.unit)]
    turns = [[timer.timeit(1250) / 1250 for timer in timers] for _ in range(101)]
    # On a shared machine, each side's best time may come from a quiet spell that the other missed.
    time, unit = sorted(turns, key=lambda turn: turn[0] / turn[1])[len(turns) // 2]
    if row.label:
        timing.chart(Panel.SMALL, row.label, unit / time, f"({duration(time)})")
    return [f"`{ours}`", duration(time), at_most(ours, time / unit, row.limit)]


def main(word: str = "") -> None:
    lines = [measure(row) for row in ROWS if word in row.call]
    print(machine(), markdown(["Call", "Time", "Units"], lines), sep="\n\n")


if __name__ == "__main__":
    timing.run(main)
