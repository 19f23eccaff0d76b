"""The executioner, which runs an op on the arrays that are bound to it."""

from collections.abc import Sequence
from typing import Any, TypeVar

from nd4jops._classes.op import CustomOp, Op, execute
from nd4jops._classes.results import readable
from nd4jops._errors import InvalidTypeError, names_errors
from nd4jops._functions.arguments import make_split

_Op = TypeVar("_Op", bound=Op)


class ParallelExecutor:
    """An executioner that splits the work across cores. The answer never depends on the split.

    >>> from nd4jops import IAMax
    >>> ParallelExecutor(threads=2, chunk_size=1).exec(IAMax([[2, -7], [5, 1]]), 1)
    array([1, 0])

    Args:
        threads: The most threads to use.
        chunk_size: Cut slices into chunks of this many elements, however short they are.
    """

    def __init__(self, threads: int | None = None, chunk_size: int | None = None) -> None:
        self._split = make_split(threads, chunk_size)

    @names_errors
    def exec(self, op: Op, *dimension: Any, backend: Any = None, threads: int | None = None) -> Any:
        """Run an op along some dimensions, and return the result in NumPy's shape.

        No dimension, or 2**31 - 1, means all of them. `ArgMax`, `CumSum` and their like give a list
        of one result, as in Java.
        """
        result = self._run(op, dimension, backend, threads)
        return [readable(result)] if isinstance(op, CustomOp) else result

    @names_errors
    def execAndReturn(self, op: _Op, *, backend: Any = None, threads: int | None = None) -> _Op:
        """Run an op and return it, for its `getFinalResult()` or `z()`."""
        self._run(op, (), backend, threads)
        return op

    def _run(self, op: Op, dimensions: Sequence[Any], backend: Any, threads: int | None) -> Any:
        if not isinstance(op, Op):
            raise InvalidTypeError(f"{op!r} is not an op. Pass an instance, such as IMax(x).")
        if op.isPassThrough():
            op.exec(*dimensions)
            return Op.z(op)
        split = self._split if threads is None else make_split(threads, self._split.chunk_size)
        return execute(op, dimensions, backend, split)
