"""HighestBucket, ported from Java by nd4jops."""

from typing import Any

from nd4jops import javamath as jm
from nd4jops import legacy


class HighestBucket(legacy.IMax):
    """The first element of the highest bucket, once each is rounded to a whole
    number.
    """

    def __init__(self, x: Any = None, y: Any = None, *, width: int = 4) -> None:
        super().__init__(x, y)
        self.width = max(width, 1)

    def bucket(self, value: float) -> int:
        return jm.idiv(jm.wrap(jm.round(value)), self.width)

    def update(self, accum: float, accumIdx: int, x: float, xIdx: int) -> int:
        return xIdx if accumIdx < 0 or self.bucket(x) > self.bucket(accum) else accumIdx
