"""Time and peak memory for loading a CSV, beside `pandas.read_csv`.

    python -m benchmarks.tables [--megabytes 10 100] [--kinds decimals ...] [--folder PATH]

It needs Linux. Times are the best CPU time of three, with the file in the page cache. Memory is how
far the first load raises the peak resident size of a new process, so it includes the result and
the parser's library. The goals are 3 times pandas' time and 3 times the file's size.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.timing import duration, machine, markdown
from nd4jops import load

EMPTY_SHARE = 0.01
BLOCK_CELLS = 50_000
#: The number of columns, the decimals to round to, and the options that pandas writes with.
KINDS = {
    "decimals": (10, None, {}),
    "short decimals": (10, 2, {}),
    "integers": (10, 0, {}),
    "one column": (1, 4, {}),
    "1,000 columns": (1000, 4, {}),
    "semicolons": (10, 4, {"sep": ";", "decimal": ","}),
    "row numbers and NA": (10, 4, {"index": True, "na_rep": "NA"}),
    "dates": (10, 4, {"index": True, "index_label": "time"}),
}


def write(path, kind, size, has_gaps):
    """Write a table of about this many bytes, and return its values."""
    import pandas as pd

    width, decimals, options = KINDS[kind]
    rng, blocks, rows = np.random.default_rng(0), [], BLOCK_CELLS // width
    with open(path, "w", newline="") as file:
        while file.tell() < size:
            block = rng.normal(0, 1e4 if decimals == 0 else 100, (rows, width))
            block = block if decimals is None else block.round(decimals) + 0.0  # Not -0.0.
            block[rng.random(block.shape) < EMPTY_SHARE * has_gaps] = np.nan
            index = np.arange(rows) + rows * len(blocks)
            frame = pd.DataFrame(block, index.astype("M8[s]") if kind == "dates" else index)
            frame = frame.astype("Int64") if decimals == 0 else frame
            frame.add_prefix("c").to_csv(file, header=not blocks, **{"index": False, **options})
            blocks.append(block)
    return np.concatenate(blocks)


def ours(path, kind):
    return load(path, columns=range(1, KINDS[kind][0] + 1) if kind == "dates" else None)


def theirs(path, kind):
    import pandas as pd

    width, _, options = KINDS[kind]
    shared = {name: options[name] for name in ("sep", "decimal") if name in options}
    return pd.read_csv(path, usecols=range(1, width + 1) if "index" in options else None, **shared)


def cpu_time(read, path, kind):
    start = time.process_time()
    read(path, kind)
    return time.process_time() - start


def memory_growth(path, kind):
    def field(name):
        return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    before = field("VmRSS")
    ours(path, kind)
    return field("VmHWM") - before


def measure(path, kind, megabytes, has_gaps):
    expected = write(path, kind, megabytes * 1e6, has_gaps)
    np.testing.assert_array_equal(ours(path, kind).reshape(expected.shape), expected)
    runs = [[cpu_time(read, path, kind) for read in (ours, theirs)] for _ in range(3)]
    our_time, their_time = np.min(runs, axis=0)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        growth = process.submit(memory_growth, path, kind).result()
    size = path.stat().st_size
    return [
        kind,
        f"{size / 1e6:.0f} MB",
        f"{EMPTY_SHARE:.0%}" if has_gaps else "none",
        duration(our_time),
        duration(their_time),
        f"{our_time / their_time:.1f}",
        f"{growth / 1e6:.0f} MB",
        f"{growth / size:.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, nargs="+", default=[10, 100])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        rows = [
            measure(Path(folder, "table.csv"), kind, megabytes, has_gaps)
            for kind in arguments.kinds
            for megabytes in arguments.megabytes
            for has_gaps in (False, True)
        ]
    print(machine(), end="\n\n")
    header = ["Table", "Size", "Empty cells", "load", "pandas", "Ratio", "Memory", "Ratio to size"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
