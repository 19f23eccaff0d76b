"""Time and peak memory for loading a CSV, beside `pandas.read_csv`.

    python -m benchmarks.tables [--megabytes 20] [--kinds decimals ...] [--folder PATH]

It needs Linux. Times are the best CPU time of three, with the file in the page cache. Memory is how
far the first load raises the peak resident size of a new process, so it includes the result and
the parser's library. The limit is twice pandas' time, and the aim is to match it.
"""

import argparse
import csv
import multiprocessing
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from benchmarks import timing
from benchmarks.timing import at_most, duration, elapsed, machine, markdown, status_bytes
from nd4jops import load

BLOCK_CELLS = 50_000


class Kind(NamedTuple):
    width: int = 10
    #: To round to. 0 gives integers.
    decimals: int | None = 4
    #: The share of the cells that are empty.
    gaps: float = 0.01
    #: What pandas writes it with.
    options: Mapping = MappingProxyType({})


KINDS = {
    "decimals, none empty": Kind(decimals=None, gaps=0),
    "decimals": Kind(decimals=None),
    "short decimals": Kind(decimals=2),
    "integers, none empty": Kind(decimals=0, gaps=0),
    "integers": Kind(decimals=0),
    "one column": Kind(1),
    "1,000 columns": Kind(1000),
    "25,000 columns": Kind(25_000),
    "semicolons": Kind(options={"sep": ";", "decimal": ","}),
    "thousands separators": Kind(options={"float_format": lambda x: f"{x * 1e4:,.2f}"}),
    "spaces": Kind(options={"sep": " ", "na_rep": "NA"}),
    "all quoted": Kind(options={"quoting": csv.QUOTE_ALL}),
    "row numbers and NA": Kind(options={"index": True, "na_rep": "NA"}),
    "dates": Kind(options={"index": True, "index_label": "time"}),
    "90% NA": Kind(gaps=0.9, options={"na_rep": "NA"}),
    "one column, null until the end": Kind(1),
    "no header, last column null until the end": Kind(8, gaps=0, options={"header": False}),
}


def write(path, name, size):
    """Write a table of about this many bytes, and return its values."""
    import pandas as pd

    width, decimals, gaps, options = KINDS[name]
    rng, blocks, rows = np.random.default_rng(0), [], BLOCK_CELLS // width
    if name == "one column, null until the end":
        nulls, values = max(int(size) * 3 // 20, 50_000), rng.normal(0, 100, 1000)
        path.write_text("c0\n" + "\n" * nulls + "".join(f"{x!r}\n" for x in values.tolist()))
        return np.concatenate([np.full(nulls, np.nan), values])
    with open(path, "w", newline="") as file:
        while file.tell() < size:
            block = rng.normal(0, 1e4 if decimals == 0 else 100, (rows, width))
            block = block if decimals is None else block.round(decimals) + 0.0  # Not -0.0.
            block[rng.random(block.shape) < gaps] = np.nan
            if "null" in name:
                block[: -1 if file.tell() + 9 * block.size > size else None, -1] = np.nan
            index = np.arange(rows) + rows * len(blocks)
            frame = pd.DataFrame(block, index.astype("M8[s]") if name == "dates" else index)
            frame = frame.astype("Int64") if decimals == 0 else frame
            frame.add_prefix("c").to_csv(file, **{"header": not blocks, "index": False, **options})
            blocks.append(block)
    values = (
        (np.concatenate(blocks) * 1e4).round(2) if "thousands" in name else np.concatenate(blocks)
    )
    return values.astype(np.int64 if decimals == gaps == 0 else float)


def ours(path, name):
    columns = range(1, KINDS[name].width + 1) if name == "dates" else None
    return load(path, columns=columns, keep_empty_rows=True)


def theirs(path, name):
    import pandas as pd

    width, _, _, options = KINDS[name]
    return pd.read_csv(
        path,
        usecols=range(1, width + 1) if "index" in options else None,
        header=None if "header" in options else 0,
        skip_blank_lines=False,
        thousands="," if "thousands" in name else None,
        **{option: options[option] for option in ("sep", "decimal") if option in options},
    )


def memory_growth(path, kind):
    before = status_bytes("VmRSS")
    ours(path, kind)
    return status_bytes("VmHWM") - before


def measure(path, kind, megabytes):
    expected = write(path, kind, megabytes * 1e6)
    np.testing.assert_array_equal(ours(path, kind).reshape(expected.shape), expected)
    np.testing.assert_allclose(theirs(path, kind).to_numpy().reshape(expected.shape), expected)
    calls = [partial(read, path, kind) for read in (ours, theirs)]
    runs = [[elapsed(call, time.process_time) for call in calls] for _ in range(3)]
    our_time, their_time = np.min(runs, axis=0)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        growth = process.submit(memory_growth, path, kind).result()
    size = path.stat().st_size
    return [
        kind,
        f"{size / 1e6:.0f} MB",
        duration(our_time),
        duration(their_time),
        at_most(kind, our_time / their_time, 2),
        f"{growth / 1e6:.0f} MB",
        f"{expected.nbytes / 1e6:.0f} MB",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, nargs="+", default=[20])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        rows = [
            measure(Path(folder, "table.csv"), kind, megabytes)
            for kind in arguments.kinds
            for megabytes in arguments.megabytes
        ]
    print(machine(), end="\n\n")
    header = ["Table", "Size", "load", "pandas", "Ratio", "Memory", "Result"]
    print(markdown(header, rows))


if __name__ == "__main__":
    timing.run(main)
