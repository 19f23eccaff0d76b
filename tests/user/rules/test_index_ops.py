"""Compiled index ops against the loop that defines them."""

import functools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from nd4jops import ParallelExecutor, index_op, index_reduce, index_scan, scan
from nd4jops._engine.jit.index_ops import Folder, Inputs
from nd4jops._functions.reductions import reduce_op
from nd4jops._functions.running import scan_op
from nd4jops._slices import Split
from nd4jops._user.rules.resolve import forms, resolve
from tests import strategies
from tests.memory import peak_memory
from tests.recordings import FAULTS, fault_array
from tests.strategies import assert_same
from tests.user import ops
from tests.user.backends import both

LAWFUL = [ops.LargestGap(), ops.JavaMax(), ops.LastAbove(1.0), ops.EvenMax(), ops.largest_log]
UNLAWFUL = [ops.ClearlyLarger(), ops.Expiring()]
VALUES = [0.0, -0.0, 1.0, -1.0, 2.0, 3.0, 4.0, -2.5, math.inf, -math.inf, math.nan]
DTYPES = [np.dtype(name) for name in ("f8", "f4", ">f4", "f2", "i4", "?", np.longdouble)]


def name(op):
    return type(op).__name__


@st.composite
def cases(draw, op, dtypes=DTYPES):
    shape = draw(strategies.shapes(2500, least_extent=draw(st.sampled_from([1, 1, 1, 0]))))
    inputs = [None, None]
    for k in range(1 + forms(op)[0]):
        dtype = draw(st.sampled_from(dtypes))
        values = {"f": VALUES, "c": [*VALUES, 3 + 4j, -5j]}.get(dtype.kind)
        inputs[k] = draw(strategies.arrays(dtype, shape, values))
    flags = [draw(strategies.flags(inputs[0])) for _ in ("where", "resets")]
    route = draw(strategies.routes(math.prod(shape)))
    return *inputs, draw(strategies.axes(len(shape))), route, flags


def assert_matches_the_loop(op, x, y, axis, route, flags, reverse):
    for run, flag, masks in ((reduce_op, False, flags[:1]), (scan_op, reverse, flags)):
        routes = route, ("reference", Split())
        native, loop = (run(op, x, y, axis, flag, *how, *masks) for how in routes)
        assert_same(native.index, loop.index)
        assert_same(native.value, loop.value)


@pytest.mark.parametrize("op", LAWFUL + UNLAWFUL, ids=name)
@settings(max_examples=60)
@given(data=st.data(), reverse=st.booleans())
def test_no_split_or_layout_changes_the_answer(op, data, reverse):
    assert_matches_the_loop(op, *data.draw(cases(op)), reverse)


@settings(max_examples=30)
@given(data=st.data(), reverse=st.booleans())
def test_complex_and_mixed_input(data, reverse):
    op = ops.LargestGap()
    case = data.draw(cases(op, [np.dtype("c8"), np.dtype("c16"), np.dtype("f4")]))
    assert_matches_the_loop(op, *case, reverse)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("op", [ops.LargestGap(), ops.Expiring()], ids=name)
def test_short_rows_of_every_length(op, dtype):
    table = np.random.default_rng(0).choice(VALUES, (2, 77, 26)).astype(dtype)
    for view in [*(np.s_[:, :, :n] for n in range(1, 14)), np.s_[:, ::-1, 1:], np.s_[:, :, ::2]]:
        x, y = table[view]
        assert_matches_the_loop(op, x, y if forms(op)[0] else None, 1, (None, Split()), [], False)


@pytest.mark.parametrize("start", [0, 3, 200])
def test_an_op_may_start_from_an_index_that_lies_ahead(start):
    class Ahead(ops.JavaMax):
        def zeroPair(self):
            return 2.5, start

    x = np.random.default_rng(0).standard_normal((300, 300))
    for axis in 0, 1, None:
        assert_matches_the_loop(Ahead(), x, None, axis, (None, Split()), [], False)


def test_a_short_piece_may_cross_both_a_run_and_a_block():
    x = np.arange(3 * 511.0).reshape(511, 3).T  # Runs end at 1022, and blocks at 1024.
    for _ in range(300):
        found = reduce_op(ops.LargestGap(), x, 0 * x, None, False, "native", Split(3, 26))
        assert found.index == x.size - 1


def test_the_reference_is_the_documented_loop():
    x, y = np.random.default_rng(0).integers(0, 9, (2, 50)).astype(float)
    op = ops.LargestGap()
    value, index = op.zeroPair()
    for i in range(len(x)):
        if op.update(value, index, x[i], y[i], i) == i:
            value, index = op.op(x[i], y[i]), i
    assert index_reduce(op, x, y, backend="reference") == (value, index)


def test_fault_n12():
    case = FAULTS["N12"]
    x, y = (fault_array(case["input"][key]) for key in "xy")
    assert index_reduce(ops.LargestGap(), x, y).index == case["expected"]


@both
def test_an_empty_slice_gives_the_zero_pair(backend):
    value, index = index_reduce(ops.largest_log, np.empty((2, 0)), axis=1, backend=backend)
    assert (value.tolist(), index.tolist()) == ([-math.inf] * 2, [-1, -1])


