"""Who keeps a JVM: it starts on first need, and again after a crash."""

import contextlib
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator

from nd4jops._dtypes import Array
from nd4jops._errors import JvmError
from nd4jops._jvm.bridge import remote
from nd4jops._jvm.bridge.session import Session, require_same_process


class Pool:
    """Sessions, each under a key that says what it is for. A connection has a pool of its own."""

    def __init__(self) -> None:
        self.is_closed = False
        self.start_afresh()

    def start_afresh(self) -> None:
        self._pid = os.getpid()
        self._sessions: dict[Hashable, Session] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def lock(self, key: Hashable) -> threading.Lock:
        return self._locks.get(key) or self._locks.setdefault(key, threading.Lock())

    def session(self, key: Hashable, start: Callable[[], Session]) -> Session:
        require_same_process(self._pid)
        with self.lock(key):
            self._require_open()
            session = self._sessions.get(key)
            if session is None or not session.is_alive:
                if session is not None:
                    session.close()
                self._sessions[key] = session = start()
            return session

    def sessions(self) -> list[Session]:
        require_same_process(self._pid)
        self._require_open()
        return list(self._sessions.values())

    def _require_open(self) -> None:
        if self.is_closed:
            raise JvmError("the connection is closed. Open another with connect().")

    def close(self) -> None:
        if os.getpid() == self._pid:
            self.is_closed = True
            for key in list(self._locks):
                with self.lock(key):
                    if session := self._sessions.pop(key, None):
                        session.close()


#: The JVMs of no connection. They hold nothing that cannot be loaded again.
SHARED = Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=SHARED.start_afresh)


@contextlib.contextmanager
def _ended_by_interrupt(child: Session) -> Iterator[Session]:
    """Nothing else stops a call that never returns."""
    try:
        yield child
    except KeyboardInterrupt:
        child.close()
        raise


@contextlib.contextmanager
def spare(version: str, inputs: Iterable[Array]) -> Iterator[Session]:
    """A child that stands in for a JVM which must not crash, for one call on these inputs."""
    # Calls take turns, so that a crash fails only the call that caused it.
    with SHARED.lock(("turn", version)):
        child = SHARED.session(("spare", version), lambda: remote.launch(version, "DOUBLE"))
        try:
            with _ended_by_interrupt(child):
                yield child
        finally:
            # An op may write outside an empty array and live, which would spoil later answers.
            if not all(x.size for x in inputs):
                child.close()


def runner(version: str) -> "contextlib.AbstractContextManager[remote.RemoteSession]":
    """The child in which users' Java ops run."""
    child = SHARED.session(("runner", version), lambda: remote.launch_runner(version))
    return _ended_by_interrupt(child)  # type: ignore[return-value]
