"""Pinned files in the local Maven repository: finding, verifying and downloading them."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nd4jops._errors import JvmError
from nd4jops._java.fetching.settings import Settings, read_settings, settings_file
from nd4jops._storage import cache_directory, make_folder, write_cached

if TYPE_CHECKING:
    from nd4jops._java.fetching.downloads import Downloader


@dataclass(frozen=True)
class Jar:
    #: group:name:version, and :classifier if it has one.
    coordinate: str
    sha256: str
    extension: str = "jar"

    @property
    def name(self) -> str:
        return f"{'-'.join(self.coordinate.split(':')[1:])}.{self.extension}"

    @property
    def path(self) -> str:
        """Its place in any Maven repository."""
        group, name, version = self.coordinate.split(":")[:3]
        return "/".join([*group.split("."), name, version, self.name])


#: The last ECJ that runs on Java 11.
ECJ = Jar(
    "org.eclipse.jdt:ecj:3.33.0", "f7686c4960cf70c2ebc5c500a73a8cfc04541b730c18f1c5c21329889b137f45"
)
LOMBOK = Jar(
    "org.projectlombok:lombok:1.18.42",
    "3488a4e9994c26596baaceebee58cad36a50e3bdaec5be72b5834d3c3b560306",
)
MAVEN = Jar(
    "org.apache.maven:apache-maven:3.9.16:bin",
    "5af3b743dd8b876b5c45da33b676251e5f1687712644abb4ee519ca56e1d89ce",
    "zip",
)


def download(jars: Sequence[Jar], settings: Settings) -> list[Path]:
    """With no Maven: where the settings do not need it, or for what it takes to run it."""
    # Only now, since requests is slow to import.
    from nd4jops._java.fetching.downloads import Downloader

    with contextlib.ExitStack() as stack:
        downloaders = [stack.enter_context(Downloader(source)) for source in settings.sources]
        return [
            _fetch(jar, settings, downloaders, f"[{number}/{len(jars)}] {jar.name}")
            for number, jar in enumerate(jars, 1)
        ]


def provide(
    jars: Sequence[Jar], bring: Callable[[Sequence[Jar], Settings], list[Path]] = download
) -> list[Path]:
    """The verified files. `bring` gets those that are missing or damaged."""
    settings = read_settings()
    found = {jar: path for jar in jars if (path := locate(jar, settings))}
    if missing := [jar for jar in dict.fromkeys(jars) if jar not in found]:
        if settings.offline:
            raise JvmError(
                f"{_trouble(missing[0], settings)}, and downloads are off (ND4JOPS_OFFLINE, or "
                f"<offline> in {settings_file()}). Run `nd4jops jvm fetch` with them on."
            )
        found.update(zip(missing, bring(missing, settings), strict=True))
    return [found[jar] for jar in jars]


def locate(jar: Jar, settings: Settings) -> Path | None:
    """A copy with the right checksum, if this machine has one."""
    return next((path for path in places(jar, settings) if is_intact(path, jar)), None)


def spare_repository() -> Path:
    """For machines whose Maven repository is read-only."""
    return cache_directory().absolute() / "maven"


def places(jar: Jar, settings: Settings) -> list[Path]:
    return [settings.local_repository / jar.path, spare_repository() / jar.path]


def _trouble(jar: Jar, settings: Settings) -> str:
    for path in places(jar, settings):
        if os.path.exists(path):
            return f"{path} is damaged (its SHA-256 is wrong)"
    return f"{jar.name} is not in {settings.local_repository}"


def is_intact(path: Path, jar: Jar) -> bool:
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


def _fetch(jar: Jar, settings: Settings, downloaders: Sequence["Downloader"], label: str) -> Path:
    import filelock

    for path in places(jar, settings):
        try:
            make_folder(path.parent)
            with filelock.FileLock(f"{path}.lock"):
                # Under the lock, a partial file can only be that of a process that was killed.
                for abandoned in path.parent.glob(f".{path.name}.*.partial"):
                    abandoned.unlink()
                if not is_intact(path, jar):
                    _ask_each(downloaders, jar, settings, path, label)
            return path
        except OSError as error:
            failure = error
    raise JvmError(
        f"cannot store {jar.name} in {settings.local_repository} or {cache_directory()} "
        f"({failure}). Free some space, or set ND4JOPS_CACHE_DIR to a folder that you can write."
    ) from failure


def _ask_each(
    downloaders: Sequence["Downloader"], jar: Jar, settings: Settings, path: Path, label: str
) -> None:
    from nd4jops._java.fetching.downloads import DownloadError

    failures = []
    for downloader in downloaders:
        try:
            return downloader.fetch(jar.path, path, label, jar.sha256)
        except DownloadError as error:
            failures.append(f"{downloader.source}: {error}")
    sources = "; or from ".join(failures) or f"any repository that {settings_file()} shows"
    way_out = (
        "Check the network and that file. Only Maven reads all of it, encrypted passwords "
        "included, so install Maven and a JDK, or set MAVEN_HOME and JAVA_HOME."
        if settings.need_maven
        else "Check the network, or name a mirror or proxy there."
    )
    raise JvmError(
        f"{_trouble(jar, settings)}, and cannot be fetched from {sources}. Maven's settings are "
        f"{settings_file()}. {way_out} For a machine with no network, run `nd4jops jvm fetch` on "
        "another and copy its Maven repository over."
    )
