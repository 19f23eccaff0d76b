"""A child JVM: its process, and the Py4J client that talks to it."""

import contextlib
import os
import re
import secrets
import subprocess
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from typing import IO, Any, NoReturn, cast

from py4j.java_gateway import GatewayClient, GatewayParameters, JavaGateway
from py4j.protocol import Py4JNetworkError, is_fatal_error

from nd4jops._errors import JvmCrashError, JvmError
from nd4jops._java.programs import require_spellable
from nd4jops._java.runtime import class_path_options, find_java
from nd4jops._java.secrecy import unlogged, without_options
from nd4jops._jvm.bridge.session import require_same_process

_START_SECONDS = 120
_DYING_SECONDS = 10
_LONGEST_QUOTE = 1500
# No more of a crash report is shown than these, since it lists the options and the environment.
_CRASH = re.compile(r"(?m)^#\s+((?:SIG|EXCEPTION_)\w+|Internal Error \(.*?\)|Out of Memory Error)")
_TOP_FRAME = re.compile(r"(?m)^[jJ] .*?([^\s(]+)\(")

_clients: "weakref.WeakSet[_Client]" = weakref.WeakSet()
_children: "weakref.WeakSet[Child]" = weakref.WeakSet()


class Child:
    """It ends when closed, when nothing refers to it, or when Python ends, however that happens."""

    def __init__(self, bridge: str, class_path: Sequence[str], options: Sequence[str]) -> None:
        self.pid = os.getpid()
        self._log_lock = threading.Lock()
        command = [
            find_java().executable,
            *options,
            # A crash leaves no file behind.
            *("-XX:+ErrorFileToStderr", "-XX:-CreateCoredumpOnCrash"),
            *(*class_path_options(class_path), "nd4jops.bridge.Launcher", bridge),
        ]
        require_spellable(command)
        try:
            # A file with no name, which unlike a pipe needs no thread to drain it.
            self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
            self.process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                # So that a terminal's Ctrl-C interrupts Python and not the JVM.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise JvmError(f"cannot start {command[0]} ({error}). Run `nd4jops doctor`.") from error
        self.lifeline = cast(IO[bytes], self.process.stdin)
        self._read_so_far = 0
        self.close = weakref.finalize(self, _stop, self.process, self._log, self.pid)
        _children.add(self)

    def connect(self) -> Any:
        """A gateway, once the JVM listens."""
        token = secrets.token_urlsafe(32)
        with contextlib.suppress(BrokenPipeError):
            self.lifeline.write(f"{token}\n".encode())
        deadline, output = time.monotonic() + _START_SECONDS, ""
        while not (ready := re.search(r"nd4jops listening on (\d+)\.", output)):
            has_failed = self.process.poll() is not None or time.monotonic() > deadline
            output += self.new_output()
            if has_failed:
                raise JvmError(
                    f"the child JVM did not start. Run `nd4jops doctor`.\n{quote(output)}"
                )
            time.sleep(0.005)
        parameters = GatewayParameters(port=int(ready[1]), auto_convert=True, auth_token=token)
        return _Gateway(self, parameters)

    @property
    def is_alive(self) -> bool:
        return os.getpid() == self.pid and self.close.alive and self.process.poll() is None

    def new_output(self) -> str:
        """What the JVM has printed since this was last called."""
        with self._log_lock:
            if self._log.closed:
                return ""
            self._log.seek(self._read_so_far)
            output = self._log.read()
            self._read_so_far += len(output)
        return output.decode(errors="replace")

    def raise_lost(self) -> NoReturn:
        """Explain why the JVM does not answer."""
        require_same_process(self.pid)
        if not self.close.alive:
            raise JvmError(
                "this object's JVM has ended, by a crash or because its connection was closed. "
                "Make the object again."
            )
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_DYING_SECONDS)
        report = self.new_output()
        self.close()
        crash, method = _CRASH.search(report), _TOP_FRAME.search(report)
        cause = crash[1] if crash else f"exit status {self.process.returncode}"
        place = f" in {method[1]}" if crash and method else ""
        raise JvmCrashError(
            f"the child JVM died ({cause}){place}, and its Java objects with it. Check the "
            "arguments of this call; the next one gets a new JVM."
        )


def quote(output: str) -> str:
    return without_options(output).strip()[-_LONGEST_QUOTE:]


def _stop(process: "subprocess.Popen[bytes]", log: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.wait()
    cast(IO[bytes], process.stdin).close()
    log.close()


class _Client(GatewayClient):  # type: ignore[misc]
    """Py4J's own client runs a failed call a second time, and logs through the root logger."""

    def __init__(self, child: Child, parameters: Any) -> None:
        super().__init__(gateway_parameters=parameters)
        self._child = child
        self.sockets: weakref.WeakSet[Any] = weakref.WeakSet()
        _clients.add(self)

    def _create_connection(self) -> Any:
        with unlogged("py4j.java_gateway"):  # It would log the token.
            connection = super()._create_connection()
        self.sockets.add(connection.socket)
        return connection

    def garbage_collect_object(self, target_id: str, *more: Any, **options: Any) -> None:
        if self._child.is_alive:
            super().garbage_collect_object(target_id, *more, **options)

    def send_command(self, command: str, retry: bool = True, binary: bool = False) -> Any:
        if os.getpid() != self._child.pid or not self._child.close.alive:
            self._child.raise_lost()
        connection = None
        try:
            connection = self._get_connection()
            response = connection.send_command(command)
        except BaseException as error:
            if connection is not None:
                connection.close()
            if not isinstance(error, Py4JNetworkError):
                raise
        else:
            if binary:
                return response, self._create_connection_guard(connection)
            if is_fatal_error(response):
                connection.close()
            else:
                self._give_back_connection(connection)
            return response
        self._child.raise_lost()


class _Gateway(JavaGateway):  # type: ignore[misc]
    def __init__(self, child: Child, parameters: Any) -> None:
        self._client = _Client(child, parameters)
        super().__init__(gateway_parameters=parameters)

    def _create_gateway_client(self) -> _Client:
        return self._client


def _disown() -> None:
    """A forked process must neither keep its parent's JVMs alive nor shut their sockets down."""
    for child in _children:
        child.lifeline.close()
    for client in _clients:
        for socket in client.sockets:
            if socket.fileno() >= 0:
                os.close(socket.detach())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
