"""The built-ins in PyTorch's and JAX's own operations, on the CPU, against the plain loops."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._backends import choose
from nd4jops._backends.base import to_numpy
from tests import strategies
from tests.backends.dask.ops import NaiveMax, fill_forward
from tests.hard_use.support import IS_SOAK
from tests.optional import device_library
from tests.recordings import FAULTS, fault_array, numbers
from tests.strategies import BFLOAT16, COMPLEX, FLOATS, INTEGERS, assert_same

torch, jax = device_library("torch"), device_library("jax")
jnp = jax.numpy

EVERY_TYPE = [*FLOATS, *INTEGERS, np.dtype(bool), *COMPLEX]
DTYPES = st.sampled_from(EVERY_TYPE)
#: For the others, only the soak compiles the kernels for every option.
ON_THE_KERNELS = EVERY_TYPE if IS_SOAK else list(map(np.dtype, ["f8", "f4", "i8", "i1"]))
RULES = st.fixed_dictionaries(
    {"nan": st.sampled_from(["propagate", "skip"]), "ties": st.sampled_from(["first", "last"])}
)
KINDS = {"torch": torch.Tensor, "jax": jax.Array}


class Portable:
    """The functions, with backend="device"."""

    def __getattr__(self, name):
        return functools.partial(getattr(nd4jops, name), backend="device")


portable = Portable()
ROUTES = pytest.mark.parametrize("ops", [nd4jops, portable], ids=["kernels", "device"])


def on(library, x):
    return choose(None, torch.ones(()) if library == "torch" else jnp.ones(())).adopt(x, "x")


def on_both_libraries(check):
    """JAX compiles each example, so it gets fewer and smaller ones."""

    def test(library):
        count = settings.default.max_examples * (1.5 if library == "torch" else 0.12)
        with jax.enable_x64(True):
            settings(max_examples=math.ceil(count))(given(st.data())(check))(library)

    return pytest.mark.hard_use(pytest.mark.parametrize("library", KINDS)(test))


def draw_array(library, data, dtype, values=None):
    if library == "jax" and dtype.kind == "c":  # XLA's arithmetic flushes subnormals to zero.
        values = values or [v for v in strategies.hard_values(dtype) if not 0 < abs(v) < 1e-30]
    shape = data.draw(strategies.shapes(most=300 if library == "torch" else 12))
    x = data.draw(strategies.arrays(dtype, shape, values))
    return x, data.draw(strategies.axes(x.ndim))


def draw_flags(data, x, *names):
    shapes = (x.shape[data.draw(st.integers(0, 1)) :] for _ in names)
    flags = (data.draw(st.none() | strategies.arrays(np.dtype(bool), shape)) for shape in shapes)
    return dict(zip(names, flags, strict=True))


def assert_as_reference(library, call, *arrays, on_the_kernels=ON_THE_KERNELS):
    """By the device route, and on the kernels both directly and as an operation of the library."""
    given, expected = [on(library, array) for array in arrays], call(*arrays, backend="reference")
    kernels = [None, choose(None, given[0])] if arrays[-1].dtype in on_the_kernels else []
    for backend in "device", *kernels:
        actual = call(*given, backend=backend)
        for one, other in zip(parts_of(actual), parts_of(expected), strict=True):
            assert isinstance(one, KINDS[library])
            assert_same(to_numpy(one), other)


def parts_of(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("library", KINDS)
@pytest.mark.parametrize("dtype", EVERY_TYPE, ids=str)
def test_every_type_reaches_the_kernels(library, dtype):
    with jax.enable_x64(True):
        for function in nd4jops.argmax, nd4jops.cumsum:
            x = np.array([0, 1, 0, 3], dtype)
            assert_as_reference(library, function, x, on_the_kernels=EVERY_TYPE)


@on_both_libraries
def test_extremes(library, data):
    x, axis = draw_array(library, data, data.draw(DTYPES))
    name = data.draw(st.sampled_from(["argmax", "argmin", "argamax", "argamin", "argminmax"]))
    options = data.draw(RULES) | {"keepdims": data.draw(st.booleans())}
    options |= draw_flags(data, x, "where")
    assert_as_reference(library, lambda x, **k: getattr(nd4jops, name)(x, axis, **options, **k), x)


@on_both_libraries
def test_conditions(library, data):
    x, axis = draw_array(library, data, data.draw(DTYPES))
    function = data.draw(st.sampled_from([nd4jops.first_index, nd4jops.last_index]))
    condition = data.draw(strategies.conditions())
    where = draw_flags(data, x, "where")
    assert_as_reference(library, lambda x, **k: function(x, condition, axis, **where, **k), x)


@on_both_libraries
def test_running_extremes(library, data):
    x, axis = draw_array(library, data, data.draw(DTYPES))
    function = data.draw(st.sampled_from([nd4jops.cummax, nd4jops.cummin]))
    options = data.draw(RULES) | {"reverse": data.draw(st.booleans())}
    options |= draw_flags(data, x, "where", "resets")
    assert_as_reference(library, lambda x, **k: function(x, axis, **options, **k), x)


@on_both_libraries
def test_windows(library, data):
    x, axis = draw_array(
        library, data, data.draw(st.sampled_from([np.dtype("f8"), np.dtype("i8")]))
    )
    options = data.draw(RULES) | {"reverse": data.draw(st.booleans())}
    options |= draw_flags(data, x, "where", "resets") | {"window": data.draw(st.integers(1, 9))}
    assert_as_reference(library, lambda x, **k: nd4jops.cummin(x, axis, **options, **k), x)


@on_both_libraries
def test_builtin_classes_with_values(library, data):
    x, axis = draw_array(library, data, data.draw(DTYPES))
    condition = Conditions.greaterThan(1)
    matches = [nd4jops.FirstIndex(condition=condition), nd4jops.LastIndex(condition=condition)]
    op = data.draw(st.sampled_from([nd4jops.IAMax(), nd4jops.IMin(), *matches]))
    function = data.draw(st.sampled_from([nd4jops.index_reduce, nd4jops.index_scan]))
    flags = draw_flags(data, x, "where", *["resets"] * (function is nd4jops.index_scan))
    assert_as_reference(library, lambda x, **k: function(op, x, axis=axis, **flags, **k), x)


def draw_scan(data, function, x, axis):
    options = {"reverse": data.draw(st.booleans()), "nan": data.draw(RULES)["nan"]}
    options |= draw_flags(data, x, "where")
    if not isinstance(axis, tuple) and data.draw(st.integers(0, 3)) == 0:
        options["include_initial"] = True
    else:
        options["exclusive"] = data.draw(st.booleans())
        options |= draw_flags(data, x, "resets")
    return lambda x, **k: function(x, axis, **options, **k)


@on_both_libraries
def test_exact_sums_and_products(library, data):
    dtype = data.draw(DTYPES)
    values = None if dtype.kind in "biu" else [0, 1, -1, math.nan]
    values = values and [*values, 1j if dtype.kind == "c" else math.inf]
    x, axis = draw_array(library, data, dtype, values)
    function = data.draw(st.sampled_from([nd4jops.cumsum, nd4jops.cumprod]))
    assert_as_reference(library, draw_scan(data, function, x, axis), x)


@on_both_libraries
def test_logcumsumexp(library, data):
    values = [0, 1, -800, 900, -math.inf, math.inf, math.nan]
    x, axis = draw_array(library, data, np.dtype("f8"), values)
    call = draw_scan(data, nd4jops.logcumsumexp, x, axis)
    found = call(on(library, x), backend="device")
    np.testing.assert_allclose(found, call(x, backend="reference"), rtol=1e-12)


@on_both_libraries
def test_linear_recurrence(library, data):
    dtype = np.dtype(data.draw(st.sampled_from(["f4", "i2", "u1", "c16", BFLOAT16])))
    x, axis = draw_array(library, data, dtype, [0, 1, 2])
    factors = [0, 1, 3 if dtype.kind in "iu" else -1]
    a = data.draw(strategies.arrays(dtype, x.shape[data.draw(st.integers(0, 2)) :], factors))
    options = {"initial": data.draw(st.sampled_from([0, 5])), "reverse": data.draw(st.booleans())}
    options |= draw_flags(data, x, "where", "resets")
    assert_as_reference(
        library, lambda a, x, **k: nd4jops.linear_recurrence(a, x, axis, **options, **k), a, x
    )


@pytest.mark.parametrize("library", KINDS)
def test_other_libraries_faults(library):
    def x(case):
        return on(library, fault_array(FAULTS[case]["input"]["x"]))

    for case in ("C01", "C02"):
        assert portable.cumsum(x(case))[-1] == FAULTS[case]["expected"]
    assert portable.cumsum(x("C04"), exclusive=True).tolist() == numbers(FAULTS["C04"]["expected"])
    for case in ("A01", "N04"):
        assert portable.argmax(x(case)) == FAULTS[case]["expected"]
    assert portable.argminmax(x("A02")) == (1, 1)
    for ties in ("first", "last"):
        expected = FAULTS["A11"]["expected"][ties]
        assert portable.cummax(x("A11"), ties=ties).index.tolist() == expected


@pytest.mark.parametrize(
    ("library", "has_resets"), [("jax", False), ("jax", True), ("torch", True)]
)
def test_a_sum_never_decreases_and_is_flat_over_zeros(library, has_resets):
    rng = np.random.default_rng(0)
    shape = (100, 32 if has_resets else 2000)
    x = rng.random(shape) ** 9 * (rng.random(shape) < 0.6)
    resets = np.arange(32) == 7 if has_resets else None
    sums = to_numpy(portable.cumsum(on(library, x), 1, resets=resets))
    steps, added = np.delete(np.diff(sums), 6, 1), np.delete(x[:, 1:], 6, 1)
    assert (steps >= 0).all()
    assert (steps[added == 0] == 0).all()
    np.testing.assert_allclose(sums, nd4jops.cumsum(x, 1, resets=resets), rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize(("dtype", "half_ulp"), [("f2", 2.0**-11), (BFLOAT16, 2.0**-8)])
def test_a_half_precision_result_is_rounded_once(dtype, half_ulp):
    x = torch.tensor([1, half_ulp, 2.0**-40], dtype=torch.float64)
    assert portable.cumsum(x, dtype=dtype)[-1].item() == 1 + 2 * half_ulp


@pytest.mark.parametrize("library", KINDS)
def test_the_classes_give_the_librarys_arrays(library):
    x = np.array([[4, -9, 6], [2, 7, 3]], np.float32)

    def calls(x):
        ops = nd4jops.IAMax(x, [1]), NaiveMax(x, [0]), nd4jops.CumSum(x, False, True, 1)
        return [
            *map(nd4jops.Nd4j.exec, ops[:2]),
            nd4jops.Nd4j.exec(ops[2])[0],
            nd4jops.Nd4j.argMax(x, 1),
        ]

    traced = jax.jit(calls) if library == "jax" else torch.compile(calls, backend="aot_eager")
    for function in calls, traced:
        for found, expected in zip(function(on(library, x)), calls(x), strict=True):
            assert isinstance(found, KINDS[library])
            assert found.tolist() == expected.tolist()


def test_dtype_may_be_the_librarys_own():
    assert nd4jops.cumsum(torch.ones(2), dtype=torch.float64).dtype == torch.float64
    assert nd4jops.cumsum(jnp.ones(2), dtype=jnp.bfloat16).dtype == BFLOAT16


@ROUTES
def test_jax_without_64_bit_types_uses_its_widest(ops):
    x = jnp.array([1, 3, 2], jnp.int8)
    assert ops.cummax(x).index.dtype == jnp.int32
    assert ops.argmax(x).dtype == ops.cumsum(x).dtype == jnp.int32
    assert ops.cumsum(x * 1.0, dtype="f8").dtype == jnp.float32
    assert ops.argmax(jnp.array([1e30j, 2e30, 1e-30])) == 1
    assert ops.argmax(jnp.array([0, 1e-45, 0])) == 1
    with pytest.raises(TypeError, match="a has values beyond int32"):
        ops.linear_recurrence(2**40, x)


def every_builtin(x, ops=nd4jops):
    kept = abs(x - 0.8) > 0.05
    return [
        ops.argmax(x, 0),
        ops.argamin(x, nan="skip", ties="last"),
        *ops.argminmax(x, 1, keepdims=True),
        ops.first_index(x, Conditions.greaterThan(0.5), 1),
        ops.last_index(x, Conditions.lessThan(0.5) | Conditions.isNan()),
        *ops.index_reduce(nd4jops.IAMax(), x).coords,
        *ops.cummax(x, 1, reverse=True),
        *ops.top_k(x, 2, where=kept, ties="last"),
        ops.top_k(x, 4, where=kept).index,
        *ops.cummin(x, 0, nan="skip", ties="last"),
        *ops.index_scan(nd4jops.FirstIndex(condition=Conditions.greaterThan(0.5)), x),
        ops.cumsum(x, 0, include_initial=True),
        ops.cumsum(x, 1, resets=[False, True, False], exclusive=True),
        ops.cumprod(x),
        ops.argmax(x, 1, where=kept),
        *ops.cummax(x, 1, where=kept, resets=[False, False, True]),
        ops.linear_recurrence(0.5, x, 1, where=kept, resets=[False, True, False]),
        ops.logcumsumexp(x, 1),
        ops.linear_recurrence(0.5, x, initial=[1.0, 2.0, 3.0]),
        ops.scan_associative(lambda a, b: a * b, x, axis=1, reverse=True),
    ]


def test_everything_runs_on_a_device_that_has_no_values_to_read():
    x = np.ones((2, 3), np.float32)
    for result, expected in zip(
        every_builtin(on("torch", x).to("meta")), every_builtin(x), strict=True
    ):
        assert result.is_meta
        assert result.shape == expected.shape


@ROUTES
def test_everything_runs_under_jit_with_no_implicit_broadcasting(ops):
    x = np.random.default_rng(0).random((2, 3), np.float32)
    with jax.numpy_rank_promotion("raise"):
        results = jax.jit(lambda x: every_builtin(x, ops))(x)
    for result, expected in zip(results, every_builtin(x), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_coordinates_need_no_promotion():
    with jax.numpy_dtype_promotion("strict"):
        found = nd4jops.index_reduce(nd4jops.IMax(), jnp.array([[1.0, 2], [4, 3]]))
        assert list(map(int, found.coords)) == [1, 0]


@ROUTES
def test_gradients(ops):
    def floats(x):
        return [result for result in every_builtin(x, ops) if "float" in str(result.dtype)]

    x = np.array([[0.6, 0.8, 0.9], [0.7, 0.0, 0.1]])
    tensor = torch.tensor(x, requires_grad=True)
    assert torch.autograd.gradcheck(floats, tensor)
    sum((result**2).sum() for result in floats(tensor)).backward()
    gradient = jax.jit(jax.grad(lambda x: sum((result**2).sum() for result in floats(x))))(x)
    np.testing.assert_allclose(gradient, tensor.grad, rtol=1e-5)


@pytest.mark.parametrize("library", KINDS)
@pytest.mark.parametrize("axis", [0, 1])
def test_empty_arrays(library, axis):
    with jax.enable_x64(True):
        for call in (
            lambda x, **k: nd4jops.index_reduce(
                nd4jops.LastIndex(condition=Conditions.equals(0)), x, axis=axis, **k
            ),
            lambda x, **k: nd4jops.cummax(x, axis, **k),
            lambda x, **k: nd4jops.cumsum(x, axis, include_initial=True, **k),
            lambda x, **k: nd4jops.logcumsumexp(x, axis, exclusive=True, **k),
            lambda x, **k: nd4jops.linear_recurrence(0.5, x, axis, **k),
        ):
            assert_as_reference(library, call, np.zeros((0, 3)))


def test_what_cannot_run_on_a_device_is_refused_and_not_moved():
    x = torch.ones(3)
    with pytest.raises(ValueError, match=r"torch back end cannot run the Python op.*CPU memory"):
        nd4jops.index_reduce(NaiveMax(), x.to("meta"))
    with pytest.raises(ValueError, match="scan_associative run anywhere"):
        portable.scan(fill_forward, x)
    with pytest.raises(ValueError, match="out="):
        portable.cumsum(x, out=np.ones(3))
    with pytest.raises(TypeError, match="no input is an array of theirs"):
        portable.cumsum(np.ones(3))
    with pytest.raises(TypeError, match="sparse"):
        nd4jops.argmax(x.to_sparse())
    with pytest.raises(TypeError, match="float8"):
        nd4jops.argmax(x.to(torch.float8_e5m2))
    with pytest.raises(TypeError, match="not a dense array of numbers"):
        nd4jops.argmax(jax.random.split(jax.random.key(0)))


def test_the_route_for_apples_mps_gives_the_same_answers_on_the_cpu(monkeypatch):
    """No MPS device is at hand. There `argmax` skips NaN, and float64 does not exist."""
    from nd4jops._backends.device.libraries import Torch

    assert Torch()._type_on(torch.device("mps"), torch.float64) == torch.float32
    monkeypatch.setattr(Torch, "ranks_floats", lambda self, array: False)
    x = np.array([[1, np.nan, 3, np.nan], [-0.0, 0, -np.inf, -1]], np.float32)
    for function in nd4jops.argmax, nd4jops.argmin, nd4jops.argamin:
        for rules in {}, {"nan": "skip"}, {"ties": "last"}:
            found = function(on("torch", x), 1, **rules, backend="device")
            assert found.tolist() == function(x, 1, **rules).tolist()
