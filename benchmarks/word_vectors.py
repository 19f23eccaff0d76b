"""Time for loading word vectors as text, beside `pandas.read_csv` and `numpy.loadtxt`.

python -m benchmarks.word_vectors [--words 20000]
"""

import argparse
import csv
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import timing
from benchmarks.timing import at_most, best_in_turns, duration, machine, markdown
from nd4jops import load

#: The length of a vector, and how a number is printed.
KINDS = {"GloVe, 300 numbers": (300, "%.5f"), "DL4J, 100 numbers": (100, "%.17g")}
READERS = {
    "load": lambda path, width: load(path)["vectors"],
    "pandas": lambda path, width: pd.read_csv(
        path, sep=" ", header=None, index_col=0, quoting=csv.QUOTE_NONE, na_filter=False
    ).to_numpy(),
    "NumPy": lambda path, width: np.loadtxt(path, usecols=range(1, width + 1), comments=None),
}


def measure(path, kind, count):
    width, spelling = KINDS[kind]
    rng, line = np.random.default_rng(0), " ".join(["%s", *[spelling] * width]) + "\n"
    with open(path, "w") as file:
        for _ in range(count):
            word = "".join(map(chr, rng.integers(97, 123, 8)))
            file.write(line % (word, *rng.standard_normal(width, np.float32)))
    calls = {name: partial(read, path, width) for name, read in READERS.items()}
    answers = {name: call() for name, call in calls.items()}
    np.testing.assert_array_equal(answers["load"], answers["NumPy"])
    np.testing.assert_allclose(answers["load"], answers["pandas"])
    best = list(best_in_turns(calls, 0).values())
    size = f"{path.stat().st_size / 1e6:.0f} MB"
    return [kind, size, *map(duration, best), at_most(kind, best[0] / min(best[1:]), 2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=int, default=20_000)
    count = parser.parse_args().words
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder, "vectors.txt"), kind, count) for kind in KINDS]
    print(machine(), end="\n\n")
    print(markdown(["File", "Size", *READERS, "Ratio to the faster"], rows))


if __name__ == "__main__":
    timing.run(main)
