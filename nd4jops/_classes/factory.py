"""ND4J's static shortcuts."""

from typing import Any

from nd4jops._classes.executor import ParallelExecutor
from nd4jops._classes.op import Op, axis_of, shape_of
from nd4jops._classes.readers import Integer
from nd4jops._classes.results import readable
from nd4jops._errors import names_errors
from nd4jops._functions.arguments import make_split, normalise_axes
from nd4jops._functions.cumulation import InputType, cumulate
from nd4jops._functions.reductions import argamax, argmax, argmin, first_index, last_index
from nd4jops._ops.builtins import SUM
from nd4jops._ops.conditions import Condition

_EXECUTIONER = ParallelExecutor()


class _BlasWrapper:
    @names_errors
    def iamax(self, x: Any, *, backend: Any = None, threads: int | None = None) -> Integer:
        """The index of the largest magnitude, in C order."""
        return Integer(argamax(x, backend=backend, threads=threads))


class Nd4j:
    """ND4J's entry point. No dimension, or 2**31 - 1, means all of them.

    >>> Nd4j.argMax([[4, 1], [2, 9]], 1)
    array([0, 1])
    """

    @staticmethod
    def getExecutioner() -> ParallelExecutor:
        return _EXECUTIONER

    @staticmethod
    def getBlasWrapper() -> _BlasWrapper:
        """Of BLAS, it has `iamax`."""
        return _BlasWrapper()

    @staticmethod
    def exec(op: Op, *, backend: Any = None, threads: int | None = None) -> Any:
        """Run an op. `ArgMax`, `CumSum` and their like give a list of one result, as in Java."""
        return _EXECUTIONER.exec(op, backend=backend, threads=threads)

    @staticmethod
    @names_errors
    def argMax(x: Any, *dimension: Any, backend: Any = None, threads: int | None = None) -> Any:
        return readable(argmax(x, axis_of(dimension), backend=backend, threads=threads))

    @staticmethod
    @names_errors
    def argMin(x: Any, *dimension: Any, backend: Any = None, threads: int | None = None) -> Any:
        return readable(argmin(x, axis_of(dimension), backend=backend, threads=threads))

    @staticmethod
    @names_errors
    def cumsum(x: Any, *dimension: Any, backend: Any = None, threads: int | None = None) -> Any:
        """Running sums in the input's type. With no dimension the result is flat.

        As in ND4J, a matrix of one row or one column is summed along its long side.
        """
        axis, split = axis_of(dimension), make_split(threads)
        if axis is not None and len(shape := shape_of(x)) == 2 and 1 in shape:
            normalise_axes(axis, 2)  # A dimension that x lacks is still an error.
            axis = (1 if shape[0] == 1 else 0,)
        return readable(cumulate(SUM, x, axis, dtype=InputType, backend=backend, split=split))


class BooleanIndexing:
    """Searches for an element that meets a condition. Each gives -1 where there is none.

    >>> from nd4jops import Conditions
    >>> int(BooleanIndexing.lastIndex([0, 5, 7, 1], Conditions.greaterThan(4)))
    2
    """

    @staticmethod
    @names_errors
    def firstIndex(
        x: Any,
        condition: Condition,
        *dimension: Any,
        backend: Any = None,
        threads: int | None = None,
    ) -> Any:
        axis = axis_of(dimension)
        return readable(first_index(x, condition, axis, backend=backend, threads=threads))

    @staticmethod
    @names_errors
    def lastIndex(
        x: Any,
        condition: Condition,
        *dimension: Any,
        backend: Any = None,
        threads: int | None = None,
    ) -> Any:
        axis = axis_of(dimension)
        return readable(last_index(x, condition, axis, backend=backend, threads=threads))
