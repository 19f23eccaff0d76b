"""Hypothesis strategies for hard arrays: few distinct values, any layout, lengths at block edges.

Hypothesis draws the recipe and NumPy fills the array, so that arrays can be long and tests quick.
"""

import math

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

from nd4jops import Conditions
from nd4jops._slices import Split

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(name) for name in ("f8", "f4", "f2", BFLOAT16)]
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
COMPLEX = [np.dtype("c8"), np.dtype("c16")]
EXTENDED = [np.dtype(np.longdouble), np.dtype(np.clongdouble)]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool), *COMPLEX, *EXTENDED]
DATES, DURATIONS = np.dtype("M8[s]"), np.dtype("m8[ns]")
SWAPPED = [np.dtype(name).newbyteorder() for name in ("f4", "i2", "c16")]

# Either side of the widths of vectors, of unrolled loops, of tiles and of blocks.
EDGES = [n + d for n in (4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048) for d in (-1, 0, 1)]


def hard_values(dtype):
    dtype = dtype.newbyteorder("=") if not dtype.isnative else dtype
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "Mm":
        return list(np.array(hard_values(np.dtype("i8"))).view(dtype))
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return [0, 1, 2, 3, high, high - 1, low, low + 1, *([-1, -2, -3] if low else [])]
    info = ml_dtypes.finfo(dtype)
    reals = [0.0, -0.0, 1.0, -1.0, 2.0, -2.5, 3.0, math.inf, -math.inf, math.nan, -math.nan]
    reals += [info.max, -info.max, info.smallest_subnormal, 1 + info.eps]
    if dtype.kind == "c":
        return [*reals, 3 + 4j, -5j, 5, 1j, complex(1, math.nan), complex(math.nan, math.inf)]
    return reals


def exact_values(dtype, reals):
    """Values on which float64 arithmetic is exact in any grouping, so results must be equal."""
    if dtype.kind == "m":  # A sum that wraps could land on NaT.
        return list(np.array([0, 1, -3, 2**40, "NaT"], dtype))
    if dtype.kind in "biu":
        return hard_values(dtype)
    return [
        *reals,
        math.inf,
        -math.inf,
        math.nan,
        *([1j, -1j, complex(1, math.nan)] if dtype.kind == "c" else []),
    ]


@st.composite
def shapes(draw, most=6000, least_extent=1):
    extents = st.integers(least_extent, 5) | st.integers(6, 40) | st.sampled_from(EDGES)
    shape = []
    for _ in range(draw(st.sampled_from([1, 1, 2, 2, 2, 3, 3, 4, 0]))):
        shape.append(min(draw(extents), max(most // max(math.prod(shape), 1), 1)))
    return tuple(draw(st.permutations(shape)))


@st.composite
def laid_out(draw, x):
    """The same values, permuted, stepped, reversed, unaligned or read-only in memory."""
    if draw(st.integers(0, 3)) == 0:
        return x
    order = draw(st.permutations(range(x.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -3])) for _ in order]
    shape = [x.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    shift = draw(st.sampled_from([0, 0, 1]))
    memory = np.full(math.prod(shape) * x.itemsize + shift, 0x7B, np.uint8)
    base = memory[shift:].view(x.dtype).reshape(shape)
    view = base[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = x
    view.flags.writeable = draw(st.booleans())
    return view


@st.composite
def arrays(draw, dtype, shape=None, values=None):
    shape = draw(shapes()) if shape is None else shape
    palette = draw(st.lists(st.sampled_from(values or hard_values(dtype)), min_size=1, max_size=5))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    # Rare values put the winner far from the start.
    weights = draw(st.sampled_from([1.0, 0.1, 0.002])) ** np.minimum(np.arange(len(palette)), 1)
    stored = [1 if draw(st.integers(0, 11)) == 11 else n for n in shape]
    choice = rng.choice(len(palette), stored, p=weights / weights.sum())
    x = draw(laid_out(np.array(palette, dtype)[choice, ...].astype(dtype)))
    return x if x.shape == tuple(shape) else np.broadcast_to(x, shape)


@st.composite
def flags(draw, x):
    """For `where` or `resets`: None, or booleans laid out like x or in any other way."""
    way = draw(st.sampled_from(["none", "none", "any", "like x", "smaller"]))
    if way == "none":
        return None
    values = draw(st.sampled_from([[False, True], [True, False], [True, False, False]]))
    shape = x.shape[draw(st.integers(1, 2)) :] if way == "smaller" else x.shape
    found = draw(arrays(np.dtype(bool), shape, values))
    if way != "like x" or not x.size or 0 in x.strides:
        return found
    strides = [stride // x.itemsize for stride in x.strides]
    ends = [(extent - 1) * stride for extent, stride in zip(x.shape, strides, strict=True)]
    offset = -sum(min(end, 0) for end in ends)
    alike = np.ndarray(x.shape, bool, np.ones(sum(map(abs, ends)) + 1, bool), offset, strides)
    alike[...] = found
    return alike


def outs(result):
    """Arrays in any layout that could take a result."""

    def writable(view):
        view.flags.writeable = True
        return view

    return laid_out(np.zeros_like(result)).map(writable)


def axes(ndim):
    if ndim == 0:
        return st.sampled_from([None, ()])
    one = st.integers(-ndim, ndim - 1)
    return one | st.none() | st.lists(one, unique_by=lambda axis: axis % ndim).map(tuple)


def splits(size):
    least = size // 60 + 1
    chunk_sizes = st.none() | st.integers(least, least + 40) | st.integers(least, max(size, least))
    return st.builds(Split, st.sampled_from([None, 1, 2, 3, 7]), chunk_sizes)


def routes(size):
    """A back end and a split: the defaults, as users call it, or the kernels cut in any way."""
    return st.just((None, Split())) | st.tuples(st.just("native"), splits(size))


def conditions(most_leaves=2):
    values = st.sampled_from([0, -0.0, 1, -1, 2.5, -2.5, 3, 127, -128, 2**63, math.inf, math.nan])
    names = "equals notEquals lessThan greaterThan lessThanOrEqual greaterThanOrEqual absEquals"
    names += " absLessThan absGreaterThan absLessThanOrEqual absGreaterThanOrEqual"
    factory = lambda names: st.sampled_from([getattr(Conditions, n) for n in names.split()])  # noqa: E731
    tests = st.one_of(
        st.builds(lambda make, value: make(value), factory(names), values),
        st.builds(
            lambda make, value, eps: make(value, eps),
            factory("epsEquals epsNotEquals"),
            values,
            st.sampled_from([0, 1e-5, 1, 2.5, math.inf]),
        ),
        factory("isNan isInfinite isFinite notFinite").map(lambda make: make()),
    )
    return st.recursive(
        tests,
        lambda parts: st.one_of(
            st.builds(Conditions.and_, parts, parts),
            st.builds(Conditions.or_, parts, parts),
            st.builds(Conditions.not_, parts),
        ),
        max_leaves=most_leaves,
    )


def assert_same(actual, expected):
    """Equal in type, shape and value, with NaN equal to NaN."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype == BFLOAT16:
        actual, expected = actual.astype("f4"), expected.astype("f4")
    np.testing.assert_array_equal(actual, expected)
