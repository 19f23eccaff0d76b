"""Reductions along each of a column's lists."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nd4jops import _backends
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._functions import gaps
from nd4jops._functions.arguments import normalise_axes, require_fit_for
from nd4jops._functions.result import map_parts
from nd4jops._inputs import Input, labels
from nd4jops._inputs.lists import Lists, Rows
from nd4jops._inputs.tables import Column, Table
from nd4jops._ops.records import Extremum, Match

if TYPE_CHECKING:
    from nd4jops._functions.entry import Invocation

#: Lists are padded this many elements at a time.
_BATCH = 1 << 17


def run(call: "Invocation", given: list[Any]) -> Any:
    """A call of which some input is a column of lists."""
    x, named = given[0], dict(zip(call.form.inputs, given, strict=False))
    answer: Any = call.form.on_lists
    if not (type(x) is Lists and answer and normalise_axes(call["axis"], 2) == (1,)):
        next(one.joined(name) for name, one in named.items() if type(one) is Lists)
    backend = _backends.choose(call.backend)
    if backend.name not in ("native", "reference"):
        raise UnsupportedError(
            f"x is a column of lists, which the back end {backend.name} cannot run. Leave out "
            "backend= and groups=, and use a built-in or a Python op."
        )
    for name in "y", "where":
        if (other := named.get(name)) is None:
            continue
        if type(other) is not Lists:
            raise InvalidTypeError(f"x is a column of lists, and {name} is not. Pass one too.")
        labels.require_in_line(other, name, x)
        if not np.array_equal(other.lengths(), x.lengths()):
            raise InvalidValueError(f"{name} has lists of other lengths than x. Make them equal.")
    if "keepdims" not in call.form.places:
        return answer(call.replacing(axis=1), x, None, named["where"])
    return answer(call.replacing(axis=1, keepdims=False), given, call["keepdims"])


def search(call: "Invocation", x: Lists, y: Lists | None, where: Lists | None) -> Any:
    """The call's answer for each list. Only a built-in's indices are found with no padding."""
    is_of_indices = isinstance(call.op, Extremum | Match) and not call.form.has_values
    backend = _backends.choose(call.backend)
    first = x.chunks[0].elements
    require_fit_for(call.op, backend, first.values)
    if is_of_indices and backend.name == "native" and where is None:
        from nd4jops._engine import ragged

        op = gaps.in_zone(call.op, first.is_zoned)
        chunks = [(one.values, one.present, starts, ends) for one, starts, ends in x.chunks]
        return ragged.search(op, chunks, gaps.null_can_win(op), call["split"])

    rows: list[Any] = [one and _whole(one) for one in (x, y, where)]
    for k, name in enumerate(("x", "y")):
        if (one := rows[k]) and not is_of_indices:
            rows[k] = one._replace(elements=Input(one.elements.filled(name)))
    lengths, results = x.lengths(), None
    for batch, width in _batches(lengths):
        left, right, flags = (one and _padded(one, batch, width) for one in rows)
        mask = np.arange(width) < lengths[batch, None]
        if flags:
            mask = gaps.among_masks(None, gaps.as_flags(flags), [mask], left)
        found = gaps.run(call.replacing(where=mask, **{"y": right.values} if right else {}), left)
        if results is None:
            results = map_parts(
                found, lambda part, _: np.empty((len(lengths), *part.shape[1:]), part.dtype)
            )
        pairs = zip(results, found, strict=True) if isinstance(found, tuple) else [(results, found)]
        for whole, part in pairs:
            whole[batch] = part
    return results


def winners(x: Lists, index: Array) -> Input:
    """Each list's element at its index, as a row of one. At -1 it is any."""
    rows = _whole(x)
    return _padded(rows._replace(starts=rows.starts + index), slice(None), 1)


def _whole(lists: Lists) -> Rows:
    if len(lists.chunks) == 1:
        return lists.chunks[0]
    elements, starts, ends = zip(*lists.chunks, strict=True)
    column = Column(None, [(one.values, one.present) for one in elements], elements[0].is_zoned)
    shifts = np.cumsum([0, *[len(one.values) for one in elements[:-1]]])
    places = (np.concatenate(list(map(np.add, parts, shifts))) for parts in (starts, ends))
    return Rows(Table([column], False).joined("x"), *places)


def _batches(lengths: Array) -> Iterator[tuple[Array, int]]:
    """Lists that are padded to one width, which is at most twice their length. There is some."""
    powers = np.frexp(np.maximum(lengths - 1, 0))[1]
    for power in np.flatnonzero(np.bincount(powers)).tolist() or [0]:
        alike, step = np.flatnonzero(powers == power), max(_BATCH >> power, 1)
        for start in range(0, len(alike) or 1, step):
            batch = alike[start : start + step]
            yield batch, 1 << power if step > 1 else int(lengths[batch[0]])


def _padded(rows: Rows, batch: Any, width: int) -> Input:
    """Whatever follows a list pads it."""
    elements, starts = rows.elements, rows.starts[batch]

    def gathered(array: Array) -> Any:
        if width > _BATCH // 2:
            return array[None, starts[0] : starts[0] + width]
        array = array if len(array) else np.zeros(1, array.dtype)
        return array.take(starts[:, None] + np.arange(width), mode="clip")

    present = None if elements.present is None else gathered(elements.present)
    return replace(elements, values=gathered(elements.values), present=present)
