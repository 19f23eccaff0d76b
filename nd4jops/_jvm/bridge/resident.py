"""Objects that live in a JVM, and are made again in the one that replaces it after a crash."""

import threading
import weakref
from collections.abc import Callable
from typing import Any

from nd4jops._jvm.bridge.session import Session


class Resident:
    """`make` returns a reply with a "handle", which is released when this object dies."""

    def __init__(self, make: Callable[[Session], dict[str, Any]]) -> None:
        self._make = make
        self._replies: weakref.WeakKeyDictionary[Session, dict[str, Any]]
        self._replies = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def reply(self, session: Session) -> dict[str, Any]:
        with self._lock:
            if (reply := self._replies.get(session)) is None:
                self._replies[session] = reply = self._make(session)
                weakref.finalize(
                    self, _release, weakref.ref(session), reply["handle"]
                ).atexit = False
            return reply

    def handle(self, session: Session) -> int:
        return int(self.reply(session)["handle"])


def _release(session: "weakref.ref[Session]", handle: int) -> None:
    if (alive := session()) is not None:
        alive.release(handle)
