"""Running an op both compiled and in the loop that defines it."""

import pytest

from nd4jops import index_reduce
from tests.strategies import assert_same

BACKENDS = ["native", "reference"]
both = pytest.mark.parametrize("backend", BACKENDS)


def winner(op, *inputs):
    native, loop = (index_reduce(op, *inputs, backend=backend) for backend in BACKENDS)
    assert_same(native.value, loop.value)
    assert native.index == loop.index
    return native.index