def test_a_reversed_scan_reports_positions_in_x():
    result = index_scan(ops.LastAbove(1.0), [5, 0, 7, 0], reverse=True)
    assert result.index.tolist() == [0, 2, 2, -1]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_long_slice_is_split_with_little_memory(threads):
    x, y = np.random.default_rng(1).random((2, 2**21), np.float32)
    expected = np.argmax(np.abs(x.astype(float) - y))
    assert index_reduce(ops.LargestGap(), x, y, threads=threads).index == expected
    peak = peak_memory(lambda: index_reduce(ops.LargestGap(), x[::-1], y, threads=threads))
    assert peak < 2**20


def test_a_merge_across_a_nan_is_not_believed():
    # Merging the last chunk's winner, 1, into the 9 would give 0. The NaN forgot the 9.
    x = [9.0, 0.0, math.nan, 1.0]
    assert ParallelExecutor(chunk_size=2).exec(ops.JavaMax(x)) == 3


def test_splittable_true_really_splits():
    class Trusted(ops.ClearlyLarger):
        splittable = True

    op = Trusted()
    op.setX([0.0, 9.0, 10.0, 11.0])
    assert (ParallelExecutor().exec(op), ParallelExecutor(chunk_size=2).exec(op)) == (3, 1)


@both
def test_integers_beyond_float64_are_refused(backend):
    assert index_reduce(ops.JavaMax(), [1, 2**53], backend=backend).index == 1
    with pytest.raises(ValueError, match="would round"):
        index_reduce(ops.JavaMax(), [1, -(2**53) - 1], backend=backend)


@pytest.mark.parametrize("op", [ops.LargestGap(), ops.JavaMax(), ops.EvenMax()], ids=name)
@settings(max_examples=40)
@given(data=st.data())
def test_chunks_chain_and_merge(op, data):
    shape = data.draw(st.sampled_from([(), (3,), (14,)]))
    length, axes = data.draw(st.integers(0, 12)), (len(shape),)
    drawn = [data.draw(strategies.arrays(np.dtype("f8"), (*shape, length), VALUES)) for _ in "xy"]
    inputs, cut = drawn[: 1 + forms(op)[0]], data.draw(st.integers(0, length))
    folder = Folder(resolve(op, pairwise=len(inputs) == 2, is_complex=False), axes, Split())
    head, tail = (Inputs(*(a[..., part] for a in inputs)) for part in (np.s_[:cut], np.s_[cut:]))

    run = functools.partial(folder.run_chunk, is_scan=True, is_guess=False)
    left = run(head, 0, None, is_scan=False)[1]
    (_, running), chained = run(tail, cut, left)
    whole = index_reduce(op, *inputs, axis=-1, backend="reference")
    for actual, expected in zip(folder.result_of(chained), whole, strict=True):
        assert_same(actual, expected)
    assert_same(running, index_scan(op, *inputs, axis=-1, backend="reference").index[..., cut:])

    merged = folder.merge(left, run(tail, cut, None, is_scan=False)[1])
    with np.errstate(invalid="ignore"):
        is_lawful = ~np.isnan(inputs[0] - sum(inputs[1:])).any(-1)
    assert_same(merged[is_lawful], chained[is_lawful])


def test_threads_may_compile_and_run_one_op_together():
    class Below(ops.LastAbove):
        def update(self, accum, accumIdx, x, idx):
            return idx if x < self.threshold else accumIdx

    x = np.arange(2000.0)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda t: ParallelExecutor(2, 300).exec(bound(Below(t), x)), x[:12] * 99)
        assert list(found) == [99 * t - 1 for t in range(12)]


def bound(op, x):
    op.setX(x)
    return op


@index_op
def last_positive(best, best_idx, x, idx):
    return idx if x > 0 else best_idx


def test_a_decorated_op_survives_plain_pickle():
    for _ in range(2):
        copied = pickle.loads(pickle.dumps(last_positive))
        assert index_reduce(copied, [1, 2, -1], backend="reference").index == 1
        assert copied.name() == "last_positive"


def test_a_masked_field_is_not_read_without_its_mask():
    class Listed(ops.LastAbove):
        def update(self, accum, accumIdx, x, idx):
            return idx if x > self.threshold[idx] else accumIdx

    op = Listed(np.ma.array([0.0, 0.0], mask=[False, True]))
    assert index_reduce(op, [1.0, 1.0], backend="reference").index == 0
    with pytest.raises(TypeError, match="cannot compile"):
        index_reduce(op, [1.0, 1.0])


@pytest.mark.parametrize(
    "run",
    [
        lambda x: index_scan(ops.LastAbove(0.5), x, axis=None),
        lambda x: [scan(lambda a, b: b, x, axis=None)],
    ],
)
def test_flattening_a_scan_copies_no_result(run):
    x = np.ones((1000, 1000), order="F")
    size = sum(part.nbytes for part in run(x))
    assert peak_memory(lambda: run(x)) < size + x.nbytes / 2
