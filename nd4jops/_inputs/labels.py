"""The one rule for labels: where two inputs both have them, they are lined up by them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._errors import InvalidAxisError, InvalidValueError
from nd4jops._inputs.adopted import Input, Labels


def numbered(axis: Any, x: Input, name: str) -> Any:
    """An `axis` argument, with numbers for the names of x's dimensions."""
    if type(axis) is int or x.labels is None or (dims := x.labels.dims) is None:
        return axis
    names = axis if isinstance(axis, tuple | list) else [axis]
    if not any(isinstance(one, str) for one in names):
        return axis
    if unknown := [one for one in names if isinstance(one, str) and one not in dims]:
        raise InvalidAxisError(f"{name} has no dimension {unknown[0]!r}. Pass one of {dims}.")
    numbers = tuple(dims.index(one) if isinstance(one, str) else one for one in names)
    return numbers[0] if len(numbers) == 1 else numbers


def lined_up(other: Input, name: str, x: Input, axes: Sequence[int], is_whole: bool) -> Input:
    """`other`, such that by position it broadcasts to these axes of x as its labels mean it to.

    If it `is_whole`, it also gets their shape.
    """
    if other.labels is None or x.labels is None:
        return other
    theirs, ours, other, shape = other.labels, x.labels, other.joined(name), x.shape
    if (places := _places(theirs, other.ndim, name, ours, axes)) is None:
        return other
    compared = places[:1] if _is_lone_column(other, x) and not is_whole else places
    orders = [_order(theirs, axis, name, ours, place) for axis, place in enumerate(compared)]
    if ours.dims is None and places == [0] != list(axes) and other.shape[0] not in (1, shape[0]):
        raise InvalidValueError(
            f"{name} is a column of {other.shape[0]}, but goes with the {shape[0]} rows of x. To "
            f"give a value for each column of x, pass np.asarray({name})."
        )
    if theirs.dims and ours.dims and other.shape != tuple(shape[place] for place in places):
        raise InvalidValueError(
            f"{name} has other lengths than x along the dimensions {theirs.dims}. Make them equal."
        )

    def arranged(array: Any) -> Any:
        for axis, order in enumerate(orders):
            array = array if order is None else array[(slice(None),) * axis + (order,)]
        if places == list(axes):
            return array
        array = array.transpose(sorted(range(len(places)), key=places.__getitem__))
        array = array[(*(slice(None) if axis in places else None for axis in axes), ...)]
        fits = is_whole and all(n in (1, want) for n, want in zip(array.shape, shape, strict=True))
        return np.broadcast_to(array, shape) if fits else array

    present = None if other.present is None else arranged(other.present)
    lender = other.lender and other.lender._replace(array=arranged(other.lender.array))
    return replace(
        other, values=arranged(other.values), present=present, labels=ours, lender=lender
    )


def _is_lone_column(other: Input, x: Input) -> bool:
    """A frame of one column that a wider x lacks. It goes with every column, whatever its name."""
    assert other.labels is not None and x.labels is not None
    if other.labels.dims or x.labels.dims or not other.ndim == x.ndim == 2:
        return False
    if not other.shape[1] == 1 < x.shape[1]:
        return False
    own, columns = other.labels.along(1), x.labels.along(1)
    return own is not None and columns is not None and own[0] not in list(columns)


def require_in_line(other: Input, name: str, x: Input) -> None:
    """For an input with axes of its own: those that it shares with x must agree as they stand."""
    if other.labels is None or x.labels is None:
        return
    theirs, ours = other.labels.dims, x.labels.dims
    for axis in range(min(other.ndim, x.ndim)):
        if theirs and ours and theirs[axis] != ours[axis]:
            if theirs[axis] in ours or ours[axis] in theirs:
                raise InvalidValueError(
                    f"{name} has the dimensions {theirs}, and the first array has {ours}. Put "
                    "those that they share first, in the same order."
                )
        elif _order(other.labels, axis, name, x.labels, axis) is not None:
            raise InvalidValueError(
                f"{name} has the labels of the first array in another order. Reindex it first."
            )


def _places(
    theirs: Labels, ndim: int, name: str, ours: Labels, axes: Sequence[int]
) -> list[int] | None:
    """The axis of x that each of the other's stands for. None if it has too many."""
    if theirs.dims is not None and ours.dims is not None:
        allowed = tuple(ours.dims[axis] for axis in axes)
        if extra := [dim for dim in theirs.dims if dim not in allowed]:
            raise InvalidValueError(
                f"{name} has the dimension {extra[0]!r}, but may have only {allowed}. Select from "
                f"it first, as in {name}.isel({{{extra[0]!r}: 0}})."
            )
        return [ours.dims.index(dim) for dim in theirs.dims]
    names, known = theirs.axis_names(), ours.axis_names()
    named = {known.index(one) for one in names if one is not None and known.count(one) == 1}
    if len(named) == ndim and named <= set(axes):
        return [known.index(one) for one in names]
    if ndim == 1 < len(axes) and ours.dims is None:  # A column beside a frame.
        own, rows, columns = theirs.along(0), ours.along(0), ours.along(1)
        names_columns = own is not None and columns is not None and _are_alike(own, columns)
        return [1 if names_columns and (rows is None or not _are_alike(own, rows)) else 0]
    return list(axes[len(axes) - ndim :]) if ndim <= len(axes) else None


def _order(theirs: Labels, axis: int, name: str, ours: Labels, place: int) -> Any:
    """Where the other has each of x's labels. None if nothing has to move."""
    own, wanted = theirs.along(axis), ours.along(place)
    if own is None or wanted is None or _are_equal(own := _levelled(own, wanted), wanted):
        return None
    if (order := _positions(own, wanted)) is not None:
        return order
    what = "coordinates" if ours.dims else "column names" if place else "labels"
    odd = set(own).symmetric_difference(wanted)
    cause = f"only one of them has {min(odd, key=str)!r}" if odd else "some are repeated"
    raise InvalidValueError(
        f"{name} has other {what} than x: {cause}. Give them the same, or go by position, as in "
        f"np.asarray({name})."
    )


def _levelled(own: Any, wanted: Any) -> Any:
    """A MultiIndex with its named levels in the order of another's."""
    if not _are_indexes(own, wanted) or own.nlevels == 1 or own.names == wanted.names:
        return own
    is_shuffled = own.nlevels == wanted.nlevels == len(set(own.names) & set(wanted.names) - {None})
    return own.reorder_levels(wanted.names) if is_shuffled else own


def _are_alike(own: Any, wanted: Any) -> bool:
    return _are_equal(own, wanted) or _positions(own, wanted) is not None


def _are_indexes(*labels: Any) -> bool:
    return not any(isinstance(one, list) for one in labels)


def _are_equal(own: Any, wanted: Any) -> bool:
    if len(own) != len(wanted):
        return False
    return bool(own.equals(wanted) if _are_indexes(own, wanted) else list(own) == list(wanted))


def _positions(own: Any, wanted: Any) -> Any:
    """None unless both have the same labels, each once."""
    if len(own) != len(wanted):
        return None
    # pandas would find a number in the interval that holds it, and refuses intervals that overlap.
    if _are_indexes(own, wanted) and own.dtype.name.partition("[")[0] != "interval":
        if not (own.is_unique and wanted.is_unique):
            return None
        order = own.get_indexer(wanted)
    else:
        places = {label: place for place, label in enumerate(own)}
        order = np.array([places.pop(label, -1) for label in wanted], np.intp)
    return order if order.min(initial=0) >= 0 else None
