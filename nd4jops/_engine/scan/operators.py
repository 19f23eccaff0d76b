"""Scans by NumPy's operators that no public built-in covers. They keep the input's type."""

import functools
import math

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Split
from nd4jops._dtypes import Array
from nd4jops._engine.runtime.records import float_bits
from nd4jops._engine.scan.builtins import empty_result, lazy_kernel, real_parts
from nd4jops._engine.scan.contract import BLOCK, Steps
from nd4jops._engine.scan.run import scan_slices

_LOWEST = -(2**63)
_FLOAT_IDENTITIES = {"maximum": -math.inf, "minimum": math.inf, "fmax": math.nan, "fmin": math.nan}


def scan_exactly(name: str, x: Array, axis: int, reverse: bool, split: Split) -> Array:
    """A scan by one of the operators in `_kernels.exact`."""
    out = empty_result(x, _dtypes.native(x.dtype), (axis,))
    steps = _exact_steps(name, _dtypes.kind(x.dtype))
    scan_slices(steps, [x], [out], (axis,), split, reverse=reverse)
    return out


@functools.cache
def _exact_steps(name: str, kind: str) -> Steps:
    plane, flip = "f" if kind == "f" else "i", _LOWEST if kind == "u" else 0
    if kind == "f":
        initial = float_bits(_FLOAT_IDENTITIES[name])
    else:
        initial = {"maximum": _LOWEST ^ flip, "minimum": ~_LOWEST ^ flip, "and": -1}.get(name, 0)
    along = lazy_kernel("scan.exact.exact", "along", name, plane)
    return Steps(
        planes=2 * plane,
        initial=(initial,),
        along=along,
        across=lazy_kernel("scan.exact.exact", "across", name, plane),
        summarise=along,
        advance=lazy_kernel("scan.exact.exact", "advance", name, plane),
        any_range=True,
        params=(flip,),
    )


def multiply_matrices(x: Array, axis: int, reverse: bool, split: Split) -> Array:
    """Prefix products of the square matrices in the last two axes.

    Threads share the slices, but one slice is never split: that takes twice the products.
    """
    out = np.empty(x.shape, _dtypes.native(x.dtype))
    source, target = (np.flip(x, axis), np.flip(out, axis)) if reverse else (x, out)
    inputs, outputs = real_parts(source, x.dtype), real_parts(target, x.dtype)
    size, plane = x.shape[-1], "f" if _dtypes.kind(x.dtype) in "fc" else "i"
    steps = Steps(
        planes=plane * 2 * len(inputs),
        initial=(0,) * (len(inputs) * size**2),
        along=lazy_kernel("scan.matrices.products", size, plane, len(inputs)),
        block=BLOCK - BLOCK % size**2,
    )
    scan_slices(steps, inputs, outputs, (axis, x.ndim - 2, x.ndim - 1), split)
    return out
