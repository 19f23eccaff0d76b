"""Gets the right answer from the ops that are known to give a wrong one, or else refuses.

A SameDiff graph goes without these, since it must give what it gives in Java.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, UnsupportedError
from nd4jops._jvm.by_name.op_hazards import Hazards
from nd4jops._nd4j import faults
from nd4jops._nd4j.calls import Nd4jCall

Run = Callable[[list[Array]], list[Array]]
#: Runs the op, by the function that it is given, on inputs of its own choice.
Mend = Callable[[Run, list[Array]], list[Array]]


def _for(names: str, operands: slice) -> dict[str, slice]:
    return dict.fromkeys(names.split(), operands)


_ALL = slice(None)
#: Inputs that ND4J converts to the type of the first of them, or reads as if they had it.
_OPERANDS = {
    **_for("add subtract multiply divide realdiv floordiv floormod mod truncatediv Pow", _ALL),
    **_for("reversesubtract reversedivide reversemod divide_no_nan squaredsubtract", _ALL),
    **_for("maximum minimum tf_atan2 boolean_and boolean_or boolean_xor cross stack", _ALL),
    **_for("equals not_equals less less_equal greater greater_equal compare_and_bitpack", _ALL),
    **_for("mergeadd mergeavg mergemax mergemaxindex parallel_stack", _ALL),
    **_for("mergeadd_bp mergeavg_bp xw_plus_b_bp triu_bp barnes_gains", _ALL),
    **_for("absolute_difference_loss log_poisson_loss mean_sqerr_loss", _ALL),
    **_for("select Where where_np", slice(1, 3)),
    **_for("lin_space histogram_fixed_width", slice(2)),
    **_for("segment_min_bp segment_max_bp", slice(0, 3, 2)),
}
#: Their integer arithmetic drops a fraction on the way.
_NEED_FLOATS = {
    *("tf_atan2", "histogram_fixed_width", "barnes_gains"),
    *("absolute_difference_loss", "log_poisson_loss", "mean_sqerr_loss"),
}
#: Their gradients are wrong when x and y differ in shape.
_CANNOT_BROADCAST = {
    *("maximum_bp", "minimum_bp", "squaredsubtract_bp"),
    *("divide_bp", "realdiv_bp", "reversedivide_bp"),
}
_SEARCHES = {"argmax", "argmin", "argamax", "argamin"}
_SORTS = {"top_k", "in_top_k", "nth_element"}


def needed(op: Hazards, version: str, outlines: Sequence[Array]) -> Mend | None:
    """Told from the inputs' types and shapes alone."""
    if not outlines or any(x.dtype.kind == "U" for x in outlines):
        return None
    for name in op.names:
        if name in _SEARCHES:
            return partial(_search, name, version)
        if name in _SORTS and _dtypes.kind(outlines[0].dtype) == "f":
            return _without_nan
        if name == "floordiv" and [x.dtype.kind in "iu" for x in outlines] == [True, True]:
            return lambda run, inputs: _in_one_type((0, 1), False, partial(_floored, run), inputs)
        if name in _CANNOT_BROADCAST and len(outlines) == 3:
            return _by_broadcasting if outlines[0].shape != outlines[1].shape else None
        if (operands := _operands(name, len(outlines))) is not None:
            types = {outlines[i].dtype for i in operands}
            wants_floats = name in _NEED_FLOATS and any(one.kind in "biu" for one in types)
            if len(types) > 1 or wants_floats:
                return partial(_in_one_type, operands, wants_floats)
    return None


