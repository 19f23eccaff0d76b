"""PyTorch and JAX arrays stay in their library, so its transforms work through the scan."""

import dataclasses
import itertools
import operator

import numpy as np
import pytest

from nd4jops import scan_associative
from nd4jops._backends.batched.operation import _FEWEST_COMPILED
from tests.optional import device_library

torch, jax = device_library("torch"), device_library("jax")
jnp = jax.numpy


def compose(f, g):
    return g[0] * f[0], g[0] * f[1] + g[1]


@pytest.mark.parametrize("reverse", [False, True])
def test_torch_at_every_length(reverse):
    for length in range(20):
        x = np.random.default_rng(length).integers(-2, 3, (3, length, 2, 2))
        result = scan_associative(torch.matmul, torch.tensor(x), axis=1, reverse=reverse)
        assert torch.equal(
            result, torch.tensor(scan_associative(np.matmul, x, 9, 1, reverse=reverse))
        )


@pytest.mark.parametrize("length", [1, 6, 7])
def test_torch_gradients(length):
    torch.manual_seed(0)
    a, x = (torch.randn(length, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(
        lambda a, x: scan_associative(compose, (a, x), validate_args=True, reverse=True), (a, x)
    )


def test_a_function_that_works_in_place_leaves_the_callers_tensor_alone():
    x = torch.arange(1.0, 8.0)
    for fn in (operator.iadd, lambda a, b: b.add_(a)):
        assert scan_associative(fn, x, validate_args=True).tolist() == [1, 3, 6, 10, 15, 21, 28]
        assert x.tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("wrap", "array"), [(np.vectorize, np.ones), (torch.vmap, torch.ones), (jax.vmap, jnp.ones)]
)
def test_an_error_names_the_users_line_inside_a_wrapper(wrap, array):
    def fn(a, b):
        return a + b.missing

    with pytest.raises(ValueError, match=r"test_libraries.py, line \d+ \(`return a \+ b.missing`"):
        scan_associative(wrap(fn), array(4))


def test_torch_vmap():
    x = torch.arange(15.0).reshape(3, 5)
    scan = torch.func.vmap(lambda row: scan_associative(operator.add, row, validate_args=True))
    assert torch.equal(scan(x), x.cumsum(1))


def test_a_tensor_stays_on_its_device():
    x = torch.empty((9, 2, 2), dtype=torch.float16, device="meta")
    result = scan_associative(lambda a, b: (a @ b).float(), x, validate_args=True)
    assert (result.device, result.dtype, result.shape) == (x.device, x.dtype, x.shape)


def test_a_named_back_end_gives_numpy():
    result = scan_associative(np.add, torch.ones(3), backend="native")
    assert type(result) is np.ndarray
    assert result.tolist() == [1, 2, 3]


@pytest.mark.parametrize("array", [torch.tensor, jnp.array])
def test_validation_reads_the_values(array):
    with pytest.raises(ValueError, match="not associative"):
        scan_associative(operator.sub, array([1.0, 2.0, 4.0]), validate_args=True)


@pytest.mark.parametrize(("reverse", "axis"), [(False, 0), (True, 1)])
def test_jit_and_grad_agree_with_jaxs_own_scan(reverse, axis):
    a, x = np.random.default_rng(0).random((2, 6, 7), np.float32)

    def loss(scan, **options):
        def total(a, x):
            return (scan(compose, (a, x), reverse=reverse, axis=axis, **options)[1] ** 2).sum()

        return jax.jit(jax.value_and_grad(total, (0, 1)))(a, x)

    ours, theirs = loss(scan_associative, validate_args=True), loss(jax.lax.associative_scan)
    for actual, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_a_dataclass_registered_with_jax():
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class State:
        product: jax.Array
        label: str = dataclasses.field(metadata={"static": True})

    x = np.random.default_rng(0).integers(-2, 3, (5, 2, 2), np.int32)
    scan = jax.jit(
        lambda s: scan_associative(lambda a, b: State(a.product @ b.product, a.label), s)
    )
    result = scan(State(x, "kept"))
    assert isinstance(result.product, jax.Array)
    assert result.label == "kept"
    np.testing.assert_array_equal(result.product, list(itertools.accumulate(x, np.matmul)))


def test_libraries_do_not_mix():
    with pytest.raises(TypeError, match="mix arrays of jax and torch"):
        scan_associative(compose, (torch.ones(3), jnp.ones(3)))


@pytest.mark.parametrize("array", [torch.tensor, jnp.array])
def test_plain_arithmetic_on_long_vectors_runs_in_a_kernel(array):
    pair, lengths = np.random.default_rng(0).random((2, _FEWEST_COMPILED), np.float32), []

    def counted(left, right):
        lengths.append(getattr(left[0], "shape", None))
        return compose(left, right)

    found = scan_associative(counted, tuple(map(array, pair)), reverse=True)
    assert len(lengths) == 2
    for one, other in zip(found, scan_associative(compose, tuple(pair), reverse=True), strict=True):
        assert type(one) is type(array(0.0))
        np.testing.assert_array_equal(one, other)


def test_a_long_scan_keeps_the_gradient_of_what_its_function_closes_over():
    step = torch.zeros((), requires_grad=True)
    sums = scan_associative(lambda a, b: a + b + step, torch.ones(_FEWEST_COMPILED))
    sums[-1].backward()
    assert step.grad == _FEWEST_COMPILED - 1
