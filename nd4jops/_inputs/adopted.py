"""What an adapter makes of an input."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._slices import Axes, Shape

if TYPE_CHECKING:
    from nd4jops._inputs.tables import Table


class Labels:
    """Those of a column or a frame. They are read only if there is something to line up."""

    #: The names of the axes. A table's have none.
    dims: tuple[Hashable, ...] | None = None

    def __init__(self, source: Any = None) -> None:
        self.source = source

    def axis_names(self) -> tuple[Hashable, ...]:
        """Its `dims`, or those of a table's axes that happen to have a name, and else None."""
        return self.dims or ()

    def along(self, axis: int) -> Any:
        """A list or a pandas Index with a label for each position, or None."""
        return None

    def attach(self, result: Any, reduced: Axes | None) -> Any:
        """A result as the caller gets it. `reduced` is None for a scan."""
        return result


class Lender(NamedTuple):
    """An array of a library that has a back end, whose memory our kernels can read."""

    array: Any
    #: From a NumPy array or scalar to an array of that library.
    wrap: Callable[[Any], Any]
    #: Calls that must go to its back end after all: those with values, and running index ops.
    keeps_values: bool = False
    keeps_running: bool = False


@dataclass(slots=True)
class Input:
    #: In their own type: a NumPy array, or one that only its own library's back end can read.
    #: Those that are not present may be anything. It is None if there is a `table`.
    values: Any
    #: Booleans in the same shape. None means all.
    present: Any = None
    labels: Labels | None = None
    #: Masked elements are left out, and mask a scan's results. Other gaps are nulls, or NaN.
    is_masked: bool = False
    #: Whether its times have a zone. They are held in UTC.
    is_zoned: bool = False
    #: Its columns and their chunks, unless they are one array.
    table: "Table | None" = None
    lender: Lender | None = None

    @property
    def shape(self) -> Shape:
        return tuple(self.values.shape) if self.table is None else self.table.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_complex(self) -> bool:
        if self.table is not None:
            return any(column.dtype.kind == "c" for column in self.table.columns)
        dtype = getattr(self.values, "dtype", None)
        return dtype.kind == "c" if isinstance(dtype, np.dtype) else "complex" in str(dtype)

    @property
    def has_declared_order(self) -> bool:
        """Whether it ranks otherwise than the values that `joined` gives."""
        columns = [] if self.table is None else self.table.columns
        return any(column.categories is not None for column in columns)

    def joined(self, name: str) -> "Input":
        """The same, with its values in one array."""
        return self if self.table is None else self.table.joined(name, self.labels)

    def filled(self, name: str) -> Any:
        """One array, with NaN or NaT for each null. Integers beside nulls become float64."""
        if self.table is not None:
            return self.joined(name).filled(name)
        if self.present is None:
            return self.values
        if self.is_masked:
            raise InvalidTypeError(
                f"{name} has masked elements, which would be read as data. Fill them first, as "
                f"in {name}.filled(0)."
            )
        dtype = type_with_gaps(self.values.dtype)
        if not _dtypes.can_hold(dtype, self.values, self.present):
            raise rounded_beside_nulls(name)
        return np.where(self.present, self.values, _dtypes.gap(dtype))


def type_with_gaps(dtype: DType) -> DType:
    return dtype if _dtypes.kind(dtype) in "fcmM" else _dtypes.FLOAT64


def rounded_beside_nulls(name: str, or_else: str = "convert it to floats") -> InvalidValueError:
    return InvalidValueError(
        f"{name} has nulls, so a gap has to be shown as NaN, in float64, which would round "
        f"integers beyond 2**53. Fill or drop the nulls first, or {or_else}."
    )
