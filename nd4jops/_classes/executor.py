"""The executioner, which runs an op on the arrays that are bound to it."""

import sys
from typing import Any, TypeVar

from nd4jops._classes.op import Op
from nd4jops._classes.results import Result, SoleOutput
from nd4jops._errors import InvalidTypeError, Nd4jOpsError, names_errors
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

    def exec(self, op: Op, *dimension: Any, backend: Any = None, threads: int | None = None) -> Any:
        """Run an op along some dimensions, and return the result in NumPy's shape.

        No dimension, or 2**31 - 1, means all of them.
        """
        try:
            if not isinstance(op, Op):
                raise InvalidTypeError(f"{op!r} is not an op. Pass an instance, such as IMax(x).")
            if op.isPassThrough():
                op.exec(*dimension)
                return Op.z(op)
            split = self._split if threads is None else make_split(threads, self._split.chunk_size)
            result = op._execute(dimension, backend, split)
        except Nd4jOpsError as error:
            # `names_errors` would pass `*dimension` on, which takes a tenth of a short row's time.
            error._call = "exec"
            raise
        if op._is_custom_op and type(result) is Result and result is not op._bound_z:
            output = result.view(SoleOutput)
            output._origin = type(op).__name__, sys._getframe(1).f_globals
            return output
        return result

    @names_errors
    def execAndReturn(self, op: _Op, *, backend: Any = None, threads: int | None = None) -> _Op:
        """Run an op and return it, for its `getFinalResult()` or `z()`."""
        self.exec(op, backend=backend, threads=threads)
        return op
