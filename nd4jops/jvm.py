"""A real ND4J from Python: its arrays, its ops, saved models, and index ops written in Java.

>>> from nd4jops import jvm
>>> with jvm.connect() as nd4j:
...     values, indices = nd4j.exec_op("top_k", [3.0, 9.0, 4.0], iargs=[2])
>>> values
array([9., 4.])
"""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Self

from nd4jops._backends import base as _base, jvm as _backend
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, names_errors
from nd4jops._jvm import users_jars
from nd4jops._jvm.bridge import wire
from nd4jops._jvm.bridge.link import Link, is_java
from nd4jops._jvm.by_name import custom_ops
from nd4jops._jvm.methods import Function
from nd4jops._models import on_jvm, source
from nd4jops._models.model import Model
from nd4jops._nd4j.versions import MODERN

__all__ = ["Connection", "Model", "connect"]


@names_errors
def connect(
    version: str | None = None,
    transport: str | None = None,
    gateway: Any = None,
    *,
    classpath: Iterable[str | os.PathLike[str]] | os.PathLike[str] = (),
    maven: Iterable[str] = (),
    project: str | os.PathLike[str] | None = None,
) -> "Connection":
    """Start ND4J, fetching its jars on first use.

    Args:
        version: Such as "1.0.0-beta7" or "0.9.1". The default is the ND4J among your own jars, or
            else "1.0.0-M2.1".
        transport: "jpype" runs it in this process and shares arrays with no copy. "py4j" runs it
            in a child process, where a crash is only an exception. The default is JPype for
            1.0.0-M2.1 and Py4J for the others.
        gateway: A Py4J gateway to a JVM on this machine, to use in place of a child process.
        classpath: Your own jars, folders of classes, and `lib/*` for a folder of jars.
        maven: Artifacts to fetch with their dependencies, each as "group:artifact:version".
        project: A Maven or Gradle project, by its folder or its build file. This runs its build
            tool, and gives its classes, resources and dependencies.
    """
    own = users_jars.gather(classpath, maven, project)
    version = own.choose_version(version)
    link = Link(MODERN if version is None else version, transport, gateway, own)
    link.session()
    return Connection(link)


class Connection(_backend.Linked):
    """A running ND4J, from `connect`. It is a context manager, and works as a `backend=`."""

    def __repr__(self) -> str:
        state = ", closed" if self._link.pool.is_closed else ""
        cuda = f", on the CPU in place of {self._link.own.cuda}" if self._link.own.cuda else ""
        return f"<ND4J {self.version} over {self.transport}{cuda}{state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def version(self) -> str:
        return self._link.version

    @property
    def transport(self) -> str:
        return self._link.transport

    @property
    def Nd4j(self) -> Any:
        """Java's org.nd4j.linalg.factory.Nd4j."""
        return self.java_class("org.nd4j.linalg.factory.Nd4j")

    def close(self) -> None:
        """End this connection's child JVMs. A JVM in this process, or a gateway's, stays."""
        self._link.pool.close()

    @names_errors
    def java_class(self, name: str) -> Any:
        """Any class of Java, ND4J, DL4J or your own, by its full name."""
        if not isinstance(name, str):
            raise InvalidTypeError(f"name is {name!r}. Pass a class's full name as a string.")
        self._link.own.require_compiled(name)
        return self._link.session().java_class(name)

    @names_errors
    def to_java(self, x: Any) -> Any:
        """An INDArray. Over JPype it shares the memory of `x`, where that is safe."""
        return self._link.to_java(_base.to_numpy(x))

    @names_errors
    def to_numpy(self, array: Any) -> Array:
        """An INDArray's elements. Over JPype the result shares its memory."""
        return self._link.owner_of(array).to_numpy(array)

    @names_errors
    def ops(self) -> list[str]:
        """The names that `exec_op` takes."""
        return list(self._link.require_modern("ops by name").op_names)

    @names_errors
    def exec_op(
        self,
        name: str,
        *inputs: Any,
        iargs: Sequence[int] = (),
        targs: Sequence[float] = (),
        bargs: Sequence[bool] = (),
        as_java: bool = False,
    ) -> list[Any]:
        """Run an op on NumPy or Java arrays, with its integer, float and boolean arguments.

        The outputs are NumPy arrays, or with `as_java` Java arrays to pass to the next op. The
        inputs never change. An op that can crash ND4J runs in a child JVM.
        """
        session = self._link.require_modern("ops by name")
        arrays = [_operand(self._link, x, f"inputs[{i}]") for i, x in enumerate(inputs)]
        arrays = [x if is_java(x) else wire.holdable(x) for x in arrays]
        return custom_ops.execute(session, name, arrays, iargs, targs, bargs, bool(as_java))

    @names_errors
    def function(self, owner: Any, method: str) -> Callable[..., Any]:
        """A Java method as a Python function, which is given copies of NumPy arrays.

        `owner` is a class's full name, a .java file, or a Java object.
        """
        return Function(self._link, owner, method, _base.to_numpy)

    @names_errors
    def load_model(
        self,
        path: str | os.PathLike[str],
        *,
        normalizer: str | os.PathLike[str] | Literal[False] | None = None,
        saved_by: str | None = None,
    ) -> Model:
        """Open a SameDiff .fb file, or a DL4J MultiLayerNetwork or ComputationGraph zip.

        The options are those of `nd4jops.load_model`, which needs no JVM.
        """
        self._link.require_models()
        return Model(on_jvm.load(self._link, source.read(path, normalizer, saved_by)))

    @names_errors
    def load_op(
        self,
        path: str | os.PathLike[str],
        *args: Any,
        class_name: str | None = None,
        sourcepath: Iterable[str | os.PathLike[str]] | os.PathLike[str] = (),
    ) -> _backend.JavaOp:
        """An index op from a .java file or a jar, for `index_reduce`. This runs the file's code.

        `args` are its constructor's arguments, leaving out the arrays. The classes that it names
        are looked for under the root of its package, and then in the folders of `sourcepath`. The
        op runs in a child JVM of the version that it was written for, and outlives this connection.
        """
        return _backend.load_op(
            path,
            *args,
            class_name=class_name,
            own=self._link.own,
            sourcepath=sourcepath,
            usual=None if self.version == MODERN else self.version,
        )


def _operand(link: Link, x: Any, name: str) -> Any:
    if is_java(x):
        link.owner_of(x)
        return x
    return _base.to_numpy(x, name)
