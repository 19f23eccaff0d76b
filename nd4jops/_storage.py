"""Where cached files live, and how any file is written whole or not at all."""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

#: What we keep in the cache. Compiled code holds whatever its source held, such as a key.
_CACHE_FOLDERS = ("crashes", "java", "kernels", "maven", "resolved", "verified")
_ACL = "system.posix_acl_access"


def cache_directory() -> Path:
    """The root of every cache. It may be missing or read-only. What is in it is made private."""
    if chosen := os.environ.get("ND4JOPS_CACHE_DIR"):
        # It may have other uses, as /tmp does, so its own permissions are not ours to change.
        root = Path(chosen)
    else:
        import platformdirs

        _make_private(root := platformdirs.user_cache_path("nd4jops", appauthor=False))
    for name in _CACHE_FOLDERS:
        _make_private(root / name)
    return root


def _make_private(folder: Path) -> None:
    if sys.platform != "win32":  # There, a user's profile is private already.
        with contextlib.suppress(OSError):
            status = folder.stat()
            if status.st_mode & 0o077 and status.st_uid == os.geteuid():
                folder.chmod(status.st_mode & 0o700)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents. If it lies in the cache, nobody else can enter it."""
    root = cache_directory().absolute()
    if folder.absolute().is_relative_to(root):
        for private in (root, root.joinpath(*folder.absolute().relative_to(root).parts[:1])):
            private.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)


def write_cached(path: Path, content: bytes) -> None:
    """Write a private file. Its readers verify it, so it is not flushed to disk."""
    make_folder(path.parent)
    with atomic_write(path, durable=False, private=True) as stream:
        stream.write(content)


@contextlib.contextmanager
def atomic_write(
    path: str | os.PathLike[str], *, durable: bool = True, private: bool = False
) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is complete, with the same owner and access.

    `durable=False` skips the flush to disk, for files whose readers verify a checksum.
    """
    target = Path(os.path.realpath(path))
    succeeds = not private and target.exists()
    # Not tempfile: its files are private to the owner, whatever the umask says.
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.partial")
    # A successor starts private, since whoever opens a file keeps access through any chmod.
    mode = 0o600 if private or succeeds else 0o666
    try:
        # Readable too, so that it can be mapped.
        with open(partial, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if succeeds:
                _inherit_access(stream.fileno(), target)
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        _replace(partial, target)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise


def _replace(new: Path, target: Path) -> None:
    try:
        os.replace(new, target)
    except PermissionError as error:
        if sys.platform != "win32":
            raise
        reason = (
            "Windows replaces no file that is open, mapped or read-only. Choose another name, or "
            "close it in other programs and delete the arrays that were loaded from it with mmap"
        )
        raise PermissionError(error.errno, reason, str(target)) from None


def _inherit_access(new: int, target: Path) -> None:
    """Only root may give a file away. Whatever cannot be kept, nobody gains access."""
    if sys.platform == "win32":
        return
    old = target.stat()
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(new, owner, group)
    mode, given = stat.S_IMODE(old.st_mode), os.fstat(new)
    if given.st_uid != old.st_uid:
        # A folder that is open to us must not let us take over another's file.
        if not os.access(target, os.W_OK, effective_ids=True):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))
        mode &= ~stat.S_ISUID
    if given.st_gid != old.st_gid:
        # People move between the group and the others, so both get what both had.
        mode = mode & 0o700 | (mode >> 3 & mode & 0o007) * 0o011
    if sys.platform == "linux":
        try:
            acl = os.getxattr(target, _ACL)
        except OSError:
            with contextlib.suppress(OSError):
                os.removexattr(new, _ACL)  # One that the folder gives to new files.
        else:
            # With an ACL, the group's bits are only a bound, and alone would grant too much.
            if given.st_gid == old.st_gid:
                os.setxattr(new, _ACL, acl)
            else:
                mode &= 0o700
    os.fchmod(new, mode)
