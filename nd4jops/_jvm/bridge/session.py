"""One live JVM with the bridge in it, whichever the transport."""

import functools
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError, JvmError
from nd4jops._jvm import compiler, jars
from nd4jops._jvm.bridge import wire
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._nd4j.versions import LEGACY, release

#: ND4J's jars for Linux on x86-64 hold this library, and those for Arm expect the system to.
OPENMP_LIBRARY = "libgomp.so.1"
NEEDS_OPENMP = (
    f"it needs GCC's OpenMP library, {OPENMP_LIBRARY}, which is missing or damaged. Install the "
    "package libgomp1 (Debian, Ubuntu) or libgomp (Fedora, Red Hat)."
)


def bridge_class(version: str) -> str:
    return release(version).bridge_class


def class_path(version: str, own: Sequence[Path] = ()) -> list[str]:
    """The bridge, the user's own jars, and ND4J with its native library.

    The user's come before ours, so that their code finds the libraries that it was built with. It
    may need DL4J, and would not see that if it were added later.
    """
    files = jars.fetch(version, jars.require_native_bundle(version))
    files += compiler.dl4j_jars(version) if own else []
    return [str(path) for path in (compiler.bridge_jar(version), *own, *files)]


def require_same_process(owner: int) -> None:
    """A forked child has the JVM's memory or sockets but not its threads, so a call would hang."""
    if os.getpid() != owner:
        raise JvmError(
            "this process was forked after the JVM started, and cannot use it. Start workers with "
            'multiprocessing.get_context("spawn"), or call connect(transport="py4j") in each.'
        )


class Session(ABC):
    #: Whether Java reads NumPy arrays where they lie, and NumPy Java's.
    shares_memory = False
    #: Whether nd4jops started its JVM apart, and so may lose it.
    is_child = False

    def __init__(self, version: str, bridge: Any) -> None:
        self.version = version
        self.bridge = bridge
        self.pid = os.getpid()
        #: The one float type of an old version, once started.
        self.float_type: str | None = None
        self._dl4j: list[Path] | None = None
        self._own = UsersJars()
        self._jars_lock = threading.RLock()

    def start(self) -> None:
        """Load ND4J's native library."""
        try:
            self.call("start")
        except JvmError as error:
            cause = f"{error}. Run `nd4jops doctor`."
            if f"{OPENMP_LIBRARY}: " in cause:  # The dynamic linker's own words.
                cause = NEEDS_OPENMP
            raise JvmError(f"ND4J {self.version} did not start: {cause}") from error
        if self.version in LEGACY:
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
        return self._load_class(self.binary_name(name))

    def binary_name(self, name: str) -> str:
        """Java spells a nested class Outer.Inner, and its class loader Outer$Inner."""
        if name.startswith("org.deeplearning4j."):
            self.add_dl4j()
        nested = name
        while not self.call("hasClass", nested):
            outer, dot, inner = nested.rpartition(".")
            if not dot:
                raise InvalidValueError(
                    f"ND4J {self.version} has no class {name!r}. Pass its full name, as in "
                    '"org.nd4j.linalg.factory.Nd4j", and any jar of your own as classpath=.'
                )
            nested = f"{outer}${inner}"
        return nested

    def add_dl4j(self) -> None:
        with self._jars_lock:
            if self._dl4j is None:
                if files := compiler.dl4j_jars(self.version):
                    self.call("addJars", list(map(str, files)))
                if release(self.version).has_models:
                    self.call("initialize", "nd4jops.dl4j.ModelZip")
                self._dl4j = files

    def add_users_jars(self, given: UsersJars) -> None:
        with self._jars_lock:
            if name := given.hidden_by(self._own):
                raise JvmError(
                    f"the JVM in this process already has another build of {name}, and Java "
                    'cannot replace it. Pass transport="py4j", for a JVM of its own.'
                )
            if new := [path for path in given.paths if path not in self._own.paths]:
                self.call("addJars", list(map(str, new)))
                self._own.paths += new
                self._own.classes.update(given.classes)
                self.add_dl4j()

    def compile(self, sources: Mapping[Path, str]) -> Path:
        """A jar of a user's sources, which see all that this JVM does."""
        if any("org.deeplearning4j." in text for text in sources.values()):
            self.add_dl4j()
        libraries = [*jars.fetch(self.version), *(self._dl4j or ())]
        return compiler.compile_jar(sources, libraries, own=self._own)

    def _with_arrays(self, arguments: Sequence[Any], place: Callable[[Array], str]) -> wire.Encoded:
        """The fields, in which a NumPy array is its place, and a Java object is a handle."""

        def refer(argument: Any) -> str | None:
            if isinstance(argument, np.ndarray):
                return f"0\0{place(argument)}"
            return str(int(self.bridge.hold(argument))) if self.owns(argument) else None

        require_same_process(self.pid)
        return wire.Encoded(wire.encode(arguments, refer))

    def to_numpy(self, array: Any) -> Array:
        result: Array = self.compute("read", array)[0]
        return result

    def read(self, array: Any) -> Array:
        """A Java array's numbers or its text, on the modern bridge."""
        type_name, shape = self.describe(array)
        if type_name != "UTF8":
            return self.to_numpy(array)
        return np.array(self.call("readText", int(self.bridge.hold(array))), str).reshape(shape)

    def make_text(self, x: Array) -> Any:
        return self.bridge.take(self.call("makeText", x.ravel().tolist(), x.shape))

    def describe(self, array: Any) -> tuple[str, tuple[int, ...]]:
        """A Java array's type and shape, on the modern bridge."""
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
