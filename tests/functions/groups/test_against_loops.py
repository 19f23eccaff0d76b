"""The kernels answer to the reference back end, and that to a plain call on each group."""

import functools
import math

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._functions.arguments import normalise_axes
from tests import strategies as draws
from tests.functions.builtins.properties import EXTREMA, MATCHES
from tests.hard_use.support import IS_SOAK, soak_except
from tests.memory import peak_memory
from tests.strategies import DTYPES, DURATIONS, FLOATS, SWAPPED, assert_same, exact_values
from tests.user import ops

CODE_TYPES = ["i8", "i8", "i1"] + ["u4", ">i2"] * IS_SOAK


def draw_call(data, dtype, families, most=1500):
    """x, and `call(convert, **keywords)`, which gives a tuple. It converts x and the codes."""
    family = data.draw(st.sampled_from(families))
    is_ranked = family in ("search", "running")
    values = None if is_ranked else exact_values(dtype, [0.0, 1.0, 1.0, -1.0, 2.0])
    if family == "cumprod" and dtype.kind == "c":
        values = [1, -1, 1j, 0]
    shape = data.draw(draws.shapes(most, least_extent=data.draw(st.sampled_from([1, 1, 1, 0]))))
    x, axis = data.draw(draws.arrays(dtype, shape, values)), data.draw(draws.axes(len(shape)))
    kind = np.dtype(data.draw(st.sampled_from(CODE_TYPES)))
    extents = tuple(shape[a] for a in normalise_axes(axis, x.ndim))
    numbers = [0, 1, 2, 5, 90, *[-1, -7] * (kind.kind == "i")]
    codes = data.draw(draws.arrays(kind, extents, numbers))
    options = {"axis": axis, "where": data.draw(draws.flags(x))}
    if family not in ("search", "user's op"):
        options |= {"reverse": data.draw(st.booleans()), "resets": data.draw(draws.flags(x))}
    if family in ("cumsum", "cumprod", "logcumsumexp"):
        options["exclusive"] = data.draw(st.booleans())
        options["nan"] = data.draw(st.sampled_from(["propagate", "skip"]))
        function = getattr(nd4jops, family)
    elif family == "recurrence":
        a = data.draw(draws.arrays(dtype, shape, [1, 0] if dtype.kind in "bu" else [1, -1, 0]))
        options["initial"] = data.draw(draws.arrays(dtype, np.zeros(shape).sum(axis).shape, [0, 1]))
        function = lambda x, **keywords: nd4jops.linear_recurrence(a, x, **keywords)  # noqa: E731
    elif family == "scan":
        del options["where"]
        options["identity"] = data.draw(st.sampled_from([None, 1]))
        options["exclusive"] = bool(options["identity"]) and data.draw(st.booleans())
        function = lambda x, **keywords: nd4jops.scan(ops.floored_sum, x, **keywords)  # noqa: E731
    else:
        op = data.draw(EXTREMA | MATCHES) if is_ranked else ops.Expiring()
        run = nd4jops.index_scan if "resets" in options else nd4jops.index_reduce
        if run is nd4jops.index_reduce:
            options["keepdims"] = data.draw(st.booleans())
        function = lambda x, **keywords: run(op, x, **keywords)  # noqa: E731

    def call(convert=np.asarray, **keywords):
        found = function(convert(x), groups=convert(codes), **options, **keywords)
        return tuple(found) if isinstance(found, tuple) else (found,)

    return call


def assert_agrees(found, call):
    for actual, expected in zip(found, call(backend="reference"), strict=True):
        assert_same(actual, expected)


BUILTINS = ["search", "search", "running", "cumsum", "cumprod", "recurrence"]
USERS = ["user's op", "user's running op", "scan"]


@pytest.mark.parametrize("dtype", soak_except([np.dtype("f8")], [*DTYPES, *SWAPPED]), ids=str)
@given(st.data())
def test_builtins(dtype, data):
    call = draw_call(data, dtype, BUILTINS)
    assert_agrees(call(threads=data.draw(st.sampled_from([None, 1, 3]))), call)


