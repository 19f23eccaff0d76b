"""JAX's arrays. One in CPU memory is read where it lies, and JAX takes over its result.

A tracer, and an array anywhere else, is kept as it is for `_backends/device`.
"""

from typing import Any

import jax
import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._inputs.adopted import Input, Lender

# From this size, narrowing running indices takes longer than the way through the back end.
_LARGE = 1 << 16
# Six times as quick as `device_put`, but compiled for each shape.
_as_scalar = jax.jit(lambda scalar: scalar)


def adopt(data: Any, name: str) -> Input:
    if (values := view_of(data)) is None:
        return Input(data)
    # With no 64-bit types, the back end has the kernels write 32 bits, and checks integer operands.
    is_narrow = not jax.config.jax_enable_x64
    is_integer, is_large = values.dtype.kind in "biu", values.size >= _LARGE
    lender = Lender(data, wrap, is_narrow and is_integer, is_narrow and is_large)
    return Input(values, lender=lender)


def view_of(array: Any) -> Array | None:
    """Only on the device where `wrap` puts results, and short enough for an index of 32 bits."""
    if isinstance(array, jax.core.Tracer) or not isinstance(array, jax.Array):
        return None
    is_at_home = array.device == jax.local_devices()[0] and jax.config.jax_default_device is None
    if not is_at_home or array.device.platform != "cpu" or not isinstance(array.dtype, np.dtype):
        return None
    return np.asarray(array) if array.size <= 2**31 else None


def wrap(result: Any) -> Any:
    """JAX narrows the types that it lacks, and copies memory that is not aligned to 64 bytes."""
    array = np.asarray(result)
    array = array.astype(_dtypes.at_most_64_bits(array.dtype), copy=False)
    return jax.device_put(array, may_alias=True) if array.ndim else _as_scalar(array)
