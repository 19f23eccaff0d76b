import numpy as np
import pytest

from nd4jops import Nd4jOpsWarning, top_k
from nd4jops._errors import UnsupportedError
from nd4jops._nd4j import faults
from tests.strategies import assert_same


@pytest.mark.parametrize("axis", [-1, 0, None, (0, 2)])
def test_distinct_elements_give_our_answer(axis):
    x = np.random.default_rng(0).permutation(60).reshape(3, 4, 5).astype("f4")[::-1]
    for theirs, ours in zip(top_k(x, 3, axis, backend="jvm"), top_k(x, 3, axis), strict=True):
        assert_same(theirs, ours)


def test_ties_give_nd4js_answer_with_a_warning(monkeypatch):
    monkeypatch.setattr(faults, "_warned", set())
    x = np.array([1.0, 3, 3, 2, 3])
    with pytest.warns(Nd4jOpsWarning, match="top-k-ties"):
        assert top_k(x, 2, backend="jvm").index.tolist() == [4, 3]


@pytest.mark.parametrize(
    "options",
    [
        {"backend": "jvm:0.9.1"},
        {"largest": False},
        {"ties": "last"},
        {"where": [True, False]},
        {"k": 3},
        {"x": [1.0, np.nan]},
        {"x": [True, False]},
    ],
    ids=str,
)
def test_what_nd4j_lacks_is_refused(options):
    with pytest.raises(UnsupportedError, match=r"top_k: the jvm.* cannot run"):
        top_k(**{"x": [1.0, 2.0], "k": 1, "backend": "jvm", **options})