@pytest.mark.parametrize("dtype", soak_except([np.dtype("g")], [np.dtype("g"), DURATIONS]), ids=str)
@settings(max_examples=settings.default.max_examples // 3)
@given(st.data())
def test_durations_and_a_type_with_no_kernels(dtype, data):
    call = draw_call(data, dtype, BUILTINS[:4], 200)
    assert_agrees(call(), call)


@pytest.mark.parametrize("dtype", soak_except([np.dtype("f8")], FLOATS), ids=str)
@settings(max_examples=settings.default.max_examples // 2)
@given(st.data())
def test_users_code(dtype, data):
    call = draw_call(data, dtype, USERS)
    assert_agrees(call(), call)


@settings(max_examples=settings.default.max_examples // 2)
@given(st.data())
def test_dask(data):
    def chunked(array):
        lengths = [data.draw(st.integers(max(n // 4, 1), max(n, 1))) for n in array.shape]
        return da.from_array(array, lengths)

    dtype = data.draw(st.sampled_from([np.dtype("f8")] * 4 + [np.dtype("g")]))
    call = draw_call(data, dtype, ["search", "running", "cumsum", "recurrence", *USERS], 200)
    lazy = call(chunked)
    found = dask.compute(*lazy, scheduler="synchronous")
    assert_agrees(found, call)
    for promised, part in zip(lazy, found, strict=True):
        assert promised.dtype == part.dtype
        assert all(math.isnan(a) or a == b for a, b in zip(promised.shape, part.shape, strict=True))


@pytest.mark.parametrize("reverse", [False, True])
def test_the_reference_is_a_plain_call_on_each_group(reverse):
    rng = np.random.default_rng(0)
    x, codes = rng.integers(0, 9, 300).astype(float), rng.choice([-1, 0, 1, 3], 300)
    where, resets = rng.random(300) < 0.8, rng.random(300) < 0.1
    scans = [
        lambda k, **more: nd4jops.cumsum(x[k], where=where[k], exclusive=True, **more),
        lambda k, **more: nd4jops.logcumsumexp(x[k], **more),
        lambda k, **more: nd4jops.cummin(x[k], where=where[k], **more).value,
        lambda k, **more: nd4jops.linear_recurrence(x[k] / 9, x[k], initial=4.0, **more),
        lambda k, **more: nd4jops.scan(ops.floored_sum, x[k] - 5, **more),
    ]
    for group in (0, 1, 3):
        k, how = np.flatnonzero(codes == group), {"reverse": reverse, "backend": "reference"}
        for scan in scans:
            assert_same(
                scan(..., groups=codes, resets=resets, **how)[k], scan(k, resets=resets[k], **how)
            )
        for op in nd4jops.IMax(), nd4jops.FirstIndex(Conditions.greaterThan(7)), ops.Expiring():
            found = nd4jops.index_reduce(op, x, groups=codes, backend="reference")
            alone = nd4jops.index_reduce(op, x, where=codes == group, backend="reference")
            assert (found.value[group], found.index[group], found.index[2]) == (*alone, -1)
    found, expected = (
        nd4jops.logcumsumexp(x, groups=codes, backend=b) for b in (None, "reference")
    )
    np.testing.assert_allclose(found, expected, 1e-13)


@pytest.mark.parametrize("ties", ["first", "last"])
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_long_rows_with_a_code_that_no_sample_sees(ties, threads):
    rng, length = np.random.default_rng(1), 300_001
    x, codes = rng.integers(0, 3000, length).astype("f4"), rng.integers(-1, 50, length)
    where = rng.random(length) < 0.7
    for stray in 60, 5000:  # It is within the table that the sample suggests, or beyond it.
        codes[12_345], where[12_345] = stray, False
        expected = np.full(stray + 1, -1)
        for group in range(50):
            expected[group] = nd4jops.argmax(x, where=where & (codes == group), ties=ties)
        assert_same(
            nd4jops.argmax(x, where=where, groups=codes, ties=ties, threads=threads), expected
        )
        sums, in_place = nd4jops.cumsum(x, groups=codes, threads=threads), x.copy()
        assert_same(sums[codes == 7], np.cumsum(x[codes == 7], dtype="f8").astype("f4"))
        assert_same(nd4jops.cumsum(in_place, groups=codes, out=in_place), sums)


def test_a_table_beyond_the_cache():
    rng = np.random.default_rng(2)
    x, codes = rng.random(400_000), rng.integers(0, 40_000, 400_000)
    largest = np.full(codes.max() + 1, np.nan)
    np.fmax.at(largest, codes, x)
    found = nd4jops.index_reduce(nd4jops.IMax(), x, groups=codes, threads=2)
    assert_same(found.value, largest)
    assert_same(codes[found.index][found.index >= 0], np.unique(codes))
    last = nd4jops.last_index(x, Conditions.greaterThan(-1), groups=codes)
    assert_same(nd4jops.cumsum(x, groups=codes)[last] * (last >= 0), np.bincount(codes, x))


def test_memory_stays_within_the_tables():
    x, codes = np.zeros((2000, 3000), "f4"), np.arange(3000) % 10
    assert peak_memory(lambda: nd4jops.cumsum(x, 1, groups=codes)) < x.nbytes + 1e6
    flat = np.resize(codes, x.size)
    assert peak_memory(lambda: nd4jops.argmax(x, groups=flat)) < 1e6


def test_a_users_op_on_a_long_row_where_new_groups_come_late():
    rng = np.random.default_rng(3)
    x, codes = rng.random(5003), rng.integers(-1, 4, 5003)
    codes[[2500, 2501, 4400]] = 4, 4, 7
    for run in nd4jops.index_reduce, nd4jops.index_scan:
        call = functools.partial(run, ops.Expiring(), x, groups=codes)
        assert_agrees(call(), call)
