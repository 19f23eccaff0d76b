"""The child JVMs in which users' Java ops run: one for each old ND4J version."""

import os
import threading

from nd4jops._jvm import compiler, jars
from nd4jops._jvm.bridge import startup
from nd4jops._jvm.bridge.remote import RemoteSession, new_child

_BRIDGE = "nd4jops.runner.RunnerBridge"

_hosts: dict[str, RemoteSession] = {}
_lock = threading.Lock()


def host(version: str) -> RemoteSession:
    """A live host. It keeps nothing that cannot be loaded again, so a lost one is just replaced."""
    with _lock:
        if version not in _hosts or not _hosts[version].is_alive:
            # An op may reach for the native library, though the runner does not.
            natives = filter(None, [jars.native_bundle(version)])
            files = [compiler.bridge_jar(version), *jars.fetch(version, *natives)]
            paths = [str(path) for path in files]
            with new_child(version, _BRIDGE, paths, startup.options(version)) as session:
                _hosts[version] = session
        return _hosts[version]


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
