"""Any chunking gives the single-machine answer. These run on the synchronous scheduler."""

import math
import operator

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._backends.dask import graphs
from tests import strategies
from tests.dask_arrays.ops import (
    Above,
    JavaMax,
    LargestGap,
    NaiveMax,
    fill_forward,
    floored_sum,
    multiply,
)
from tests.recordings import FAULTS, fault_array, numbers
from tests.strategies import assert_same

DTYPES = st.sampled_from([np.dtype(name) for name in ("f8", "f4", "i8", "u1", "?", "c16", "g")])
RULES = st.fixed_dictionaries(
    {"nan": st.sampled_from(["propagate", "skip"]), "ties": st.sampled_from(["first", "last"])}
)
SHAPES = st.lists(st.integers(1, 7), max_size=3).map(tuple) | st.sampled_from([(40,), (9, 14)])
# From 2**15 elements, kernels work on a chunk where it lies.
LONG_CHUNKS = (2**15 + 1, 40_003, 7, 2**15 + 1029)
LONG = sum(LONG_CHUNKS)


@pytest.fixture(autouse=True, scope="module")
def small_graphs():
    with dask.config.set(scheduler="synchronous"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "FAN_IN", 2)  # Deep trees from few chunks.
        yield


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


def assert_lazy_and_same(actual, expected):
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for lazy, computed, wanted in zip(actual, dask.compute(*actual), expected, strict=True):
        assert isinstance(lazy, da.Array)
        assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
        assert_same(computed, wanted)


@given(st.data(), DTYPES, st.sampled_from(["argmax", "argamin", "argminmax"]), RULES, st.booleans())
def test_extremes(data, dtype, name, rules, keepdims):
    x, lazy, axis = draw_case(data, dtype)
    function, options = getattr(nd4jops, name), {"keepdims": keepdims, **rules}
    expected = function(x, axis, backend="reference", **options)
    assert_lazy_and_same(function(lazy, axis, **options), expected)


@given(st.data(), DTYPES, st.sampled_from([nd4jops.cummax, nd4jops.cummin]), RULES, st.booleans())
def test_running_extremes(data, dtype, function, rules, reverse):
    x, lazy, axis = draw_case(data, dtype)
    expected = function(x, axis, reverse=reverse, backend="reference", **rules)
    assert_lazy_and_same(function(lazy, axis, reverse=reverse, **rules), expected)


@given(st.data(), st.sampled_from(["f8", "i8"]), st.booleans())
def test_builtin_classes_with_values(data, dtype, reverse):
    x, lazy, axis = draw_case(data, np.dtype(dtype))
    condition = Conditions.greaterThan(1)
    matches = [nd4jops.FirstIndex(condition=condition), nd4jops.LastIndex(condition=condition)]
    op = data.draw(st.sampled_from([nd4jops.IAMax(), *matches]))
    for function, extra in ((nd4jops.index_reduce, {}), (nd4jops.index_scan, {"reverse": reverse})):
        expected = function(op, x, axis=axis, backend="reference", **extra)
        actual = function(op, lazy, axis=axis, **extra)
        assert_lazy_and_same(
            (*actual, *actual.coords), (*expected, *map(np.asarray, expected.coords))
        )


@given(st.data(), st.sampled_from([LargestGap(), NaiveMax(), Above(0.5)]), st.booleans())
def test_users_ops(data, op, reverse):
    values = [0.0, 1.0, -1.0, 2.0, 3.0, math.nan, math.inf]
    x, lazy, axis = draw_case(data, np.dtype("f8"), values)
    y = data.draw(strategies.arrays(x.dtype, x.shape, values)) if type(op) is LargestGap else None
    lazy_y = None if y is None else data.draw(chunked(y) | st.just(y))
    for function, extra in ((nd4jops.index_reduce, {}), (nd4jops.index_scan, {"reverse": reverse})):
        expected = function(op, x, y, axis=axis, backend="reference", **extra)
        assert_lazy_and_same(function(op, lazy, lazy_y, axis=axis, **extra), expected)


