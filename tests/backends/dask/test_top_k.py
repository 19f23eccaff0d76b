import dask.array as da
import numpy as np
from hypothesis import given, strategies as st

from nd4jops import top_k
from nd4jops._backends.dask import top
from tests.backends.dask.chunking import assert_lazy_and_same, draw_case, draw_flags
from tests.inputs.test_top_k import RULES


@given(st.data())
def test_chunks_do_not_change_the_answer(data):
    x, lazy, axis = draw_case(data, np.dtype(data.draw(st.sampled_from(["f8", "i1", "g"]))))
    k, options = data.draw(st.integers(0, 9)), data.draw(RULES) | draw_flags(data, x.shape, "where")
    expected = top_k(x, k, axis, backend="reference", **options)
    assert_lazy_and_same(top_k(lazy, k, axis, **options), expected)


def test_no_merge_holds_more_than_a_chunk(monkeypatch):
    sizes, merged = [], top.merged

    def counting(op, k, parts, threads):
        sizes.append(sum(values.size for values, _ in parts))
        return merged(op, k, parts, threads)

    monkeypatch.setattr(top, "merged", counting)
    index = top_k(da.arange(2000.0, chunks=100), 30).index.compute(scheduler="sync")
    assert index.tolist() == list(range(1999, 1969, -1))
    assert max(sizes) <= 100
