"""Time and allocated memory for reductions and scans of a mapped file, and of a tenth of it.

    python -m benchmarks.beyond_memory [--gigabytes 8] [--folder PATH]

It needs Linux, and free disk for twice the size. Each measurement has a process of its own.
Allocated memory is that process's anonymous memory, Python and Numba included: the file's pages
are left out, since the system takes them back when it needs to. Every run starts with the file
out of the page cache, and a scan's time includes flushing its result.
"""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import nd4jops
from benchmarks import timing
from benchmarks.timing import at_most, markdown, status_bytes
from nd4jops._files.writing import mapped_output

COLUMNS = 4096
BLOCK_ROWS = 1024
FLOAT32 = np.dtype(np.float32)
PEAK = 9
MOST_MEGABYTES, MOST_GROWTH = 300, 12


class Largest(nd4jops.BaseIndexAccumulation):
    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum else accumIdx


def peak_rows(rows):
    """The row of each column's one peak. All lie in the last rows, so no search ends early."""
    return rows - 1 - np.arange(COLUMNS) % 7


def first_peak(x):
    return np.min(peak_rows(len(x)) * COLUMNS + np.arange(COLUMNS))


def row_blocks(x):
    return (x[start : start + BLOCK_ROWS] for start in range(0, len(x), BLOCK_ROWS))


def check_rows(x, answer):
    return np.array_equal(answer, np.concatenate([b.argmax(axis=1) for b in row_blocks(x)]))


def check_cumsum(x, out, axis):
    """The elements are small integers, so float64 sums are exact in any order."""
    carry = 0.0
    for block, result in zip(row_blocks(x), row_blocks(out.reshape(x.shape)), strict=True):
        sums = np.cumsum(block, axis=axis, dtype=np.float64) + carry
        if not np.array_equal(sums.astype(FLOAT32).reshape(block.shape), result):
            return False
        carry = 0.0 if axis == 1 else sums[-1]
    return True


def is_first_peak(x, answer):
    return answer == first_peak(x)


REDUCTIONS = {
    "argmax": (nd4jops.argmax, is_first_peak),
    "argamax": (nd4jops.argamax, is_first_peak),
    "argmax, axis 0": (
        lambda x: nd4jops.argmax(x, 0),
        lambda x, answer: np.array_equal(answer, peak_rows(len(x))),
    ),
    "argmax, axis 1": (lambda x: nd4jops.argmax(x, 1), check_rows),
    "first_index": (
        lambda x: nd4jops.first_index(x, nd4jops.Conditions.equals(PEAK)),
        is_first_peak,
    ),
    "a user's op": (lambda x: nd4jops.index_reduce(Largest(), x).index, is_first_peak),
}
SCAN_AXES = {"cumsum": None, "cumsum, axis 0": 0, "cumsum, axis 1": 1}


def make_input(path, rows):
    pattern = np.random.default_rng(0).integers(-3, 5, (BLOCK_ROWS, COLUMNS)).astype(FLOAT32)
    with mapped_output(path, (rows, COLUMNS), FLOAT32) as x:
        for block in row_blocks(x):
            block[...] = pattern[: len(block)]
        x[peak_rows(rows), np.arange(COLUMNS)] = PEAK


def watched(work):
    """The answer of `work`, its time, and the most memory seen in samples 5 ms apart."""
    peak, done = status_bytes("RssAnon"), threading.Event()

    def sample():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, status_bytes("RssAnon"))

    sampler = threading.Thread(target=sample)
    sampler.start()
    start = time.perf_counter()
    try:
        answer = work()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        sampler.join()
    return answer, seconds, max(peak, status_bytes("RssAnon"))


def run_case(name, path):
    """Seconds and peak bytes. The answer is checked afterwards."""
    with open(path, "rb") as stream:
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    x = nd4jops.load(path, mmap=True)
    if name in REDUCTIONS:
        function, check = REDUCTIONS[name]
        answer, seconds, peak = watched(lambda: function(x))
        is_right = check(x, answer)
    else:
        axis, result = SCAN_AXES[name], path.with_name("result.npy")

        def scan():
            with mapped_output(result, (x.size,) if axis is None else x.shape, FLOAT32) as out:
                nd4jops.cumsum(x, axis, out=out)

        _, seconds, peak = watched(scan)
        is_right = check_cumsum(x, nd4jops.load(result, mmap=True), axis)
        result.unlink()
    if not is_right:
        raise AssertionError(f"{name} is wrong on {path.name}")
    return seconds, peak


def measure(name, warm_up, path):
    run_case(name, warm_up)  # So that compilation is not timed. Its memory still counts.
    return run_case(name, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=8, help="the larger file's size")
    parser.add_argument("--folder", default=".", help="where the files go: a disk, not memory")
    options = parser.parse_args()
    small_rows = max(round(options.gigabytes * 1e8 / (COLUMNS * FLOAT32.itemsize)), 7)
    sizes = {"warm-up": 512, "small": small_rows, "large": 10 * small_rows}
    small, large = (f"{n * COLUMNS * 4 / 1e9:.2g} GB" for n in (small_rows, 10 * small_rows))
    rows = []
    fresh = {"mp_context": multiprocessing.get_context("spawn"), "max_tasks_per_child": 1}
    # An ND4J file is mapped in the same way, so two rows show what its byte order costs.
    work = {".npy": [*REDUCTIONS, *SCAN_AXES], ".bin": ["argmax", "cumsum"]}
    for suffix, names in work.items():
        with (
            tempfile.TemporaryDirectory(dir=options.folder) as folder,
            ProcessPoolExecutor(1, **fresh) as pool,
        ):
            warm_up, *paths = (Path(folder, size + suffix) for size in sizes)
            # Largest first: an ND4J file is written by way of a scratch copy.
            for size, length in reversed(sizes.items()):
                make_input(Path(folder, size + suffix), length)
            for name in names:
                (short, low), (long, high) = (
                    pool.submit(measure, name, warm_up, path).result() for path in paths
                )
                case = f"{name}, {suffix}"
                growth = at_most(case, long / short, MOST_GROWTH)
                memory = at_most(case, max(low, high) / 1e6, MOST_MEGABYTES, " MB")
                rows.append([name, suffix, f"{short:.2f} s", f"{long:.2f} s", growth, memory])
    print(markdown(["Work", "File", small, large, "Ratio", "Allocated"], rows))


if __name__ == "__main__":
    timing.run(main)
