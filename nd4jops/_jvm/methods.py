"""A user's Java method as a Python function."""

import os
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import (
    CompileError,
    InvalidTypeError,
    InvalidValueError,
    UnsupportedError,
    names_errors,
)
from nd4jops._java import source_tree
from nd4jops._jvm.bridge import values, wire
from nd4jops._jvm.bridge.link import Link, is_java
from nd4jops._jvm.bridge.resident import Resident
from nd4jops._jvm.bridge.session import Session
from nd4jops._nd4j.versions import PACKAGES

# From here on NumPy's copy, into huge pages, is several times as fast as ND4J's.
_LARGE_BYTES = 1 << 22


class Function:
    """`adopt(value, name)` makes a NumPy array of whatever is not a plain Python value."""

    def __init__(self, link: Link, owner: Any, method: str, adopt: Any) -> None:
        if not isinstance(method, str):
            raise InvalidTypeError(f"the method is {method!r}. Pass its name as a string.")
        self.link, self.owner, self._adopt = link, owner, adopt
        #: A Java object ties the function to its JVM.
        self.receiver = receiver = owner if is_java(owner) else None
        name, own_jars = _class_of(link, owner)
        self.__name__, self.__qualname__ = method, f"{name}.{method}"

        def find(session: Session) -> Any:
            handle = 0 if receiver is None else int(session.bridge.hold(receiver))
            found = name if handle or own_jars else session.binary_name(name)
            return session.call("function", method, handle, found, own_jars)

        self._resident = Resident(find)
        self._resident.reply(self._session_for(()))

    def __repr__(self) -> str:
        return f"<Java function {self.__qualname__}>"

    @names_errors
    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._call(arguments)
        except InvalidTypeError as misfit:
            # A list is a List or an array to Java, and failing those an INDArray.
            arrays = list(map(_as_numbers, arguments))
            if all(new is old for new, old in zip(arrays, arguments, strict=True)):
                raise
            try:
                return self._call(arrays)
            except InvalidTypeError:
                raise misfit from None

    def _call(self, arguments: Any) -> Any:
        session = self._session_for(arguments)
        special = partial(self._tag_special, session)
        described = [values.tagged(value, special) for value in arguments]
        handle = self._resident.handle(session)
        *arrays, last = session.compute("function", handle, described, may_write=False)
        if session.shares_memory:  # Java may go on using them.
            arrays = [array.copy() for array in arrays]
        return values.untagged(last["value"], arrays, session)

    def _session_for(self, arguments: Any) -> Session:
        if self.receiver is not None:
            return self.link.owner_of(self.receiver)
        if self.link.is_legacy:  # It has a JVM for each float type.
            for value in filter(is_java, arguments):
                return self.link.owner_of(value)
        return self.link.users_session()

    def _tag_special(self, session: Session, value: Any) -> values.Tagged | None:
        """A Java object, or an array of numbers."""
        if is_java(value):
            self.link.owner_of(value)
            return "java", value
        if isinstance(value, values.PLAIN):
            return None
        if isinstance(value, bytes | bytearray):
            value = np.frombuffer(value, np.int8)
        elif hasattr(value, "tolist") and np.asarray(value).dtype.kind in "OUT":
            return values.tagged(value.tolist(), partial(self._tag_special, session))
        elif hasattr(value, "columns") and hasattr(value, "__array__") and _has_text(value):
            return values.tagged(np.asarray(value).tolist(), partial(self._tag_special, session))
        is_plain = type(value) is np.ndarray and value.dtype.kind != "S"
        x = wire.holdable(value if is_plain else self._adopt(value, "x"))
        if session.float_type is not None:
            return "numbers", [wire.type_name(x.dtype), x.shape, _words(x)]
        if session.shares_memory and x.nbytes >= _LARGE_BYTES:
            return "java", session.to_java(x.copy())
        return "array", x


def _words(x: Array) -> Array:
    """The elements as Numbers.java reads them, since an old ND4J holds only one float type."""
    if x.size > wire.LARGEST_INT // 8:
        raise UnsupportedError(
            f"this ND4J's methods take at most 2**28 - 1 elements, not {x.size}. Pass it in parts."
        )
    return np.ascontiguousarray(x, np.int64 if x.dtype.kind in "biu" else np.float64).reshape(-1)


def _class_of(link: Link, owner: Any) -> tuple[str, list[str]]:
    """A class's name, and the jar that was compiled for it, if any."""
    if is_java(owner):
        return str(owner.getClass().getName()), []
    if isinstance(owner, str) and not owner.endswith(".java"):
        link.own.require_compiled(owner)
        return owner, []
    if not isinstance(owner, str | os.PathLike) or Path(owner).suffix != ".java":
        raise InvalidTypeError(
            f"got {owner!r}. Pass a class's full name as a string, a .java file, or a Java "
            "object. A jar goes in connect(classpath=...)."
        )
    path = Path(owner)
    try:
        start = source_tree.read(path)
        tree = source_tree.SourceTree.around(start, link.own.source_roots, PACKAGES)
        needed = tree.closure(start, link.own.classes)
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    try:
        jar = link.users_session().compile({one.path: one.text for one in needed if one.path})
    except CompileError as error:
        raise CompileError(f"{path} does not compile with ND4J {link.version}:\n{error}") from None
    with zipfile.ZipFile(jar) as archive:
        for entry in map(Path, archive.namelist()):
            if entry.stem == path.stem:
                return ".".join(entry.with_suffix("").parts), [str(jar)]
    raise InvalidValueError(f"{path} declares no class {path.stem}. Name the file for its class.")


def _has_text(frame: Any) -> bool:
    cells = np.asarray(frame)
    return cells.dtype == object and any(isinstance(one, str) for one in cells.flat)


def _as_numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        try:
            array = np.array(value)
        except ValueError:
            return value
        return array if array.dtype.kind in "biuf" else value
    return value
