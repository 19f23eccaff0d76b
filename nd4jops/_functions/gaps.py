"""Masked elements and nulls, as the one mask that back ends know: `where`."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nd4jops import _backends
from nd4jops._functions.arguments import require_flags
from nd4jops._functions.result import IndexResult, along_same_axes, map_parts
from nd4jops._inputs import Input, is_masked_array
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import require_broadcast

if TYPE_CHECKING:
    from nd4jops._functions.entry import Invocation

_FLAGS = "where", "resets"
# If one of these is masked, so is x in those places.
_LIKE_X = "x", "y", "a"
_PLAIN = frozenset({np.ndarray, type(None)})
_IS_NULL = {last: Match(Conditions.equals(0), last) for last in (False, True)}


def make_bare(call: "Invocation", given: list[Any]) -> bool:
    """Put the adopted inputs in the call as bare arrays, with what is masked left out by `where`.

    If x has nulls, a zone or several pieces, it is left for the caller, and this gives False.
    """
    form, x, arrays, masks = call.form, given[0], list(call.inputs), []
    for k, one in enumerate(given):
        if one is None:
            continue
        name = form.inputs[k]
        if one.present is None and one.table is None:
            arrays[k] = one.values
        elif name in _FLAGS:
            arrays[k] = as_flags(one.joined(name))
        elif one.is_masked and name in _LIKE_X and "where" in form.places:
            if k:
                require_broadcast(one.shape, x.shape, name)
            arrays[k] = one.values
            masks.append(one.present)
        else:
            arrays[k] = one.filled(name) if k else None
    if masks:
        where = arrays[form.places["where"]]
        arrays[form.places["where"]] = among_masks(call.backend, where, masks, x)
    call.inputs = tuple(arrays)
    return arrays[0] is not None and not x.is_zoned


def run(call: "Invocation", x: Input) -> Any:
    """Run a call on one array that may have nulls, or a zone. Its other inputs are bare."""
    if x.is_zoned:
        call = replace(call, op=in_zone(call.op, True))
    # A scan has to write as much anyway, and is faster over NaN than beside a mask.
    is_filled = x.present is None or (call.form.is_scan and x.values.dtype.kind not in "biu")
    if not is_filled and call.form.among_nulls and reads_gaps(call):
        if (where := call["where"]) is not None:
            _require_mask(where, x)
        return call.form.among_nulls(call, x)
    call.inputs = (x.filled(call.form.inputs[0]), *call.inputs[1:])
    return call.run()


def in_zone(op: Any, is_zoned: bool) -> Any:
    """The op for times that may have a zone."""
    return Match(op.condition.in_utc(), op.last) if is_zoned and isinstance(op, Match) else op


def reads_gaps(call: "Invocation") -> bool:
    """Whether the op and its back end can take a table as it is, rather than one filled array."""
    if "y" in call.form.places and not isinstance(call.op, Extremum | Match):
        return False
    if call.backend is None and _PLAIN.issuperset(map(type, call.inputs)):
        return True
    backend = _backends.choose(call.backend, *call.inputs[1:])
    return backend.on_host and backend.reads_masks


def as_flags(flags: Input) -> Any:
    """In `where` or `resets`, a gap counts as false, as it does where pandas picks rows."""
    if flags.present is None or flags.values.dtype.kind != "b":
        return flags.values
    return flags.values & flags.present


def _require_mask(where: Any, x: Input) -> None:
    require_flags(_backends.choose(None, where), where, "where")
    require_broadcast(tuple(where.shape), x.shape, "where")


def among_masks(named: Any, where: Any, masks: list[Any], x: Input) -> Any:
    if where is None and len(masks) == 1:
        return masks[0]
    backend = _backends.choose(named, where, *masks)
    if where is not None:
        _require_mask(where := backend.adopt(where, "where"), x)
    for mask in masks:
        where = among(where, backend.adopt(mask, "x"))
    return where


def among(where: Any, present: Any) -> Any:
    return present if where is None or 0 in where.shape else where & present


def winners_among_nulls(
    op: Extremum | Match,
    x: Input,
    where: Any,
    search: Callable[[Any, Any, Any], IndexResult],
    reverse: bool = False,
    with_value: bool = True,
) -> IndexResult:
    """`search(op, x, where)` reduces or scans. The nulls are searched apart from the values."""
    found = search(op, x.values, among(where, x.present))
    value, index = map(np.asarray, found)
    is_number = index >= 0
    if null_can_win(op):
        null = search(_IS_NULL[op.last], x.present, where).index
        # A null beats every number. A NaN is its equal, and so is any other match of a condition.
        found_an_equal = is_number if isinstance(op, Match) else is_number & (value != value)
        prefers_later = op.last != reverse
        is_better_placed = null > index if prefers_later else null < index
        null_wins = (null >= 0) & np.where(found_an_equal, is_better_placed, True)
        index, is_number = np.where(null_wins, null, index), is_number & ~null_wins
    if with_value and not is_number.all():
        value = Input(value, is_number).filled("x")
    return along_same_axes(found, value[()], index[()])


def null_can_win(op: Extremum | Match) -> bool:
    if isinstance(op, Extremum):
        return not op.skip_nan
    return op.condition.takes_nan()


def masked_like(result: Any, call: "Invocation", given: list[Any], is_out: bool) -> Any:
    """A scan's result, masked wherever its masked inputs are.

    The caller's `out` is masked only if it is a masked array, as in NumPy.
    """
    masks, is_masked, shape = [], False, given[0].shape
    for one, name in zip(given, call.form.inputs, strict=False):
        if one is not None and one.is_masked and name in _LIKE_X:
            masks += [] if one.present is None else [one.present]
            is_masked = True

    def masked(part: Any, _: int) -> Any:
        library = _backends.library_of(type(part))
        if (is_out and not is_masked_array(part)) or library not in (None, "dask"):
            return part
        if library is None and len(masks) == 1 and masks[0].shape == part.shape == shape:
            hidden: Any = np.asarray(~masks[0])
        else:
            hidden = _hidden(part, masks, shape, call["reverse"]) if masks else None
        if library:
            lazy = [] if hidden is None else [hidden.rechunk(part.chunks)]
            return part.map_blocks(np.ma.masked_array, *lazy, meta=np.ma.masked_array(part._meta))
        if not is_out:
            return np.ma.masked_array(part, np.ma.nomask if hidden is None else hidden)
        part.mask = False if hidden is None else hidden
        return part

    return map_parts(result, masked) if is_masked else result


def _hidden(result: Any, masks: list[Any], given: tuple[int, ...], reverse: bool) -> Any:
    """The result may be flattened, or have an initial element, which is never masked."""
    backend, shape = _backends.choose(None, result), result.shape
    hidden = ~functools.reduce(operator.and_, [backend.adopt(mask, "x") for mask in masks])
    xp = backend.namespace(hidden)
    if hidden.shape != given:
        hidden = hidden | xp.full(given, False)
    hidden = hidden if len(given) == len(shape) else xp.reshape(hidden, (-1,))
    for axis in np.flatnonzero(np.subtract(shape, hidden.shape)).tolist():
        first = xp.full([1 if a == axis else n for a, n in enumerate(shape)], False)
        hidden = xp.concat([hidden, first] if reverse else [first, hidden], axis=axis)
    return hidden
