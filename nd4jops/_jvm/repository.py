"""Jars in the local Maven repository: finding, verifying and downloading them."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from nd4jops._errors import JvmError
from nd4jops._jvm.settings import Settings, read_settings, settings_file
from nd4jops._storage import atomic_write, cache_directory

_ATTEMPTS = 3
_TIMEOUT_SECONDS = (15, 60)
_BLOCK = 1 << 18


@dataclass(frozen=True)
class Jar:
    #: group:name:version, and :classifier if it has one.
    coordinate: str
    sha256: str

    @property
    def name(self) -> str:
        return "-".join(self.coordinate.split(":")[1:]) + ".jar"

    @property
    def path(self) -> str:
        """Its place in any Maven repository."""
        group, name, version = self.coordinate.split(":")[:3]
        return "/".join([*group.split("."), name, version, self.name])


class _BadReplyError(Exception):
    """A download that is worth another try."""


def obtain(jars: Sequence[Jar]) -> list[Path]:
    """The verified files, downloading those that are missing or damaged."""
    settings = read_settings()
    found = {jar: locate(jar, settings) for jar in jars}
    missing = [jar for jar, path in found.items() if path is None]
    if missing and settings.offline:
        raise JvmError(
            f"{_trouble(missing[0], settings)}, and downloads are off (ND4JOPS_OFFLINE, or "
            f"<offline> in {settings_file()}). Run `nd4jops jvm fetch` with them on."
        )
    return [
        found[jar] or _fetch(jar, settings, f"[{missing.index(jar) + 1}/{len(missing)}] {jar.name}")
        for jar in jars
    ]


def locate(jar: Jar, settings: Settings) -> Path | None:
    """A copy with the right checksum, if this machine has one."""
    return next((path for path in _places(jar, settings) if _is_intact(path, jar)), None)


def _places(jar: Jar, settings: Settings) -> tuple[Path, Path]:
    """The second is for machines whose Maven repository is read-only."""
    return settings.local_repository / jar.path, cache_directory().absolute() / "maven" / jar.path


def _trouble(jar: Jar, settings: Settings) -> str:
    for path in _places(jar, settings):
        if os.path.exists(path):
            return f"{path} is damaged (its SHA-256 is wrong)"
    return f"{jar.name} is not in {settings.local_repository}"


def _is_intact(path: Path, jar: Jar) -> bool:
    """Hashing every jar would slow each start, so a file is hashed again only once it changes."""
    note = cache_directory() / "verified" / jar.sha256
    try:
        status = path.stat()
        identity = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        with contextlib.suppress(OSError):
            if note.read_bytes() == identity.encode():
                return True
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != jar.sha256:
                return False
    except OSError:
        return False
    with contextlib.suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(identity)
    return True


def _fetch(jar: Jar, settings: Settings, label: str) -> Path:
    import filelock

    for path in _places(jar, settings):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(f"{path}.lock"):
                # Under the lock, a partial file can only be that of a process that was killed.
                for abandoned in path.parent.glob(f".{path.name}.*.partial"):
                    abandoned.unlink()
                if not _is_intact(path, jar):
                    _download(jar, settings, path, label)
            return path
        except OSError as error:
            failure = error
    raise JvmError(
        f"cannot store {jar.name} in {settings.local_repository} or {cache_directory()} "
        f"({failure}). Free some space, or set ND4JOPS_CACHE_DIR to a folder that you can write."
    ) from failure


def _download(jar: Jar, settings: Settings, path: Path, label: str) -> None:
    for _ in range(_ATTEMPTS):
        try:
            with atomic_write(path, durable=False) as stream, _progress(label) as report:
                digest = hashlib.sha256()
                for block, total in _blocks(jar, settings):
                    stream.write(block)
                    digest.update(block)
                    report(stream.tell(), total)
                if digest.hexdigest() != jar.sha256:
                    raise _BadReplyError("the reply has the wrong SHA-256")
            return
        except _BadReplyError as error:
            failure = error
    raise JvmError(
        f"{_trouble(jar, settings)}, and cannot be fetched from {settings.public_url}: {failure}. "
        f"Check the network, or name a mirror or proxy in {settings_file()}. For a machine with "
        "no network, run `nd4jops jvm fetch` on another and copy its Maven repository over."
    ) from failure


def _blocks(jar: Jar, settings: Settings) -> Iterator[tuple[bytes, int | None]]:
    # Not jgo's resolver: it writes in place, so that a killed process leaves a damaged jar, and
    # it takes neither a proxy nor a password.
    from urllib.request import url2pathname

    import requests
    from jgo.util import http

    url = f"{settings.url}/{jar.path}"
    try:
        if url.startswith("file:"):
            yield Path(url2pathname(urlsplit(url).path)).read_bytes(), None
            return
        with http.get(
            url,
            stream=True,
            timeout=_TIMEOUT_SECONDS,
            auth=settings.credentials,
            proxies=settings.proxies,
        ) as response:
            if not response.ok:
                raise _BadReplyError(f"the reply is {response.status_code} {response.reason}")
            total = response.headers.get("Content-Length", "")
            for block in response.iter_content(_BLOCK):
                yield block, int(total) if total.isdecimal() else None
    except requests.exceptions.ChunkedEncodingError as error:
        raise _BadReplyError("the reply was cut off") from error
    except OSError as error:
        # The error's own text may hold a password.
        raise _BadReplyError(f"it cannot be reached ({type(error).__name__})") from error


@contextlib.contextmanager
def _progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal or in a notebook, and nothing in a log."""
    if not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    columns = TextColumn("Fetching {task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
