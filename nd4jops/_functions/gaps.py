"""Masked elements and nulls, as the one mask that back ends know: `where`."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes, _inputs
from nd4jops._backends.base import Backend
from nd4jops._errors import InvalidTypeError
from nd4jops._functions.result import IndexResult
from nd4jops._inputs import Gapped
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import no_value
from nd4jops._slices import require_broadcast

FLAGS = "where", "resets"


def unwrap(data: Any, name: str) -> Any:
    """A `Gapped`, or else an array of NumPy or of a library that has a back end."""
    if data is None or type(data) is np.ndarray:
        return data
    library = _backends.library_of(type(data))
    if library is None:
        return _inputs.read(data, name)
    if library == "dask" and _inputs.is_masked_array(getattr(data, "_meta", None)):
        values = data.map_blocks(np.ma.getdata, meta=np.ma.getdata(data._meta))
        hidden = data.map_blocks(np.ma.getmaskarray, meta=np.ma.getmaskarray(data._meta))
        return Gapped(values, ~hidden, is_null=False)
    return data


def values_of(data: Any) -> Any:
    return data.values if isinstance(data, Gapped) else data


def as_flags(data: Any, name: str) -> Any:
    """In `where` or `resets`, a gap counts as false, as it does where pandas picks rows."""
    if isinstance(data := unwrap(data, name), Gapped) and data.dtype.kind == "b":
        return data.values if data.present is None else data.values & data.present
    return values_of(data)


def require_flags(engine: Backend, flags: Any, name: str) -> None:
    if engine.dtype_of(flags).kind != "b" and 0 not in flags.shape:
        meaning = "a segment starts" if name == "resets" else "an element counts"
        raise InvalidTypeError(
            f"{name} has type {engine.dtype_of(flags)}. Pass booleans, True where {meaning}, as "
            f"in {name} != 0."
        )


def leave_out(
    backend: Any, where: Any, inputs: dict[str, Any], keeps_nulls: bool = False
) -> tuple[Any, ...]:
    """`where` less the inputs' masked elements, and then the inputs as arrays, with NaN for nulls.

    With `keeps_nulls` the first, x, stays `Gapped` if it has nulls that its back end can leave out.
    """
    arrays = {name: unwrap(data, name) for name, data in inputs.items()}
    if not any(isinstance(data, Gapped) for data in arrays.values()):
        return where, *arrays.values()
    where, shape = as_flags(where, "where"), tuple(arrays["x"].shape)
    engine = _backends.choose(backend, where, *map(values_of, arrays.values()))
    if where is not None:
        require_flags(engine, where := engine.adopt(where, "where"), "where")
        require_broadcast(tuple(where.shape), shape, "where")
    keeps_nulls &= engine.on_host and engine.reads_masks
    for name, data in arrays.items():
        if isinstance(data, Gapped) and not data.is_null:
            require_broadcast(data.shape, shape, name)
            if data.present is not None:
                where = among(where, engine.adopt(data.present, name))
            arrays[name] = data.values
        elif isinstance(data, Gapped) and not (keeps_nulls and name == "x"):
            arrays[name] = data.filled(name)
    return where, *arrays.values()


def among(where: Any, present: Any) -> Any:
    return present if where is None or 0 in where.shape else where & present


def winners_among_nulls(
    op: Extremum | Match,
    x: Gapped,
    where: Any,
    search: Callable[[Any, Any, Any], IndexResult],
    reverse: bool = False,
    with_value: bool = True,
) -> IndexResult:
    """`search(op, x, where)` reduces or scans. The nulls are searched apart from the values."""
    found = search(op, x.values, among(where, x.present))
    value, index = map(np.asarray, found)
    is_number = index >= 0
    if _null_can_win(op, x):
        null = search(Match(Conditions.equals(0), op.last), x.present, where).index
        # A null ties with any other match, or with a NaN.
        is_rival = is_number if isinstance(op, Match) else is_number & (value != value)
        takes_over = (null >= 0) & ~(is_rival & ((index > null) == (op.last != reverse)))
        index, is_number = np.where(takes_over, null, index), is_number & ~takes_over
    if with_value and not is_number.all():
        value = Gapped(value, is_number, is_null=True).filled("x")
    return found._holding(value[()], index[()])


def _null_can_win(op: Extremum | Match, x: Gapped) -> bool:
    if isinstance(op, Extremum):
        return not op.skip_nan
    null = no_value(x.dtype if _dtypes.is_time(x.dtype) else _dtypes.FLOAT64)
    return bool(op.condition._mask(np.array([null]))[0])


def masked_like(
    result: Any, x: Any, *others: Any, out: Any = None, first_at_end: bool = False
) -> Any:
    """A scan's result, masked wherever its masked inputs are.

    It may be flattened, or have one more element along an axis, which is never masked. An `out`
    stands for the result, and is masked only if it is a masked array, as in NumPy.
    """
    if out is not None and not _inputs.is_masked_array(result := out):
        return out
    masked = [data for data in (x, *others) if isinstance(data, Gapped) and not data.is_null]
    if not masked or (engine := _backends.choose(None, result)).name not in ("native", "dask"):
        return result
    xp, hidden = engine.namespace(result), None
    if masks := [engine.adopt(data.present, "x") for data in masked if data.present is not None]:
        hidden = ~functools.reduce(operator.and_, masks)
        if hidden.shape != x.shape:
            hidden = hidden | xp.full(x.shape, False)
        hidden = hidden if hidden.ndim == result.ndim else xp.reshape(hidden, (-1,))
        for axis in np.flatnonzero(np.subtract(result.shape, hidden.shape)).tolist():
            first = xp.full([1 if a == axis else n for a, n in enumerate(result.shape)], False)
            hidden = xp.concat([hidden, first] if first_at_end else [first, hidden], axis=axis)
    if not engine.on_host:
        lazy = [] if hidden is None else [hidden.rechunk(result.chunks)]
        return result.map_blocks(np.ma.masked_array, *lazy, meta=np.ma.masked_array(result._meta))
    if not _inputs.is_masked_array(result):
        return np.ma.masked_array(result, np.ma.nomask if hidden is None else hidden)
    result.mask = False if hidden is None else hidden  # It is the caller's `out`.
    return result
