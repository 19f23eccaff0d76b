"""Refuses the arguments for which an op would give junk, since no crash would reveal those."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, axis_out_of_bounds
from nd4jops._jvm.bridge import wire
from nd4jops._jvm.by_name.op_hazards import Hazards

#: It leaves to ND4J a call that is malformed in some other way, such as by a missing input.
Check = Callable[[Sequence[Array], list[int]], object]


def check_of(op: Hazards) -> Check | None:
    return next((_CHECKS[name] for name in op.names if name in _CHECKS), None)


def require_same_types(op: Hazards, inputs: Sequence[Array]) -> None:
    for first, second in op.same_types:
        if second < len(inputs) and inputs[first].dtype != inputs[second].dtype:
            raise InvalidTypeError(
                f"inputs[{first}] is {inputs[first].dtype} and inputs[{second}] is "
                f"{inputs[second].dtype}, and ND4J would read one as the other. Convert them to "
                "one type."
            )


def _integers(x: Array) -> list[int]:
    if not np.isfinite(x).all():
        raise InvalidValueError(f"{x.tolist()} cannot be axes or extents. Pass integers.")
    return [int(value) for value in x.flat]


def _require_axes(axes: Sequence[int], rank: int) -> list[int]:
    for axis in axes:
        if not -rank <= axis < rank:
            raise axis_out_of_bounds(axis, rank)
    positive = [axis % rank for axis in axes]
    if len(set(positive)) < len(positive):
        raise InvalidValueError(f"the axes {list(axes)} repeat one. List each once.")
    return positive


def _axes(inputs: Sequence[Array], iargs: list[int]) -> list[int]:
    """Ops take their axes as a second input, or else as integer arguments. [] is every axis."""
    axes = _integers(inputs[1]) if len(inputs) > 1 else iargs
    return [] if axes == [wire.LARGEST_INT] else _require_axes(axes, inputs[0].ndim)


def _check_axes(inputs: Sequence[Array], iargs: list[int]) -> None:
    if inputs[0].ndim:  # ND4J lets a scalar have an axis 0.
        _axes(inputs, iargs)


def _check_new_axis(inputs: Sequence[Array], iargs: list[int]) -> None:
    axes = iargs or (_integers(inputs[1]) if len(inputs) > 1 else [])
    _require_axes(axes[:1], inputs[0].ndim + 1)


def _check_index_reduction(inputs: Sequence[Array], iargs: list[int]) -> None:
    shape = inputs[0].shape
    if len(inputs) > 1 and iargs:
        raise InvalidValueError("the axes are in both inputs[1] and iargs. Pass them once.")
    if 0 in [shape[axis] for axis in _axes(inputs, iargs) or range(len(shape))]:
        raise InvalidValueError("an empty slice has no extreme element. Leave it out.")


def _require_indices(indices: Array, extent: int, what: str = "the indices") -> None:
    if indices.size and not (indices.min() >= 0 and indices.max() < extent):
        raise InvalidValueError(
            f"{what} run from {indices.min()} to {indices.max()}, and ND4J would go outside the "
            f"array. Pass indices from 0 to {extent - 1}."
        )


def _require_coordinates(indices: Array, shape: Sequence[int]) -> None:
    """The last axis of `indices` runs over the first axes of an array."""
    columns = np.moveaxis(np.atleast_1d(indices), -1, 0)
    if len(columns) <= len(shape):
        for axis, column in enumerate(columns):
            _require_indices(column, shape[axis], f"the indices for axis {axis}")


def _check_gather(inputs: Sequence[Array], iargs: list[int]) -> None:
    axes = (_integers(inputs[2]) if len(inputs) > 2 else []) or iargs or [0]
    extent = inputs[0].shape[_require_axes(axes[:1], inputs[0].ndim)[0]]
    _require_indices(inputs[1] if len(inputs) > 1 else np.array(iargs[1:]), extent)
    if len(inputs) == 1 and inputs[0].ndim == 1 and len(iargs) > 2:
        raise InvalidValueError(
            "a vector with several indices in iargs crashes ND4J. Pass them as a second input."
        )


def _check_lookup(inputs: Sequence[Array], iargs: list[int]) -> None:
    if len(inputs) == 2 and inputs[0].ndim:
        _require_indices(inputs[1], len(inputs[0]))


def _check_scatter(inputs: Sequence[Array], iargs: list[int]) -> None:
    if len(inputs) > 2 and inputs[0].ndim:
        table, indices, updates = inputs[:3]
        _require_indices(indices, len(table))
        if updates.size < (needed := indices.size * math.prod(table.shape[1:])):
            raise InvalidValueError(
                f"the indices select {needed} elements, but there are {updates.size} updates. "
                "Pass one for each."
            )


def _check_not_negative(*positions: int) -> Check:
    """A fence lies only past an array's end, so it would not catch these."""

    def check(inputs: Sequence[Array], iargs: list[int]) -> None:
        for position in positions:
            if position < len(inputs) and (inputs[position] < 0).any():
                raise InvalidValueError(
                    f"inputs[{position}] holds {inputs[position].min()}, and ND4J would go outside "
                    "an array. Pass no negative number there."
                )

    return check


