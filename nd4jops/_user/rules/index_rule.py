"""The rule of an index op: which of two elements wins. It has no data and no result."""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._user.linking.overloads import default, install_dispatchers


class IndexRule:
    """The methods that decide an index op's answer. Only `update` has no default."""

    #: None splits a slice and verifies the result. True skips verifying, and False never splits.
    splittable: ClassVar[bool | None] = None

    # It is read from one class's own namespace, so a subclass does not inherit it.
    _is_shipped = True
    #: The dimensions that the op was made with.
    _bound_axis: tuple[int, ...] | None = None

    #: Attributes that hold data or results, which a copy of the rule leaves behind.
    _bindings: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        install_dispatchers(cls)

    if TYPE_CHECKING:
        # The dispatchers take any of Java's signatures, and a subclass may declare any one.
        update: Callable[..., Any]
        updatePairwise: Callable[..., Any]
        updateComplex: Callable[..., Any]
        updateComplexPairwise: Callable[..., Any]
        op: Callable[..., Any]
        opPairwise: Callable[..., Any]
        opComplex: Callable[..., Any]
        opComplexPairwise: Callable[..., Any]
        combineSubResults: Callable[..., Any]
    else:

        @default
        def op(self, x):
            """The value that is kept for a winning element."""
            return x

        @default
        def opPairwise(self, x, y):
            """The value that is kept for a winning pair of elements."""
            return x

        def combineSubResults(self, first, idxFirst, second, idxSecond):
            """The winning index of two sub-results; or, given two pairs, the winning pair.

            This default is Java's, for direct calls. A run merges by `update` on the raw
            elements instead, which is right for pairwise ops too.
            """
            return self.update(first, idxFirst, second, idxSecond)

    def zeroDouble(self) -> float:
        """The value that a run starts from."""
        return 0.0

    def zeroFloat(self) -> float:
        """Java's starting value for float arrays. Runs here start from `zeroPair`."""
        return 0.0

    def zeroHalf(self) -> float:
        """Java's starting value for half-precision arrays. Runs here start from `zeroPair`."""
        return 0.0

    def zeroComplex(self) -> complex:
        """The value that a run starts from if `op` returns complex numbers."""
        return 0j

    def zeroPair(self) -> tuple[Any, int]:
        """The value and index that a run starts from. Index -1 means "nothing yet"."""
        return self.zeroDouble(), -1

    def _detached(self) -> Self:
        """A copy with no arrays."""
        twin = copy.copy(self)
        for binding in self._bindings:
            vars(twin).pop(binding, None)
        return twin

    def _builtin(self) -> Extremum | Match | None:
        """The kernel that runs this rule for as long as no subclass changes it."""
        return None


# Users subclass a rule, so what other modules need of it goes by no name that theirs could hide.


def detached(op: IndexRule) -> IndexRule:
    return op._detached()


def bindings_of(op: IndexRule) -> tuple[str, ...]:
    return op._bindings


def dimensions_of(op: object) -> tuple[int, ...] | None:
    if isinstance(op, IndexRule):
        return op._bound_axis
    return op.dimensions if isinstance(op, HostedOp) else None


def is_shipped(owner: type) -> bool:
    return "_is_shipped" in owner.__dict__


def kernel_of(op: IndexRule) -> Extremum | Match | None:
    return op._builtin()


install_dispatchers(IndexRule)
