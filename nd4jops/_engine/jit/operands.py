"""What the runs of users' index ops and scan functions share."""

from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._engine.scan.contract import Address
from nd4jops._errors import InvalidValueError
from nd4jops._user.values import seen_as


def address(kernels: Any, name: str) -> Address:
    """A kernel that is compiled only if the walker turns out to need it."""
    return lambda: int(getattr(kernels, name).address)


def planes_of(array: Array, is_complex: bool = False) -> list[Array]:
    """The real arrays that the walker reads or writes for this one."""
    if _dtypes.is_extended(array.dtype):
        with np.errstate(all="ignore"):
            array = array.astype(seen_as(array.dtype))
    if array.dtype.kind == "c":
        return [array.real, array.imag]
    return [array, np.broadcast_to(0.0, array.shape)] if is_complex else [array]


def state_planes(state: Array, letters: str) -> list[Array]:
    """A view of each word in rows of states, as float64 for an "f" and int64 for an "i"."""
    views = {"i": state, "f": state.view(np.float64)}
    return [views[letter][..., k] for k, letter in enumerate(letters)]


def empty_result(like: Array, dtype: DType, is_one_slice: bool) -> Array:
    """In the input's memory order, so that both stream; in C order if it may then be flattened."""
    return np.empty_like(like, dtype, order="C" if is_one_slice else "K")


def unexplained(name: str, place: str, operands: Any) -> InvalidValueError:
    return InvalidValueError(
        f"{name}, at {place}, fails on {operands} when compiled, but not in plain Python. "
        "Compiled integers have 64 bits and no negative powers. Use floats there, or pass "
        'backend="reference".'
    )