def _operands(name: str, count: int) -> Sequence[int] | None:
    if name == "dynamic_stitch":  # Indices, and then as many arrays.
        return range(count // 2, count)
    if name == "dynamic_partition_bp":
        return [0, *range(2, count)]
    if name == "strided_slice_bp":
        return [0, count - 1]
    return range(count)[_OPERANDS[name]] if name in _OPERANDS else None


def _in_one_type(
    operands: Sequence[int], wants_floats: bool, run: Run, inputs: list[Array]
) -> list[Array]:
    dtype = _common_type([inputs[i] for i in operands])
    if wants_floats and dtype.kind in "biu":
        dtype = _dtypes.FLOAT64
    return run([x.astype(dtype, copy=False) if i in operands else x for i, x in enumerate(inputs)])


def _common_type(arrays: list[Array]) -> DType:
    """NumPy's, except that a scalar which the arrays' type can hold does not widen it."""
    try:
        dtype = np.result_type(*([x for x in arrays if x.ndim] or arrays))
        for scalar in (x for x in arrays if not x.ndim):
            with np.errstate(all="ignore"):
                held = scalar.astype(dtype)
            if _dtypes.kind(dtype) == "f":
                fits = np.isfinite(held) == np.isfinite(scalar) and (held == 0) == (scalar == 0)
            else:
                fits = dtype.kind in "iu" and scalar.dtype.kind in "biu" and held == scalar
            dtype = dtype if fits else np.result_type(dtype, scalar)
    except TypeError:
        types = " and ".join(dict.fromkeys(x.dtype.name for x in arrays))
        raise InvalidTypeError(f"{types} have no common type. Convert them to one.") from None
    return dtype


def _floored(run: Run, inputs: list[Array]) -> list[Array]:
    """ND4J rounds a quotient of integers towards zero."""
    (x, y), (quotient,) = inputs, run(inputs)
    if x.dtype.kind == "i":
        quotient -= (quotient * y != x) & ((x < 0) != (y < 0))
    return [quotient]


def _by_broadcasting(run: Run, inputs: list[Array]) -> list[Array]:
    *operands, gradient = inputs
    try:
        spread = [np.broadcast_to(x, gradient.shape).copy() for x in operands]
    except ValueError:
        shapes = [x.shape for x in inputs]
        raise UnsupportedError(
            f"the shapes are {shapes}. Pass a gradient of the shape that the others broadcast to."
        ) from None
    return [
        _summed_to(x.shape, whole)
        for x, whole in zip(operands, run([*spread, gradient]), strict=True)
    ]


def _summed_to(shape: tuple[int, ...], x: Array) -> Array:
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, extent in enumerate(padded) if extent == 1)
    return np.array(x.sum(axes, _dtypes.accumulator(x.dtype)), x.dtype).reshape(shape)


def _search(name: str, version: str, run: Run, inputs: list[Array]) -> list[Array]:
    x = np.asarray(inputs[0], order="C")
    if name.startswith("argam") and _dtypes.kind(x.dtype) in "fi":
        # As unsigned, the most negative integer has its true magnitude.
        x = np.asarray(abs(x)).view(x.dtype if x.dtype.kind != "i" else f"u{x.itemsize}")
    outputs = run([x, *inputs[1:]])
    for fault in faults.suspects(Nd4jCall(version, name, x, x.size, outputs[0])) if x.size else ():
        raise UnsupportedError(
            f"ND4J {version} can get this {name} wrong, by its fault {fault.name}. "
            f"{fault.description} {fault.workaround} Or call nd4jops.{name}."
        )
    return outputs


def _without_nan(run: Run, inputs: list[Array]) -> list[Array]:
    if np.isnan(inputs[0]).any():
        raise UnsupportedError("NaN leaves ND4J's results in no order. Replace it first.")
    return run(inputs)


def refuse_junk(op: Hazards, inputs: Sequence[Array], iargs: list[int], bargs: list[bool]) -> None:
    """Calls whose answer is no use, mostly since it comes from memory that ND4J never wrote."""
    shape = inputs[0].shape if inputs else ()
    cause = ""
    if "qr" in op.names and len(shape) > 1 and shape[-2] < shape[-1]:
        cause = "a matrix with more columns than rows. Use numpy.linalg.qr"
    elif "lrn_bp" in op.names and min(iargs, default=0) < 0:
        cause = "a negative depth. Pass 0 or more"
    elif "image_resize" in op.names and any(bargs[:1]):
        cause = "bargs[0] set. Leave it False, and work out the size yourself"
    elif "set_shape" in op.names:
        cause = "any input. Use reshape"
    elif not {"mod_bp", "floormod_bp", "reversemod_bp"}.isdisjoint(op.names):
        cause = "any input. The slopes of x mod y are 1 in x, and -floor(x / y) in y"
    elif "reversemod" in op.names and any(x.dtype.kind not in "biu" for x in inputs):
        cause = "floats. Use mod, with the inputs swapped"
    if cause:
        raise UnsupportedError(f"ND4J's {op.names[0]} gives junk for {cause}.")


def may_truncate(op: Hazards, inputs: Sequence[Array]) -> bool:
    """Whether an integer result could mean that ND4J gave later floats the first input's type."""
    kinds = [_dtypes.kind(x.dtype) if x.dtype.kind != "U" else "U" for x in inputs]
    return "f" in kinds[1:] and kinds[0] in "iu" and "assign" not in op.names
