"""Index ops written in Java, and the back end that runs them."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from nd4jops._backends.base import Backend, Reduction
from nd4jops._errors import InvalidTypeError
from nd4jops._java.source_tree import SourcePath
from nd4jops._jvm.java_ops.classes import OpClass, OpInstance
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._ops.records import HostedOp
from nd4jops._user.plain.exactness import require_exact


class JavaOp(HostedOp):
    """A Java index op. Pass it to `index_reduce` or `crosscheck`."""

    def __init__(self, op_class: OpClass, arguments: Sequence[Any] = ()) -> None:
        self.name = op_class.name
        self.op_class, self.arguments = op_class, tuple(arguments)
        self.instance = OpInstance(op_class, arguments)
        self.dimensions = self.instance.dimensions

    def __repr__(self) -> str:
        arguments = ", ".join(map(repr, self.arguments))
        return f"<Java op {self.name}({arguments}) on ND4J {self.op_class.version}>"

    @property
    def backend(self) -> Backend:
        return _RUNNER


def load_op(
    path: str | os.PathLike[str] | None,
    *arguments: Any,
    class_name: str | None = None,
    version: str | None = None,
    own: UsersJars | None = None,
    sourcepath: SourcePath | None = None,
    usual: str | None = None,
) -> JavaOp:
    return JavaOp(OpClass(path, class_name, version, own, sourcepath, usual), arguments)


class _Runner(Backend):
    name = "jvm"
    reads_masks = False

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        op, axes = request.op, request.axes
        if not isinstance(op, JavaOp):
            self.refuse(op.name)
        if request.where is not None:
            self.refuse("a Java op with a mask", "Port the op to Python with nd4jops.port.")
        inputs = [request.x] if request.y is None else [request.x, request.y]
        if any(array.dtype.kind == "c" for array in inputs):
            self.refuse("complex input", "Port the op to Python with nd4jops.port.")
        if op.instance.by_kernel and request.y is not None:
            raise InvalidTypeError(f"{op.name} has no update, and its kernel takes no y. Drop y.")
        require_exact(op.name, request.x, request.y, None)
        last = range(request.x.ndim - len(axes), request.x.ndim)
        x = np.moveaxis(request.x, axes, last)
        y = None if request.y is None else np.moveaxis(request.y, axes, last)
        threads, chunk_size = request.split.threads, request.split.chunk_size
        executes = op.instance.by_kernel
        return op.instance.reduce(x, y, len(axes), threads, chunk_size, executes=executes)


_RUNNER = _Runner()
