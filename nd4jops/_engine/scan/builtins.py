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
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.records import float_bits
from nd4jops._engine.scan.contract import BLOCK, STRIP, STRIP_SUMMARY_WORDS, Direct, Steps
from nd4jops._engine.scan.run import scan_slices
from nd4jops._engine.search.ranking import Ranking, ranking_for
from nd4jops._engine.vectors.element import element_name
from nd4jops._ops.records import Extremum, Match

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
_TWO_INPUTS = ("recurrence", "segmented_sum")
# One vector: a direct kernel pays nothing for each row.
_DIRECT_LANES = 8
_TILE_TYPES = {"f8", "f4", "f2", "g2"}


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
    outputs = real_parts(out, out.dtype)
    steps = arithmetic_steps(name, kind, request.skip_nan, request.exclusive)
    may_reread = kind == "f" and request.out is not None and np.may_share_memory(x, out)
    if resets is None and not (request.skip_nan or request.exclusive or may_reread):
        steps = plain_steps(name, kind, *[array.dtype for array in (*inputs, *outputs)])
    scan_slices(
        steps,
        inputs,
        outputs,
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
    inputs = [*real_parts(request.x, dtype), *real_parts(request.a, dtype)]
    outputs = real_parts(out, dtype)
    scan_slices(
        plain_steps("recurrence", _dtypes.kind(dtype), *[part.dtype for part in inputs + outputs]),
        inputs,
        outputs,
        request.axes,
        request.split,
        reverse=request.reverse,
        seeds=real_parts(request.initial, dtype),
    )
    return out


@functools.cache
def arithmetic_steps(name: str, kind: str, skip_nan: bool, exclusive: bool) -> Steps:
    """The steps on planes, for a result of this kind."""
    planes, params = 3 if name in _TWO_INPUTS else 2, (int(skip_nan),)
    if kind not in "fc":
        along, splits = lazy_kernel("scan.serial.along", name, "i"), name != "recurrence"
        return Steps(
            planes="i" * planes,
            initial=(int(name == "product"),),
            along=along,
            across=lazy_kernel("scan.serial.across", name, "i"),
            summarise=along if splits else 0,
            advance=lazy_kernel("scan.serial.advance_integers", name) if splits else 0,
            params=params,
        )
    if kind == "c":
        name, planes = f"complex_{name}", 2 * planes
    steps = Steps(
        planes="f" * planes,
        # An exclusive scan shows its identity, which should then read 0.0.
        initial=tuple(
            float_bits(word + 0.0 if exclusive else word) for word in _INITIAL_FLOATS[name]
        ),
        along=lazy_kernel("scan.serial.along", name, "f"),
        across=lazy_kernel("scan.serial.across", name, "f"),
        params=params,
    )
    if kind == "c":
        return steps
    if name == "logsumexp":
        return _with_roles(steps, "scan.logsumexp.logsumexp")
    factory = "scan.strips.staged" if name in _TWO_INPUTS else "scan.prefix.staged"
    summary_size = BLOCK // STRIP * STRIP_SUMMARY_WORDS
    return replace(_with_roles(steps, factory, name), summary_size=summary_size)


@functools.cache
def plain_steps(name: str, kind: str, *dtypes: DType) -> Steps:
    """The steps of a plain scan, with whatever direct kernels it has for these operands."""
    steps, types = arithmetic_steps(name, kind, False, False), tuple(map(element_name, dtypes))
    plane = steps.planes[0]
    if name == "recurrence" and kind != "f":
        return steps
    name = f"complex_{name}" if kind == "c" else name
    across = lazy_kernel("scan.serial.direct_across", name, plane, *types)
    steps = replace(steps, min_lanes=_DIRECT_LANES)
    if kind == "c" and {"f4", "f8"}.issuperset(types):
        along = lazy_kernel("scan.serial.direct_complex", name, types[0], types[-1])
        return replace(steps, direct=Direct(across, along))
    if name in _TWO_INPUTS:
        floats = types[::2] if name == "segmented_sum" else types
        factory = "scan.strips.direct" if _TILE_TYPES.issuperset(floats) else None
    elif kind == "f":
        factory = "scan.prefix.direct" if name != "logsumexp" else None
    else:
        is_native = all(dtype.isnative for dtype in dtypes)
        factory = "scan.integers.direct" if kind in "iu" and is_native else None
    if factory is None:
        return replace(steps, direct=Direct(across))
    along, summarise = (lazy_kernel(factory, name, role, *types) for role in ("along", "summarise"))
    return replace(steps, direct=Direct(across, along, summarise, name in _TWO_INPUTS))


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
    steps = running_steps(op, x.dtype, (length - 1, -1) if request.reverse else (0, 1))
    scan_slices(steps, inputs, [*values, index], axes, request.split, reverse=request.reverse)
    return value, index


@functools.lru_cache(maxsize=256)
def running_steps(op: Extremum | Match, dtype: DType, numbering: tuple[int, int]) -> Steps:
    values = 2 if value_type(op, dtype).kind == "c" else 1
    if isinstance(op, Match):
        wide, ranking = _dtypes.UINT64, ranking_for(op, dtype, 8)
        nothing = _bits(np.array(no_value(dtype), _dtypes.native(dtype)))
        initial = [int(nothing.astype(INT64))]
    else:
        wide = _dtypes.accumulator(dtype)
        ranking = ranking_for(op, wide)
        initial = [float_bits(no_value(dtype)), 0][:values]
    kernels = {
        role: lazy_kernel("scan.running.running", role, element_name(wide), ranking.name, values)
        for role in ("along", "across", "summarise", "advance")
    }
    steps = Steps(
        planes=("f" if wide.kind in "fc" else "i") * ((wide.kind == "c") + 1 + values) + "i",
        initial=(*initial, -1, -ranking.top - 1),
        along=kernels["along"],
        across=kernels["across"],
        summarise=kernels["summarise"],
        advance=kernels["advance"],
        any_range=True,
        params=_running_params(op, numbering, ranking),
    )
    if isinstance(op, Match) or op.magnitude or dtype.kind == "c" or not dtype.isnative:
        return steps
    across, along, summarise = [
        lazy_kernel("scan.winners.direct", element_name(dtype), int(op.last), role)
        for role in ("across", "along", "summarise")
    ]
    params = _running_params(op, numbering, ranking_for(op, dtype))
    return replace(steps, params=params, direct=Direct(across, along, summarise))


def _running_params(
    op: Extremum | Match, numbering: tuple[int, int], ranking: Ranking
) -> tuple[int, ...]:
    return *numbering, op.last, -ranking.top - 1 + ranking.bottom_is_none, *ranking.params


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
    return any(axis not in axes and n >= 4 and step == x.itemsize for axis, (n, step) in loops)


def _bits(array: Array) -> Array:
    unsigned = np.dtype(f"u{array.itemsize}")
    return array.view(unsigned if array.dtype.isnative else unsigned.newbyteorder())


def empty_result(x: Array, dtype: DType, axes: tuple[int, ...]) -> Array:
    """In the memory order of x, so that both stream; in C order if it may then be flattened."""
    if len(axes) == x.ndim or 0 in x.strides:
        return np.empty(x.shape, dtype)
    return np.empty_like(x, dtype)
