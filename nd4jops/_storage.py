"""Where cached files live, and how any file is written whole or not at all."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def cache_directory() -> Path:
    """The root of every cache. It may be missing or read-only."""
    if chosen := os.environ.get("ND4JOPS_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("nd4jops", appauthor=False)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is complete.

    `durable=False` skips the flush to disk, for files whose readers verify a checksum.
    """
    target = Path(os.path.realpath(path))
    # Not tempfile: its files are private to the owner, whatever the umask says.
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.partial")
    try:
        # Readable too, so that it can be mapped.
        with open(partial, "x+b") as stream:
            # Before any content, so that a private file's successor is never open to others.
            with contextlib.suppress(FileNotFoundError):
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        os.replace(partial, target)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
