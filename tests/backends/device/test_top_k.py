import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from nd4jops import top_k
from tests import strategies as draws
from tests.backends.device.test_gradients import LIBRARIES, gradient, jax, torch
from tests.inputs.test_top_k import RULES
from tests.strategies import assert_same

BOTH_ROUTES = pytest.mark.parametrize("backend", [None, "device"])
X = np.random.default_rng(0).standard_normal((3, 900)).astype("f4")


@LIBRARIES
@settings(max_examples=settings.default.max_examples // 4)
@given(st.data())
def test_the_librarys_own_operations_agree_with_the_plain_loop(library, data):
    dtype = np.dtype(data.draw(st.sampled_from(["f4", "f2", "i4", "u1", "?"])))
    x = data.draw(draws.arrays(dtype, data.draw(draws.shapes(60, least_extent=0)))).copy()
    call = data.draw(st.integers(0, 7)), data.draw(draws.axes(x.ndim))
    options = {"where": data.draw(draws.flags(x)), **data.draw(RULES)}
    array = torch.tensor(x) if library == "torch" else jax.numpy.asarray(x)
    found = top_k(array, *call, backend="device", **options)
    expected = top_k(x, *call, backend="reference", **options)
    assert_same(np.asarray(found.index, np.int64), expected.index)
    assert_same(found.value, expected.value)


@LIBRARIES
@BOTH_ROUTES
def test_each_winner_gets_the_gradient_of_its_value(library, backend):
    x, where = X.T.astype(float), np.arange(900)[:, None] < [900, 900, 1]
    weights = np.array([[1.0, 2, 3], [4, 5, 0]])
    expected = np.zeros_like(x)
    np.add.at(expected, (top_k(x, 2, 0, where=where).index, [0, 1, 2]), weights)
    call = lambda x: top_k(x, 2, 0, where=where, backend=backend).value  # noqa: E731
    assert_same(gradient(library, call, x, weights), expected)


@BOTH_ROUTES
def test_under_transforms(backend):
    def call(x):
        return top_k(x, 4, backend=backend)

    def total(x):
        return call(x).value.sum()

    value, index = top_k(X, 4)
    slopes = (X >= value[:, -1:]).astype("f4")  # noqa: SIM300
    tensor = torch.tensor(X)
    for found in (
        call(tensor),
        call(jax.numpy.asarray(X)),
        torch.vmap(call)(tensor),
        torch.compile(call, backend="aot_eager", fullgraph=True)(tensor),
        jax.jit(jax.vmap(call))(X),
    ):
        assert isinstance(found.value, torch.Tensor | jax.Array)
        assert_same(found.value, value)
        assert found.index.tolist() == index.tolist()
    assert_same(torch.vmap(torch.func.grad(total))(tensor), slopes)
    assert_same(jax.jit(jax.vmap(jax.grad(total)))(X), slopes)
    torch.compile(total, backend="aot_eager", fullgraph=True)(tensor.requires_grad_()).backward()
    assert_same(tensor.grad, slopes)
