"""What a new process pays: python -m benchmarks.startup"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nd4jops
from benchmarks.timing import machine, markdown

CALLS = [
    "nd4jops.argmax(x)",
    "nd4jops.argmax(x.reshape(-1, 4096), axis=0)",
    "nd4jops.first_index(x, nd4jops.Conditions.isNan())",
    "nd4jops.cumsum(x)",
    "nd4jops.cummax(x)",
    "nd4jops.logcumsumexp(x)",
    "nd4jops.linear_recurrence(x, x)",
]
PROGRAM = """
import time, numpy
x = numpy.ones(2**24, "f4")
start = time.perf_counter()
import nd4jops
{}
print(time.perf_counter() - start)
"""


def seconds(statement: str, cache: str) -> float:
    command = [sys.executable, "-c", PROGRAM.format(statement)]
    return float(subprocess.check_output(command, env=os.environ | {"ND4JOPS_CACHE_DIR": cache}))


def main() -> None:
    compileall.compile_dir(Path(nd4jops.__file__).parent, quiet=1)  # As an installer does.
    rows = []
    for statement in ["nd4jops.argmax, nd4jops.cumsum, nd4jops.IMax", *CALLS]:
        with tempfile.TemporaryDirectory() as cache:
            first, later = seconds(statement, cache), seconds(statement, cache)
        name = f"`{statement.removeprefix('nd4jops.')}`" if statement in CALLS else "import alone"
        rows.append([name, f"{first:.2f} s", f"{later:.2f} s"])
    print(
        machine(), markdown(["Import and call", "First ever", "Later processes"], rows), sep="\n\n"
    )


if __name__ == "__main__":
    main()
