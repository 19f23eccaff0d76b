"""The groups of a call: a code for each position of a slice."""

from dataclasses import dataclass
from typing import Any

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError
from nd4jops._slices import Axes

# The tables of all slices may always have this many rows, or this many for each element.
_FREE_ROWS, _ROWS_FOR_AN_ELEMENT = 1 << 22, 8


@dataclass(slots=True)
class Groups:
    #: Integers, in the shape of the axes. A negative one belongs to no group.
    codes: Any
    #: Of a categorical's categories. None stands for one more than the largest code.
    count: int | None
    #: The most groups that codes alone may ask for.
    most: int
    #: For a chunk of a longer slice: the states before it, which the call replaces with those after
    #: it; its first position in the order of scanning; and the length of the whole slice.
    table: Array | None = None
    start: int = 0
    length: int | None = None

    def counted(self, codes: Array) -> int:
        """The count, given the codes in CPU memory."""
        count = max(int(codes.max()) + 1 if codes.size else 0, self.count or 0)
        if count > max(self.most, self.count or 0):
            raise InvalidValueError(
                f"groups has the code {count - 1}, and a table with a row for each code up to it "
                "would dwarf x. Number the groups from 0, as in "
                "labels, groups = np.unique(groups, return_inverse=True)."
            )
        return count

    def spaced(self, ndim: int, axes: Axes) -> Any:
        """The codes, such that they broadcast to x."""
        if len(axes) == ndim:
            return self.codes
        return self.codes[tuple([slice(None) if axis in axes else None for axis in range(ndim)])]


def most_groups(slices: int, length: int) -> int:
    return max(_FREE_ROWS // max(slices, 1), _ROWS_FOR_AN_ELEMENT * length)
