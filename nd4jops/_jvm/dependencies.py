"""The jars of users' Maven artifacts and of their dependencies."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from nd4jops._errors import InvalidTypeError, InvalidValueError, warn
from nd4jops._jvm.jars import bundles, host_platform
from nd4jops._jvm.runtime import find_java
from nd4jops._jvm.settings import read_settings
from nd4jops._storage import cache_directory, write_cached

_NAME = r"\w[\w.+-]*"
_RANGES = r"[\[(][\w.+, \[\]()-]*[\])]"
_COORDINATE = re.compile(rf"{_NAME}:{_NAME}:(?P<version>{_NAME}|{_RANGES})(:{_NAME})?", re.ASCII)
_PLATFORM = re.compile(r"(android|ios|linux|macosx|windows)-")
_JAVACPP_GROUPS = ("org.bytedeco", "org.bytedeco.javacpp-presets")
# The native libraries under ND4J. The pinned jars stand in for them.
_ND4J_PRESETS = ("javacpp", "openblas", "mkl", "mkl-dnn", "cuda")


def resolve(coordinates: Sequence[str]) -> list[Path]:
    """Maven's run-time class path for some "group:artifact:version[:classifier]".

    It lacks ND4J's native jars, and those of JavaCPP's other libraries for other platforms.
    """
    named = _checked(coordinates)
    if not named:
        return []
    settings = read_settings()
    # POMs choose their profiles by the platform and the version of Java.
    machine = host_platform(), find_java().major
    key = repr((named, settings.local_repository, machine, bundles()["resolver"]))
    note = cache_directory() / "resolved" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    if (remembered := _recall(note)) is not None:
        return remembered
    # Only now, since requests is slow to import.
    from nd4jops._jvm.maven.resolver import run_resolver

    found = run_resolver(named, lambda jar: jar in named or _is_needed_here(jar), settings)
    for coordinate, trouble in found.bad_poms.items():
        warn(
            f"the POM of {coordinate} is {trouble}. As in Maven, its dependencies are left out. "
            "List them too, if it has any."
        )
    if not (found.is_changing or found.bad_poms):
        _remember(note, found.jars, found.inputs)
    return found.jars


def _checked(coordinates: Sequence[str]) -> list[str]:
    if isinstance(coordinates, str):
        raise InvalidTypeError(f"Maven coordinates come in a list. Pass [{coordinates!r}].")
    by_artifact: dict[tuple[str, ...], str] = {}
    for coordinate in coordinates:
        if not isinstance(coordinate, str):
            raise InvalidTypeError(
                f'Maven coordinates are strings, not {coordinate!r}. Pass "group:artifact:version".'
            )
        match = _COORDINATE.fullmatch(coordinate)
        # Maven's own reports put the packaging before the version.
        if match is None or match["version"] in ("jar", "pom"):
            raise InvalidValueError(
                f'{coordinate!r} does not name a Maven artifact. Write "group:artifact:version", '
                'or "group:artifact:version:classifier".'
            )
        group, name, _, *classifier = coordinate.split(":")
        if (first := by_artifact.setdefault((group, name, *classifier), coordinate)) != coordinate:
            raise InvalidValueError(f"{first} and {coordinate} are one artifact. Keep one of them.")
    return [*by_artifact.values()]


def _is_needed_here(coordinate: str) -> bool:
    """A "-platform" artifact depends on the native jars of every platform, which are gigabytes."""
    group, name, _, classifier = f"{coordinate}:".split(":")[:4]
    if group not in ("org.nd4j", *_JAVACPP_GROUPS) or not _PLATFORM.match(classifier):
        return True
    is_pinned = group == "org.nd4j" or name in _ND4J_PRESETS
    return not is_pinned and f"{classifier}-".startswith(f"{host_platform()}-")


def _remember(note: Path, jars: Iterable[Path], inputs: Iterable[Path]) -> None:
    with contextlib.suppress(OSError):
        record = {"jars": [*map(str, jars)], "inputs": {str(one): _stamp(one) for one in inputs}}
        write_cached(note, json.dumps(record).encode())


def _recall(note: Path) -> list[Path] | None:
    """An earlier answer, if none of its files has changed. This spares the start of a JVM."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(note.read_bytes())
        if all(_stamp(Path(path)) == stamp for path, stamp in record["inputs"].items()):
            return [Path(path) for path in record["jars"]]
    return None


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
