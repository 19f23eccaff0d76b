"""Work whose answers must be the same on every platform. It needs only an installed nd4jops.

python tests/platforms.py record FILE    store the answers to the common work
python tests/platforms.py compare FILE   do that work on the shipped kernels, and compare
python tests/platforms.py compile [JOB]  do work that has no shipped kernels, beside the plain loop
"""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import nd4jops
from nd4jops import Conditions

TYPES = ["f4", "f8", "i8", "i4", "?"]
CONDITIONS = [
    Conditions.greaterThan(0),
    Conditions.notEquals(1),
    Conditions.or_(*map(Conditions.equals, (-3, 1, 3))),
    Conditions.epsNotEquals(1),
]


def views(table):
    for layout, x in enumerate([table, table.T, table[::2, ..., None][..., ::-2, 0]]):
        for axis in None, *range(x.ndim):
            yield f"{x.dtype}{x.shape} layout {layout} axis {axis}", x, axis


def sums(x):
    yield {"nan": "skip", "reverse": True}
    for dtype in dict.fromkeys([None, *TYPES[: 2 if x.dtype.kind == "f" else 4], x.dtype.char]):
        yield {"dtype": dtype}
        yield {"dtype": dtype, "resets": x > 1}
        yield {"dtype": dtype, "exclusive": True, "reverse": True, "resets": x > 1}


def calls(x):
    for condition in CONDITIONS:
        yield "first_index", {"condition": condition}
        yield "last_index", {"condition": condition}
    yield "first_index", {"condition": CONDITIONS[0], "where": x < 2}
    yield "last_index", {"condition": CONDITIONS[1], "where": x < 2}
    if x.dtype == np.int8:  # It shares bool's kernels for conditions, and has no others.
        return
    for name in "argmax", "argamin", "argminmax":
        yield name, {}
        yield name, {"nan": "skip", "ties": "last", "keepdims": True}
    yield "argmax", {"where": x < 2}
    yield "argamin", {"where": x < 2, "ties": "last"}
    if x.dtype.kind == "f":
        yield "top_k", {"k": 3}
        yield "top_k", {"k": 50, "largest": False, "where": x < 2, "ties": "last"}
    yield "cummax", {}
    yield "cummax", {"where": x < 2, "resets": x < 0}
    yield "cumsum", {"where": x < 2}
    yield "cummin", {"reverse": True, "nan": "skip", "ties": "last"}
    for options in sums(x):
        yield "cumsum", options


def exact_work():
    """Small whole numbers, whose sums never round, with NaN and infinities in one table."""
    rng = np.random.default_rng(0)
    for dtype in *TYPES, "i1":
        for shape in (100,), (10, 70), (66, 66):
            table = rng.integers(-3, 4, shape).astype(dtype)
            if shape == (10, 70) and table.dtype.kind == "f":
                table.flat[::37] = np.resize([np.nan, np.inf, -np.inf], 19)
            for label, x, axis in views(table):
                for name, options in calls(x):
                    yield label, name, x, {"axis": axis, **options}
    for dtype in "f4", "f8":
        x, codes = rng.integers(-3, 4, 5000).astype(dtype), rng.integers(-1, 9, 5000)
        for name in "argmax", "argmin", "cumsum":
            yield f"{x.dtype}{x.shape}", name, x, {"groups": codes}
    for dtype in TYPES:
        x = rng.integers(0, 2, 300_000).astype(dtype)
        for name in "argmax", "cumsum", "cummax":
            yield f"{x.dtype}{x.shape}", name, x, {"threads": 2}


def rounding_sums():
    """Numbers of many sizes, so that adding them in another order gives other bits."""
    rng = np.random.default_rng(1)
    for dtype in "f4", "f8":
        for shape in (1000,), (70, 90), (300_000,):
            table = np.ldexp(rng.random(shape) - 0.5, rng.integers(-40, 5, shape)).astype(dtype)
            for label, x, axis in views(table):
                for options in sums(x):
                    yield label, "cumsum", x, {"axis": axis, "threads": 2, **options}


def digest(answer):
    """Of its types, shapes and bits. CPUs differ in the sign of a NaN, so that is left out."""
    found = hashlib.sha256()
    for part in map(np.array, answer if isinstance(answer, tuple) else [answer]):
        if part.dtype.kind == "f":
            part[np.isnan(part)] = np.nan
        found.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
    return found.hexdigest()[:16]


def answers(work, backend=None):
    return {
        f"{number}: {name}({', '.join(options)}) of {label}": digest(
            getattr(nd4jops, name)(x, **options, backend=backend)
        )
        for number, (label, name, x, options) in enumerate(work())
    }


def record(path):
    expected = [answers(exact_work, "reference"), answers(rounding_sums)]
    Path(path).write_text(json.dumps(expected))


def compare(path):
    from nd4jops._engine.runtime import archive, kernels

    plain, rounded = json.loads(Path(path).read_text())
    with ThreadPoolExecutor() as pool:  # Without a GIL, the two really run at once.
        found = list(pool.map(answers, [exact_work, rounding_sums]))
    for ours, theirs in zip(found, [plain, rounded], strict=True):
        wrong = [call for call in ours | theirs if ours.get(call) != theirs.get(call)]
        assert not wrong, f"{len(wrong)} answers differ, such as {wrong[:5]}"
    shipped = archive.usable_kernels()
    assert shipped and "numba" not in sys.modules, "some kernels were not shipped"
    level, count = next(iter(shipped.items()))
    print(f"{len(plain)} answers equal the plain loop's; {len(rounded)} sums have the same bits.")
    print(f"They ran {len(kernels._kernels)} of the {count} kernels for {level}.")


@nd4jops.index_op
def closest_to_one(best, best_idx, x, idx):
    return best_idx if best_idx >= 0 and abs(best - 1) <= abs(x - 1) else idx


JOBS = {
    "float16": lambda x, **options: nd4jops.cumsum(x.astype("f2"), **options),
    "top_k": lambda x, **options: nd4jops.top_k(x.astype("i2"), 9, **options),
    "groups": lambda x, **options: nd4jops.cummax(x, groups=np.arange(x.size) % 7, **options),
    "window": lambda x, **options: nd4jops.cummax(x, window=100, **options),
    "op": lambda x, **options: nd4jops.index_reduce(closest_to_one, x, **options),
    "scan": lambda x, **options: nd4jops.scan(lambda a, b: b if b > a else a, x, **options),
}


def compile_jobs(*names):
    x = np.random.default_rng(2).integers(-40, 40, 5000) / 8
    for name in names or JOBS:
        assert digest(JOBS[name](x)) == digest(JOBS[name](x, backend="reference")), name
    print("compiled" if "numba" in sys.modules else "cached")


if __name__ == "__main__":
    {"record": record, "compare": compare, "compile": compile_jobs}[sys.argv[1]](*sys.argv[2:])
