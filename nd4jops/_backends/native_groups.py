"""Requests by group, passed on to the engine."""

from typing import Any

import numpy as np

from nd4jops._backends.base import Cumulation, IndexScan, Recurrence, Reduction, UserScan
from nd4jops._backends.grouping import shape_of
from nd4jops._dtypes import Array
from nd4jops._engine import by_group
from nd4jops._engine.scan.tables import GroupScan
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import winning_values

_DEFAULTS = GroupScan._field_defaults


def has_kernels(request: Any) -> bool:
    if isinstance(request, Recurrence):
        terms = request.x, request.a, request.initial, request
        return by_group.has_kernels(None, *[getattr(one, "source", one).dtype for one in terms])
    if isinstance(request, Cumulation):
        return by_group.has_kernels(None, request.x.dtype, request.dtype)
    is_builtin = isinstance(getattr(request, "op", None), Extremum | Match)
    return not is_builtin or by_group.has_kernels(request.op, request.x.dtype)


def answer(request: Any, groups: Groups) -> Any:
    options: Any = [getattr(request, name, _DEFAULTS.get(name)) for name in GroupScan._fields[2:]]
    scan, out = GroupScan(groups, shape_of(request), *options), getattr(request, "out", None)
    outs = () if out is None else out if isinstance(out, tuple) else (out,)
    if any(np.may_share_memory(one, groups.codes) for one in outs):
        groups.codes = groups.codes.copy()
    if outs and not isinstance(request, Cumulation):  # That counts them first in any case.
        groups.counted(groups.codes)  # Codes that are refused must leave `out` as it was.
    match request:
        case Reduction(op=Extremum() | Match() as op, x=x, axes=axes):
            index, value = by_group.search(scan, op, x), None
            if request.with_value:
                each = np.broadcast_to(x[..., None], (*x.shape, index.shape[-1]))
                value = _in_place(winning_values(op, each, axes, index), axes)
            return value, _in_place(index, axes)
        case IndexScan(op=Extremum() | Match() as op):
            return by_group.running(scan, op, request.x, out)
        case Cumulation():
            return by_group.cumulate(
                scan, request.op, request.x, request.dtype, request.skip_nan, out
            )
        case Recurrence():
            return by_group.recur(scan, request.a, request.x, request.initial, request.dtype, out)
    from nd4jops._engine.jit import by_group as users

    if isinstance(request, UserScan):
        return users.function(scan, request.rule, request.leaves)
    is_scan = isinstance(request, IndexScan)
    found = users.index_op(scan, request.op, request.x, request.y, is_scan, out)
    return found if is_scan else tuple(_in_place(part, request.axes) for part in found)


def _in_place(result: Array, axes: tuple[int, ...]) -> Array:
    """With the groups moved from the last axis to where the first of the axes was."""
    place = min(axes, default=0)
    return result if place == result.ndim - 1 else np.moveaxis(result, -1, place)
