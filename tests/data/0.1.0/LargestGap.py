"""LargestGap, ported from Java by nd4jops."""

from nd4jops import BaseIndexAccumulation


class LargestGap(BaseIndexAccumulation):
    """The position of the largest difference between x and y.

    The first of equals wins.
    """

    def op(self, x: float, y: float) -> float:
        return abs(x - y)

    def update(self, accum: float, accumIdx: int, x: float, y: float, idx: int) -> int:
        return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx

    def combineSubResults(
        self, first: float, idxFirst: int, second: float, idxSecond: int
    ) -> int:
        # Both values are gaps already.
        return idxSecond if idxFirst < 0 or second > first else idxFirst

    def name(self) -> str:
        return "largest_gap"
