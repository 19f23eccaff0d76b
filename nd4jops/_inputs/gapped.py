"""An input that may lack some of its elements."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, warn


@dataclass(frozen=True)
class Gapped:
    #: In their own type. Those that are not present may be anything.
    values: Any
    #: Booleans in the same shape. Only for a masked array may it be None, which means all.
    present: Any
    #: Whether the gaps are a table's nulls, which count as NaN. Masked elements are left out.
    is_null: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DType:
        dtype: DType = self.values.dtype
        return dtype

    def filled(self, name: str) -> Array:
        """With NaN or NaT in the gaps, in a copy. Integers become float64."""
        if self.present is None:
            return np.asarray(self.values)
        if not self.is_null:
            raise InvalidTypeError(
                f"{name} has masked elements, which would be read as data. Fill them first, as "
                f"in {name}.filled(0)."
            )
        if _dtypes.may_round_in_float64(self.values, self.present):
            warn_of_rounding(name)
        gap = np.array("NaT", self.dtype) if _dtypes.is_time(self.dtype) else np.nan
        return np.where(self.present, self.values, gap)


def warn_of_rounding(name: str) -> None:
    warn(
        f"a null in {name} has to be shown as NaN, in float64, which rounds the integers beyond "
        '2**53 that are beside it. Fill or drop the nulls first, or pass nan="skip" if the '
        "function takes it."
    )
