"""PyTorch's and JAX's arrays in CPU memory as NumPy arrays, and back, with no copy.

An array has a *view* only if its library would learn nothing from seeing the work done: it takes
no derivative, and records no operations. Any other goes to `_backends/device`.
"""

import sys
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array


def view_of_tensor(tensor: Any) -> Array | None:
    torch = sys.modules["torch"]
    # A subclass expects results of its own class, which only PyTorch's dispatcher can give.
    is_plain = type(tensor) is torch.Tensor or type(tensor) is torch.nn.Parameter
    if not is_plain or is_recorded() or may_differentiate(tensor):
        return None
    try:
        array: Array = tensor.numpy()
    except (TypeError, RuntimeError):
        try:
            return memory_of(tensor)
        except (TypeError, RuntimeError):  # Off the CPU, not dense, or of a type that NumPy lacks.
            return None
    return array


def memory_of(tensor: Any) -> Array:
    """A tensor's values, whether or not it needs a gradient."""
    torch = sys.modules["torch"]
    tensor = tensor.detach().resolve_conj().resolve_neg()
    is_bfloat16 = tensor.dtype == torch.bfloat16
    array: Array = (tensor.view(torch.int16) if is_bfloat16 else tensor).numpy()
    return array.view(_dtypes.bfloat16()) if is_bfloat16 else array


def is_recorded() -> bool:
    """Whether PyTorch notes each operation, as `jit.trace` and `make_fx` do on real tensors."""
    state = sys.modules["torch"]._C
    return bool(state._is_tracing() or state._len_torch_dispatch_stack())


def may_differentiate(tensor: Any) -> bool:
    """Inside `vmap` or in forward mode, a tensor does not show whether it has a derivative."""
    torch = sys.modules["torch"]
    return bool(
        (tensor.requires_grad and torch.is_grad_enabled())
        or torch._C._are_functorch_transforms_active()
        or is_forward_mode()
    )


def is_forward_mode() -> bool:
    return bool(sys.modules["torch"].autograd.forward_ad._current_level >= 0)


def as_tensor(result: Any) -> Any:
    """A tensor that takes over a new result, which may be a NumPy scalar."""
    torch, array = sys.modules["torch"], np.asarray(result)
    try:
        return torch.from_numpy(array)
    except TypeError:
        if _dtypes.is_bfloat16(array.dtype):
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(array.astype(_dtypes.at_most_64_bits(array.dtype)))


def view_of_jax_array(array: Any) -> Array | None:
    """Only where `as_jax_array` puts results, and short enough for an index of 32 bits."""
    jax = sys.modules["jax"]
    if isinstance(array, jax.core.Tracer) or not isinstance(array, jax.Array):
        return None
    is_at_home = array.device == jax.local_devices()[0] and jax.config.jax_default_device is None
    if not is_at_home or array.device.platform != "cpu" or not isinstance(array.dtype, np.dtype):
        return None
    return np.asarray(array) if array.size < 2**31 else None


def as_jax_array(result: Any) -> Any:
    """JAX takes over memory that is aligned to 64 bytes, and narrows types that it lacks."""
    array = np.asarray(result)
    array = array.astype(_dtypes.at_most_64_bits(array.dtype), copy=False)
    return sys.modules["jax"].device_put(array, may_alias=True)
