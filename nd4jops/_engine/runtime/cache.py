"""The user's kernel cache: one file with a checksum for each thing compiled.

Numba's own cache is not used, since it misses changes to a function's helpers in other files, and
two processes that add to one index can pair a signature with the wrong code. Here a file's folder
and name hold all that it depends on.
"""

import contextlib
import functools
import hashlib
import os
from pathlib import Path

from nd4jops._engine.runtime.archive import source_digest
from nd4jops._engine.runtime.target import family, target
from nd4jops._storage import cache_directory, write_cached

#: Beyond this, the files that have gone unused for longest are deleted.
MOST_BYTES = 128 << 20

_DIGEST_SIZE = hashlib.sha256().digest_size
_NUMBA_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")


def path_of(name: str) -> Path:
    return cache_directory() / "kernels" / _fingerprint() / name


@functools.cache
def _fingerprint() -> str:
    import llvmlite

    settings = [os.environ.get(name) for name in _NUMBA_SETTINGS]
    facts = (source_digest(), llvmlite.__version__, family(), target(), settings)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


def read(path: Path) -> bytes | None:
    stored = b""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        os.utime(path)  # Few file systems note the time of reading.
    code = stored[_DIGEST_SIZE:]
    return code if stored[:_DIGEST_SIZE] == _checksum(path, code) else None


def write(path: Path, code: bytes) -> None:
    # The cache only saves time, so a read-only or full disk is no error.
    with contextlib.suppress(OSError):
        write_cached(path, _checksum(path, code) + code)
        _trim(path.parents[1])


def _trim(root: Path) -> None:
    files = []
    for path in root.glob("*/*"):
        with contextlib.suppress(OSError):  # Another process may be trimming too.
            files.append((path.stat(), path))
    total = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        if (total := total + status.st_size) > MOST_BYTES:
            path.unlink(missing_ok=True)
