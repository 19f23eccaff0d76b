"""Drawing chunked arrays, and comparing lazy results with the single-machine answer."""

import dask
import dask.array as da
import numpy as np
from hypothesis import strategies as st

from tests import strategies
from tests.strategies import assert_same

DTYPES = st.sampled_from([np.dtype(name) for name in ("f8", "f4", "i8", "u1", "?", "c16", "g")])
SHAPES = st.lists(st.integers(1, 7), max_size=3).map(tuple) | st.sampled_from([(40,), (9, 14)])


@st.composite
def chunked(draw, x):
    """Cuts may coincide, which makes empty chunks."""
    chunks = []
    for extent in x.shape:
        cuts = draw(st.lists(st.integers(0, extent), max_size=5 if x.ndim == 1 else 2))
        chunks.append(tuple(np.diff([0, *sorted(cuts), extent]).tolist()))
    return da.from_array(x, chunks=tuple(chunks), name=False)


def draw_case(data, dtype, values=None):
    x = data.draw(strategies.arrays(dtype, data.draw(SHAPES), values))
    return x, data.draw(chunked(x)), data.draw(strategies.axes(x.ndim))


def draw_flags(data, shape, *names):
    """Some of these options, each in NumPy or chunked in its own way."""
    options = {}
    for name in names:
        if data.draw(st.booleans()):
            own_shape = shape[data.draw(st.integers(0, 2)) :]
            flags = data.draw(strategies.arrays(np.dtype(bool), own_shape))
            options[name] = data.draw(st.just(flags) | chunked(flags))
    return options


def draw_scan_options(data, shape, names=("where", "resets")):
    options = {"exclusive": data.draw(st.booleans()), "reverse": data.draw(st.booleans())}
    return options | draw_flags(data, shape, *names)


def assert_lazy_and_same(actual, expected):
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for lazy, computed, wanted in zip(actual, dask.compute(*actual), expected, strict=True):
        assert isinstance(lazy, da.Array)
        assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
        assert_same(computed, wanted)
