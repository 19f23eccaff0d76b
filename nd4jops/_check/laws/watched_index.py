"""A stand-in for accumIdx that notices what an op does with it."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn


class Misuse(BaseException):
    """Not an Exception, so that no handler in the op hides it."""


def _comparison(relation: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    is_equality = relation in (operator.eq, operator.ne)

    def compare(self: "WatchedIndex", other: Any) -> bool:
        if other is self:
            return relation(0, 0)
        # Equality with idx is how an op reads the result of a nested update.
        if other in (0, -1) or (is_equality and other == self.position):
            return relation(self.index, other)
        raise Misuse

    return compare


class WatchedIndex:
    """It can be returned, and compared with 0 or -1. Anything else raises `Misuse`."""

    def __init__(self, index: int, position: int) -> None:
        self.index, self.position = index, position

    def __bool__(self) -> bool:
        return self.index != 0

    def _refuse(self, *others: Any) -> NoReturn:
        raise Misuse

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __index__ = __float__ = __hash__ = __neg__ = __abs__ = __invert__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _refuse
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __divmod__ = _refuse
    __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = __rdivmod__ = _refuse
