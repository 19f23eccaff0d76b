"""A batched function that is compiled gives the bits that calling it would."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from nd4jops import scan_associative
from nd4jops._backends.batched import operation
from nd4jops._backends.batched.pairs import scan_by_pairs
from nd4jops._engine.jit import tape, tree

LONG = 2**17 + 5


def compose(f, g):
    return f[0] * g[0], g[0] * f[1] + g[1]


def compensated(a, b):
    """It needs each step rounded to the leaves' own type."""
    total = a[0] + b[0]
    taken = total - a[0]
    return total, (a[0] - (total - taken)) + (b[0] - taken) + a[1] + b[1]


def floats(a, b):
    first = np.where(np.isnan(b[0]) | (b[0] != a[1]) & (a[0] <= 0.1), -a[0], np.sqrt(abs(b[0])))
    return np.minimum(first, b[1] / 3), np.maximum(a[1], b[0]) - np.float32(0.1)


def integers(a, b):
    return np.maximum(a[0] * 3 - b[0], abs(-b[0])) ^ ~a[0], np.where(
        a[0] > b[0], a[1] + b[0], b[1] & 77
    )


def mixed(a, b):
    flag = np.logical_xor(np.logical_not(a[0]), b[0] > a[0]) | (b[1] == 2) & (a[2] >= b[1])
    return flag, a[1] * b[0] + b[1], np.where(b[0], b[2] * a[0], a[2] + b[1] / 2 + (b[1] < 0))


# Most are not associative, so that any other grouping would show.
FUNCTIONS = [
    *((fn, [dtype] * 2) for fn in (compose, compensated, floats) for dtype in ("f4", "f8")),
    *((integers, dtypes) for dtypes in (["i1", "i8"], ["u1", "i2"], ["u8", "u8"])),
    *((mixed, ["?", dtype, "f8"]) for dtype in ("i4", "u2")),
]


def drawn(rng, dtype, length):
    numbers = rng.normal(0, 1 if np.dtype(dtype).kind == "f" else 90, length)
    if np.dtype(dtype).kind != "f":
        return numbers > 0 if dtype == "?" else numbers.astype(int).astype(dtype)
    numbers[rng.integers(0, length, 2)] = rng.choice([np.nan, np.inf, 1.0, 2.0], 2)
    return numbers.astype(dtype)


def by_calls(fn, leaves, reverse=False):
    order = slice(None, None, -1 if reverse else 1)
    given = [leaf[order] for leaf in leaves]
    results = scan_by_pairs(np, lambda a, b: list(fn(a, b)), given, [0] * len(leaves))
    return [result[order] for result in results]


def assert_same_bits(ours, theirs):
    for pair in zip(ours, theirs, strict=True):
        assert len({np.where(one != one, one.dtype.type(7), one).tobytes() for one in pair}) == 1


@pytest.mark.parametrize(("fn", "dtypes"), FUNCTIONS)
@settings(max_examples=25)
@given(st.integers(1, 700) | st.integers(16_380, 16_400), st.booleans(), st.integers(1, 3))
def test_the_kernels_follow_the_tree_of_calls(fn, dtypes, length, reverse, step):
    rng = np.random.default_rng(length)
    leaves = [drawn(rng, dtype, length * step)[::step] for dtype in dtypes]
    recorded = tape.record(fn, [leaf.dtype for leaf in leaves])
    with np.errstate(all="ignore"):
        expected = by_calls(fn, leaves, reverse)
    assert_same_bits(tree.scan(*recorded, leaves, reverse, step), expected)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_scan_makes_two_calls_and_reads_its_numbers_each_time(reverse):
    x, calls = np.random.default_rng(0).random(LONG, "f4"), []
    for scale in 0.5, 0.25:

        def fn(a, b, scale=scale):
            calls.append(scale)
            return {"x": a["x"] * scale + b["x"]}

        found = scan_associative(fn, {"x": x}, reverse=reverse)["x"]
        expected = by_calls(lambda a, b, scale=scale: [a[0] * scale + b[0]], [x], reverse)
        assert_same_bits([found], expected)
    assert calls == [0.5, 0.5, 0.25, 0.25]


@pytest.mark.parametrize(
    "fn",
    [
        lambda a, b: (a + b) % 7,
        lambda a, b: a + b if isinstance(a, np.ndarray) else b,
        lambda a, b: a + np.asarray(b),
        lambda a, b: a + b * np.ones(len(a)),
        lambda a, b: a + b if (b >= 0).all() else b,
        lambda a, b: a + b * np.longdouble(1),
    ],
)
def test_any_other_function_is_called(fn, monkeypatch):
    x = np.arange(float(LONG))
    found = scan_associative(fn, x)
    monkeypatch.setattr(operation, "_FEWEST_COMPILED", 2 * LONG)
    assert_same_bits([found], [scan_associative(fn, x)])


def test_errors_are_those_of_the_calls():
    with pytest.raises(TypeError, match="float64 for elems, which is int64"):
        scan_associative(lambda a, b: a / b, np.ones(LONG, int))
    x = np.ones(LONG)
    x[1000:1002] = 1e308
    with np.errstate(over="raise"), pytest.raises(ValueError, match="FloatingPointError"):
        scan_associative(lambda a, b: a + b, x)
