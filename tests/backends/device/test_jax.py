"""The native kernels under JAX's transforms."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nd4jops
from tests.backends.dask.ops import NaiveMax, fill_forward
from tests.optional import device_library

jax = device_library("jax")
jnp = jax.numpy

X = np.random.default_rng(0).random((3, 4), np.float32)
LEVEL = 0.5


def test_jit_calls_the_kernels_unless_the_device_is_named():
    def lowered(backend):
        return jax.jit(lambda x: nd4jops.cumsum(x, backend=backend)).lower(X).as_text()

    assert "callback" in lowered(None)
    assert "callback" not in lowered("device")
    ones = jnp.full(2**16, 0.1)  # The kernels accumulate in float64, though JAX has none.
    assert jax.jit(nd4jops.cumsum)(ones).tolist() == nd4jops.cumsum(np.asarray(ones)).tolist()


def test_the_kernels_keep_subnormals_under_jit():
    x = np.full((500, 500), 1e-42, np.float32)
    found = jax.jit(lambda x: nd4jops.cumsum(x, 1))(x)
    assert np.asarray(found).tobytes() == np.cumsum(x, 1).tobytes()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("has_resets", [False, True])
def test_the_kernels_write_indices_of_32_bits(axis, has_resets):
    def calls(x):
        running = nd4jops.cummax(x, axis, nan="skip", resets=x < 0.1 if has_resets else None)
        return *running, *nd4jops.argminmax(x, axis), *nd4jops.index_reduce(nd4jops.IMax(), x)

    x = np.random.default_rng(0).random((301, 259), np.float32)
    x[:2, :3] = np.nan
    for transformed in calls, jax.jit(calls):
        for found, expected in zip(transformed(jnp.asarray(x)), calls(x), strict=True):
            assert found.dtype.itemsize == 4
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("in_axes", [(0, None), (None, 1), (0, 1)])
def test_vmap(in_axes):
    def calls(a, x):
        states = nd4jops.linear_recurrence(a, x, initial=a[0], resets=a > 0.8)
        return (
            states,
            *nd4jops.cummax(x, where=a > 0.3),
            nd4jops.scan(fill_forward, x, resets=a > 1),
        )

    a, x = X if in_axes[0] == 0 else X[0], X.T if in_axes[1] else X[0]
    found = jax.jit(jax.vmap(calls, in_axes))(a, x)
    for row in range(3):
        expected = calls(X[row * (in_axes[0] == 0)], X[row * (in_axes[1] == 1)])
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_array_equal(one[row], other)


def test_loops_checkpoints_and_transposes():
    def loss(x, backend):
        step = jax.checkpoint(lambda h, _: (nd4jops.cumprod(h, 1, backend=backend), None))
        return jax.lax.scan(step, x, length=2)[0].sum()

    np.testing.assert_allclose(jax.grad(loss)(X, None), jax.grad(loss)(X, "device"), rtol=1e-5)
    (pulled,) = jax.linear_transpose(lambda x: nd4jops.cumsum(x, 1, exclusive=True), X)(X)
    assert pulled.tolist() == nd4jops.cumsum(X, 1, exclusive=True, reverse=True).tolist()


@pytest.mark.parametrize("transform", [jax.jit, lambda function: function])
def test_users_code(transform):
    def calls(x):
        winner = nd4jops.index_reduce(NaiveMax(), x, axis=1)
        pair = nd4jops.scan(lambda a, b: (a[0] + b[0], max(a[1], b[1])), (x, -x), 1)
        return *winner, *nd4jops.index_scan(NaiveMax(), x, reverse=True), *pair

    for found, expected in zip(transform(calls)(jnp.asarray(X)), calls(X), strict=True):
        assert isinstance(found, jax.Array)
        np.testing.assert_array_equal(found, expected)


def test_a_jitted_function_keeps_the_numbers_of_its_tracing(monkeypatch):
    capped = jax.jit(lambda x: nd4jops.scan(lambda a, b: min(a + b, LEVEL), x))
    before = capped(X[0]).tolist()
    monkeypatch.setitem(globals(), "LEVEL", 9.0)
    assert capped(X[0]).tolist() == before
    assert before[-1] == 0.5


def test_users_code_has_no_gradient():
    for call in (
        lambda x: nd4jops.scan(fill_forward, x).sum(),
        lambda x: nd4jops.index_reduce(NaiveMax(), x).value,
    ):
        with pytest.raises(ValueError, match=r"needs a gradient.*stop_gradient"):
            jax.grad(call)(X)
        assert not jax.grad(lambda x, call=call: call(jax.lax.stop_gradient(x)))(X).any()


@pytest.mark.parametrize("length", ["4", "n"])
def test_an_exported_program_needs_only_jax(length):
    def calls(x):
        return nd4jops.linear_recurrence(0.5, x, 1), nd4jops.argmax(x, 1)

    shape = jax.export.symbolic_shape(f"3, {length}", constraints=["n <= 8"] * (length == "n"))
    exported = jax.export.export(jax.jit(calls))(jax.ShapeDtypeStruct(shape, X.dtype))
    assert "callback" not in exported.mlir_module()
    for found, expected in zip(exported.call(X), calls(X), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_arrays_on_a_mesh():
    root = Path(__file__).parents[3]
    subprocess.run([sys.executable, "-m", "tests.backends.device.on_a_mesh"], cwd=root, check=True)


def test_a_slice_too_long_for_an_index_of_32_bits():
    with pytest.raises(ValueError, match="64-bit types"):
        jax.eval_shape(nd4jops.argmax, jax.ShapeDtypeStruct((2**16, 2**16), np.int8))


def test_a_number_for_a_keeps_its_precision_under_jit():
    x = np.ones(2**16, np.float32)
    found = jax.jit(lambda x: nd4jops.linear_recurrence(0.9999, x))(x)
    np.testing.assert_allclose(found, nd4jops.linear_recurrence(0.9999, x), rtol=1e-6)


def test_numpy_arrays_beside_jax_arrays_are_not_narrowed_unseen():
    assert nd4jops.argmax(np.array([1, 1 + 1e-12]), where=jnp.ones(2, bool)) == 1
    with pytest.raises(TypeError, match="beyond int32"):
        nd4jops.scan(lambda a, b: b, (jnp.ones(2), np.array([2**40, 1])))
