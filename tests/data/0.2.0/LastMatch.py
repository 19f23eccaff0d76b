"""LastMatch, ported from Java by nd4jops."""

from typing import Any

from nd4jops import legacy


class LastMatch(legacy.IMax):
    """The last element that meets a condition, or -1 if there is none."""

    def __init__(
        self, x: Any = None, y: Any = None, *, condition: legacy.Condition
    ) -> None:
        super().__init__(x, y)
        self.condition = legacy.as_in_java(condition, "0.7.2")

    def update(self, accum: float, accumIdx: int, x: float, xIdx: int) -> int:
        return xIdx if self.condition.apply(x) else accumIdx
