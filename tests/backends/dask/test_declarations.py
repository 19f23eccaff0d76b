"""Chunks that are not what their array declares, which Dask itself never checks."""

import dask
import dask.array as da
import numpy as np
import pytest

import nd4jops
from tests.backends.dask.chunking import assert_lazy_and_same
from tests.backends.dask.every_op import EVERY_OP, KEEPERS, SEARCHES, SUMS, X

pytestmark = pytest.mark.usefixtures("small_graphs")


def declared_as(dtype, x):
    return da.from_array(x, (2, 3)).map_blocks(np.asarray, meta=np.empty((0, 0), dtype))


@pytest.mark.parametrize("name", SUMS | KEEPERS)
def test_floats_declared_as_integers_are_refused(name):
    with pytest.raises(nd4jops.Nd4jOpsError, match=r'float64, .* declares int64.*dtype="float64"'):
        dask.compute(EVERY_OP[name](declared_as("i8", X + 0.5)))


@pytest.mark.parametrize("name", SEARCHES)
def test_indices_do_not_depend_on_the_declared_type(name):
    assert_lazy_and_same(SEARCHES[name](declared_as("i8", X / 16)), SEARCHES[name](X / 16))


@pytest.mark.parametrize("name", EVERY_OP)
def test_chunks_of_a_narrower_type_give_results_of_the_declared_one(name):
    assert_lazy_and_same(EVERY_OP[name](declared_as("f8", X.astype("f4"))), EVERY_OP[name](X))


def test_a_sum_takes_any_chunks_that_its_accumulator_holds():
    expected = np.cumsum(X / 7, 0).astype("f4")
    assert_lazy_and_same(nd4jops.cumsum(declared_as("f4", X / 7), 0), expected)


def test_a_second_input_is_checked_too():
    with pytest.raises(TypeError, match=r"complex128, .* declares float64"):
        nd4jops.linear_recurrence(declared_as("f8", X * 1j), X).compute()


@pytest.mark.parametrize("call", [nd4jops.argmax, nd4jops.cumsum])
def test_chunks_of_another_length_are_refused(call):
    shorter = da.arange(6.0, chunks=3).map_blocks(np.diff, meta=np.empty(0))
    with pytest.raises(ValueError, match=r"shape \(2,\), but its Dask array declares \(3,\)"):
        call(shorter).compute()
