"""Time the headline cases beside their peers: python -m benchmarks.headline [WORD]"""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks import timing
from benchmarks.cases import CASES, Case
from benchmarks.peers import as_numpy
from benchmarks.timing import (
    Panel,
    at_least,
    best_time,
    copy_time,
    duration,
    machine,
    markdown,
    read_time,
)
from nd4jops._engine.runtime import reuse


def error(answer: Any, truth: np.ndarray) -> float:
    """The largest error, as a share of the largest result."""
    return float(np.abs(as_numpy(answer) - truth).max() / max(np.abs(truth).max(), 1))


def first_time(call: Callable[[], Any]) -> float:
    """Seconds for a warm call whose result can reuse no freed one's memory."""
    time.sleep(reuse.SECONDS)
    results = []
    return best_time(lambda: results.append(call()), most_runs=3)


def measure(case: Case, without: list[str]) -> list[str]:
    inputs = case.inputs()
    calls = {name: peer(*inputs) for name, peer in case.peers.items() if name not in without}
    truth = as_numpy(case.truth(*inputs) if case.truth else next(iter(calls.values()))())
    errors = {name: error(call(), truth) for name, call in calls.items() if name != "our cumsum"}
    ours = error(case.ours(*inputs), truth)
    if not ours <= case.tolerance:
        raise SystemExit(f"{case.name}: our answer is off by {ours:.3g}")
    timers = {name: partial(best_time, call, 0.3) for name, call in calls.items()}
    timers["ours"] = partial(best_time, lambda: case.ours(*inputs), 0.3)
    if case.limit:
        timers["limit"] = partial({"read": read_time, "copy": copy_time}[case.limit], inputs[-1])
    times = dict.fromkeys(timers, math.inf)
    # Taking turns spreads a shared machine's slow spells over all. Slow peers get one turn.
    for _ in range(3):
        bar = 1.5 * min(times[name] for name in calls)
        for name, timer in timers.items():
            if name not in calls or times[name] <= bar:
                time.sleep(0.1)  # The last library's idle threads may still be spinning.
                times[name] = min(times[name], timer())
    seconds, ranked = times["ours"], sorted(calls, key=times.__getitem__)
    speedup, shown, limit = times[ranked[0]] / seconds, duration(seconds), ""
    if ranked[0] != "our cumsum":
        timing.chart(Panel.ARRAYS, case.name, speedup, ranked[0])
    if case.limit:
        limit = f"{seconds / times['limit']:.2f} x {case.limit} ({duration(times['limit'])})"
    if case.limit == "copy":
        shown += f" (first {duration(first_time(lambda: case.ours(*inputs)))})"
    far_off = [name for name, size in errors.items() if not size <= 0.05 * bool(case.tolerance)]
    peers = [f"{name} {duration(times[name])}{'†' * (name in far_off)}" for name in ranked]
    return [case.name, shown, at_least(case.name, speedup, case.floor), limit, ", ".join(peers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the cases whose name has it")
    parser.add_argument("--without", action="append", default=[], help="leave a peer out")
    options = parser.parse_args()
    rows = [measure(case, options.without) for case in CASES if options.word in case.name]
    header = ["Case", "nd4jops", "Speed-up", "Against the machine", "Peers"]
    print(machine(), markdown(header, rows), sep="\n\n")
    print("\n† a wrong index, or sums off by over 5% of the largest.")


if __name__ == "__main__":
    timing.run(main)
