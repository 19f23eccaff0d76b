"""What a new process pays, with a wheel that this builds: python -m benchmarks.startup"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks import timing
from benchmarks.timing import at_most, machine, markdown

TEN_CALLS = """
import numpy as np, nd4jops
x = np.arange(600, dtype="f4").reshape(20, 30)
nd4jops.argmax(x)
nd4jops.argmin(x.astype("f8"), axis=0)
nd4jops.argamax(x.astype("i4"), axis=1, keepdims=True)
nd4jops.argminmax(x, nan="skip", ties="last")
nd4jops.first_index(x, nd4jops.Conditions.greaterThan(5))
nd4jops.Nd4j.getExecutioner().execAndReturn(nd4jops.IMax(x > 3)).getFinalResult()
nd4jops.cumsum(x)
nd4jops.cumsum(x.astype("i8"), axis=0, exclusive=True, reverse=True)
nd4jops.cumsum(x, resets=x > 500)
nd4jops.cummax(x.astype("f8"), axis=1)
"""
ONE_CALL = "import numpy as np, nd4jops; x = np.ones(2**24, 'f4'); nd4jops.{}"
USERS_OP = """
import numpy as np, nd4jops
closest = nd4jops.index_op(lambda best, at, x, i: i if abs(x - 0.3) < abs(best - 0.3) else at)
nd4jops.index_reduce(closest, np.ones(2**20, "f4"))
"""
USERS_SCAN = "import numpy as np, nd4jops; nd4jops.scan(lambda a, b: b or a, np.ones(2**20))"
#: The most imports of NumPy that a program may take: with an empty cache, and with a full one.
CEILINGS = {TEN_CALLS: (6, 6), USERS_OP: (None, 4), USERS_SCAN: (None, 4)}
MOST_BUILD_SECONDS = 90
CALLS = ["argmax(x)", "cumsum(x)", "logcumsumexp(x)", "linear_recurrence(0.5, x)"]


def seconds(program: str, folder: Path, cache: str) -> float:
    start, settings = time.perf_counter(), {"ND4JOPS_CACHE_DIR": cache, "PYTHONPATH": str(folder)}
    subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=os.environ | settings, check=True
    )
    return time.perf_counter() - start


def main() -> None:
    programs = {"`import numpy`": "import numpy", "ten common calls on small arrays": TEN_CALLS}
    programs |= {f"`{call}` on 2**24 float32s": ONE_CALL.format(call) for call in CALLS}
    programs |= {"your own op on 2**20": USERS_OP, "your own `scan` on 2**20": USERS_SCAN}
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.perf_counter()
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
        subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
        took = at_most("the build", time.perf_counter() - start, MOST_BUILD_SECONDS, " s")
        print(machine(), f"Building the wheel took {took}.", sep="\n\n")
        zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
        compileall.compile_dir(folder, quiet=1)  # As an installer does.
        times = {label: [] for label in programs}
        for _ in range(3):
            for label, program in programs.items():
                with tempfile.TemporaryDirectory() as cache:
                    times[label].append([seconds(program, folder, cache) for _ in range(2)])
    best = {label: list(map(min, zip(*runs, strict=True))) for label, runs in times.items()}
    unit = min(best["`import numpy`"])

    def cell(label: str, seconds: float, ceiling: float | None) -> str:
        cost = seconds / unit
        imports = at_most(label, cost, ceiling, " imports") if ceiling else f"{cost:.3g} imports"
        return f"{seconds:.2f} s, {imports}"

    rows = [
        [label, *map(cell, [label] * 2, both, CEILINGS.get(programs[label], [None] * 2))]
        for label, both in best.items()
    ]
    print("", markdown(["Program", "Empty cache", "Later processes"], rows), sep="\n")


if __name__ == "__main__":
    timing.run(main)
