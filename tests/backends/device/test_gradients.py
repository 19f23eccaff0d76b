"""Derivatives, against finite differences, the other route and a loop."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from tests.backends.device.test_devices import ROUTES
from tests.optional import device_library

torch, jax = device_library("torch"), device_library("jax")

INF, NAN = math.inf, math.nan
LIBRARIES = pytest.mark.parametrize("library", ["torch", "jax"])


def gradient(library, call, x, weights):
    """Of the weighted sum of those results whose weight is not zero."""
    chosen = np.nonzero(weights)
    if library == "jax":
        with jax.enable_x64(True):
            return jax.jit(jax.grad(lambda x: (call(x)[chosen] * weights[chosen]).sum()))(x)
    tensor = torch.tensor(x, requires_grad=True)
    (call(tensor)[chosen] * torch.tensor(weights[chosen])).sum().backward()
    return tensor.grad.numpy()


@ROUTES
@LIBRARIES
def test_logcumsumexp_after_minus_infinity(library, ops):
    found = gradient(library, ops.logcumsumexp, np.array([-INF, -INF, 1]), np.array([0, 0, 1]))
    assert found.tolist() == [0, 0, 1]


#: The derivatives of one result by its terms.
DERIVATIVES = {
    "cumsum": np.ones_like,
    "cumprod": lambda terms: [np.prod(np.delete(terms, i)) for i in range(len(terms))],
    "logcumsumexp": lambda terms: np.exp(terms - np.logaddexp.reduce(terms)),
}


def by_loop(name, x, weights, resets, exclusive, reverse):
    expected, segments = np.zeros(x.shape), np.cumsum(resets, 1)
    positions = np.arange(x.shape[1])
    for row, i in zip(*np.nonzero(weights), strict=True):
        is_reached = (i - positions) * (-1 if reverse else 1) >= exclusive
        is_term = is_reached & (segments[row] == segments[row, i]) & ~np.isnan(x[row])
        expected[row, is_term] += weights[row, i] * np.array(DERIVATIVES[name](x[row, is_term]))
    return expected


#: Skipping NaN, with resets, exclusive, reverse. JAX compiles each, so it gets only a few.
OPTIONS = [("torch", *flags) for flags in itertools.product([False, True], repeat=4)]
OPTIONS += [("jax", True, False, True, False), ("jax", False, True, False, True)]


@ROUTES
@pytest.mark.parametrize("name", DERIVATIVES)
@pytest.mark.parametrize(("library", "skips", "has_resets", "exclusive", "reverse"), OPTIONS)
def test_finite_results_have_their_true_gradient(
    name, ops, library, skips, has_resets, exclusive, reverse
):
    rng, shape = np.random.default_rng(0), (60, 7)
    values = [0.0, 0.5, -2.0, 3.0, *([-INF, -INF, INF] * (name != "cumprod")), *([NAN] * skips)]
    x, resets = rng.choice(values, shape), (rng.random(shape) < 0.3) & has_resets
    # Some segments are spoilt altogether, which must not matter to the others.
    is_spoilt = (np.cumsum(resets, 1) + np.arange(60)[:, None]) % 3 == 0
    x[is_spoilt] = INF if skips else NAN
    options = {"exclusive": exclusive, "reverse": reverse, "resets": resets if has_resets else None}

    def call(x):
        return getattr(ops, name)(x, 1, nan="skip" if skips else "propagate", **options)

    weights = rng.integers(1, 4, shape) * (np.isfinite(call(torch.tensor(x)).numpy()) & ~is_spoilt)
    expected = by_loop(name, x, weights, resets, exclusive, reverse)
    found = gradient(library, call, x, weights)
    np.testing.assert_allclose(found[~is_spoilt], expected[~is_spoilt], atol=1e-12)


@ROUTES
@LIBRARIES
def test_a_running_extreme_passes_its_gradient_to_the_winner(library, ops):
    x = np.array([NAN, -INF, 2, NAN, 1, INF])
    found = gradient(library, lambda x: ops.cummax(x, nan="skip").value, x, np.arange(6))
    assert found.tolist() == [0, 1, 9, 0, 0, 5]
    found = gradient(library, lambda x: ops.cummax(x, nan="skip", window=2).value, x, np.arange(6))
    assert found.tolist() == [0, 1, 5, 0, 4, 5]


@ROUTES
@LIBRARIES
def test_the_modulus_of_zero(library, ops):
    def call(x):
        return ops.index_scan(nd4jops.IAMax(), x * (3 + 4j)).value

    found = gradient(library, call, np.array([0.0, 2, 1]), np.ones(3))
    np.testing.assert_allclose(found, [0, 10, 0])


@st.composite
def scans(draw):
    """A call with any options, as a function of its arrays and a back end, and those arrays."""
    name = draw(st.sampled_from([*DERIVATIVES, *["linear_recurrence"] * 2, "cummax", "index_scan"]))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    shape = draw(st.sampled_from([(5,), (1,), (2, 4), (3, 1), (2, 2, 2)]))
    axis = draw(st.sampled_from([0, -1, None, tuple({0, len(shape) - 1})]))
    options = {"axis": axis, "reverse": draw(st.booleans())}
    for flags, share in ("where", 0.7), ("resets", 0.3):
        if draw(st.booleans()):
            options[flags] = rng.random(shape[draw(st.integers(0, 1)) :]) < share

    def array(shape):
        is_complex = name != "logcumsumexp" and draw(st.integers(0, 3)) == 0
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)

    x = array(shape)
    if name == "linear_recurrence":
        kept = np.sum(x, axis).shape
        a, initial = (array(full[draw(st.integers(0, 2)) :]) for full in (shape, kept))
        arrays = [np.asarray(a), x, np.asarray(initial)]
        return lambda a, x, h, **k: getattr(nd4jops, name)(a, x, initial=h, **options, **k), arrays
    function, holes = getattr(nd4jops, name), np.zeros(shape)
    if name == "index_scan":
        function = functools.partial(function, nd4jops.IAMax())
    elif draw(st.booleans()):
        options["nan"], holes = "skip", np.where(rng.random(shape) < 0.3, NAN, 0)
    if name in DERIVATIVES:
        may_grow = "resets" not in options and not isinstance(axis, tuple)
        options[draw(st.sampled_from(["exclusive", "include_initial"][: 1 + may_grow]))] = draw(
            st.booleans()
        )
    if name == "cumprod":
        x = x * (rng.random(shape) < 0.6)

    def call(x, **keywords):
        xp = torch if isinstance(x, torch.Tensor) else jax.numpy
        result = function(x + xp.asarray(holes), **options, **keywords)
        result = result if name in DERIVATIVES else result.value
        return xp.where(xp.isfinite(result), result, 0)

    return call, [x]


@settings(max_examples=2 * settings.default.max_examples // 3)
@given(scans())
def test_torch_against_finite_differences(case):
    call, tensors = case[0], [torch.tensor(array, requires_grad=True) for array in case[1]]
    checks = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(call, tensors, check_forward_ad=True, **checks)
    torch.manual_seed(0)  # This check draws its cotangents.
    assert torch.autograd.gradgradcheck(call, tensors, check_fwd_over_rev=True, **checks)


@settings(max_examples=settings.default.max_examples // 10)
@given(scans())
def test_jax_against_the_device_route_and_torch(case):
    call, arrays = case

    def loss(*arrays, **keywords):
        result = call(*arrays, **keywords)
        return (result.real**3 + result.conj().real * abs(result + 9)).sum()

    def derivatives(*arrays):
        """The gradient, and the Hessian times the arrays by either mode."""
        first = jax.grad(loss, tuple(range(len(arrays))))
        gradient, pull = jax.vjp(first, *arrays)
        return gradient, pull(arrays), jax.jvp(first, arrays, arrays)[1]

    with jax.enable_x64(True):
        found = jax.jit(derivatives)(*arrays)
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    first = torch.autograd.grad(loss(*tensors, backend="device"), tensors, create_graph=True)
    # JAX's complex gradients are the conjugates of PyTorch's.
    along = sum(
        (one.conj() * tensor.detach()).real.sum()
        for one, tensor in zip(first, tensors, strict=True)
    )
    second = torch.autograd.grad(along, tensors, materialize_grads=True)
    for ours, theirs in zip(found, (first, second, second), strict=True):
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(np.conj(one), other.numpy(force=True), rtol=1e-9, atol=1e-9)


def test_torch_second_derivatives_by_every_pair_of_modes():
    def loss(x, backend):
        return (
            nd4jops.logcumsumexp(x, backend=backend) * nd4jops.cumprod(x, backend=backend)
        ).sum()

    x, modes = (
        torch.tensor([0.5, 0, 2, -1], dtype=torch.float64),
        (torch.func.jacfwd, torch.func.jacrev),
    )
    expected = torch.func.hessian(loss)(x, "device")
    for outer, inner in itertools.product(modes, modes):
        torch.testing.assert_close(outer(inner(loss))(x, None), expected)


@LIBRARIES
@pytest.mark.parametrize("name", [*DERIVATIVES, "linear_recurrence"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_long_narrow_inputs_keep_their_digits(library, name, dtype):
    x = torch.tensor(np.random.default_rng(0).normal(1, 0.002, 2**16)).to(getattr(torch, dtype))

    def loss(x):
        arrays = (x - 2**-4, x) if name == "linear_recurrence" else (x,)
        return getattr(nd4jops, name)(*arrays).sum()

    expected = torch.func.grad(loss)(x.double())
    if library == "torch":
        found = torch.func.grad(loss)(x).double()
    else:
        found = jax.jit(jax.grad(loss))(jax.numpy.asarray(x.float().numpy(), dtype)).astype("f4")
    np.testing.assert_allclose(found, expected, rtol=1e-4 if dtype == "float32" else 2e-2)


def test_the_second_derivative_of_a_long_narrow_product():
    def curvature(x):
        return torch.func.grad(lambda x: torch.func.grad(total)(x).mean())(x)

    def total(x):
        return nd4jops.cumprod(x).mean()

    x = torch.tensor(np.random.default_rng(0).normal(1, 0.002, 2**16), dtype=torch.float32)
    torch.testing.assert_close(curvature(x).double(), curvature(x.double()), rtol=1e-4, atol=0)
