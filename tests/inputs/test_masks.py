"""`where=` and masked arrays, against NumPy's own rules."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from tests import strategies as draws
from tests.strategies import assert_same


def draw_masked(data, dtype):
    x = data.draw(draws.arrays(np.dtype(dtype), data.draw(draws.shapes(300)), [-3, 0, 1, 2, 7]))
    hidden = data.draw(draws.arrays(np.dtype(bool), x.shape))
    axis = data.draw(st.sampled_from([None, *range(x.ndim)]))
    return np.ma.array(x, mask=hidden), axis


def assert_same_masked(actual, expected):
    assert_same(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    assert_same(actual.filled(0), expected.filled(0))


@given(st.data(), st.sampled_from(["f8", "i8"]))
def test_masked_arrays_agree_with_numpy(data, dtype):
    x, axis = draw_masked(data, dtype)
    is_empty = np.ma.getmaskarray(x).all(axis)
    assert_same(nd4jops.argmax(x, axis), np.where(is_empty, -1, x.argmax(axis)))
    assert_same(nd4jops.argminmax(x, axis)[0], np.where(is_empty, -1, x.argmin(axis)))
    assert_same_masked(nd4jops.cumsum(x, axis), x.cumsum(axis))


@given(st.data())
def test_a_scan_with_a_mask_is_the_scan_of_what_it_keeps(data):
    x = data.draw(draws.arrays(np.dtype("f8"), (data.draw(st.integers(1, 200)),), [-2, 0, 1, 2]))
    where = data.draw(draws.arrays(np.dtype(bool), x.shape))
    for scan in (nd4jops.cumsum, nd4jops.cumprod, lambda x, **k: nd4jops.cummin(x, **k).value):
        assert_same(scan(x, where=where)[where], scan(x[where]))
    recurrence = nd4jops.linear_recurrence(-1, x, where=where, initial=2)
    assert_same(recurrence[where], nd4jops.linear_recurrence(-1, x[where], initial=2))


def test_a_masked_element_never_wins_over_an_infinity():
    assert nd4jops.argmin(np.ma.array([4, 5, np.inf], mask=[1, 1, 0])) == 2


@pytest.mark.parametrize("lowest", [False, np.uint8(0), np.int64(-(2**63)), -np.inf, np.nan])
def test_the_lowest_value_wins_where_it_is_all_that_counts(lowest):
    x, where = np.full((2, 3), lowest), np.array([[False, True, True], [False] * 3])
    assert nd4jops.argmax(x, 1, where=where).tolist() == [1, -1]
    assert nd4jops.argmax(x, 1, where=where, ties="last").tolist() == [2, -1]
    assert nd4jops.cummax(x, 1, where=where).index.tolist() == [[-1, 1, 1], [-1] * 3]


def test_gaps_in_a_mask_count_as_false():
    x = np.ma.array([9, 5, 7], mask=[1, 0, 0])
    assert nd4jops.argmax(x.data, where=x > 0) == 2
    assert nd4jops.argmax(x, where=[True, True, False]) == 1


def test_every_masked_input_hides_its_elements():
    x, hidden = np.array([1.0, 8.0, 2.0]), [False, True, False]
    result = nd4jops.linear_recurrence(np.ma.array([2, 2, 2], mask=hidden), x)
    assert result.tolist() == [1, None, 4]

    @nd4jops.index_op
    def widest(best, best_index, x, y, index):
        return index if best_index < 0 or x - y > 5 else best_index

    assert nd4jops.index_reduce(widest, x, 0 * x).index == 1
    assert nd4jops.index_reduce(widest, x, np.ma.array(0 * x, mask=hidden)).index == 0


@pytest.mark.parametrize("lazy", [False, True])
def test_the_mask_follows_the_shape_of_a_scan(lazy):
    x = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]])
    x = da.from_array(x, 1, asarray=False) if lazy else x

    def listed(result):
        return (result.compute() if lazy else result).tolist()

    assert listed(nd4jops.argmax(x, 1)) == [0, 1]
    assert listed(nd4jops.cumsum(x)) == [1, None, 4, 8]
    assert listed(nd4jops.cumsum(x, 1, include_initial=True)) == [[0, 1, None], [0, 3, 7]]
    assert listed(nd4jops.cumsum(x, include_initial=True, reverse=True)) == [8, None, 7, 4, 0]
    assert list(map(listed, nd4jops.cummax(x))) == [[1, None, 3, 4], [0, None, 2, 3]]


def test_a_masked_array_is_scanned_in_place():
    x = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert nd4jops.cumsum(x, out=x) is x
    assert x.tolist() == [1, None, 4]


def test_a_plain_out_is_returned_as_it_is():
    x, values, indices = np.ma.array([1, 2, 3], mask=[0, 1, 0]), np.empty(3, int), np.empty(3, int)
    assert nd4jops.cummax(x, out=(values, indices)).index is indices
    assert nd4jops.linear_recurrence(1, x, out=values) is nd4jops.cumsum(x, out=values) is values
    assert values.tolist() == [1, 1, 4]


@pytest.mark.parametrize("backend", [None, "reference"])
def test_a_users_scan_never_reads_masked_chunks_as_data(backend):
    x = da.ma.masked_equal(da.arange(3), 1)
    with pytest.raises(TypeError, match="masked elements"):
        np.asarray(nd4jops.scan_associative(np.add, x, backend=backend))


def test_an_op_is_never_called_on_what_is_left_out():
    @nd4jops.index_op
    def refuses_negatives(best, best_index, x, index):
        if x < 0:
            raise ValueError("negative")
        return index if x > best else best_index

    x = np.array([1.0, -1.0, 3.0, 2.0])
    assert nd4jops.index_reduce(refuses_negatives, x, where=x > 0).index == 2
    with pytest.raises(ValueError, match="negative"):
        nd4jops.index_scan(refuses_negatives, x, resets=x == 2)


def test_a_nan_stays_within_its_segment():
    x, resets = np.array([np.nan, 1, 1, 1]), [False, False, True, False]
    assert_same(nd4jops.linear_recurrence(2, x, initial=3, resets=resets), [np.nan, np.nan, 7, 15])
    assert nd4jops.cummax(x, resets=resets).index.tolist() == [0, 0, 2, 2]


def test_scans_write_to_mapped_files_and_over_their_inputs(tmp_path):
    x = np.array([[2.0, 1.0], [5.0, 0.0]])
    out = [np.memmap(tmp_path / kind, kind, "w+", shape=4) for kind in ("f8", "i8")]
    result = nd4jops.cummax(x, out=out)
    assert (result.value is out[0], result.index is out[1]) == (True, True)
    assert np.fromfile(tmp_path / "i8", "i8").tolist() == [0, 0, 2, 2]
    assert result.coords[0].tolist() == [0, 0, 1, 1]
    assert nd4jops.linear_recurrence(x, x, out=x[::-1]).tolist() == [[2, 1], [15, 0]]


def test_the_classes_leave_masked_elements_out():
    x, run = np.ma.masked_equal([[1, 9, 2], [9, 3, 7]], 9), nd4jops.Nd4j.getExecutioner().exec
    assert run(nd4jops.IMax(x)).getInt(0) == 5
    assert run(nd4jops.IMax(x, n=5)) == 4
    assert run(nd4jops.IMax(x).opForDimension(0, 1)) == 2
    assert run(nd4jops.CumSum(x, 1))[0].tolist() == [[1, None, 3], [None, 3, 10]]
