"""Each property runs one drawn call on the kernels and on the plain loops, and compares."""

import math

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

from nd4jops import _dtypes
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.recurrence import recur
from nd4jops._functions.reductions import reduce_op
from nd4jops._functions.running import scan_op
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import Split
from tests import strategies as draws
from tests.strategies import assert_same, exact_values

EXTREMA = st.builds(Extremum, st.booleans(), st.booleans(), st.booleans(), st.booleans())
MATCHES = st.builds(Match, draws.conditions(), st.booleans())
#: Each scan, with numbers on which it is exact in any grouping.
MONOIDS = {
    SUM: [0.0, -0.0, 1.0, -2.5, 100.0],
    PRODUCT: [0.0, -0.0, 1.0, -1.0, 2.0, 0.5],
}
SPECIALS = [math.inf, -math.inf, math.nan]


def check_reduction(data, dtype, ops):
    x, op = data.draw(draws.arrays(dtype)), data.draw(ops)
    axis, keepdims = data.draw(draws.axes(x.ndim)), data.draw(st.booleans())
    where = data.draw(draws.flags(x))
    actual = reduce_op(op, x, None, axis, keepdims, *data.draw(draws.routes(x.size)), where)
    expected = reduce_op(op, x, None, axis, keepdims, "reference", Split(), where)
    assert_same(actual.index, expected.index)
    assert_same(actual.value, expected.value)


def check_index_scan(data, dtype, ops):
    x, op = data.draw(draws.arrays(dtype)), data.draw(ops)
    axis, reverse = data.draw(draws.axes(x.ndim)), data.draw(st.booleans())
    flags = data.draw(draws.flags(x)), data.draw(draws.flags(x))
    expected = scan_op(op, x, None, axis, reverse, "reference", Split(), *flags)
    out = data.draw(st.none() | st.tuples(*map(draws.outs, expected)))
    actual = scan_op(op, x, None, axis, reverse, *data.draw(draws.routes(x.size)), *flags, out)
    assert out is None or (actual.value is out[0] and actual.index is out[1])
    assert_same(actual.index, expected.index)
    assert_same(actual.value, expected.value)


def draw_scan_options(data, x):
    return {
        "axis": data.draw(draws.axes(x.ndim)),
        "exclusive": data.draw(st.booleans()),
        "reverse": data.draw(st.booleans()),
        "nan": data.draw(st.sampled_from(["propagate", "skip"])),
        "where": data.draw(draws.flags(x)),
        "resets": data.draw(draws.flags(x)),
    }


def check_cumulation(data, dtype):
    op = data.draw(st.sampled_from([op for op in MONOIDS if op.has_step_for(dtype)]))
    reals = MONOIDS[op]
    values = exact_values(dtype, reals)
    if dtype.kind == "c" and op is PRODUCT and _dtypes.is_extended(dtype):
        values = [1, -1, 1j, 0]  # NumPy's own loops disagree on infinite complex products.
    x = data.draw(draws.arrays(dtype, data.draw(draws.shapes(least_extent=0)), values))
    options = draw_scan_options(data, x)
    options["dtype"] = data.draw(st.sampled_from([None, dtype]))
    backend, split = data.draw(draws.routes(x.size))
    actual = cumulate(op, x, **options, backend=backend, split=split)
    assert_same(actual, cumulate(op, x, **options, backend="reference"))


def check_logcumsumexp(data, dtype):
    values = [0.0, 1.0, -1.0, 0.25, 30.0, -30.0, 800.0, -800.0, *SPECIALS]
    x = data.draw(draws.arrays(dtype, values=values if _dtypes.kind(dtype) == "f" else [0, 1, 90]))
    options = draw_scan_options(data, x)
    backend, split = data.draw(draws.routes(x.size))
    actual = cumulate(LOG_SUM_EXP, x, **options, backend=backend, split=split)
    expected = cumulate(LOG_SUM_EXP, x, **options, backend="reference")
    # The plain loop rounds at every step, and the result type once more.
    slack = 4 * (x.size + 1) * np.finfo(float).eps
    rtol = slack + float(ml_dtypes.finfo(actual.dtype).eps)
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, slack)
    assert_same(actual, cumulate(LOG_SUM_EXP, x, **options, split=Split(1)))


def check_recurrence(data, dtype):
    x = data.draw(draws.arrays(dtype, values=exact_values(dtype, [0.0, 1.0, -2.5, 7.0])))
    a = data.draw(draws.arrays(dtype, x.shape, exact_values(dtype, [0.0, 1.0, 1.0, -1.0, -1.0])))
    axis, reverse = data.draw(draws.axes(x.ndim)), data.draw(st.booleans())
    kept = np.zeros(x.shape).sum(axis).shape
    initial = data.draw(draws.arrays(dtype, kept, exact_values(dtype, [0.0, 3.0])))
    flags = data.draw(draws.flags(x)), data.draw(draws.flags(x))
    expected = recur(a, x, axis, initial, reverse, "reference", Split(), *flags)
    out = data.draw(st.none() | draws.outs(expected))
    actual = recur(a, x, axis, initial, reverse, *data.draw(draws.routes(x.size)), *flags, out)
    assert out is None or actual is out
    assert_same(actual, expected)
