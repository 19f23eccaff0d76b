"""Time the headline cases beside their peers: python -m benchmarks.headline [WORD] [--json FILE]"""

import argparse
import json
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import CASES, Case
from benchmarks.peers import as_numpy
from benchmarks.timing import best_time, copy_time, duration, machine, markdown, read_time
from nd4jops._engine.runtime import reuse


def error(answer: Any, truth: np.ndarray) -> float:
    """The largest error, as a share of the largest result."""
    return float(np.abs(as_numpy(answer) - truth).max() / max(np.abs(truth).max(), 1))


def first_time(call: Callable[[], Any]) -> float:
    """Seconds for a warm call whose result can reuse no freed one's memory."""
    time.sleep(reuse.SECONDS)
    results = []
    return best_time(lambda: results.append(call()), most_runs=3)


def measure(case: Case, without: list[str]) -> dict[str, Any]:
    inputs = case.inputs()
    calls = {name: peer(*inputs) for name, peer in case.peers.items() if name not in without}
    truth = as_numpy(case.truth(*inputs) if case.truth else next(iter(calls.values()))())
    errors = {name: error(call(), truth) for name, call in calls.items() if name != "our cumsum"}
    ours = error(case.ours(*inputs), truth)
    if not ours <= case.tolerance:
        raise SystemExit(f"{case.name}: our answer is off by {ours:.3g}")
    timers = {name: partial(best_time, call, 0.5) for name, call in calls.items()}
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
    limit = case.limit and [case.limit, times.pop("limit")]
    return {
        "name": case.name,
        "floor": case.floor,
        "ours": times.pop("ours"),
        "first": first_time(lambda: case.ours(*inputs)) if case.limit == "copy" else None,
        "peers": times,
        "far_off": [
            name for name, size in errors.items() if not size <= 0.05 * bool(case.tolerance)
        ],
        "limit": limit,
    }


def table_row(row: dict[str, Any]) -> list[str]:
    ranked = sorted(row["peers"], key=row["peers"].get)
    peers = [
        f"{name} {duration(row['peers'][name])}{'†' * (name in row['far_off'])}" for name in ranked
    ]
    speedup = row["peers"][ranked[0]] / row["ours"]
    limit = ""
    if row["limit"]:
        kind, seconds = row["limit"]
        limit = f"{row['ours'] / seconds:.2f} x {kind} ({duration(seconds)})"
    floor = f"{row['floor']:.2g}x" + (" **missed**" if speedup < row["floor"] else "")
    ours = duration(row["ours"]) + (f" (first {duration(row['first'])})" if row["first"] else "")
    return [row["name"], ours, f"{speedup:.3g}x", floor, limit, ", ".join(peers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the cases whose name has it")
    parser.add_argument("--without", action="append", default=[], help="leave a peer out")
    parser.add_argument("--json", type=Path, help="save the figures, for benchmarks.chart")
    options = parser.parse_args()
    rows = [measure(case, options.without) for case in CASES if options.word in case.name]
    header = ["Case", "nd4jops", "Speed-up", "Floor", "Against the machine", "Peers"]
    print(machine(), markdown(header, map(table_row, rows)), sep="\n\n")
    print("\n† a wrong index, or sums off by over 5% of the largest.")
    if options.json:
        options.json.write_text(json.dumps({"machine": machine(), "rows": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
