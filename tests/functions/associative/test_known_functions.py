"""Functions that go to the kernels give what the general path gives, but for accuracy."""

import itertools
import math
import operator

import numpy as np
import pytest
from hypothesis import given, strategies as st

from nd4jops import scan_associative
from tests import strategies
from tests.hard_use.support import IS_SOAK
from tests.memory import peak_memory
from tests.strategies import BFLOAT16, assert_same

RARER_TYPES = ["f4", BFLOAT16, "i1", "u8", ">f4", "g"] if IS_SOAK else []
DTYPES = [np.dtype(name) for name in ("f8", "i8", "?", "c8", *RARER_TYPES)]
EXACT = [np.maximum, np.minimum, np.fmax, np.fmin, operator.and_, np.bitwise_or, operator.xor]
EXACT += [np.logical_and, np.logical_or, np.logical_xor]


def assert_as_the_general_path(fn, x, **options):
    with np.errstate(all="ignore"):
        try:
            expected = scan_associative(lambda a, b: fn(a, b), x, **options)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)):
                scan_associative(fn, x, **options)
        else:
            assert_same(scan_associative(fn, x, **options), expected)


def draw_options(data, ndim):
    return {"axis": data.draw(st.integers(-ndim, ndim - 1)), "reverse": data.draw(st.booleans())}


@pytest.mark.hard_use
@pytest.mark.parametrize("functions", [EXACT[:4], EXACT[4:]])
@given(st.data(), st.sampled_from(DTYPES))
def test_operators_that_never_round(functions, data, dtype):
    x = data.draw(strategies.arrays(dtype, data.draw(strategies.shapes().filter(len))))
    if dtype.kind == "c":  # NumPy's choice among complex NaNs depends on the grouping.
        x = np.nan_to_num(x)
    fn = data.draw(st.sampled_from(functions))
    assert_as_the_general_path(fn, x, **draw_options(data, x.ndim))


@pytest.mark.hard_use
@given(st.data(), st.sampled_from(DTYPES), st.sampled_from([operator.add, np.multiply]))
def test_sums_and_products(data, dtype, fn):
    values = None if dtype.kind in "biu" else [0, 1, -1, math.nan, 1j if dtype.kind == "c" else 1]
    shape = data.draw(strategies.shapes(most=200).filter(len))
    x = data.draw(strategies.arrays(dtype, shape, values))
    assert_as_the_general_path(fn, x, **draw_options(data, x.ndim))


@pytest.mark.parametrize("fn", [np.maximum, np.fmin, np.bitwise_xor])
def test_threads_do_not_change_the_answer(fn):
    x = np.random.default_rng(0).standard_normal(400_000).cumsum()
    x[300_000] = math.nan
    x = x.view(np.uint64) if fn is np.bitwise_xor else x
    assert_same(scan_associative(fn, x, threads=3), fn.accumulate(x))


@given(
    st.data(), st.sampled_from([("i1", 2), ("f4", 2), ("f8", 3), ("c16", 2), ("?", 2), ("f8", 9)])
)
def test_matrix_products(data, case):
    """Signed permutations neither commute nor round."""
    (dtype, size), rng = case, np.random.default_rng(data.draw(st.integers(0, 99)))
    batch = data.draw(strategies.shapes(most=700).filter(len))
    signs = rng.choice([1, 1j, -1] if dtype == "c16" else [1, -1], (*batch, size, 1))
    x = np.eye(size)[rng.random((*batch, size)).argsort()] * signs
    x = rng.integers(-99, 99, x.shape) if dtype == "i1" else x
    x = data.draw(strategies.laid_out(x.astype(dtype)))
    axis, reverse = data.draw(st.integers(0, len(batch) - 1)), data.draw(st.booleans())
    assert_as_the_general_path(np.matmul, x, axis=axis, reverse=reverse)


@pytest.mark.parametrize("size", [2, 3])
def test_a_long_product_crosses_blocks_and_pieces(size):
    x = np.eye(size)[np.random.default_rng(0).random((150_001, size)).argsort()]
    assert_as_the_general_path(operator.matmul, x, threads=2)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_long_product_holds_an_unstable_fixed_point(dtype):
    """Every step of the loop is exact here, and any other grouping rounds and then explodes."""
    x = np.tile(np.array([[1 + 2**-5, 0], [-(2**-5), 1]], dtype), (70_000, 1, 1))
    x[0] = [[1, 1], [0, 0]]
    assert (scan_associative(np.matmul, x, threads=2) == x[0]).all()


def test_the_first_matrix_is_kept_as_it_is():
    assert_as_the_general_path(np.matmul, np.array([[[math.inf, 1], [1, 1]], [[1, 1], [1, 2]]]))


@pytest.mark.parametrize("shape", [(5,), (5, 2), (5, 2, 3), (0, 2, 2)])
def test_matmul_on_what_is_not_a_batch_of_square_matrices(shape):
    assert_as_the_general_path(np.matmul, np.ones(shape))


def test_kernels_round_once():
    assert scan_associative(np.add, np.ones(3001, np.float16))[-2] == 3000
    angles = np.random.default_rng(0).random(2000)
    rotations = np.moveaxis(
        [[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]], 2, 0
    )
    rotations = rotations.astype(np.float32)
    exact = list(itertools.accumulate(rotations.astype(np.float64), np.matmul))
    assert np.abs(scan_associative(np.matmul, rotations) - exact).max() < 2**-24


def test_logaddexp():
    x = np.array([-math.inf, -math.inf, -800, 900, 900, math.inf, 0])
    np.testing.assert_allclose(scan_associative(np.logaddexp, x), np.logaddexp.accumulate(x))


@pytest.mark.parametrize("fn", [operator.add, np.multiply, np.maximum, np.matmul])
def test_kernels_need_no_memory_beyond_the_result(fn):
    x = np.zeros((2**19, 2, 2), np.float32)
    peak = peak_memory(lambda: scan_associative(fn, x))
    assert x.nbytes <= peak < 1.1 * x.nbytes
