"""LargestDigitSum, ported from Java by nd4jops."""

from nd4jops import javamath as jm
from nd4jops import legacy

BASE = 10


def digitSum(number: int) -> int:
    sum = 0
    while number != 0:
        sum = jm.wrap(sum + jm.irem(number, BASE))  # negative for a negative number
        number = jm.idiv(number, BASE, 64)
    return sum


class LargestDigitSum(legacy.IMax):
    """The element whose whole part has the largest sum of decimal digits.

    Signs count.
    """

    def op(self, x: float) -> float:
        return float(digitSum(jm.saturate(x, 64)))

    def update(self, accum: float, accumIdx: int, x: float, xIdx: int) -> int:
        return xIdx if accumIdx < 0 or self.op(x) > accum else accumIdx
