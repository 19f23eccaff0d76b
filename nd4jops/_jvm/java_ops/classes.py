"""A Java index op in its host JVM: constructing it, running it, and calling its methods."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._java.source_tree import SourcePath, source_roots
from nd4jops._jvm import jars
from nd4jops._jvm.bridge import pool, values, wire
from nd4jops._jvm.bridge.resident import Resident
from nd4jops._jvm.java_ops import op_sources
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._nd4j.versions import FOR_JAVA_OPS, require_version

_CHUNK_SIZE = 1 << 16
_NO_Y = -1
_CHOOSE_OLD = f"Choose {' or '.join(FOR_JAVA_OPS)}."


class Parameter(NamedTuple):
    name: str
    type: str


class Calls(NamedTuple):
    results: Array
    #: What each failed row threw. Its result is 0.
    errors: dict[int, str]


class OpClass:
    """A Java class that implements IndexAccumulation. With no path, one of ND4J's own.

    It must run on `version`. `usual` is the one to prefer where the code suits several.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        class_name: str | None = None,
        version: str | None = None,
        own: UsersJars | None = None,
        sourcepath: SourcePath | None = None,
        usual: str | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike) and (path is not None or class_name is None):
            raise InvalidTypeError(f"path is {path!r}. Pass the path of a .java file or a jar.")
        if not isinstance(class_name, str | None):
            raise InvalidTypeError(
                f"class_name is {class_name!r}. Pass a class's name as a string."
            )
        if version is not None and require_version(version) == "0.8.0":
            raise UnsupportedError(f"ND4J 0.8.0 is not one that Java ops run on. {_CHOOSE_OLD}")
        self.own = own = own or UsersJars()
        self.sourcepath = source_roots(sourcepath)
        usual = version or next(iter(own.versions), usual)
        file = None if path is None else Path(path)
        found = op_sources.find_classes(file, class_name, usual, own, self.sourcepath)
        if version not in (None, *FOR_JAVA_OPS) and found.version != version:
            raise UnsupportedError(f"ND4J {version} has no update method to run. {_CHOOSE_OLD}")
        self.path, self.version = path, found.version
        self.resident = Resident(
            lambda host: host.call("loadClass", found.jars, found.names, found.preferred)
        )
        with pool.runner(self.version) as host:
            described = self.resident.reply(host)["class"]
        self.name: str = described["name"].replace("$", ".").rpartition(".")[2]
        signatures = [tuple(Parameter(*one) for one in each) for each in described["constructors"]]
        #: Without the parameters that the runner fills; the longest first.
        self.constructors = tuple(sorted(signatures, key=len, reverse=True))
        #: The numbers in the class file's constant pool, which small literals are not.
        self.constants: tuple[float, ...] = tuple(described["constants"])


class OpInstance:
    """An op class with its constructor's arguments."""

    def __init__(self, op_class: OpClass, arguments: Sequence[Any]) -> None:
        self._version = version = op_class.version
        if version not in FOR_JAVA_OPS:
            jars.require_native_bundle(version)
        given = [values.tagged(argument) for argument in arguments]
        # 0.9.1's constructors load the native library when they are given an array.
        prefers_arrays = version == "0.7.2" or jars.native_bundle(version) is not None
        self._resident = Resident(
            lambda host: host.call(
                "construct", op_class.resident.handle(host), given, prefers_arrays
            )
        )
        with pool.runner(self._version) as host:
            described = self._resident.reply(host)["op"]
        self.fields: dict[str, float] = described["fields"]
        self.forms = frozenset(described["forms"])
        self.is_pairwise: bool = described["pairwise"]
        #: Its `opNum`, or -1 if that names no kernel.
        self.kernel: int = described["kernel"]
        self.extra_args: list[float] = described["extraArgs"]
        #: Those that its constructor fixes, if any.
        self.dimensions: tuple[int, ...] | None = tuple(described["dimensions"]) or None
        #: Whether it has no rule of its own, so that the kernel is all that it means.
        self.by_kernel: bool = described["byKernel"]

    def reduce(
        self,
        x: Array,
        y: Array | None,
        reduced: int,
        threads: int | None = None,
        chunk_size: int | None = None,
        merges: bool = False,
        executes: bool = False,
    ) -> tuple[Array, Array]:
        """The value and index over the last `reduced` axes.

        The answer is the defining loop's, unless `merges` asks for that of splitting and merging,
        or `executes` for that of ND4J's executioner.
        """
        if executes:
            jars.require_native_bundle(self._version)
        kept = x.shape[: x.ndim - reduced]
        count, length = math.prod(kept), math.prod(x.shape[len(kept) :])
        if length > wire.LARGEST_INT:
            raise UnsupportedError(
                f"a Java op counts in int, and a slice has {length} elements. Reduce fewer axes."
            )
        inputs = [x] if y is None else [x, y]
        start = len(inputs) * x.size
        with (
            pool.runner(self._version) as host,
            host.segments.lease(8 * (start + 2 * count)) as segment,
        ):
            data = np.frombuffer(segment.memory, np.float64, start + 2 * count)
            for position, array in enumerate(inputs):
                data[position * x.size : (position + 1) * x.size].reshape(x.shape)[...] = array
            host.call(
                "execute" if executes else "reduce",
                segment.handle,
                self._resident.handle(host),
                *(0, _NO_Y if y is None else x.size, length, count, start),
                wire.thread_limit(threads),
                min(chunk_size or _CHUNK_SIZE, wire.LARGEST_INT),
                merges,
            )
            value, index = data[start : start + count], data[start + count :]
            return value.reshape(kept).copy(), index.reshape(kept).astype(np.int64)

    def call(self, method: str, signature: str, columns: Sequence[Any]) -> Calls:
        """Call one overload on each row of arguments, in one round trip."""
        table = _table(signature.split(",") if signature else [], columns)
        rows = len(table)
        with (
            pool.runner(self._version) as host,
            host.segments.lease(8 * (table.size + 2 * rows)) as segment,
        ):
            data = np.frombuffer(segment.memory, np.float64, table.size + 2 * rows)
            data[: table.size] = table.reshape(-1)
            op = self._resident.handle(host)
            reply = host.call("calls", segment.handle, op, method, signature, 0, rows, table.size)
            results = data[table.size :].reshape(rows, 2).copy()
        errors = {int(row): message for row, message in reply["errors"].items()}
        return Calls(_results(reply["kind"], results), errors)


def _table(kinds: Sequence[str], columns: Sequence[Any]) -> Array:
    if len(kinds) != len(columns):
        raise InvalidValueError(f"the signature takes {len(kinds)} columns, not {len(columns)}.")
    parts: list[Any] = []
    for kind, column in zip(kinds, map(np.asarray, columns), strict=True):
        if kind == "complex":
            parts += [column.real, column.imag]
        else:
            parts += [column[..., 0], column[..., 1]] if kind == "pair" else [column]
    if not parts:
        return np.empty((1, 0))
    return np.stack(np.broadcast_arrays(*map(np.atleast_1d, parts)), axis=1, dtype=np.float64)


def _results(kind: str, columns: Array) -> Array:
    if kind == "pair":
        return columns
    if kind == "complex":
        return columns.view(np.complex128)[:, 0]
    if kind in ("double", "float"):
        return columns[:, 0]
    low, high = columns.astype(np.int64).T
    return np.asarray(low + (high << 32))
