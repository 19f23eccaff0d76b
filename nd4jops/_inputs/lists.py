"""A column of lists of any lengths, as ragged rows."""

from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError
from nd4jops._inputs.adopted import Input
from nd4jops._slices import Shape


class Rows(NamedTuple):
    """One chunk. Row k is `elements.values[starts[k] : ends[k]]`, and a null list is empty."""

    elements: Input
    starts: Array
    ends: Array


@dataclass(slots=True, kw_only=True)
class Lists(Input):
    """Its `values` are no numbers, so that whatever does not know of lists refuses it."""

    chunks: list[Rows]

    @property
    def shape(self) -> Shape:
        return sum([len(rows.starts) for rows in self.chunks]), 0

    def lengths(self) -> Array:
        return np.concatenate([rows.ends - rows.starts for rows in self.chunks])

    def joined(self, name: str) -> NoReturn:
        raise InvalidTypeError(
            f"{name} is a column of lists, which only an index reduction takes, as its x, with "
            "axis=1. If they have one length, give the column a type that says so: "
            "list.to_array(n) in Polars, or pyarrow.list_(type, n)."
        )

    filled = joined
