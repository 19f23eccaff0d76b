"""Tensors. One in CPU memory is read where it lies, and its result becomes a tensor with no copy.

PyTorch sees nothing of such a call. So a tensor that it is tracing or differentiating is kept as it
is, for `_backends/device`.
"""

from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._inputs.adopted import Input, Lender

#: Any other subclass expects results of its own class, which only PyTorch's operations give.
PLAIN_TYPES = torch.Tensor, torch.nn.Parameter
# NumPy makes a capsule with no version read-only, and `torch.compile` fails on such an array.
_to_capsule = getattr(torch._C, "_to_dlpack_versioned", to_dlpack)


def adopt(data: Any, name: str) -> Input:
    if type(data) not in PLAIN_TYPES or is_recorded() or _is_transformed():
        return Input(data)
    try:
        values = memory_of(data)
    except (TypeError, RuntimeError, BufferError):  # Off the CPU, not dense, or of an odd type.
        return Input(data)
    needs_gradient = data.requires_grad and torch.is_grad_enabled()
    return Input(values, lender=Lender(data, wrap, needs_gradient))


def memory_of(tensor: Any) -> Array:
    """A tensor's values, whether or not it needs a gradient."""
    if tensor.dtype is torch.bfloat16:
        return memory_of(tensor.detach().resolve_neg().view(torch.int16)).view(_dtypes.bfloat16())
    has_memory = type(tensor) in PLAIN_TYPES and tensor.is_cpu and tensor.data_ptr()
    if has_memory and not (tensor.is_conj() or tensor.is_neg()):
        return np.from_dlpack(_Exported(tensor))
    # `force` detaches and conjugates, but would also copy from a device.
    array: Array = tensor.numpy(force=tensor.is_cpu)
    return array


class _Exported:
    """`Tensor.numpy` forbids resizing the tensor ever after, and its `__dlpack__` is slow."""

    __slots__ = ("_tensor",)

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __dlpack__(self, /, **options: Any) -> Any:
        return _to_capsule(self._tensor)


def wrap(result: Any) -> Any:
    """A tensor that takes over a new result, which may be a NumPy scalar."""
    array = np.asarray(result)
    try:
        return torch.from_numpy(array)
    except TypeError:
        if _dtypes.is_bfloat16(array.dtype):
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(array.astype(_dtypes.at_most_64_bits(array.dtype)))


def is_recorded() -> bool:
    """Whether PyTorch notes each operation, as `make_fx` does on real tensors."""
    return bool(torch._C._len_torch_dispatch_stack() or torch._C._is_tracing())


def may_differentiate(tensor: Any) -> bool:
    return bool(tensor.requires_grad and torch.is_grad_enabled()) or _is_transformed()


def _is_transformed() -> bool:
    """Inside `vmap` or in forward mode, a tensor does not show whether it has a derivative."""
    return torch._C._are_functorch_transforms_active() or is_forward_mode()


def is_forward_mode() -> bool:
    return bool(torch.autograd.forward_ad._current_level >= 0)
