"""Private memory-mapped files, through which arrays reach another JVM."""

import contextlib
import mmap
import os
import secrets
import tempfile
import threading
from collections.abc import Iterator
from typing import IO

from nd4jops._errors import JvmError
from nd4jops._jvm.bridge.session import Session
from nd4jops._jvm.bridge.wire import LARGEST_INT

_SMALLEST = 1 << 20
#: Mapping fresh memory costs more than copying into it, so up to this much is kept for reuse.
_KEPT_BYTES = 1 << 29


class Segment:
    """Memory that both sides have mapped, in a file that has no name any more."""

    def __init__(self, file: IO[bytes], size: int, handle: int) -> None:
        self.file, self.size, self.handle = file, size, handle
        self.memory = mmap.mmap(file.fileno(), size)

    def __del__(self) -> None:
        self.file.close()


class Segments:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._idle: list[Segment] = []
        self._lock = threading.Lock()
        self._uses_memfd = self._java_sees_memfds()

    def _java_sees_memfds(self) -> bool:
        """On Linux a file need never have a name. A JVM in another container cannot open it."""
        if not hasattr(os, "memfd_create"):
            return False
        name = f"nd4jops-{secrets.token_hex(8)}"
        try:
            with open(os.memfd_create(name), "rb") as file:
                return name in self._session.call("linkTarget", _proc_path(file))
        except (OSError, JvmError):
            return False

    def create(self, size: int) -> Segment:
        try:
            with self._new_file(size) as (file, path):
                return Segment(file, size, self._session.call("map", path, size))
        except OSError as error:
            raise JvmError(
                f"cannot share {size} bytes with the JVM ({error}). Free some space, or set TMPDIR."
            ) from error

    @contextlib.contextmanager
    def _new_file(self, size: int) -> Iterator[tuple[IO[bytes], str]]:
        with contextlib.ExitStack() as on_failure, contextlib.ExitStack() as afterwards:
            file: IO[bytes]
            if self._uses_memfd:
                file = on_failure.enter_context(open(os.memfd_create("nd4jops"), "r+b", 0))
                path = _proc_path(file)
            else:
                # Windows deletes the file when it is closed; elsewhere it is unlinked once mapped.
                file = on_failure.enter_context(
                    tempfile.NamedTemporaryFile(
                        buffering=0, prefix="nd4jops-", delete=os.name == "nt"
                    )
                )
                path = file.name
                if os.name != "nt":
                    afterwards.callback(os.unlink, path)
                if hasattr(os, "posix_fallocate"):
                    # A full disk is an error now, rather than SIGBUS at the first write.
                    os.posix_fallocate(file.fileno(), 0, size)
            file.truncate(size)
            yield file, path
            on_failure.pop_all()

    @contextlib.contextmanager
    def lease(self, needed: int, wanted: int = 0) -> Iterator[Segment]:
        """A segment for one call, of the size wanted if that is easy. Untouched pages are free."""
        wanted = max(needed, wanted, _SMALLEST)
        if needed <= LARGEST_INT:
            # The old versions can map no more than one Java buffer holds.
            wanted = min(wanted, LARGEST_INT)
        with self._lock:
            fitting = [segment for segment in self._idle if segment.size >= wanted]
            segment = min(fitting, key=lambda segment: segment.size, default=None)
            if segment is not None:
                self._idle.remove(segment)
        if segment is None:
            rounded = 1 << (wanted - 1).bit_length()
            segment = self.create(rounded if rounded <= _KEPT_BYTES else wanted)
        try:
            yield segment
        except Exception:
            self._give_back(segment)
            raise
        except BaseException:
            # After Ctrl-C the JVM may still be writing to it.
            self._session.release(segment.handle)
            raise
        self._give_back(segment)

    def _give_back(self, segment: Segment) -> None:
        with self._lock:
            self._idle.insert(0 if segment.size > _KEPT_BYTES else len(self._idle), segment)
            while sum(idle.size for idle in self._idle) > _KEPT_BYTES:
                self._discard(self._idle.pop(0))

    def _discard(self, segment: Segment) -> None:
        self._session.release(segment.handle)
        # Java unmaps only when it collects, but an empty file holds no memory.
        with contextlib.suppress(OSError):
            segment.file.truncate(0)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._discard(self._idle.pop())


def _proc_path(file: IO[bytes]) -> str:
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"
