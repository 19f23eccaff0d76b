"""`model(x)` with no JVM, against DL4J in this process: `python -m benchmarks.networks`.

The two answers are compared before they are timed.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import nd4jops
from benchmarks import timing
from benchmarks.timing import (
    Panel,
    at_least,
    best_time,
    duration,
    machine,
    markdown,
    median_in_turns,
)

SHAPES = {"MLP": (20,), "LeNet": (1, 28, 28), "LSTM": (16, 50)}
FIRST_ANSWER = """
import numpy as np, nd4jops
{owner}.load_model({path!r})(np.ones({shape}, np.float32))
import psutil
print(psutil.Process().memory_info().rss, flush=True)
"""


def typical_time(call: Callable[[], Any]) -> float:
    """The median of about a second of calls."""
    return median_in_turns([call], max(2, int(1 / best_time(call, 0.1))))[0]


def first_answer(owner: str, path: str, shape: tuple[int, ...]) -> tuple[float, int]:
    """The seconds and the resident bytes of a new process."""
    script, start = FIRST_ANSWER.format(owner=owner, path=path, shape=shape), time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        resident = int(process.stdout.readline())
        return time.perf_counter() - start, resident


def rows(kind: str, path: str) -> Iterator[list[str]]:
    def row(case: str, cells: list[str], ratio: float, floor: float, aim: str) -> list[str]:
        return [f"{kind}, {case}", *cells, at_least(f"{kind}, {case}", ratio, floor), aim]

    nd4j = nd4jops.jvm.connect()
    nd4j.function(Path(__file__).with_name("Networks.java"), "save")(kind, path)
    models = nd4jops.load_model(path), nd4j.load_model(path)
    for case, count, floor, aim in (("one row", 1, 5, "12x"), ("256 rows", 256, 2.5, "8x")):
        x = np.random.default_rng(0).normal(size=(count, *SHAPES[kind])).astype(np.float32)
        assert np.allclose(models[0](x), models[1](x), atol=1e-5)
        # Not in turns, since each library's threads go on spinning after a call.
        times = [typical_time(partial(model, x)) for model in models]
        timing.chart(Panel.NETWORKS, f"{kind}, {case}", times[1] / times[0])
        yield row(case, list(map(duration, times)), times[1] / times[0], floor, aim)
    owners = "nd4jops", "nd4jops.jvm.connect()"
    times, sizes = zip(
        *(first_answer(one, path, (1, *SHAPES[kind])) for one in owners), strict=True
    )
    yield row("a new process", list(map(duration, times)), times[1] / times[0], 2, "8x")
    yield row("its memory", [f"{n / 1e6:.0f} MB" for n in sizes], sizes[1] / sizes[0], 2, "")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = [row for kind in SHAPES for row in rows(kind, f"{folder}/{kind}.zip")]
    print(machine(), end="\n\n")
    print(markdown(["Case", "No JVM", "DL4J", "Speed-up", "Aim"], table))


if __name__ == "__main__":
    timing.run(main)