@pytest.mark.parametrize("op", [NaiveMax(), JavaMax()])
@pytest.mark.parametrize("place", [None, 0, 1, 9, 10, 15, 21])
def test_a_users_reduction_reads_chunks_again_only_from_the_first_nan(op, place):
    x, reads = np.arange(22.0) * 5 % 13, []
    if place is not None:
        x[place] = np.nan

    def read(block_id):
        reads.append(block_id[0])
        return x.reshape(11, 2)[block_id[0]]

    lazy = da.map_blocks(read, chunks=((2,) * 11,), meta=x[:0], name=f"read-{place}")
    actual = nd4jops.index_reduce(op, lazy)
    assert not reads
    assert_lazy_and_same(actual, nd4jops.index_reduce(op, x, backend="reference"))
    assert sorted(reads) == sorted([*range(11), *range(11 if place is None else place // 2, 11)])


def test_a_users_reduction_reports_the_first_failure_from_a_pool_of_threads():
    @nd4jops.index_op
    def picky(accum, accumIdx, x, idx):
        return 10**6 if x == 4321 else idx if x > accum else accumIdx

    picky.splittable = True
    x = np.arange(12.0)
    x[[5, 10]] = 4321
    with pytest.raises(ValueError, match=r"update\(4.0, 4, 4321.0, 5\).*neither index"):
        nd4jops.index_reduce(picky, da.from_array(x, 2)).index.compute(scheduler="threads")


def draw_scan_options(data, shape):
    options = {"exclusive": data.draw(st.booleans()), "reverse": data.draw(st.booleans())}
    if data.draw(st.booleans()):
        resets = data.draw(strategies.arrays(np.dtype(bool), shape[data.draw(st.integers(0, 2)) :]))
        options["resets"] = resets
    return options


@given(st.data(), DTYPES, st.sampled_from([nd4jops.cumsum, nd4jops.cumprod]), st.booleans())
def test_exact_sums_and_products(data, dtype, function, skips):
    values = [0, 1, 2]
    if dtype.kind in "fc":
        values += [-1, 0.5, math.nan, 1j if dtype.kind == "c" else math.inf]
    x, lazy, axis = draw_case(data, dtype, values)
    options = draw_scan_options(data, x.shape) | {"nan": "skip" if skips else "propagate"}
    expected = function(x, axis, backend="reference", **options)
    assert_lazy_and_same(function(lazy, axis, **options), expected)


@given(st.data())
def test_logcumsumexp(data):
    x, lazy, axis = draw_case(
        data, np.dtype("f8"), [0, 1, -800, 900, -math.inf, math.inf, math.nan]
    )
    options = draw_scan_options(data, x.shape)
    expected = nd4jops.logcumsumexp(x, axis, backend="reference", **options)
    actual = nd4jops.logcumsumexp(lazy, axis, **options).compute()
    np.testing.assert_allclose(actual, expected, rtol=1e-13, atol=1e-300)


@given(st.data(), st.sampled_from(["f8", "i8", "c16", "g"]), st.booleans())
def test_linear_recurrence(data, dtype, reverse):
    dtype = np.dtype(dtype)
    x, lazy, axis = draw_case(data, dtype, [0, 1, -2, *([math.nan] * (dtype.kind == "f"))])
    factors = [0, 1, -1, *([1j] * (dtype.kind == "c")), *([3] * (dtype.kind == "i"))]
    a = data.draw(strategies.arrays(dtype, x.shape[data.draw(st.integers(0, 3)) :], factors))
    kept = np.sum(x, axis).shape
    initial = data.draw(strategies.arrays(dtype, kept[data.draw(st.integers(0, 2)) :], [0, 1, 5]))
    options = {"initial": initial, "reverse": reverse}
    expected = nd4jops.linear_recurrence(a, x, axis, backend="reference", **options)
    actual = nd4jops.linear_recurrence(data.draw(chunked(a)), lazy, axis, **options)
    assert_lazy_and_same(actual, expected)


@given(st.data(), st.sampled_from([fill_forward, floored_sum]))
def test_scan_with_a_function(data, fn):
    x, lazy, axis = draw_case(data, np.dtype("i8"), [0, 4, -9, 3])
    options = draw_scan_options(data, x.shape)
    if options["exclusive"] or data.draw(st.booleans()):
        options["identity"] = 0
    expected = nd4jops.scan(fn, x, axis, backend="reference", **options)
    assert_lazy_and_same(nd4jops.scan(fn, lazy, axis, **options), expected)


def test_scan_with_core_axes():
    x = np.random.default_rng(0).integers(-2, 3, (11, 2, 2))
    actual = nd4jops.scan(multiply, da.from_array(x, (3, 1, 2)), core_dims=2)
    assert_lazy_and_same(actual, nd4jops.scan_associative(np.matmul, x))


@given(st.data(), st.integers(0, 12), st.booleans())
def test_scan_associative(data, length, reverse):
    rng = np.random.default_rng(length)
    elems = {"m": rng.integers(-2, 3, (length, 2, 2)), "s": rng.integers(0, 9, (3, length, 1, 2))}
    lazy = {key: data.draw(chunked(leaf)) for key, leaf in elems.items()}

    def fn(a, b):
        return {"m": a["m"] @ b["m"], "s": a["s"] + b["s"]}

    expected = nd4jops.scan_associative(fn, elems, axis=-3, reverse=reverse)
    actual = nd4jops.scan_associative(fn, lazy, axis=-3, reverse=reverse, validate_args=True)
    assert_lazy_and_same((actual["m"], actual["s"]), (expected["m"], expected["s"]))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_validation_does_not_depend_on_the_chunks(size):
    x = da.arange(1.0, 8.0, chunks=size)
    with pytest.raises(ValueError, match="not associative"):
        nd4jops.scan_associative(operator.sub, x, validate_args=True).compute()


def test_scan_associative_keeps_the_chunks_of_a_known_sum():
    x = np.arange(24, dtype=np.int8).reshape(6, 4)
    actual = nd4jops.scan_associative(operator.add, da.from_array(x, 2))
    assert actual.chunksize == (2, 2)
    assert_lazy_and_same(actual, np.cumsum(x, 0, dtype=np.int8))


@given(
    st.data(),
    st.sampled_from([(5000,), (150_000,), (700, 13), (40, 3, 20)]),
    st.booleans(),
    st.booleans(),
)
def test_a_sum_never_decreases_and_is_flat_over_zeros(data, shape, reverse, in_f_order):
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    x = rng.random(shape) ** 20 * (rng.random(shape) < 0.6)
    lazy = data.draw(chunked(np.asfortranarray(x) if in_f_order else x))
    sums = nd4jops.cumsum(lazy, 0, reverse=reverse).compute()
    x, sums = (x[::-1], sums[::-1]) if reverse else (x, sums)
    steps = np.diff(sums, axis=0)
    assert (steps >= 0).all()
    assert (steps[x[1:] == 0] == 0).all()
    np.testing.assert_allclose(sums, np.cumsum(x, 0), rtol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_chunks_long_enough_for_the_direct_kernels(dtype):
    x = np.random.default_rng(0).uniform(0.999, 1.001, 120_001).astype(dtype)
    for call in (nd4jops.cumsum, nd4jops.cumprod, lambda x: nd4jops.linear_recurrence(x / 2, x)):
        actual = call(da.from_array(x, 40_001)).compute()
        np.testing.assert_allclose(actual, call(x), rtol=2e-7 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("step", [1, -1])
def test_sums_over_long_chunks_never_decrease(dtype, step):
    rng = np.random.default_rng(1)
    x = (rng.random(LONG) ** 20 * (rng.random(LONG) < 0.6)).astype(dtype)
    x[LONG_CHUNKS[0] - 9 : LONG_CHUNKS[0] + 9] = 0
    sums = nd4jops.cumsum(da.from_array(x, (LONG_CHUNKS,)), reverse=step < 0).compute()[::step]
    x, rises = x[::step], np.diff(sums)
    assert (rises >= 0).all()
    assert (rises[x[1:] == 0] == 0).all()
    np.testing.assert_allclose(sums, np.cumsum(x, dtype="f8"), 1e-7 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("step", [1, -1])
def test_complex_products_over_long_chunks(step):
    x = np.random.default_rng(2).choice([1, 1j, -1, -1j], LONG)
    x[::5000] = 1 + 1j
    actual = nd4jops.cumprod(da.from_array(x, (LONG_CHUNKS,)), reverse=step < 0).compute()
    np.testing.assert_array_equal(actual[::step], np.cumprod(x[::step]))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("step", [1, -1])
def test_recurrences_over_long_chunks(dtype, step):
    rng = np.random.default_rng(3)
    # Factors of size 1 forget nothing, so a wrong carry shows in every later element.
    a = rng.choice([1, -1, 1j] if dtype == "c16" else [1, -1], LONG).astype(dtype)
    x = rng.integers(-3, 4, LONG).astype(dtype)
    h, expected = 5, []
    for factor, term in zip(a[::step].tolist(), x[::step].tolist(), strict=True):
        expected.append(h := factor * h + term)
    lazy = da.from_array(x, (LONG_CHUNKS,))
    actual = nd4jops.linear_recurrence(a, lazy, initial=5, reverse=step < 0).compute()
    np.testing.assert_array_equal(actual[::step], expected)


def test_an_output_is_the_carry_plus_the_chunks_own_scan_rounded_once():
    x = np.random.default_rng(0).standard_normal(9000)
    for dtype in ("f8", "f4", "f2"):
        carry, expected = 0.0, []
        for chunk in np.split(x.astype(dtype), 3):
            expected.append(carry + nd4jops.cumsum(chunk, dtype="f8"))
            carry = expected[-1][-1]
        actual = nd4jops.cumsum(da.from_array(x.astype(dtype), 3000))
        assert_lazy_and_same(actual, np.concatenate(expected).astype(dtype))


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cumsum", [0, 1e308, 1e308, -1e308, 1, 1, 1]),
        ("cumsum", [0, -1e308, 1e308, 1e308, 1, 1, 1]),
        ("cumsum", [1, math.inf, -1e308, -1e308, 1, 1, 1]),
        ("cumprod", [0, 1, 1e200, 1e200, 2, 2, 2]),
        ("cumprod", [1, 1e300, 1e100, 1e-100, 2, 2, 2]),
        ("cumprod", [1, 2.0**900, 2.0**-600, 2.0**-600, 2, 2, 2]),
        ("cumprod", [1, 1e-300, 1e-100, 1e100, 2, 2, 2]),
    ],
)
def test_overflow_and_underflow_happen_where_the_loop_has_them(name, values, size):
    function, x = getattr(nd4jops, name), np.array(values)
    wide = np.repeat(x[:, None], 16, axis=1)
    for array in (x, wide):
        expected = function(array, 0, backend="reference")
        assert_lazy_and_same(function(da.from_array(array, (size, 16)[: array.ndim]), 0), expected)


@pytest.mark.parametrize(
    ("a", "x", "initial"),
    [
        ([2.0] * 300, [-1.0] * 300, 1.0),
        ([2.0**-15] * 300, [0.0] * 300, 2.0**1000),
        ([1.0] * 100 + [2.0**-12] * 100 + [1.0] * 100, [0.0] * 300, 2.0**900),
    ],
)
def test_a_recurrence_is_not_regrouped_where_that_would_lose_it(a, x, initial):
    expected = nd4jops.linear_recurrence(a, x, initial=initial, backend="reference")
    lazy = da.from_array(np.array(x), 100)
    assert_lazy_and_same(nd4jops.linear_recurrence(a, lazy, initial=initial), expected)


@pytest.mark.parametrize("reverse", [False, True])
def test_include_initial(reverse):
    x = np.arange(12.0).reshape(4, 3)
    for axis in (None, 0):
        options = {"include_initial": True, "reverse": reverse}
        expected = nd4jops.cumsum(x, axis, **options)
        assert_lazy_and_same(nd4jops.cumsum(da.from_array(x, 2), axis, **options), expected)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_empty_arrays(axis):
    x = np.zeros((0, 3))
    for call in (
        lambda x: nd4jops.first_index(x, Conditions.isNan(), axis),
        lambda x: nd4jops.index_reduce(NaiveMax(), x, axis=axis),
        lambda x: nd4jops.cummax(x, axis),
        lambda x: nd4jops.cumsum(x, axis, include_initial=True),
        lambda x: nd4jops.linear_recurrence(0.5, x, axis),
        lambda x: nd4jops.scan(fill_forward, x, axis),
    ):
        assert_lazy_and_same(call(da.from_array(x, 2)), call(x))


@pytest.mark.parametrize("case", ["C01", "C02", "C12"])
def test_long_sums_round_once_across_chunks(case):
    x = fault_array(FAULTS[case]["input"]["x"])
    assert nd4jops.cumsum(da.from_array(x, x.size // 7)).compute()[-1] == FAULTS[case]["expected"]


def test_the_first_of_equal_values_wins_across_chunks():
    x = fault_array(FAULTS["N04"]["input"]["x"])
    assert nd4jops.argmax(da.from_array(x, 9999)).compute() == numbers(FAULTS["N04"]["expected"])


def test_nothing_is_computed_until_asked():
    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    x = da.ones((6, 4), chunks=2)
    with dask.config.set(scheduler=refuse):
        results = [
            nd4jops.argmax(x),
            nd4jops.index_reduce(NaiveMax(), x).coords[0],
            nd4jops.cummax(x).value,
            nd4jops.cumsum(x, 0, resets=x > 1),
            nd4jops.linear_recurrence(0.5, x),
            nd4jops.scan(fill_forward, x),
            nd4jops.scan_associative(np.maximum, x, validate_args=True),
        ]
        for result in results:
            with pytest.raises(AssertionError, match="computed"):
                result.compute()


def test_calls_that_differ_in_an_option_do_not_share_tasks():
    x = da.from_array(np.array([1.0, 3.0, 3.0, 2.0]), 2)
    results = [nd4jops.argmax(x, ties=ties) for ties in ("first", "last")]
    results += [nd4jops.first_index(x, Conditions.equals(value)) for value in (1, 2)]
    results += [nd4jops.index_reduce(Above(margin), x).index for margin in (0.5, 5.0)]
    assert dask.compute(*results) == (1, 2, 0, 3, 1, 0)
    assert nd4jops.cumsum(x).name == nd4jops.cumsum(x).name


def test_an_unlawful_function_warns_when_called_and_runs_in_order():
    x = np.array([4, -9, 3, -1, 5])
    with pytest.warns(nd4jops.Nd4jOpsWarning, match="one compiled loop"):
        lazy = nd4jops.scan(lambda s, x: max(0, s + x), da.from_array(x, 2))
    assert lazy.compute().tolist() == FAULTS["R02"]["expected"]


def test_bad_input():
    x = da.arange(6.0, chunks=2)
    with pytest.raises(ValueError, match=r"argmax: x has chunks of unknown size.*compute_chunk_s"):
        nd4jops.argmax(x[x > 1])
    with pytest.raises(ValueError, match="resets has chunks of unknown size"):
        nd4jops.cumsum(x, resets=x[x > 1] > 2)
    with pytest.raises(TypeError, match="Dask Delayed"):
        nd4jops.cumsum(dask.delayed(np.ones)(3))
    with pytest.raises(TypeError, match="elements of type <U1"):
        nd4jops.argmax(da.from_array(np.array(["a", "b"])))
    with pytest.raises(ValueError, match="out="):
        nd4jops.cumsum(x, out=np.empty(6))
    with pytest.raises(TypeError, match="masked elements"):
        nd4jops.argmax(da.ma.masked_greater(x, 3)).compute()


def test_a_ragged_chunk_summed_by_several_threads_passes_on_the_right_carry():
    x = np.ones(2 * 300_007, np.float32)
    result = nd4jops.cumsum(da.from_array(x, chunks=300_007), threads=2).compute()
    assert np.array_equal(result, np.arange(1, len(x) + 1))
