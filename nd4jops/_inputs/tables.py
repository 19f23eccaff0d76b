"""Columns and frames, whichever library they come from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._inputs.adopted import Input, Labels
from nd4jops._slices import Shape

#: Values, and which of them are present unless all are. Lists of one length give them more axes.
Chunk: TypeAlias = tuple[Array, Array | None]
#: `mend(kept, odd)` spells the call of a frame's method that rids it of the odd columns.
Mend: TypeAlias = Callable[[list[Any], list["Column"]], str]

_LACKING: Chunk = np.empty(0, object), None


@dataclass(slots=True)
class Column:
    label: Any
    #: None at all if it has a type that NumPy lacks.
    chunks: list[Chunk]
    is_zoned: bool = False
    #: If they rank in a declared order that is not that of their values. The chunks hold codes.
    categories: Array | None = None
    #: What to call its type, if not by NumPy's name.
    type_name: str | None = None

    @property
    def dtype(self) -> DType:
        return (self.chunks[0][0] if self.categories is None else self.categories).dtype

    @property
    def length(self) -> int:
        return sum([len(values) for values, _ in self.chunks])

    @property
    def has_nulls(self) -> bool:
        return any(present is not None for _, present in self.chunks)

    @property
    def is_usable(self) -> bool:
        return bool(self.chunks) and _dtypes.kind(self.chunks[0][0].dtype) in "biufcMm"

    @property
    def sort(self) -> str | None:
        """Columns of one sort can share a type."""
        if not self.is_usable or self.chunks[0][0].ndim != 1:
            return None
        kind = _dtypes.kind(self.dtype)
        return "numbers" if kind in "biufc" else kind if kind in "Mm" else None

    def whole(self) -> Chunk:
        if len(self.chunks) == 1:
            return self.chunks[0]
        values = np.concatenate([part for part, _ in self.chunks])
        if not self.has_nulls:
            return values, None
        masks = [np.ones(part.shape, bool) if mask is None else mask for part, mask in self.chunks]
        return values, np.concatenate(masks)

    def decoded(self, name: str) -> "Column":
        """With its categories' values in place of their codes."""
        if (categories := self.categories) is None:
            return self
        if _dtypes.kind(categories.dtype) not in "biufcMm":
            raise InvalidTypeError(
                f"{name} has ordered categories that are not numbers, which can only be ranked. "
                "Ask for an index, as from argmax, or pass their codes."
            )
        chunks = [(categories.take(codes, mode="clip"), present) for codes, present in self.chunks]
        return replace(self, chunks=chunks, categories=None)


def categorical(label: Any, codes: list[Chunk], categories: Array, is_ordered: bool) -> Column:
    """The code of a null may be anything."""
    column = Column(label, codes, categories=categories)
    if _dtypes.kind(categories.dtype) not in "biufcMm":
        return column if is_ordered else Column(label, [], type_name="category")
    is_by_value = not is_ordered or (categories[:-1] < categories[1:]).all()
    return column.decoded("") if is_by_value else column


class ColumnNames(Labels):
    """Of a frame whose rows have no labels. The source is its columns."""

    def along(self, axis: int) -> Any:
        return [column.label for column in self.source] if axis else None


NO_LABELS = Labels()


def of_column(column: Column, labels: Labels = NO_LABELS) -> Input:
    if len(column.chunks) > 1 or column.categories is not None:
        return Input(None, None, labels, table=Table([column], False))
    values, present = column.chunks[0]
    return Input(values, present, labels, False, column.is_zoned)


def of_frame(columns: list[Column], name: str, mend: Mend, labels: Labels | None = None) -> Input:
    table = Table(columns, True, mend)
    # What holds for one of a uniform frame's columns holds for all.
    for column in columns[:1] if table.is_uniform else columns:
        if not column.is_usable or column.chunks[0][0].ndim != 1:
            table.refuse_odd_columns(name)
    return Input(None, None, labels or ColumnNames(columns), table=table)


