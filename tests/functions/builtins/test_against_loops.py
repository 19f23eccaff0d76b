import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from tests.functions.builtins import properties
from tests.hard_use.support import soak_except
from tests.strategies import (
    BFLOAT16,
    DATES,
    DTYPES,
    DURATIONS,
    FLOATS,
    SWAPPED,
    assert_same,
    hard_values,
)


def types(kept, everything):
    """Each type compiles dozens of kernels, so the soak takes those that add least."""
    return pytest.mark.parametrize(
        "dtype", soak_except(list(map(np.dtype, kept)), list(map(np.dtype, everything))), ids=str
    )


EVERY = [*DTYPES, *SWAPPED]
# One of each width and kind. What differs between the rest is covered by the tests on every type.
SOME = "f4", BFLOAT16, "i8", "i1", "?", "c8", "g"
# Types share most of their code, so each needs fewer examples.
fewer = settings(max_examples=settings.default.max_examples // 2)


@pytest.mark.parametrize("dtype", EVERY, ids=str)
def test_plain_calls_on_every_type(dtype):
    rng, values = np.random.default_rng(0), np.array(hard_values(dtype), dtype)
    hard, small = (rng.choice(some, (2, 99)).astype(dtype) for some in (values, values[:4]))
    for function in nd4jops.argmax, nd4jops.argmin, lambda *a, **k: nd4jops.cummax(*a, **k).index:
        for x in hard, small:
            assert_same(function(x, 1), function(x, 1, backend="reference"))
    assert_same(nd4jops.cumsum(small, 1), nd4jops.cumsum(small, 1, backend="reference"))


@types(["f8", "f4", BFLOAT16, "i8", "i1", "c8"], EVERY)
@fewer
@given(st.data())
def test_extrema(dtype, data):
    properties.check_reduction(data, dtype, properties.EXTREMA)


@types(["f4", "i8", "i1", "c8"], SOME)
@given(st.data())
def test_matches(dtype, data):
    properties.check_reduction(data, dtype, properties.MATCHES)


@types(["f8", "f4", "i1"], EVERY)
@fewer
@given(st.data())
def test_running_winners(dtype, data):
    properties.check_index_scan(data, dtype, properties.EXTREMA | properties.MATCHES)


@types(["f8", "f4", "f2", "i8", "i1", "c8", SWAPPED[0]], EVERY)
@fewer
@given(st.data())
def test_sums_and_products(dtype, data):
    properties.check_cumulation(data, dtype)


@given(st.data())
def test_dates_and_durations(data):
    dtype = data.draw(st.sampled_from([DATES, DURATIONS]))
    ops = properties.EXTREMA.filter(lambda op: dtype == DURATIONS or not op.magnitude)
    properties.check_reduction(data, dtype, ops)
    properties.check_index_scan(data, dtype, ops)
    properties.check_cumulation(data, DURATIONS)


@types(["f8", "f4"], [*FLOATS, "i2", "g"])
@given(st.data())
def test_logcumsumexp(dtype, data):
    properties.check_logcumsumexp(data, dtype)


@types(["f4", "i8", "c8"], SOME)
@given(st.data())
def test_linear_recurrence(dtype, data):
    properties.check_recurrence(data, dtype)