def _check_broadcast(inputs: Sequence[Array], iargs: list[int]) -> None:
    shapes = [x.shape for x in inputs[:2]]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise InvalidValueError(
            f"the shapes {shapes} do not broadcast. Reshape one of the inputs."
        ) from None


def _check_indices(position: int, table: int, axis: int) -> Check:
    """One input holds indices along an axis of another."""

    def check(inputs: Sequence[Array], iargs: list[int]) -> None:
        if len(inputs) > max(position, table) and inputs[table].ndim:
            _require_indices(inputs[position], inputs[table].shape[axis])

    return check


def _check_coordinates(inputs: Sequence[Array], iargs: list[int]) -> None:
    if len(inputs) > 1:
        _require_coordinates(inputs[1], inputs[0].shape)


def _check_coordinates_in_shape(position: int) -> Check:
    """The first input holds coordinates in a new array, and another holds its shape."""

    def check(inputs: Sequence[Array], iargs: list[int]) -> None:
        if len(inputs) > position:
            _require_coordinates(inputs[0], _integers(inputs[position]))

    return check


def _check_divisor(position: int) -> Check:
    def check(inputs: Sequence[Array], iargs: list[int]) -> None:
        if len(inputs) != 2 or not all(x.dtype.kind in "biu" for x in inputs):
            return
        dividend, divisor = inputs[1 - position], inputs[position]
        overflows = dividend.dtype.kind == "i" and dividend.itemsize >= 4 and (divisor == -1).any()
        if not divisor.all() or (overflows and (dividend == np.iinfo(dividend.dtype).min).any()):
            raise InvalidValueError(
                "integer division by zero, or of the most negative integer by -1, crashes ND4J. "
                "Remove those elements, or pass floats."
            )

    return check


def _for(names: str, check: Check) -> dict[str, Check]:
    return dict.fromkeys(names.split(), check)


#: One name of an op stands for all of them.
_CHECKS: dict[str, Check] = {
    **_for("argmax argmin argamax argamin", _check_index_reduction),
    **_for("cumsum cumprod", lambda inputs, iargs: _axes(inputs, iargs[2:])),
    **_for("permute", _axes),
    **_for("transpose moments reduce_sum reduce_prod reduce_mean reduce_max", _check_axes),
    **_for("reduce_min reduce_stdev reduce_variance reduce_sqnorm", _check_axes),
    **_for("reduce_norm1 reduce_norm2 reduce_norm_max", _check_axes),
    **_for("divide floordiv floormod mod realdiv truncatediv", _check_divisor(1)),
    **_for("reversedivide reversemod", _check_divisor(0)),
    **_for("gather", _check_gather),
    **_for("gather_nd scatter_nd_add scatter_nd_sub scatter_nd_update", _check_coordinates),
    **_for("scatter_nd", _check_coordinates_in_shape(2)),
    **_for("compat_sparse_to_dense", _check_coordinates_in_shape(1)),
    **_for(
        "scatter_add scatter_sub scatter_mul scatter_div scatter_max scatter_min scatter_upd",
        _check_scatter,
    ),
    **_for("embedding_lookup", _check_lookup),
    **_for("crop_and_resize", _check_indices(2, table=0, axis=0)),
    **_for("bitwise_and bitwise_or bitwise_xor shift_bits rshift_bits", _check_broadcast),
    **_for("cyclic_shift_bits cyclic_rshift_bits", _check_broadcast),
    **_for("bincount ctc_loss ctc_loss_grad", _check_not_negative(0)),
    **_for("sparse_softmax_cross_entropy_loss_with_logits", _check_not_negative(0)),
    **_for("barnes_edge_forces barnes_symmetrized", _check_not_negative(0, 1)),
    **_for("batch_to_space", _check_not_negative(1)),
    **_for("stack", lambda inputs, iargs: _require_axes(iargs[:1], inputs[0].ndim + 1)),
    **_for("expand_dims", _check_new_axis),
}
