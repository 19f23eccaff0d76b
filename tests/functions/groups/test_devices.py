"""PyTorch and JAX: the kernels on their memory, their own operations, and gradients."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from nd4jops._errors import UnsupportedError
from tests.backends.device.test_gradients import gradient, jax, torch
from tests.functions.groups.test_against_loops import BUILTINS, assert_agrees, draw_call
from tests.user import ops

X = np.array([3.0, 1.0, 4.0, 2.0, 5.0, 9.0])
CODES = np.array([1, 0, 1, -1, 3, 0])


@settings(max_examples=settings.default.max_examples // 2)
@given(st.data())
def test_the_librarys_own_operations(data):
    def tensor(array):
        return torch.from_numpy(np.array(array, "i8" if array.dtype.kind in "iu" else None))

    call = draw_call(data, np.dtype(data.draw(st.sampled_from(["f8", "i8"]))), BUILTINS, 100)
    assert_agrees([part.numpy() for part in call(tensor, backend="device")], call)


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_gradients(library):
    def winners(x):
        return nd4jops.index_reduce(nd4jops.IMax(), x, groups=CODES).value

    assert gradient(library, winners, X, np.array([1, 2, 0, 3])).tolist() == [0, 0, 2, 0, 3, 1]
    found = gradient(library, lambda x: nd4jops.cumprod(x, groups=CODES), X, np.ones(6))
    assert found.tolist() == [5, 10, 3, 0, 1, 1]


@pytest.mark.parametrize("convert", [torch.tensor, jax.numpy.asarray])
def test_users_code_runs_on_arrays_in_cpu_memory(convert):
    x, codes = convert(X.astype("i4")), convert(CODES)
    sums = nd4jops.scan(ops.add, x, groups=codes)
    assert (type(sums), sums.tolist()) == (type(x), [3, 1, 7, 2, 5, 10])
    assert nd4jops.index_reduce(ops.Expiring(), x, groups=codes).index.tolist() == [5, 2, -1, 4]
    with pytest.raises(UnsupportedError, match="Expiring with groups="):
        nd4jops.index_reduce(ops.Expiring(), x, groups=codes, backend="device")


def test_traced_codes_serve_a_scan_but_give_a_reduction_no_shape():
    sums = jax.jit(lambda x, codes: nd4jops.cumsum(x, groups=codes))(X, CODES)
    assert sums.tolist() == [3, 1, 7, 0, 5, 10]
    with pytest.raises(UnsupportedError, match="being traced"):
        jax.jit(lambda x, codes: nd4jops.argmax(x, groups=codes))(X, CODES)


def test_inside_torch_compile():
    doubled = torch.compile(lambda x, codes: 2 * nd4jops.argmax(x, groups=codes), backend="eager")
    assert doubled(torch.tensor(X), torch.tensor(CODES)).tolist() == [10, 4, -2, 8]


def test_a_reduction_under_vmap():
    batch = torch.tensor(np.stack([X, -X]))[..., None]
    found = torch.vmap(lambda x: nd4jops.argmax(x, 0, groups=CODES))(batch)
    assert found.tolist() == [[[5], [2], [-1], [4]], [[1], [0], [-1], [4]]]
