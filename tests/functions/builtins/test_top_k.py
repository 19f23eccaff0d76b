import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

import nd4jops
from nd4jops import Nd4jOpsError, top_k
from nd4jops._engine.search import plan
from nd4jops._functions.top import top_of
from nd4jops._ops.records import Extremum
from nd4jops._slices import Split
from tests import strategies as draws
from tests.hard_use.support import soak_except
from tests.memory import peak_memory
from tests.strategies import DATES, DTYPES, SWAPPED, assert_same

OPS = st.builds(Extremum, st.booleans(), st.just(False), st.booleans(), st.booleans())
KS = st.integers(0, 12) | st.sampled_from([40, 41, 300])


def assert_same_pair(actual, expected):
    assert_same(actual.index, expected.index)
    assert_same(actual.value, expected.value)


@given(st.data())
def test_the_plain_loop_is_rounds_of_argmax(data):
    x = data.draw(draws.arrays(np.dtype("f8"), data.draw(draws.shapes(60)) or (1,)))
    op, left = data.draw(OPS), np.ones(x.shape, bool)
    rules = {"nan": "skip" if op.skip_nan else "propagate", "ties": "last" if op.last else "first"}
    found = top_k(x, 5, 0, largest=op.largest, backend="reference", **rules)
    search = nd4jops.argmax if op.largest else nd4jops.argmin
    for index in found.index:
        assert_same(index, search(x, 0, where=left, backend="reference", **rules))
        left &= np.indices(x.shape)[0] != index


@pytest.mark.parametrize(
    "dtype", soak_except([*map(np.dtype, ("f4", "i1", "g"))], [*DTYPES, *SWAPPED, DATES]), ids=str
)
@settings(max_examples=settings.default.max_examples // 2)
@given(st.data())
def test_kernels_agree_with_the_plain_loop(dtype, data):
    x = data.draw(draws.arrays(dtype, data.draw(draws.shapes(2000, least_extent=0))))
    call = data.draw(OPS), x, data.draw(KS), data.draw(draws.axes(x.ndim))
    assume(call[2] * np.prod(np.maximum(x.shape, 1)) <= 2**24)  # More padding is refused.
    where = data.draw(draws.flags(x))
    actual = top_of(*call, *data.draw(draws.routes(x.size)), where)
    assert_same_pair(actual, top_of(*call, "reference", Split(), where))


ORDERS = {
    "random": lambda rng, n: rng.standard_normal(n),
    "rising with ties": lambda rng, n: np.sort(rng.integers(0, n // 3 + 1, n)),
    "falling": lambda rng, n: -np.arange(n),
    "a walk": lambda rng, n: rng.standard_normal(n).cumsum(),
    "periodic": lambda rng, n: np.arange(n) * (np.arange(n) % 16 == 0),
    "few values": lambda rng, n: rng.choice([-np.inf, -0.0, 0.0, 1, np.nan], n),
    "a cluster and outliers": lambda rng, n: np.r_[-1e30, 1 + rng.random(n) / 1e4, 1e30],
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("scratch", [plan.SCRATCH_BYTES, 0])
def test_any_k_of_long_slices(order, scratch, monkeypatch):
    """With no scratch to speak of, they are dealt into the results as huge ones are."""
    monkeypatch.setattr(plan, "SCRATCH_BYTES", scratch)
    monkeypatch.setattr("nd4jops._engine.calls.plan_search", plan.plan_search.__wrapped__)
    rng = np.random.default_rng(0)
    for dtype, n, threads in ("f4", 300, 1), ("f8", 3000, 1), ("f4", 140_000, 3):
        x = ORDERS[order](rng, n + bool(scratch)).astype(dtype)
        for k in 3, 60, n // 3, n + 5:
            op = Extremum(*map(bool, rng.integers(2, size=4) * [1, 0, 1, 1]))
            where = rng.random(len(x)) < 0.9 if rng.integers(2) else None
            index = np.flatnonzero(((x == x) | (not op.skip_nan)) & (where is None or where))
            index = index[::-1] if op.last else index
            index = index[np.lexsort(((-x if op.largest else x)[index], (x == x)[index]))][:k]
            # A list for an axis keeps the call from being remembered.
            found = top_of(op, x, k, [0], None, Split(threads), where)
            assert_same(found.index, np.r_[index, np.full(k - len(index), -1)])
            assert found.value[: len(index)].tobytes() == x[index].tobytes()


@pytest.mark.parametrize("shape", [(300, 37), (20_000, 3), (17_000, 20)])
def test_slices_that_share_cache_lines(shape):
    x = np.random.default_rng(0).integers(0, 999, shape).astype("f4")[::-1]
    options = {"where": x != 998, "ties": "last"}
    expected = top_k(x.T.copy(), 7, where=options["where"].T.copy(), ties="last")
    assert_same(top_k(x, 7, axis=0, **options).index, expected.index.T)


def test_the_whole_of_a_slice_takes_little_memory():
    x = np.random.default_rng(0).standard_normal(2**21)
    assert_same(top_k(x, len(x)).value, np.sort(x)[::-1])
    assert peak_memory(lambda: top_k(x, len(x))) - 2 * x.nbytes < 0.05 * x.nbytes + 8e6


def test_one_prepared_call_serves_rows_of_other_lengths():
    for n in range(1, 40):
        found = top_k(np.zeros(n), 20, ties="last").index
        assert found.tolist() == [max(n - 1 - i, -1) for i in range(20)]


def test_several_axes_count_as_one_and_give_coordinates():
    x = np.random.default_rng(0).integers(0, 9, (700, 2, 900)).astype("f8").T
    found = top_k(x, 6, axis=(0, 2), ties="last")
    flat = top_k(np.moveaxis(x, 1, 2).reshape(-1, 2), 6, axis=0, ties="last")
    assert_same_pair(found, flat)
    assert_same(x[found.coords[0], [0, 1], found.coords[1]], found.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": -1}, "top_k: k is -1. Pass 0 or more"),
        ({"k": 2.0}, "k is 2.0. Pass an integer"),
        ({"k": True}, "k is True"),
        ({"k": None}, "k is None"),
        ({"k": 10**30}, "only 3 elements.*Pass k=3"),
        ({"k": 1, "largest": "no"}, "largest is 'no'"),
        ({"k": 1, "axis": 1}, "axis 1 is out of bounds"),
        ({"k": 1, "where": [1, 0, 1]}, "Pass booleans"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(Nd4jOpsError, match=message):
        top_k([1.0, 2.0, 3.0], **options)
