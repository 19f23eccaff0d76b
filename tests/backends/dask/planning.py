"""Every op with `array.query-planning` on. The argument is the address of a cluster."""

import sys

import dask
import dask.array as da
import numpy as np
from distributed import Client

import nd4jops
from tests.backends.dask.chunking import assert_lazy_and_same
from tests.backends.dask.every_op import X, every_result
from tests.backends.dask.ops import NaiveMax


def check(x, given):
    assert_lazy_and_same(tuple(every_result(x)), tuple(every_result(given)))


def main(address):
    assert da.Array is not da.core.Array
    with dask.config.set(scheduler="synchronous"):
        # Planning renames a rechunked array, and one chunk is empty.
        check(da.from_array(X, 3).rechunk(((2, 0, 4), (3, 1))), X)
        codes = np.arange(len(X)) % 2
        by_group = nd4jops.argmax(da.from_array(X, 2), 0, groups=da.from_array(codes, 4))
        assert np.array_equal(by_group.compute(), nd4jops.argmax(X, 0, groups=codes))
        chained = nd4jops.cumsum(nd4jops.cummax(da.from_array(X, 2), 0).value + 1, 1).persist()
        assert_lazy_and_same(chained[1:], np.cumsum(np.maximum.accumulate(X) + 1, 1)[1:])
    with Client(address):
        check(da.from_array(X, (2, 3)), X)
        gaps = np.arange(12.0)
        gaps[4] = np.nan  # It makes a guess wrong, so that a worker builds a second graph.
        held = (da.from_array(gaps, 4) + 0).persist()
        assert nd4jops.index_reduce(NaiveMax(), held[:8]).index.compute() == 7


if __name__ == "__main__":
    main(sys.argv[1])
