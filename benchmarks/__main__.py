"""Run every benchmark, or those named: python -m benchmarks [NAME ...]

Each has a process of its own. It exits with 1 if any missed a floor or gave a wrong answer.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.timing import markdown


def names() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [path.stem for path in modules if "    timing.run(main)" in path.read_text("utf-8")]


def run_each(chosen: list[str]) -> bool:
    """Whether all passed."""
    rows = []
    for name in chosen:
        print(f"\n## {name}\n", flush=True)
        start = time.perf_counter()
        status = subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])
        rows.append([name, f"{time.perf_counter() - start:.0f} s", "**no**" if status else "yes"])
    print("", markdown(["Benchmark", "Took", "Passed"], rows), sep="\n")
    return all(passed == "yes" for *_, passed in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="*", help=", ".join(names()))
    sys.exit(0 if run_each(parser.parse_args().name or names()) else 1)
