"""Running Maven's own resolver in a child JVM, and answering its questions.

Java reads the POMs, chooses the versions, verifies the checksums and fills the local repository.
Python supplies the settings and does the downloading. The other side is java/src/resolver.
"""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nd4jops._errors import JvmError
from nd4jops._jvm.compiler import resolver_jars
from nd4jops._jvm.maven.downloads import AbsentError, Downloader, DownloadError
from nd4jops._jvm.repository import local_repositories
from nd4jops._jvm.runtime import common_options, find_java
from nd4jops._jvm.secrecy import origin, without_options
from nd4jops._jvm.settings import Repository, Settings, settings_file
from nd4jops._storage import make_folder

_CHECKSUM_SUFFIXES = (".sha1", ".sha256", ".sha512", ".md5")
_SECONDS_TO_TIDY_UP = 5


@dataclass
class Resolution:
    jars: list[Path] = field(default_factory=list)
    #: The POMs and jars that the answer rests on.
    inputs: set[Path] = field(default_factory=set)
    #: Whether a snapshot or a range of versions may lead to other jars on another day.
    is_changing: bool = False
    #: What is wrong with the POM of each artifact whose dependencies are therefore unknown.
    bad_poms: dict[str, str] = field(default_factory=dict)


def run_resolver(
    coordinates: Sequence[str], is_wanted: Callable[[str], bool], settings: Settings
) -> Resolution:
    """`is_wanted` is asked about each chosen jar's coordinates, before any download of it."""
    command = [
        *(find_java().executable, *common_options(), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
        *("-cp", os.pathsep.join(map(str, resolver_jars())), "nd4jops.resolver.Resolver"),
        *coordinates,
    ]
    try:
        with (
            tempfile.TemporaryDirectory(prefix="nd4jops-") as folder,
            contextlib.closing(Downloader(settings)) as downloader,
        ):
            dialogue = _Dialogue(settings, is_wanted, downloader, Path(folder, "download"))
            _converse(command, dialogue)
            return dialogue.resolution
    except OSError as error:
        raise JvmError(
            f"cannot resolve {', '.join(coordinates)} ({error}). Check that the temporary folder "
            "has space, and run `nd4jops doctor`."
        ) from error


def _converse(command: Sequence[str], dialogue: "_Dialogue") -> None:
    noise = []
    # In a session of its own, Java does not see Ctrl-C. It sees its input end, and tidies up.
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as java:
        assert java.stdin is not None and java.stdout is not None
        try:
            for line in java.stdout:
                match line.rstrip("\n").split("\t"):
                    case ["nd4jops", "done"]:
                        return
                    case ["nd4jops", verb, *fields]:
                        if (reply := getattr(dialogue, verb)(*fields)) is not None:
                            print(*reply, sep="\t", file=java.stdin, flush=True)
                    case _:
                        noise.append(line)
        finally:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                java.stdin.close()
                java.wait(_SECONDS_TO_TIDY_UP)
            java.kill()
    said = " ".join(without_options("".join(noise)).splitlines()[:4]) or f"status {java.returncode}"
    raise JvmError(f"Maven's resolver ended early ({said}). Run `nd4jops doctor`.")


class _Dialogue:
    """Each public method takes one kind of message from Java, and returns the reply, if any."""

    def __init__(
        self,
        settings: Settings,
        is_wanted: Callable[[str], bool],
        downloader: Downloader,
        scratch: Path,
    ) -> None:
        self.resolution = Resolution()
        self._settings, self._is_wanted = settings, is_wanted
        self._downloader, self._scratch = downloader, scratch
        self._by_alias: dict[str, Repository] = {}
        #: By folder of the repository, and then by source.
        self._failures: dict[str, dict[str, DownloadError]] = {}

    def setup(self) -> Sequence[object]:
        folders = local_repositories(self._settings)
        first, second = folders if _is_writable(folders[0]) else folders[::-1]
        return "offline" if self._settings.offline else "online", first, second

    def repositories(self) -> Sequence[str]:
        return [
            part
            for one in self._settings.repositories
            for part in (one.id, self._alias(one), one.releases, one.snapshots)
        ]

    def mirror(self, name: str, url: str) -> Sequence[str]:
        mirror = self._settings.mirrored(self._source(name, url))
        return () if (alias := self._alias(mirror)) == url else (mirror.id, alias)

    def download(self, name: str, url: str, path: str) -> Sequence[object]:
        source, (folder, _, label) = self._source(name, url), path.rpartition("/")
        try:
            self._downloader.fetch(source, path, self._scratch, label)
        except DownloadError as error:
            is_absent = isinstance(error, AbsentError)
            if not (is_absent and path.endswith(_CHECKSUM_SUFFIXES)):
                self._failures.setdefault(folder, {})[str(source)] = error
            return "absent" if is_absent else "failed", error
        return "file", self._scratch

    def wanted(self, coordinate: str) -> Sequence[str]:
        return ["yes" if self._is_wanted(coordinate) else "no"]

    def jar(self, path: str) -> None:
        self.resolution.jars.append(Path(path))

    def read(self, path: str) -> None:
        self.resolution.inputs.add(Path(path))

    def changing(self) -> None:
        self.resolution.is_changing = True

    def bad_pom(self, coordinate: str, trouble: str) -> None:
        self.resolution.bad_poms[coordinate] = trouble.strip()[:300]

    def failed(self, kind: str, coordinate: str, extension: str, message: str) -> None:
        raise JvmError(self._explain(kind, coordinate, extension, message))

    def _alias(self, source: Repository) -> str:
        """An address with no secret in it, since Java quotes it and writes it to files."""
        known = [alias for alias, one in self._by_alias.items() if one == source]
        alias = known[0] if known else f"{origin(source.url)}/{len(self._by_alias)}"
        self._by_alias[alias] = source
        return alias

    def _source(self, name: str, url: str) -> Repository:
        # An unknown one comes from a POM. Maven does not let those use plain HTTP.
        declared = Repository(name, url.rstrip("/"))
        declared = replace(declared, is_blocked=declared.is_external_http)
        return self._by_alias.get(url, declared)

    def _explain(self, kind: str, coordinate: str, extension: str, message: str) -> str:
        subject = f"the {extension} of {coordinate}" if coordinate else "a list of versions"
        if self._settings.offline:
            cause = f"{subject} is not" if coordinate else f"{message}, by what is"
            return (
                f"{cause} in {self._settings.local_repository}, and downloads are off "
                f"(ND4JOPS_OFFLINE, or <offline> in {settings_file()}). Run this once with them on."
            )
        if kind == "wrong checksum":
            return (
                f"{subject} does not match its checksum, and was discarded. Try "
                "again, or ask the repository's keeper to publish it again."
            )
        failures = self._failures_of(coordinate)
        tried = "; ".join(f"{source}: {error}" for source, error in failures.items())
        if not all(isinstance(error, AbsentError) for error in failures.values()):
            return (
                f"cannot fetch {subject} ({tried}). Check the network, "
                f"and the mirrors, servers and proxies in {settings_file()}."
            )
        if kind == "no checksum":
            return (
                f"{subject} has no checksum in its repository, so it cannot be verified. "
                "Publish it with one, or put it in the local repository with `mvn install`."
            )
        if coordinate and (failures or "Could not find" in message):
            places = ", ".join(failures) or "any repository that serves its kind of version"
            return (
                f"{subject} is not in {places}. Check the spelling, name its repository in "
                f"{settings_file()}, or run `mvn install` in its project."
            )
        return (
            f"cannot resolve {coordinate or 'the dependencies'}: {message[:400]}. Check the "
            f"versions, and the repositories in {settings_file()}."
        )

    def _failures_of(self, coordinate: str) -> dict[str, DownloadError]:
        if not coordinate:
            return next(reversed(self._failures.values()), {})
        group, name, version = coordinate.split(":")[:3]
        return self._failures.get("/".join([*group.split("."), name, version]), {})


def _is_writable(folder: Path) -> bool:
    try:
        make_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
