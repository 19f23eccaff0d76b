"""Short names for element types, as kernels and their cache files know them."""

import functools
from typing import NamedTuple, Self

from nd4jops import _dtypes
from nd4jops._dtypes import DType

#: Bytes in the vectors that search kernels use: one AVX2 register, or two of SSE or NEON.
VECTOR_BYTES = 32


class Element(NamedTuple):
    #: NumPy's kind letter, or "g" for bfloat16.
    kind: str
    size: int
    swapped: bool = False

    @classmethod
    @functools.cache
    def parse(cls, name: str) -> Self:
        return cls(name[0], int(name[1:].removesuffix("s")), name.endswith("s"))

    @property
    def is_float(self) -> bool:
        return self.kind in "fg"

    @property
    def key_size(self) -> int:
        """Bytes in the integer by which it is ranked."""
        return 8 if self.kind == "c" else self.size

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.key_size


@functools.cache
def element_name(dtype: DType) -> str:
    """Dates and durations are int64s."""
    kind = "g" if _dtypes.is_bfloat16(dtype) else "i" if _dtypes.is_time(dtype) else dtype.kind
    return f"{kind}{dtype.itemsize}{'' if dtype.isnative else 's'}"
