"""A remembered call answers for the arguments that it is given, and for no earlier ones."""

import ctypes
import dataclasses

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._engine.runtime.bridge import INTERPRETER
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.records import Words, pack
from nd4jops._engine.scan.plan import plan_scan
from nd4jops._engine.search.plan import plan_search
from nd4jops._functions.cumulation import cumulate
from nd4jops._ops.builtins import SUM
from nd4jops._ops.ranges import range_finder
from tests import strategies as draws
from tests.strategies import BFLOAT16, assert_same

CALLS = {
    "argmax": lambda x, **how: [nd4jops.argmax(x, ties="last", **how)],
    "argminmax": lambda x, **how: nd4jops.argminmax(x, keepdims=True, **how),
    "last_index": lambda x, **how: [nd4jops.last_index(x, Conditions.lessThan(x.size % 9), **how)],
    "cumsum": lambda x, **how: [nd4jops.cumsum(x, reverse=True, include_initial=True, **how)],
    "exclusive": lambda x, **how: [nd4jops.cumsum(x, exclusive=True, resets=x > 7, **how)],
    "cummin": lambda x, **how: nd4jops.cummin(x, reverse=True, **how),
    "recurrence": lambda x, **how: [nd4jops.linear_recurrence(-1, x, None, initial=x.size, **how)],
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-2]], ids=str)
def test_rows_of_many_lengths_share_a_plan_and_each_stops_at_its_own_end(name, view):
    data = np.random.default_rng(0).integers(0, 9, 3000).astype("f4")
    planned = plan_scan.cache_info().misses + plan_search.cache_info().misses
    for length in [*range(1, 140), *range(1020, 1030), 3000]:
        x = data[:length][view]
        for pair in zip(CALLS[name](x), CALLS[name](x, backend="reference"), strict=True):
            assert_same(*pair)
    assert plan_scan.cache_info().misses + plan_search.cache_info().misses - planned < 40


@pytest.mark.parametrize("backend", ["native", "reference", "dask"])
def test_a_scan_refuses_the_kinds_that_it_has_no_step_for(backend):
    integers_only = dataclasses.replace(SUM, name="tally", steps=SUM.steps[2:])
    x = da.ones(3) if backend == "dask" else np.ones(3)
    with pytest.raises(TypeError, match="float64, but only integers work"):
        cumulate(integers_only, x, backend=None if backend == "dask" else backend)


def test_a_loop_of_matrix_products_is_planned_once():
    m = np.ones((50, 2, 2))
    nd4jops.scan_associative(np.matmul, m)
    planned = plan_scan.cache_info().misses
    for _ in range(5):
        assert nd4jops.scan_associative(np.matmul, m.copy())[-1, 0, 0] == 2.0**49
    assert plan_scan.cache_info().misses == planned


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("keepdims", True, 1.0), ("threads", 1, True), ("threads", 2, 2.0), ("nan", "skip", b"skip")],
)
def test_an_option_that_only_equals_a_good_one_is_still_refused(name, good, bad):
    x = np.ones(5, "f4")
    nd4jops.argmax(x, **{name: good})
    with pytest.raises(nd4jops.Nd4jOpsError, match=name):
        nd4jops.argmax(x, **{name: bad})


def test_an_axis_that_changes_in_place_is_read_again():
    x, axis = np.arange(6.0).reshape(2, 3), np.array(0)
    assert nd4jops.argmax(x, axis).shape == (3,)
    axis[...] = 1
    assert nd4jops.argmax(x, axis).shape == (2,)


def test_each_out_is_checked_though_its_layout_is_known():
    memory, frozen = np.ones(9), np.ones(8)
    nd4jops.cumsum(np.ones(8), out=np.empty(8))
    assert nd4jops.cumsum(memory[:8], out=memory[1:]).tolist() == list(range(1, 9))
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        nd4jops.cumsum(np.ones(8), out=frozen)


@pytest.mark.parametrize(
    ("function", "values"),
    [(nd4jops.cumsum, [1e308, 1e308, -1e308, -1e308]), (nd4jops.cumprod, [0, 1, 1e200, 1e200])],
)
def test_a_scan_in_place_can_still_redo_a_strip(function, values):
    x = np.array([1.0] * 130 + values * 50)
    expected = function(x, backend="reference")
    assert_same(function(x, out=x), expected)


def test_equal_identities_of_another_sign_are_not_confused():
    def add(a, b):
        return a + b

    x = np.ones(3)
    firsts = [nd4jops.scan(add, x, exclusive=True, identity=zero)[0] for zero in (0.0, -0.0, 0.0)]
    assert np.signbit(firsts).tolist() == [False, True, False]


@pytest.mark.parametrize("dtype", ["f2", BFLOAT16, "i2", "u1", "?"], ids=str)
@given(condition=draws.conditions(most_leaves=3))
def test_a_conditions_ranges_hold_just_the_patterns_that_meet_it(dtype, condition):
    dtype = np.dtype(dtype)
    step = 37 if dtype.kind == "i" else 1  # The plain test of integers is in Python's own.
    patterns = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
    is_inside = np.zeros(len(patterns), bool)
    for start, stop in range_finder(dtype)(condition):
        is_inside[start:stop] = True
    elements = patterns != 0 if dtype.kind == "b" else patterns.view(dtype)
    assert np.array_equal(is_inside[::step], condition.mask(elements[::step]))


@given(
    st.sampled_from(["f4", "f8"]),
    st.sampled_from(["greaterThan", "lessThanOrEqual", "absLessThan", "equals", "epsEquals"]),
    st.floats() | st.integers(-(10**308), 10**308) | st.sampled_from([3.4028235e38, 3.4028236e38]),
)
def test_a_new_threshold_is_exact_at_its_edge(dtype, name, value):
    condition = getattr(Conditions, name)(value)
    with np.errstate(all="ignore"):
        center = np.array(float(value)).astype(dtype)
        edges = np.array([center, -center, center + 1e-5, center - 1e-5], dtype)
        x = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    assert np.array_equal(nd4jops.first_index(x[:, None], condition, 1) == 0, condition.mask(x))


def test_the_one_offset_that_is_compiled_in_is_part_of_the_kernels_name():
    """Free-threaded Pythons have longer headers, and may share a kernel cache with this one."""
    for offset in (32, 48):
        holder = Words([-1] * (offset // 8) + [*INTERPRETER])
        address = kernel("runtime.launcher.describe", offset).address
        describe = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_int64] * 3)(address)
        arguments = Words([id(None)])
        assert describe(holder.address, arguments.address, 1) == pack(id(None), 0)


@pytest.mark.parametrize("axis", [(), 0])
def test_rows_that_are_cut_otherwise_keep_their_own_lengths(axis):
    for length in (40, 50, 40, 63):
        x = np.arange(length, dtype="f4")
        assert_same(nd4jops.cumsum(x, axis), nd4jops.cumsum(x, axis, backend="reference"))
        assert nd4jops.ParallelExecutor(2, 7).exec(nd4jops.IMax(x)) == length - 1


def test_arrays_that_must_match_are_compared_at_every_length():
    x, longer = np.ones(40), np.ones(41)
    nd4jops.cumsum(x, resets=x > 0), nd4jops.cumsum(x, include_initial=True, out=longer)
    with pytest.raises(ValueError, match="does not broadcast"):
        nd4jops.cumsum(x, resets=longer > 0)
    with pytest.raises(ValueError, match="out has shape"):
        nd4jops.cumsum(np.ones(50), include_initial=True, out=longer)
