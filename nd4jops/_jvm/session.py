"""One live JVM with the bridge in it, whichever the transport."""

import functools
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError, JvmError
from nd4jops._jvm import compiler, jars, wire


def bridge_class(version: str) -> str:
    return "nd4jops." + ("legacy.LegacyBridge" if version in jars.LEGACY else "modern.ModernBridge")


def class_path(version: str) -> list[str]:
    """The bridge, and ND4J with its native library."""
    files = jars.fetch(version, jars.require_native_bundle(version))
    return [str(path) for path in (compiler.bridge_jar(version), *files)]


def require_same_process(owner: int) -> None:
    """A forked child has the JVM's memory or sockets but not its threads, so a call would hang."""
    if os.getpid() != owner:
        raise JvmError(
            "this process was forked after the JVM started, and cannot use it. Start workers with "
            'multiprocessing.get_context("spawn"), or call connect(transport="py4j") in each.'
        )


class Session(ABC):
    def __init__(self, version: str, bridge: Any) -> None:
        self.version = version
        self.bridge = bridge
        self.pid = os.getpid()
        #: The one float type of an old version, once started.
        self.float_type: str | None = None
        self._has_dl4j = False
        self._dl4j_lock = threading.Lock()

    def start(self) -> None:
        """Load ND4J's native library."""
        try:
            self.call("start")
        except JvmError as error:
            raise JvmError(
                f"ND4J {self.version} did not start: {error}. Run `nd4jops doctor`."
            ) from error
        if self.version in jars.LEGACY:
            self.float_type = self.call("floatType")

    def call(self, command: str, *arguments: Any) -> Any:
        """Run one of the bridge's commands, in one round trip."""
        require_same_process(self.pid)
        return wire.decode(self._send(wire.encode((command, *arguments))))

    @functools.cached_property
    def op_names(self) -> dict[str, None]:
        """In alphabetical order."""
        return dict.fromkeys(self.call("opNames"))

    def java_class(self, name: str) -> Any:
        if name.startswith("org.deeplearning4j.") and self.version == jars.MODERN:
            self.add_dl4j()
        nested = name
        # Java spells a nested class Outer.Inner, and its class loader Outer$Inner.
        while not self.call("hasClass", nested):
            outer, dot, inner = nested.rpartition(".")
            if not dot:
                raise InvalidValueError(
                    f"ND4J {self.version} has no class {name!r}. Pass its full name, as in "
                    '"org.nd4j.linalg.factory.Nd4j".'
                )
            nested = f"{outer}${inner}"
        return self._load_class(nested)

    def add_dl4j(self) -> None:
        with self._dl4j_lock:
            if not self._has_dl4j:
                self.call("addJars", [str(path) for path in compiler.dl4j_jars()])
                self._has_dl4j = True

    def _with_arrays(self, arguments: Sequence[Any], place: Callable[[Array], Any]) -> list[Any]:
        """Arguments with each NumPy array replaced by its place, and each Java one by a handle."""

        def replaced(argument: Any) -> Any:
            if isinstance(argument, np.ndarray):
                return wire.Fields((0, place(argument)))
            if type(argument) is list:
                return [replaced(item) for item in argument]
            return int(self.bridge.hold(argument)) if self.owns(argument) else argument

        require_same_process(self.pid)
        return [replaced(argument) for argument in arguments]

    def to_numpy(self, array: Any) -> Array:
        result: Array = self.compute("read", array)[0]
        return result

    def describe(self, array: Any) -> tuple[str, tuple[int, ...]]:
        """A Java array's type and shape, on 1.0.0-M2.1."""
        reply = self.call("describe", int(self.bridge.hold(array)))
        return reply["type"], tuple(reply["shape"])

    @property
    def is_alive(self) -> bool:
        return True

    @abstractmethod
    def compute(
        self, command: str, *arguments: Any, as_java: bool = False, may_write: bool = True
    ) -> list[Any]:
        """Run a command that takes and gives arrays. NumPy ones must be `wire.holdable`."""

    @abstractmethod
    def to_java(self, x: Array) -> Any:
        """An INDArray with the elements and layout of a holdable array."""

    @abstractmethod
    def owns(self, value: object) -> bool:
        """Whether this is an object in this JVM."""

    @abstractmethod
    def release(self, handle: int) -> None:
        """Let go of a held object. It is safe in a finalizer."""

    @abstractmethod
    def close(self) -> None:
        """Give back what this session took. It is never used again."""

    @abstractmethod
    def _send(self, request: str) -> str: ...

    @abstractmethod
    def _load_class(self, name: str) -> Any: ...
