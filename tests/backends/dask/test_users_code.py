"""Users' ops and functions give the single-machine answer for any chunking."""

import dataclasses
import functools
import math
import operator
import sys
import threading
import types

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from tests import strategies
from tests.backends.dask.chunking import (
    assert_lazy_and_same,
    chunked,
    draw_case,
    draw_flags,
    draw_scan_options,
)
from tests.backends.dask.ops import Above, NaiveMax, fill_forward, floored_sum
from tests.recordings import FAULTS
from tests.user.ops import LargestGap, LastAbove, product
from tests.user.rules import unlawful

pytestmark = pytest.mark.usefixtures("small_graphs")


@given(st.data(), st.sampled_from([LargestGap(), NaiveMax(), Above(0.5)]), st.booleans())
def test_users_ops(data, op, reverse):
    values = [0.0, 1.0, -1.0, 2.0, 3.0, math.nan, math.inf]
    x, lazy, axis = draw_case(data, np.dtype("f8"), values)
    y = data.draw(strategies.arrays(x.dtype, x.shape, values)) if type(op) is LargestGap else None
    lazy_y = None if y is None else data.draw(chunked(y) | st.just(y))
    where = draw_flags(data, x.shape, "where")
    running = where | {"reverse": reverse} | draw_flags(data, x.shape, "resets")
    for function, extra in ((nd4jops.index_reduce, where), (nd4jops.index_scan, running)):
        expected = function(op, x, y, axis=axis, backend="reference", **extra)
        assert_lazy_and_same(function(op, lazy, lazy_y, axis=axis, **extra), expected)


@pytest.mark.parametrize(("place", "again"), [(None, []), (9, []), (10, range(6, 11))])
def test_a_users_reduction_reads_chunks_again_only_after_a_wrong_guess(place, again):
    x, reads = np.arange(22.0), []
    if place is not None:
        x[place] = np.nan  # As the first of a chunk, it hides the rest from the chunk's summary.

    def read(block_id):
        reads.append(block_id[0])
        return x.reshape(11, 2)[block_id[0]]

    lazy = da.map_blocks(read, chunks=((2,) * 11,), meta=x[:0], name=f"read-{place}")
    actual = nd4jops.index_reduce(NaiveMax(), lazy)
    assert not reads
    assert_lazy_and_same(actual, nd4jops.index_reduce(NaiveMax(), x, backend="reference"))
    assert sorted(reads) == sorted([*range(11), *again])


@pytest.mark.parametrize("seed", range(len(unlawful.KINKS)))
def test_generated_code_that_is_not_associative(seed):
    op, fn = unlawful.IndexOp(seed), unlawful.Function(seed)
    for size in op.pick.randint(1000, 9000), op.pick.randint(9000, 50_000):
        x, running = op.case(60_000)
        lazy = da.from_array(x, size)
        op.require(nd4jops.index_reduce(op.op, lazy).index.compute() == running[-1], size)
        op.require(np.array_equal(nd4jops.index_scan(op.op, lazy).index.compute(), running), size)
        elems, running = fn.case(60_000)
        chunked = functools.partial(da.from_array, chunks=size)
        lazy = tuple(map(chunked, elems)) if type(elems) is tuple else chunked(elems)
        fn.require_same(dask.compute(nd4jops.scan(fn.fn, lazy))[0], running, size)


ALPHA = 0.0


def test_numbers_are_read_when_the_call_is_made(monkeypatch):
    x, op, scans, reductions = da.from_array(np.array([9.0, 5, 1, 0]), 2), LastAbove(0.0), [], []
    for alpha in 0, 0.5, 0.9:
        monkeypatch.setitem(globals(), "ALPHA", alpha)
        op.threshold = 8 * alpha
        scans.append(nd4jops.scan(lambda h, v: ALPHA * h + v, x)[-1])
        reductions.append(nd4jops.index_reduce(op, x).index)
    assert dask.compute(*scans) == pytest.approx((0, 2.875, 11.511))
    assert dask.compute(*reductions) == (2, 1, 0)


MODULUS = 0


class Settings:
    modulus = 0


class Adder:
    """It holds what cannot be copied, and reads the global in a second method."""

    def __init__(self):
        self.lock, self.unit = threading.Lock(), np.ones(1, int)

    def reduced(self, total):
        return total % MODULUS

    def __call__(self, a, b):
        with self.lock:
            return self.reduced(a + b) * self.unit[0]


def reduced(total):
    return total % MODULUS


def test_a_batched_function_is_read_when_the_call_is_made(monkeypatch):
    x, table, steps, adder = da.arange(1, 101, chunks=30), np.zeros(1, int), [reduced], Adder()
    module, options, modulus = sys.modules[__name__], types.SimpleNamespace(), 0
    functions = [
        lambda a, b: (a + b) % MODULUS,
        lambda a, b: (a + b) % modulus,
        lambda a, b: (a + b) % table[0],
        lambda a, b: (a + b) % module.MODULUS,
        lambda a, b: (a + b) % Settings.modulus,
        lambda a, b: (a + b) % options.modulus,
        lambda a, b, settings=Settings(): (a + b) % settings.modulus,  # noqa: B008
        lambda a, b: reduced(a + b),
        lambda a, b: steps[0](a + b),
        functools.partial(lambda step, a, b: step(a + b), reduced),
        np.vectorize(lambda a, b: (a + b) % MODULUS),
        adder,
    ]
    ends = []
    for modulus in 7, 11, 13:
        table[0] = options.modulus = modulus
        monkeypatch.setattr(module, "MODULUS", modulus)
        monkeypatch.setattr(Settings, "modulus", modulus)
        ends.append([nd4jops.scan_associative(fn, x)[-1] for fn in functions])
    adder.unit[0] = 0
    assert dask.compute(*ends) == tuple([end] * len(functions) for end in (3, 1, 6))


