"""The built-in scans: which kernels the walker runs, over which planes."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import (
    Cumulation,
    IndexScan,
    Recurrence,
    no_value,
    slice_length,
    value_type,
)
from nd4jops._backends.native.ranking import ranking_for
from nd4jops._backends.native.walk import scan_slices
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.element import element_name
from nd4jops._kernels.jobs import STRIP_SUMMARY_WORDS, float_bits
from nd4jops._kernels.steps import Address, Steps
from nd4jops._rules.ops import Extremum, Match

ARITHMETIC = {"cumsum": "sum", "cumprod": "product", "logcumsumexp": "logsumexp"}

# -0.0 is the true identity of a sum, and keeps the sign of a leading -0.0 as NumPy does.
_INITIAL_FLOATS: dict[str, tuple[float, ...]] = {
    "sum": (-0.0,),
    "segmented_sum": (-0.0,),
    "product": (1,),
    "recurrence": (0,),
    "logsumexp": (-math.inf, -math.inf, 0),
    "complex_sum": (-0.0, -0.0),
    "complex_product": (1, 0, 0),
    "complex_recurrence": (0, 0),
}
_STRIP_TYPES = {"f8", "f4", "f2", "g2"}


def cumulate(request: Cumulation) -> Array:
    x, resets, name = request.x, request.resets, ARITHMETIC[request.op.name]
    out = result = (
        empty_result(x, request.dtype, request.axes) if request.out is None else request.out
    )
    is_plain_sum = name == "sum" and not request.skip_nan
    if is_plain_sum and x.dtype.kind == "c" and _has_adjacent_lanes(x, request.axes):
        # The real and imaginary parts are just more lanes of a real sum.
        x, out = (array[..., None].view(array.real.dtype) for array in (x, out))
        resets = None if resets is None else np.broadcast_to(resets[..., None], x.shape)
    inputs, kind = real_parts(x, out.dtype), _dtypes.kind(out.dtype)
    if (
        is_plain_sum
        and kind == "f"
        and resets is not None
        and not (request.reverse or request.exclusive)
    ):
        # The walker restarts an op at each reset. This op takes them at any density at no cost.
        name, inputs, resets = "segmented_sum", [x, resets], None
    scan_slices(
        arithmetic_steps(name, kind, request.skip_nan, request.exclusive),
        inputs,
        real_parts(out, out.dtype),
        request.axes,
        request.split,
        reverse=request.reverse,
        exclusive=request.exclusive,
        resets=resets,
    )
    return result


def recur(request: Recurrence) -> Array:
    dtype = request.dtype
    out = empty_result(request.x, dtype, request.axes)
    scan_slices(
        arithmetic_steps("recurrence", _dtypes.kind(dtype), False, False),
        [*real_parts(request.x, dtype), *real_parts(request.a, dtype)],
        real_parts(out, dtype),
        request.axes,
        request.split,
        reverse=request.reverse,
        seeds=real_parts(request.initial, dtype),
    )
    return out


@functools.cache
def arithmetic_steps(name: str, kind: str, skip_nan: bool, exclusive: bool) -> Steps:
    planes, params = 3 if name in ("recurrence", "segmented_sum") else 2, (int(skip_nan),)
    if kind not in "fc":
        along, splits = lazy_kernel("serial.along", name, "i"), name != "recurrence"
        return Steps(
            planes="i" * planes,
            initial=(int(name == "product"),),
            along=along,
            across=lazy_kernel("serial.across", name, "i"),
            summarise=along if splits else 0,
            advance=lazy_kernel("serial.advance_integers", name) if splits else 0,
            params=params,
            direct=functools.partial(_direct_loop, name, kind) if splits else None,
        )
    direct = functools.partial(_direct_loop, name, kind) if name != "recurrence" else None
    if kind == "c":
        name, planes = f"complex_{name}", 2 * planes
    steps = Steps(
        planes="f" * planes,
        # An exclusive scan shows its identity, which should then read 0.0.
        initial=tuple(
            float_bits(word + 0.0 if exclusive else word) for word in _INITIAL_FLOATS[name]
        ),
        along=lazy_kernel("serial.along", name, "f"),
        across=lazy_kernel("serial.across", name, "f"),
        params=params,
    )
    if kind == "c":
        return replace(steps, direct=direct)
    if name == "logsumexp":
        return _with_roles(steps, "logsumexp.logsumexp")
    strips = replace(_with_roles(steps, "strips.staged", name), summary_size=STRIP_SUMMARY_WORDS)
    if skip_nan:
        return strips
    return replace(strips, direct=functools.partial(_direct_strips, name, steps.along))


def _direct_strips(
    name: str, plain_loop: Address, staged: Steps, names: tuple[str, ...], is_contiguous: bool
) -> Steps | None:
    # One float type throughout keeps the kernels few.
    floats = {element for element in names if element != "b1" or name != "segmented_sum"}
    if not is_contiguous or floats != {names[0]} or names[0] not in _STRIP_TYPES:
        return None
    has_rows = names[0] in ("f4", "f8") and name != "segmented_sum"
    # They summarise every block, and leave only what the staged ones give to the plain loop.
    return replace(
        staged,
        along=plain_loop,
        summarise=0,
        direct_across=lazy_kernel("serial.direct_across", name, names[0]) if has_rows else 0,
        direct_along=lazy_kernel("strips.direct", name, names[0], "along"),
        direct_summarise=lazy_kernel("strips.direct", name, names[0], "summarise"),
    )


def _direct_loop(
    name: str, kind: str, staged: Steps, names: tuple[str, ...], is_contiguous: bool
) -> Steps | None:
    """Sums and products of integers and complex numbers."""
    source, result = names[0], names[-1]
    if any(element.endswith("s") for element in names) or result == "b1":
        return None
    if kind == "c" and not (len(set(names)) == 1 and source in ("f4", "f8")):
        return None
    loop = ("serial.direct", f"complex_{name}" if kind == "c" else name, source, result)
    return replace(
        staged,
        direct_along=lazy_kernel(*loop, "along"),
        direct_summarise=lazy_kernel(*loop, "summarise"),
    )


def _with_roles(steps: Steps, *factory: str) -> Steps:
    return replace(
        steps,
        along=lazy_kernel(*factory, "along"),
        summarise=lazy_kernel(*factory, "summarise"),
        advance=lazy_kernel(*factory, "advance"),
    )


def index_scan(op: Extremum | Match, request: IndexScan) -> tuple[Array, Array]:
    x, axes = request.x, request.axes
    value = empty_result(x, value_type(op, x.dtype), axes)
    index = empty_result(x, INT64, axes)
    inputs, values = real_parts(x, x.dtype), real_parts(value, value.dtype)
    if isinstance(op, Match):  # Conditions test bits, so the bits make the whole journey.
        inputs, values = [_bits(x)], [_bits(value)]
    length = slice_length(x.shape, axes)
    steps = _running_steps(op, x.dtype, (length - 1, -1) if request.reverse else (0, 1))
    scan_slices(steps, inputs, [*values, index], axes, request.split, reverse=request.reverse)
    return value, index


@functools.lru_cache(maxsize=256)
def _running_steps(op: Extremum | Match, dtype: DType, numbering: tuple[int, int]) -> Steps:
    values = 2 if value_type(op, dtype).kind == "c" else 1
    if isinstance(op, Match):
        wide, ranking = _dtypes.UINT64, ranking_for(op, dtype, 8)
        nothing = _bits(np.array(no_value(dtype), _dtypes.native(dtype)))
        initial = [int(nothing.astype(INT64))]
    else:
        wide = _dtypes.accumulator(dtype)
        ranking = ranking_for(op, wide)
        initial = [float_bits(no_value(dtype)), 0][:values]
    lowest = -ranking.top - 1
    kernels = {
        role: lazy_kernel("running.running", role, element_name(wide), ranking.name, values)
        for role in ("along", "across", "summarise", "advance")
    }
    return Steps(
        planes=("f" if wide.kind in "fc" else "i") * ((wide.kind == "c") + 1 + values) + "i",
        initial=(*initial, -1, lowest),
        along=kernels["along"],
        across=kernels["across"],
        summarise=kernels["summarise"],
        advance=kernels["advance"],
        any_range=True,
        params=(*numbering, op.last, lowest + ranking.bottom_is_none, *ranking.params),
    )


def lazy_kernel(factory: str, *arguments: str | int) -> Callable[[], int]:
    """A kernel for `Steps` that is compiled only if a call needs it."""
    return lambda: kernel(factory, *arguments).address


def real_parts(array: Array, dtype: DType) -> list[Array]:
    """The real arrays that hold `array` as elements of `dtype`'s kind."""
    if dtype.kind != "c":
        return [array]
    if array.dtype.kind == "c":
        return [array.real, array.imag]
    return [array, np.broadcast_to(False, array.shape)]


def _has_adjacent_lanes(x: Array, axes: tuple[int, ...]) -> bool:
    loops = enumerate(zip(x.shape, x.strides, strict=True))
    return any(axis not in axes and n >= 8 and step == x.itemsize for axis, (n, step) in loops)


def _bits(array: Array) -> Array:
    unsigned = np.dtype(f"u{array.itemsize}")
    return array.view(unsigned if array.dtype.isnative else unsigned.newbyteorder())


def empty_result(x: Array, dtype: DType, axes: tuple[int, ...]) -> Array:
    """In the memory order of x, so that both stream; in C order if it may then be flattened."""
    if len(axes) == x.ndim or 0 in x.strides:
        return np.empty(x.shape, dtype)
    return np.empty_like(x, dtype)
