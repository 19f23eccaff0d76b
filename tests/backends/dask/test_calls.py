"""Calls on Dask arrays are lazy, keep their tasks apart, and refuse bad input."""

import dask
import dask.array as da
import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from tests.backends.dask.chunking import assert_lazy_and_same
from tests.backends.dask.ops import Above, NaiveMax, fill_forward

pytestmark = pytest.mark.usefixtures("small_graphs")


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
    with pytest.raises(TypeError, match="masked elements"):  # The array does not declare its mask.
        nd4jops.argmax(x.map_blocks(np.ma.masked_greater, 3, meta=x._meta)).compute()
