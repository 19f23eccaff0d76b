"""ND4J in another process, through Py4J. Arrays go through mapped files, never the socket."""

import collections
import contextlib
import os
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from py4j.java_gateway import JavaClass, JavaGateway, JavaObject
from py4j.protocol import (
    OUTPUT_CONVERTER,
    REFERENCE_TYPE,
    Py4JError,
    Py4JJavaError,
    register_output_converter,
)

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, JvmCrashError, JvmError
from nd4jops._jvm import compiler, jars
from nd4jops._jvm.bridge import indarrays, joining, startup, wire
from nd4jops._jvm.bridge.child import Child, quote
from nd4jops._jvm.bridge.segments import Segment, Segments
from nd4jops._jvm.bridge.session import Session, bridge_class, class_path

_RUNNER = "nd4jops.runner.RunnerBridge"
_ALIGNMENT = 64
# ND4J's answer can depend on strides, so they are kept unless the gaps dwarf the elements.
_MOST_GAPS, _FREE_GAP_BYTES = 8, 1 << 24


def launch(version: str, float_type: str, own: Sequence[Path] = ()) -> "RemoteSession":
    """A new child JVM with ND4J loaded."""
    files, options = class_path(version, own), startup.options(version, float_type)
    return _in_new_child(version, bridge_class(version), files, options, RemoteSession.start)


def launch_runner(version: str) -> "RemoteSession":
    """A new child JVM for users' ops. It loads the native library only if one reaches for that."""
    natives = filter(None, [jars.native_bundle(version)])
    files = [str(path) for path in (compiler.bridge_jar(version), *jars.fetch(version, *natives))]
    return _in_new_child(version, _RUNNER, files, startup.options(version), lambda session: None)


def _in_new_child(
    version: str, bridge: str, files: Sequence[str], options: Sequence[str],
    start: Callable[["RemoteSession"], None],
) -> "RemoteSession":  # fmt: skip
    child = Child(bridge, files, options)
    try:
        gateway = child.connect()
        start(session := RemoteSession(version, gateway, gateway.entry_point, child))
    except BaseException:
        child.close()
        raise
    return session


def join(version: str, float_type: str, gateway: Any) -> "RemoteSession":
    """A session in the JVM behind a user's gateway."""
    if not isinstance(gateway, JavaGateway):
        raise InvalidTypeError(
            f"gateway is a {type(gateway).__name__}. Pass a py4j JavaGateway, such as PySpark's "
            "spark.sparkContext._gateway."
        )
    try:
        host = _Host(gateway)
        bridge = joining.join(host, version, float_type)
        if host.find("nd4jops.bridge.Bridge") is None:
            bridge.loader().serve(host.find("py4j.reflection.ReflectionUtil"))
    except Py4JError as error:
        raise JvmError(
            f"cannot load ND4J into the gateway's JVM ({_first_lines(error)}). It must be running "
            "on this machine, as a user who can read the jars."
        ) from error
    session = RemoteSession(version, gateway, bridge, None)
    session.start()
    return session


class _Host:
    def __init__(self, gateway: Any) -> None:
        self._gateway = gateway

    def find(self, name: str) -> Any:
        try:
            return self.static("py4j.reflection.ReflectionUtil").classForName(name)
        except Py4JJavaError:
            return None

    def static(self, name: str) -> Any:
        return JavaClass(name, self._gateway._gateway_client)

    def array(self, component: str, items: Sequence[Any]) -> Any:
        array = self._gateway.new_array(self.static(component), len(items))
        for position, item in enumerate(items):
            array[position] = item
        return array


