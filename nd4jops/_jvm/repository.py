"""Jars in the local Maven repository: finding, verifying and downloading them."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nd4jops._errors import JvmError
from nd4jops._jvm.settings import Settings, read_settings, settings_file
from nd4jops._storage import cache_directory, make_folder, write_cached

if TYPE_CHECKING:
    from nd4jops._jvm.maven.downloads import Downloader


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


def obtain(jars: Sequence[Jar]) -> list[Path]:
    """The verified files, downloading those that are missing or damaged."""
    settings = read_settings()
    found = {jar: locate(jar, settings) for jar in jars}
    missing = [jar for jar, path in found.items() if path is None]
    if not missing:
        return [path for jar in jars if (path := found[jar])]
    if settings.offline:
        raise JvmError(
            f"{_trouble(missing[0], settings)}, and downloads are off (ND4JOPS_OFFLINE, or "
            f"<offline> in {settings_file()}). Run `nd4jops jvm fetch` with them on."
        )
    # Only now, since requests is slow to import.
    from nd4jops._jvm.maven.downloads import Downloader

    with contextlib.closing(Downloader(settings)) as downloader:
        fetched = {
            jar: _fetch(jar, settings, downloader, f"[{number}/{len(missing)}] {jar.name}")
            for number, jar in enumerate(missing, 1)
        }
    return [found[jar] or fetched[jar] for jar in jars]


def locate(jar: Jar, settings: Settings) -> Path | None:
    """A copy with the right checksum, if this machine has one."""
    return next((path for path in _places(jar, settings) if _is_intact(path, jar)), None)


def local_repositories(settings: Settings) -> tuple[Path, Path]:
    """The second is for machines whose Maven repository is read-only."""
    return settings.local_repository, cache_directory().absolute() / "maven"


def _places(jar: Jar, settings: Settings) -> list[Path]:
    return [folder / jar.path for folder in local_repositories(settings)]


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
        write_cached(note, identity.encode())
    return True


def _fetch(jar: Jar, settings: Settings, downloader: "Downloader", label: str) -> Path:
    import filelock

    for path in _places(jar, settings):
        try:
            make_folder(path.parent)
            with filelock.FileLock(f"{path}.lock"):
                # Under the lock, a partial file can only be that of a process that was killed.
                for abandoned in path.parent.glob(f".{path.name}.*.partial"):
                    abandoned.unlink()
                if not _is_intact(path, jar):
                    _download(jar, settings, downloader, path, label)
            return path
        except OSError as error:
            failure = error
    raise JvmError(
        f"cannot store {jar.name} in {settings.local_repository} or {cache_directory()} "
        f"({failure}). Free some space, or set ND4JOPS_CACHE_DIR to a folder that you can write."
    ) from failure


def _download(
    jar: Jar, settings: Settings, downloader: "Downloader", path: Path, label: str
) -> None:
    from nd4jops._jvm.maven.downloads import DownloadError

    failures = []
    for source in settings.release_sources:
        try:
            return downloader.fetch(source, jar.path, path, label, jar.sha256)
        except DownloadError as error:
            failures.append(f"{source}: {error}")
    sources = "; or from ".join(failures) or "any repository, since none has <releases> enabled"
    raise JvmError(
        f"{_trouble(jar, settings)}, and cannot be fetched from {sources}. "
        f"Check the network, or name a mirror or proxy in {settings_file()}. For a machine with "
        "no network, run `nd4jops jvm fetch` on another and copy its Maven repository over."
    )
