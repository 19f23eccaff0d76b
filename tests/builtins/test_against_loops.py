import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.builtins import properties
from tests.strategies import BFLOAT16, DATES, DTYPES, DURATIONS, FLOATS, SWAPPED

every_dtype = pytest.mark.parametrize("dtype", [*DTYPES, *SWAPPED], ids=str)
# Types share most of their code, so each needs fewer examples.
fewer = settings(max_examples=settings.default.max_examples // 2)
# One of each width and kind. What differs between the rest is covered by the tests on every type.
some_dtypes = pytest.mark.parametrize(
    "dtype", [np.dtype(name) for name in ("f4", BFLOAT16, "i8", "i1", "?", "c8", "g")], ids=str
)


@every_dtype
@fewer
@given(st.data())
def test_extrema(dtype, data):
    properties.check_reduction(data, dtype, properties.EXTREMA)


@some_dtypes
@given(st.data())
def test_matches(dtype, data):
    properties.check_reduction(data, dtype, properties.MATCHES)


@every_dtype
@fewer
@given(st.data())
def test_running_winners(dtype, data):
    properties.check_index_scan(data, dtype, properties.EXTREMA | properties.MATCHES)


@every_dtype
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


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("i2"), np.dtype("g")], ids=str)
@given(st.data())
def test_logcumsumexp(dtype, data):
    properties.check_logcumsumexp(data, dtype)


@some_dtypes
@given(st.data())
def test_linear_recurrence(dtype, data):
    properties.check_recurrence(data, dtype)