class _INDArray(JavaObject):  # type: ignore[misc]
    _session: Session
    __array_function__ = indarrays.call_numpy

    def __getattr__(self, name: str) -> Any:
        # Py4J would offer a method of any name, and NumPy asks for several.
        if name.startswith("_"):
            raise AttributeError(name)
        return super().__getattr__(name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return indarrays.as_array(self._session, self, dtype, copy)

    def __repr__(self) -> str:
        return indarrays.show(self._session, self)


_sessions: "weakref.WeakSet[RemoteSession]" = weakref.WeakSet()


def _convert(target: str, client: Any, usual: Any = OUTPUT_CONVERTER[REFERENCE_TYPE]) -> Any:
    """A child JVM marks its arrays' names. Other gateways' objects stay as Py4J makes them."""
    made = usual(target, client)
    if target.endswith("_INDArray"):
        for session in list(_sessions):
            if session.owns(made):
                return session.as_indarray(made)
    return made


register_output_converter(REFERENCE_TYPE, _convert)


class RemoteSession(Session):
    def __init__(self, version: str, gateway: Any, bridge: Any, child: Child | None) -> None:
        super().__init__(version, bridge)
        self.child, self.is_child = child, child is not None
        self._client = gateway._gateway_client
        self._released: collections.deque[int] = collections.deque()
        self.segments = Segments(self)
        _sessions.add(self)

    def as_indarray(self, array: Any) -> Any:
        array.__class__, array._session = _INDArray, self  # noqa: SLF001
        return array

    @property
    def is_alive(self) -> bool:
        return self.child is None or self.child.is_alive

    def call(self, command: str, *arguments: Any) -> Any:
        self._flush_releases()
        try:
            return super().call(command, *arguments)
        except JvmError as error:
            # Native ops print why they failed, and throw with an empty message.
            if self.child and self.is_alive and (printed := quote(self.child.new_output())):
                raise JvmError(f"{error}\nThe JVM printed: {printed}") from None
            raise

    def compute(
        self, command: str, *arguments: Any, as_java: bool = False, may_write: bool = True
    ) -> list[Any]:
        return self._compute(command, arguments, as_java, 0)

    def _compute(
        self, command: str, arguments: Sequence[Any], as_java: bool, room: int
    ) -> list[Any]:
        placed: list[tuple[Array, int]] = []
        used = 0

        def place(x: Array) -> str:
            nonlocal used
            x = _compact(x)
            placed.append((x, used))
            used += -(-_span_bytes(x) // _ALIGNMENT) * _ALIGNMENT
            return wire.layout(*placed[-1])

        fields = self._with_arrays(arguments, place)
        # Results are seldom larger than the inputs; one that is takes a second call.
        with self.segments.lease(used + room, 2 * used) as segment:
            for x, offset in placed:
                _write(x, segment, offset)
            replies = self.call("compute", segment.handle, used, as_java, command, fields)
            if as_java:
                return [self.as_indarray(self.bridge.take(handle)) for handle in replies]
            return [one if "value" in one else self._read(one, segment) for one in replies]

    def _read(self, reply: dict[str, Any], segment: Segment) -> Array:
        if "address" in reply:
            return wire.view(reply, segment.memory, reply["address"]).copy(order="K")
        if "handle" not in reply:
            return np.empty(reply["shape"], wire.dtype_named(reply["type"]))
        try:
            room = wire.byte_size(reply)
            result: Array = self._compute("read", [reply["handle"]], False, room)[0]
        finally:
            self.release(reply["release"])
        return result

    def to_java(self, x: Array) -> Any:
        x = _compact(x if x.flags.writeable or x.flags.forc else x.copy(order="K"))
        segment = self.segments.create(max(1, _span_bytes(x)))
        if x.flags.forc:
            # Writing to a new file is faster than copying into its map, even pre-faulted.
            content = x.reshape(-1, order="A").view(np.uint8)
            while content.size:
                content = content[segment.file.write(content.data) :]
        else:
            _write(x, segment, 0)
        handle = self.call("share", segment.handle, wire.layout(x, 0))
        return self.as_indarray(self.bridge.take(handle))

    def owns(self, value: object) -> bool:
        return isinstance(value, JavaObject) and value._gateway_client is self._client

    def release(self, handle: int) -> None:
        self._released.append(handle)

    def _flush_releases(self) -> None:
        handles = []
        with contextlib.suppress(IndexError):
            while True:
                handles.append(self._released.popleft())
        if handles:
            super().call("release", handles)

    def close(self) -> None:
        if os.getpid() != self.pid:
            return
        if self.child is not None:
            self.child.close()
        self.segments.close()
        with contextlib.suppress(JvmError):
            self._flush_releases()

    def _send(self, request: str) -> str:
        try:
            return str(self.bridge.call(request))
        except Py4JError as error:
            raise JvmCrashError(
                f"the gateway does not answer ({_first_lines(error)}). Start it again, and "
                "connect to the new one."
            ) from error

    def _load_class(self, name: str) -> Any:
        return JavaClass(name, self._client)


def _first_lines(error: Exception) -> str:
    return " ".join(str(error).splitlines()[:2])


def _span_bytes(x: Array) -> int:
    return wire.span_of(x.shape, wire.strides_of(x)) * x.itemsize


def _compact(x: Array) -> Array:
    is_sparse = not x.flags.forc and _span_bytes(x) > _MOST_GAPS * x.nbytes + _FREE_GAP_BYTES
    return x.copy(order="C") if is_sparse else x


def _write(x: Array, segment: Segment, offset: int) -> None:
    if x.size:
        np.copyto(np.ndarray(x.shape, x.dtype, segment.memory, offset, x.strides), x)
