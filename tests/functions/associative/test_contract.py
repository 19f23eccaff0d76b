"""The general path: structures, call counts, validation and bad input."""

import collections
import dataclasses
import functools
import itertools
import math
import operator

import numpy as np
import optree
import pytest
from hypothesis import given, strategies as st

from nd4jops import Nd4jOpsError, scan_associative
from tests.memory import peak_memory
from tests.recordings import FAULTS, fault_array
from tests.strategies import BFLOAT16, assert_same

Affine = collections.namedtuple("Affine", "scale shift")


def add(a, b):
    return a + b


def matmul(a, b):
    return a @ b


def compose(f, g):
    return g[0] * f[0], g[0] * f[1] + g[1]


def test_tfp_example_of_partial_sums():
    assert scan_associative(operator.add, np.arange(0, 4)).tolist() == [0, 1, 3, 6]


@pytest.mark.parametrize("fn", [np.matmul, matmul])
def test_tfp_example_of_matrix_products(fn):
    matrices = np.random.default_rng(0).standard_normal((100, 2, 2))
    expected = np.array(list(itertools.accumulate(matrices, np.matmul)))
    sizes = np.abs(expected).max(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(scan_associative(fn, matrices) / sizes, expected / sizes, atol=1e-9)


@pytest.mark.parametrize("fn", [np.matmul, matmul])
@pytest.mark.parametrize("backend", [None, "reference"])
def test_s02_operand_order_in_reverse(fn, backend):
    case = FAULTS["S02"]
    result = scan_associative(fn, fault_array(case["input"]["x"]), reverse=True, backend=backend)
    assert result.tolist() == case["expected"]


@pytest.mark.parametrize("fn", [operator.add, add])
@pytest.mark.parametrize("validate", [False, True])
def test_s06_too_few_levels(fn, validate):
    case = FAULTS["S06"]
    x, levels = fault_array(case["input"]["x"]), case["input"]["max_num_levels"]
    assert scan_associative(fn, x[:7], levels, 0, validate).tolist() == case["expected"]["len7"]
    with pytest.raises(ValueError, match=r"elems has length 8.*at most 7.*max_num_levels=3"):
        scan_associative(fn, x, levels, 0, validate)


@pytest.mark.parametrize("reverse", [False, True])
def test_every_length_in_few_calls_with_operands_in_order(reverse):
    for length in [*range(70), 127, 128, 129, 1000]:
        batches = []

        def join(a, b, batches=batches):
            batches.append(len(a))
            return a + b

        words = np.array([f"{i}," for i in range(length)], object)
        step = -1 if reverse else 1
        expected = list(itertools.accumulate(words[::step]))[::step]
        assert scan_associative(join, words, reverse=reverse).tolist() == expected
        assert len(batches) <= 2 * math.ceil(math.log2(max(length, 1)))
        assert sum(batches) <= max(2 * length - 2, 0)
        assert 0 not in batches


@pytest.mark.parametrize("length", [0, 1])
def test_a_short_scan_makes_no_call_and_a_new_array(length):
    x = np.ones((length, 3), ">f4")
    result = scan_associative(lambda a, b: 1 / 0, x, validate_args=True)
    assert_same(result, x.astype("f4"))
    assert not np.shares_memory(result, x)


@given(st.integers(0, 20), st.sampled_from([0, 1, -1, -2]), st.booleans())
def test_an_axis_counts_in_each_leaf_and_the_batch_stays_there(length, axis, reverse):
    def leaf(shape, dtype):
        shape[axis] = length
        return np.arange(math.prod(shape)).reshape(shape).astype(dtype)

    elems = {"small": leaf([2, 3], "i1"), "deep": [leaf([3, 2, 4], "f8"), None]}

    def fn(a, b):
        assert np.delete(a["small"].shape, axis) == np.delete(elems["small"].shape, axis)
        return optree.tree_map(operator.add, a, b)

    def expected(x):
        flip = (lambda x: np.flip(x, axis)) if reverse else np.asarray
        return flip(np.cumsum(flip(x), axis, x.dtype))

    for backend in (None, "reference"):
        result = scan_associative(fn, elems, axis=axis, reverse=reverse, backend=backend)
        assert list(result) == ["small", "deep"]
        assert result["deep"][1] is None
        assert_same(result["small"], expected(elems["small"]))
        assert_same(result["deep"][0], expected(elems["deep"][0]))
        assert min(result["small"].strides) >= 0


@pytest.mark.parametrize("container", [tuple, list, Affine._make])
def test_fn_may_return_any_sequence_for_a_sequence(container):
    elems = container([np.full(3, 2), np.ones(3, int)])
    result = scan_associative(compose, elems)
    assert type(result) is type(elems)
    assert result[1].tolist() == [1, 3, 7]


def test_dict_results_are_matched_by_key():
    elems = collections.OrderedDict(b=np.ones(3), a=np.full(3, 2.0))
    result = scan_associative(lambda x, y: {"a": x["a"] * y["a"], "b": x["b"] + y["b"]}, elems)
    assert (result["a"].tolist(), result["b"].tolist()) == ([2, 4, 8], [1, 2, 3])


@pytest.mark.parametrize(
    "decorate",
    [
        dataclasses.dataclass(frozen=True),
        optree.dataclasses.dataclass(namespace="someone-else"),
    ],
)
def test_dataclasses(decorate):
    @decorate
    class Running:
        total: np.ndarray
        extremes: tuple
        unit: str = "m"

    def fn(a, b):
        assert a.unit == "km"
        return Running(a.total + b.total, (np.maximum(a.extremes[0], b.extremes[0]),))

    x = np.array([1, 3, 2])
    result = scan_associative(fn, Running(x, (x,), "km"))
    assert (result.total.tolist(), result.extremes[0].tolist()) == ([1, 4, 6], [1, 3, 3])
    assert result.unit == "km"
    with pytest.raises(ValueError, match=r"elems\.extremes\[0\] has length 2"):
        scan_associative(fn, Running(x, (x[:2],)))


def test_a_class_registered_with_optree():
    class Box:
        def __init__(self, array):
            self.array = array

    optree.register_pytree_node(
        Box, lambda box: ([box.array], None), lambda _, leaves: Box(*leaves), namespace="nd4jops"
    )
    result = scan_associative(lambda a, b: Box(a.array + b.array), Box(np.ones(3)))
    assert result.array.tolist() == [1, 2, 3]


def test_a_plain_list_of_numbers_is_one_array():
    assert scan_associative(lambda a, b: a ^ b, [np.True_, np.True_]).tolist() == [True, False]
    assert scan_associative(add, [1, 2, 3]).tolist() == [1, 3, 6]


def test_the_type_is_kept():
    wide = scan_associative(lambda a, b: a.astype(int) + b, np.full(3, 100, np.uint8))
    assert_same(wide, np.array([100, 200, 44], np.uint8))
    halves = scan_associative(lambda a, b: a.astype(float) + b, np.ones(3, BFLOAT16))
    assert_same(halves, np.array([1, 2, 3], BFLOAT16))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("shape", [2**18, 2**18 - 1, (200, 5000)])
def test_memory_stays_within_three_times_the_input_result_included(shape, reverse):
    x = np.ones(shape)
    for fn, elems, size in ((add, x, x.nbytes), (compose, (x, x.copy()), 2 * x.nbytes)):
        call = functools.partial(scan_associative, fn, elems, reverse=reverse, validate_args=True)
        assert size <= peak_memory(call) <= 3 * size


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", BFLOAT16, "c8", "i8"])
def test_validation_allows_for_rounding_and_no_more(dtype):
    rng = np.random.default_rng(1)
    x = (rng.standard_normal(3000) * 10).astype(dtype)
    matrices = np.linalg.qr(rng.standard_normal((500, 3, 3)))[0].astype(dtype)
    for fn, elems in ((add, x), (matmul, matrices)):
        assert_same(scan_associative(fn, elems, validate_args=True), scan_associative(fn, elems))
    with pytest.raises(ValueError, match=r"fn of 'gap' is not associative.* in elems\[1\]"):
        scan_associative(lambda a, b: (a[0], a[1] - b[1]), (x, x), validate_args=True, name="gap")


def test_validation_passes_over_overflow_and_nan():
    x = np.array([1e308, 1e308, -1e308, math.nan, 1, 2])
    with np.errstate(all="ignore"):
        assert scan_associative(add, x, validate_args=True)[0] == 1e308


@pytest.mark.parametrize("reverse", [False, True])
def test_validation_joins_only_neighbours(reverse):
    def extend(a, b):
        assert (b[0] - a[1] == (-1 if reverse else 1)).all()
        return a[0], b[1]

    positions = np.arange(2000)
    result = scan_associative(extend, (positions, positions), validate_args=True, reverse=reverse)
    assert_same(result[1], positions)


def divides_by_zero(a, b):
    return 1 // 0


def adds_in_place(a, b):
    a += b
    return a


X = np.arange(6)


@pytest.mark.parametrize(
    ("fn", "elems", "options", "error", "message"),
    [
        (add, {"a": X, "b": [X[:5]]}, {}, ValueError, r"elems\['b'\]\[0\] has length 5.*has 6"),
        (lambda a, b: a[0], (X, X), {}, TypeError, r"returned result, .*result\[0\], result\[1\]"),
        (lambda a, b: {"y": a["x"]}, {"x": X}, {}, TypeError, r"result\['y'\].*result\['x'\]"),
        (lambda a, b: None, X, {}, TypeError, "returned no array"),
        (lambda a, b: (a[0], b[1].sum()), (X, X), {}, ValueError, r"shape \(\) for elems\[1\]"),
        (lambda a, b: a / 2, X, {}, TypeError, "float64 for elems, which is int64"),
        (lambda a, b: "text", X, {}, TypeError, "the result of fn for elems has elements of type"),
        (divides_by_zero, X, {}, ValueError, r"ZeroDivisionError at .*py, line \d+ \(`return 1 //"),
        (lambda a, b: a if a > b else b, X, {}, ValueError, "single elements, use scan"),
        (lambda a: a, X, {}, TypeError, "must take two batches"),
        (adds_in_place, X, {}, ValueError, "must not change its arguments"),
        (X, add, {}, TypeError, "Pass a function"),
        (add, (), {}, ValueError, "holds no array"),
        (add, [[1, 2], [3, 4]], {}, np.exceptions.AxisError, r"elems\[0\]\[0\].*np.array"),
        (add, (X.reshape(2, 3), X), {"axis": 1}, np.exceptions.AxisError, r"elems\[1\].*no axis 1"),
        (add, X, {"axis": None}, TypeError, "axis is None"),
        (add, X, {"max_num_levels": True}, TypeError, "reverse=True"),
        (add, X, {"max_num_levels": np.False_}, TypeError, "reverse=False"),
        (add, X, {"max_num_levels": 2.0}, TypeError, "max_num_levels is 2.0"),
        (add, X, {"max_num_levels": -1}, ValueError, "0 or more"),
        (add, X, {"validate_args": "yes"}, TypeError, "validate_args"),
        (add, X, {"name": 3}, TypeError, "name is 3"),
        (add, X, {"threads": 0}, ValueError, "threads is 0"),
        (add, np.ma.masked_less(X, 2), {}, TypeError, "masked elements"),
    ],
)
def test_bad_input(fn, elems, options, error, message):
    with pytest.raises(error, match=f"^scan_associative: .*{message}") as caught:
        scan_associative(fn, elems, **options)
    assert isinstance(caught.value, Nd4jOpsError)
    assert X.tolist() == [0, 1, 2, 3, 4, 5]
