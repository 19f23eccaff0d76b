"""A limit on the turns that loops in a user's code may take on inputs that we made up.

`while b: a, b = b, a % b` ends on any real data, and never on an infinity. The limit counts turns
rather than seconds, so that what a check finds does not depend on the machine.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

_Result = TypeVar("_Result")

_MOST_TURNS = 10_000
_TURNS_LEFT: ContextVar[list[int] | None] = ContextVar("turns_left", default=None)

#: The reason in the report of a check that gave up.
GAVE_UP = "loops too long on the law check's inputs to be checked"


class _Overlong(BaseException):
    """Not an Exception, so that no handler in the user's code hides it."""


def count_turn(_: None) -> None:
    """Interpreted code calls this at the end of each turn of a loop."""
    spend(1)


def spend(turns: int) -> None:
    """Count work towards the limit of the attempt that is under way, if one is."""
    if (left := _TURNS_LEFT.get()) is not None:
        left[0] -= turns
        if left[0] < 0:
            raise _Overlong


class Patience:
    """A series of attempts, each of which is abandoned if it loops for too long."""

    def __init__(self, turns: int = _MOST_TURNS) -> None:
        self._turns = turns
        self._tried = self.abandoned = 0

    def attempt(self, function: Callable[..., _Result], *arguments: Any) -> _Result | None:
        """Within another attempt, its turns count towards that one's limit too."""
        self._tried += 1
        left = [self._turns]
        token = _TURNS_LEFT.set(left)
        try:
            return function(*arguments)
        except _Overlong:
            self.abandoned += 1
            return None
        finally:
            _TURNS_LEFT.reset(token)
            spend(self._turns - left[0])

    @property
    def is_spent(self) -> bool:
        """Whether so many were abandoned that the others are no evidence."""
        return self.abandoned > 20 + self._tried // 2
