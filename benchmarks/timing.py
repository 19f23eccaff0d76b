"""Timing, floors, the machine's limits, and Markdown tables."""

import enum
import inspect
import json
import os
import platform
import re
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
FIGURES = Path(__file__).parents[1] / "build" / "figures.jsonl"
_pool = ThreadPoolExecutor(CORES)
_judged: list[str] = []
_misses: list[str] = []


class Panel(enum.Enum):
    """The parts of the README's chart."""

    ARRAYS = "Large NumPy arrays, against the fastest peer"
    INPUTS = "Tensors and frames, against their library's own method"
    NETWORKS = "DL4J networks with no JVM, against DL4J"
    SMALL = "One row of 100, against np.argmax"


def chart(panel: Panel, label: str, speedup: float, peer: str = "") -> None:
    """Keep a figure for `benchmarks.chart`."""
    FIGURES.parent.mkdir(exist_ok=True)
    with FIGURES.open("a", encoding="utf-8") as file:
        print(json.dumps([panel.name, label, speedup, peer]), file=file)


def at_least(
    case: str, measured: float, floor: float, unit: str = "x", is_brief: bool = False
) -> str:
    """A table's cell for a figure that has a floor. `run` fails if it is below."""
    return _cell(
        case, _digits(measured) + unit, f"at least {floor:.3g}", measured >= floor, is_brief
    )


def at_most(
    case: str, measured: float, ceiling: float, unit: str = "", is_brief: bool = False
) -> str:
    """A table's cell for a figure that has a ceiling. `run` fails if it is above."""
    return _cell(
        case, _digits(measured) + unit, f"at most {ceiling:.3g}", measured <= ceiling, is_brief
    )


def _digits(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cell(case: str, figure: str, target: str, is_met: bool, is_brief: bool) -> str:
    """A brief one, for a wide table, leaves the target out and shows a miss in bold."""
    _judged.append(case)
    if is_met:
        return figure if is_brief else f"{figure}, {target}"
    _misses.append(f"{case}: {figure}, {target}")
    return f"**{figure}**" if is_brief else f"{figure}, {target} **missed**"


def run(main: Callable[..., None]) -> None:
    """Run a benchmark to its end, and then exit with 1 if a row missed.

    A `main` that has parameters is given the words of the command line.
    """
    main(*sys.argv[1:] if inspect.signature(main).parameters else ())
    if _misses:
        raise SystemExit("\n- ".join(["\nMissed:", *_misses]))
    if not _judged:
        raise SystemExit("No row with a floor was measured. Check the words that choose the rows.")


def elapsed(call: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    call()
    return clock() - start


def best_time(call: Callable[[], Any], budget: float = 1.0, most_runs: int = 25) -> float:
    """Seconds for one warm call, at best. Short calls are timed in batches."""
    start = time.perf_counter()
    call()
    best = time.perf_counter() - start
    batch, deadline = max(1, min(int(1e-3 / best), 1000)), start + budget
    for run in range(most_runs):
        # One hiccup of the machine must not stand as the time of a quick call.
        if time.perf_counter() > deadline and (run >= 2 or best > 0.2):
            break
        start = time.perf_counter()
        for _ in range(batch):
            call()
        best = min(best, (time.perf_counter() - start) / batch)
    return best


def best_in_turns(calls: dict[str, Callable[[], Any]], budget: float = 0.2) -> dict[str, float]:
    """Taking turns spreads a shared machine's slow spells over all the calls."""
    turns = [{name: best_time(call, budget) for name, call in calls.items()} for _ in range(3)]
    return {name: min(turn[name] for turn in turns) for name in calls}


def median_in_turns(calls: Sequence[Callable[[], Any]], runs: int) -> list[float]:
    """For calls into Java, whose compiler first gets as many runs to warm up."""
    turns = [list(map(elapsed, calls)) for _ in range(2 * runs)][runs:]
    return list(map(statistics.median, zip(*turns, strict=True)))


def extra_memory(call: Callable[[], Any]) -> int:
    """Bytes allocated at the peak, beyond the result."""
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    parts = result if isinstance(result, tuple) else (result,)
    return max(0, peak - sum(np.asarray(part).nbytes for part in parts))


def status_bytes(field: str) -> int:
    """One of Linux's figures for this process's memory."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _on_one_or_all_cores(work: Callable[[Callable[..., Iterable[Any]], int], Any]) -> float:
    return min(best_time(lambda: work(map, 1), 0.2), best_time(lambda: work(_pool.map, CORES), 0.2))


def read_time(x: np.ndarray) -> float:
    """Seconds to read every byte, by NumPy's fastest reduction."""
    words = x.reshape(-1).view(np.uint16)
    return _on_one_or_all_cores(lambda run, parts: list(run(np.max, np.array_split(words, parts))))


def copy_time(x: np.ndarray) -> float:
    """Seconds to copy into a new array."""
    source = x.reshape(-1).view(np.uint8)

    def copy(run: Callable[..., Iterable[Any]], parts: int) -> None:
        target = np.empty_like(source)
        list(run(np.copyto, np.array_split(target, parts), np.array_split(source, parts)))

    return _on_one_or_all_cores(copy)


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms")
    return f"{_digits(value)} {unit}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def machine() -> str:
    cpu, info = platform.processor(), Path("/proc/cpuinfo")
    if info.exists():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        cpu = names[0].partition(":")[2].strip() if names else cpu
    names = ("numpy", "scipy", "torch", "jax", "numba", "polars")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
    return f"{CORES} cores of {cpu}; Python {platform.python_version()}, {versions}"