def added(a, b):
    return (a + b) % MODULUS


@dataclasses.dataclass
class Residues:
    values: object

    def __add__(self, other):
        return Residues(added(self.values, other.values))


class Ring:
    modulus = 7

    @classmethod
    def add(cls, a, b):
        return (a + b) % cls.modulus

    def __call__(self, total):
        return total % MODULUS

    @property
    def size(self):
        return MODULUS


@pytest.mark.parametrize(
    "fn",
    [
        np.errstate(all="ignore")(added),
        functools.singledispatch(added),
        lambda a, b, add=np.frompyfunc(added, 2, 1): add(a, b).astype(int),  # noqa: B008
        lambda a, b, ring=Ring(): (a + b) % ring.size,  # noqa: B008
        lambda a, b, ring=Ring(): ring(a + b),  # noqa: B008
        Ring.add,
        operator.add,
    ],
)
def test_what_cannot_be_copied_must_not_change(fn, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "MODULUS", 7)
    x = da.arange(1, 101, chunks=30)
    lazy = nd4jops.scan_associative(fn, Residues(x) if fn is operator.add else x)
    end = getattr(lazy, "values", lazy)[-1]
    assert end.compute() == 3
    monkeypatch.setattr(sys.modules[__name__], "MODULUS", 11)
    monkeypatch.setattr(Ring, "modulus", 11)
    with pytest.raises(ValueError, match=r"(?i)modulus has changed since the call"):
        end.compute()


def test_a_users_reduction_reports_the_first_failure_from_a_pool_of_threads():
    @nd4jops.index_op
    def picky(accum, accumIdx, x, idx):
        return 10**6 if x == 4321 else idx if x > accum else accumIdx

    picky.splittable = True
    x = np.arange(12.0)
    x[[5, 10]] = 4321
    with pytest.raises(ValueError, match=r"update\(4.0, 4, 4321.0, 5\).*neither index"):
        nd4jops.index_reduce(picky, da.from_array(x, 2)).index.compute(scheduler="threads")


@given(st.data(), st.sampled_from([fill_forward, floored_sum]))
def test_scan_with_a_function(data, fn):
    x, lazy, axis = draw_case(data, np.dtype("i8"), [0, 4, -9, 3])
    options = draw_scan_options(data, x.shape, ["resets"])
    if options["exclusive"] or data.draw(st.booleans()):
        options["identity"] = 0
    expected = nd4jops.scan(fn, x, axis, backend="reference", **options)
    assert_lazy_and_same(nd4jops.scan(fn, lazy, axis, **options), expected)


def test_scan_with_core_axes():
    x = np.random.default_rng(0).integers(-2, 3, (11, 2, 2))
    actual = nd4jops.scan(product, da.from_array(x, (3, 1, 2)), core_dims=2)
    assert_lazy_and_same(actual, nd4jops.scan_associative(np.matmul, x))
    table = da.from_array(x[:10].reshape(5, 2, 2, 2), (2, 1, 1, 2))
    flat = nd4jops.scan(product, table, None, core_dims=2)
    assert_lazy_and_same(flat, nd4jops.scan_associative(np.matmul, x[:10]))


def test_a_chunk_is_repeated_when_its_guess_is_wrong():
    lazy = nd4jops.scan(lambda s, x: max(0, s + x), da.from_array(np.array([4, -9, 3, -1, 5]), 2))
    assert lazy.compute().tolist() == FAULTS["R02"]["expected"]
    lazy = nd4jops.scan(lambda s, x: max(0, s + x), da.from_array(np.array([4, 1, -9, 3, 5]), 2))
    assert lazy.compute().tolist() == [4, 5, 0, 3, 8]


def test_scan_associative_keeps_the_chunks_of_a_known_sum():
    x = np.arange(24, dtype=np.int8).reshape(6, 4)
    actual = nd4jops.scan_associative(operator.add, da.from_array(x, 2))
    assert actual.chunks == ((2, 2, 2), (2, 2))
    assert_lazy_and_same(actual, np.cumsum(x, 0, dtype=np.int8))


@given(st.data(), st.integers(0, 12), st.booleans())
def test_scan_associative(data, length, reverse):
    rng = np.random.default_rng(length)
    elems = {"m": rng.integers(-2, 3, (length, 2, 2)), "s": rng.integers(0, 9, (3, length, 1, 2))}
    lazy = {key: data.draw(chunked(leaf)) for key, leaf in elems.items()}

    def fn(a, b):
        return {"m": a["m"] @ b["m"], "s": a["s"] + b["s"]}

    expected = nd4jops.scan_associative(fn, elems, axis=-3, reverse=reverse)
    actual = nd4jops.scan_associative(fn, lazy, axis=-3, reverse=reverse, validate_args=True)
    assert_lazy_and_same((actual["m"], actual["s"]), (expected["m"], expected["s"]))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_validation_does_not_depend_on_the_chunks(size):
    x = da.arange(1.0, 8.0, chunks=size)
    with pytest.raises(ValueError, match="not associative"):
        nd4jops.scan_associative(operator.sub, x, validate_args=True).compute()


def test_a_nan_that_a_function_makes_is_not_merged():
    def restarting_sum(total, x):
        """Associative, except on NaN."""
        return 0.0 if total != total else total + x

    restarting_sum.splittable = True
    x = da.from_array(np.array([math.inf, -math.inf, 1, 2, 3, 4]), 2)
    assert_lazy_and_same(
        nd4jops.scan(restarting_sum, x), np.array([math.inf, math.nan, 0, 2, 5, 9])
    )
