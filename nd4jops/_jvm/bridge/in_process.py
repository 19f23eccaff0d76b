"""ND4J inside this process, through JPype. Arrays are shared, not copied."""

import atexit
import binascii
import ctypes
import faulthandler
import gc
import os
import re
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jpype
import jpype.config
import jpype.nio
import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import JvmError, warn
from nd4jops._java import runtime, secrecy
from nd4jops._jvm.bridge import joining, jpype_classes, startup, wire
from nd4jops._jvm.bridge.session import Session, bridge_class, class_path, require_same_process
from nd4jops._nd4j.versions import LEGACY

_SAFE_STACK_BYTES = 4 << 20
# From Windows' float.h.
_DN_SAVE, _MCW_DN = 0, 0x03000000

_lock = threading.Lock()
_session: "InProcessSession | None" = None
#: The process in which the JVM runs: this one, unless it has been forked since.
_jvm_pid: int | None = None
#: Why a version did not start. Java tries only once, and then no longer gives the cause.
_failures: dict[str, str] = {}


def session(version: str, float_type: str, own: Sequence[Path] = ()) -> "InProcessSession":
    """The one session of this process, starting its JVM or joining the user's."""
    global _session, _jvm_pid
    require_same_process(_jvm_pid or os.getpid())
    with _lock:
        if version in _failures:
            raise JvmError(f"{_failures[version]} Then start Python again.")
        if _session is None:
            if jpype.isJVMStarted():
                _jvm_pid = os.getpid()
                _warn_of_small_stack()
                bridge = joining.join(_Host(), version, float_type)
            else:
                bridge = _start(version, float_type, own)
            started = InProcessSession(version, bridge)
            try:
                started.start()
            except JvmError as error:
                _failures[version] = str(error)
                raise
            jpype_classes.extend_classes(started)
            _session = started
    if _session.version != version:
        raise JvmError(
            f"this process already holds ND4J {_session.version}, and a second native library "
            f'would crash it. Pass transport="py4j" to run {version} in a child JVM.'
        )
    if os.name == "nt" and version in LEGACY:
        # If the user loaded this version's DLL themselves, it left their thread flushing denormals.
        ctypes.CDLL("ucrtbase")["_controlfp"](_DN_SAVE, _MCW_DN)
    return _session


def _start(version: str, float_type: str, own: Sequence[Path]) -> Any:
    global _jvm_pid
    java = runtime.find_java()
    library, files = java.library, class_path(version, own)
    # The JVM handles SIGSEGV itself, and faulthandler would later put back the handler before it.
    faulthandler.disable()
    # Waiting for Java's threads at exit can hang.
    jpype.config.destroy_jvm = False
    _jvm_pid = os.getpid()
    try:
        with secrecy.options_taken_from_environment() as (before, after):
            jpype.startJVM(
                *before,
                *startup.options(version, float_type),
                # This leaves Ctrl-C and SIGTERM to Python, whichever thread starts the JVM.
                "-Xrs",
                *after,
                jvmpath=str(library),
                classpath=[*files, *filter(None, jpype.getClassPath().split(os.pathsep))],
                interrupt=False,
            )
    except (OSError, RuntimeError) as error:
        raise JvmError(
            f"the Java at {java.home} did not start in this process ({error}). "
            'Pass transport="py4j".'
        ) from error
    return jpype.JClass(bridge_class(version))()


def _keep_python_collections_out_of_java() -> None:
    """JPype may answer a Python collection with a Java one, which never ends in a forked child."""
    gc.callbacks[:] = [c for c in gc.callbacks if getattr(c, "__module__", None) != "_jpype"]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_python_collections_out_of_java)


@atexit.register
def _quieten() -> None:
    """A Java thread that calls Python while it exits aborts the process.

    JPype's does so after each collection, and is stopped only when JPype destroys the JVM.
    """
    if _jvm_pid == os.getpid() and jpype.isJVMStarted() and not jpype.config.destroy_jvm:
        if _session is not None:
            _session.call("stop")
        jpype.JClass("org.jpype.ref.JPypeReferenceQueue").getInstance().stop()


def _warn_of_small_stack() -> None:
    factory = jpype.JClass("java.lang.management.ManagementFactory")
    given = " ".join(map(str, factory.getRuntimeMXBean().getInputArguments()))
    number, unit = [("0", ""), *re.findall(r"-xss(\d+)([kmg]?)", given.lower())][-1]
    if int(number) * 1024 ** " kmg".index(unit or " ") < _SAFE_STACK_BYTES:
        warn(
            "the running JVM was started without -Xss8m, so numpy.linalg and scipy.linalg may "
            "crash this process. Pass that option to jpype.startJVM."
        )


class _Host:
    def find(self, name: str) -> Any:
        try:
            return jpype.JClass(name, initialize=False).class_
        except TypeError:
            return None

    def static(self, name: str) -> Any:
        return jpype.JClass(name)

    def array(self, component: str, items: Sequence[Any]) -> Any:
        return jpype.JArray(jpype.JClass(component))(items)


class _Token(bytearray):
    """JPype keeps a buffer's exporter alive for as long as Java can reach it, and so this array."""

    array: Array


class _JavaMemory:
    """The base of a NumPy array over Java's memory. Java keeps that valid until this dies."""

    def __init__(self, owner: Session, reply: dict[str, Any]) -> None:
        self._owner, self._handle = owner, reply["handle"]
        self.__array_interface__ = {
            "version": 3,
            "data": (reply["address"], False),
            "shape": (wire.byte_size(reply),),
            "typestr": "|u1",
        }

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if not is_finalizing():
            self._owner.release(self._handle)


class InProcessSession(Session):
    shares_memory = True

    def compute(
        self, command: str, *arguments: Any, as_java: bool = False, may_write: bool = True
    ) -> list[Any]:
        copies = []

        def place(x: Array) -> str:
            if may_write:
                copies.append(x := _writable(x))
            return wire.layout(x, x.ctypes.data)

        request = self._with_arrays(("compute", 0, 0, int(as_java), command, *arguments), place)
        replies = wire.decode(self._send(request))
        if as_java:
            return [self.bridge.take(handle) for handle in replies]
        return [reply if "value" in reply else self._view(reply) for reply in replies]

    def _view(self, reply: dict[str, Any]) -> Array:
        if "bytes" in reply:
            return wire.view(reply, bytearray(binascii.a2b_base64(reply["bytes"])))
        if "handle" not in reply:
            return np.empty(reply["shape"], wire.dtype_named(reply["type"]))
        return wire.view(reply, np.asarray(_JavaMemory(self, reply)))

    def to_java(self, x: Array) -> Any:
        require_same_process(self.pid)
        token = _Token(1)
        token.array = x = _writable(x)
        request = wire.layout(x, x.ctypes.data)
        return self.bridge.share(request, jpype.nio.convertToDirectBuffer(token))

    def owns(self, value: object) -> bool:
        return isinstance(value, jpype.JObject)

    def release(self, handle: int) -> None:
        if os.getpid() == self.pid and jpype.isJVMStarted():
            self.call("release", [handle])

    def close(self) -> None:
        """A JVM cannot be started twice in one process, so it stays for the next connection."""

    def _send(self, request: str) -> str:
        return str(self.bridge.call(request))

    def _load_class(self, name: str) -> Any:
        loaded = jpype.JClass(name, loader=self.bridge.loader())
        jpype_classes.settle_integers(self, loaded)
        return loaded


def _writable(x: Array) -> Array:
    """ND4J has no read-only arrays, so it gets a copy of one."""
    return x if x.flags.writeable else x.copy(order="K")