@dataclass(slots=True)
class Table:
    columns: list[Column]
    #: If not, it is one column, and has no axis for that.
    is_frame: bool
    mend: Mend | None = None
    #: Whether joining its columns changes nothing about them.
    is_uniform: bool = field(init=False)

    def __post_init__(self) -> None:
        kinds = {
            (values.dtype, values.ndim, column.is_zoned) if column.categories is None else None
            for column in self.columns
            for values, _ in column.chunks[:1] or [_LACKING]
        }
        self.is_uniform = len(kinds) == 1 and None not in kinds

    @property
    def shape(self) -> Shape:
        first = self.columns[0]
        rest = (len(self.columns),) if self.is_frame else first.chunks[0][0].shape[1:]
        return first.length, *rest

    @property
    def is_flat(self) -> bool:
        """Whether it has rows, with one value in each column."""
        return self.columns[0].chunks[0][0].ndim == 1 and self.columns[0].length > 0

    @property
    def has_nulls(self) -> bool:
        return any(column.has_nulls for column in self.columns)

    def shared_type(self, name: str) -> DType:
        if self.is_uniform:
            return self.columns[0].dtype
        if len({column.sort for column in self.columns}) > 1:
            self.refuse_odd_columns(name)
        if len({column.is_zoned for column in self.columns}) > 1:
            naive = next(column for column in self.columns if not column.is_zoned)
            raise InvalidTypeError(
                f"the column {naive.label!r} of {name} has times with no zone, and others have "
                "one. Give it the zone that it is in."
            )
        return np.result_type(*{column.dtype for column in self.columns})

    def joined(self, name: str, labels: Labels | None = None) -> Input:
        """One array, in the type that the columns share. No value may change."""
        if not self.is_frame:
            values, present = self.columns[0].decoded(name).whole()
            return Input(values, present, labels, False, self.columns[0].is_zoned)
        columns, dtype = self.columns, self.columns[0].dtype
        if not self.is_uniform:
            dtype, columns = self.shared_type(name), [column.decoded(name) for column in columns]
            for column in columns:
                require_held(column, dtype, name)
        chunks = [chunk for column in columns for chunk in column.chunks]
        values, present = np.concatenate([part for part, _ in chunks], dtype=dtype), None
        masks = [mask for _, mask in chunks if mask is not None]
        if 0 < len(masks) < len(chunks):
            masks = [np.ones(len(part), bool) if mask is None else mask for part, mask in chunks]
        if masks:
            present = np.concatenate(masks)
        if present is not None and dtype.kind in "fcmM":
            # In a copy, a null may as well be the NaN that it counts as.
            np.putmask(values, ~present, _dtypes.gap(dtype))
            present = None
        shape = len(columns), len(values) // len(columns)
        present = None if present is None else present.reshape(shape).T
        return Input(values.reshape(shape).T, present, labels, False, columns[0].is_zoned)

    def refuse_odd_columns(self, name: str) -> NoReturn:
        sorts = [column.sort for column in self.columns]
        wanted = next((sort for sort in ("numbers", "M", "m") if sort in sorts), "numbers")
        odd = [column for column in self.columns if column.sort != wanted]
        kept = [column.label for column in self.columns if column.sort == wanted]
        way_out = (
            "Pass a column by itself. Or if they all hold numbers, convert them first, as in "
            f"np.asarray({name}).astype(float)."
        )
        if kept and self.mend:
            way_out = f"Make them so, as in {name}.{self.mend(kept, odd)}."
        raise InvalidTypeError(
            f"the column {odd[0].label!r} of {name} has type {odd[0].type_name or odd[0].dtype}, "
            f"but the columns must be all numbers, all dates or all durations. {way_out}"
        )


def require_held(column: Column, dtype: DType, name: str) -> None:
    if not all(_dtypes.can_hold(dtype, *chunk) for chunk in column.chunks):
        raise changed_by_sharing(column, dtype, name)


def changed_by_sharing(column: Column, dtype: DType, name: str) -> InvalidValueError:
    cause, way_out = "integers that would be rounded in", "convert it to floats first"
    if _dtypes.is_time(dtype):
        cause, way_out = "times beyond the range of", "give them all a coarser unit"
    return InvalidValueError(
        f"the column {column.label!r} of {name} has {cause} {dtype}, the type that its columns "
        f"share. Pass it by itself, or {way_out}."
    )
