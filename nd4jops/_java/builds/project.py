"""What a build tool says of a project or of some artifacts, remembered between processes."""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nd4jops._errors import InvalidValueError, warn
from nd4jops._java import notes
from nd4jops._java.builds import gradle, maven
from nd4jops._java.builds.tool import Rows
from nd4jops._java.fetching.settings import read_settings
from nd4jops._java.runtime import find_java

_BUILD_FILES = (
    *("pom.xml", "build.gradle", "build.gradle.kts"),
    *("settings.gradle", "settings.gradle.kts"),
)
_VARIABLE = re.compile(rb"""(?:\benv\.|(?:getenv|environmentVariable)\(\s*["'])(\w+)""")
#: Both tools look for newer snapshots this often, by default.
_SECONDS_IN_A_DAY = 24 * 3600


@dataclass
class Module:
    #: That of its sources, or "".
    encoding: str
    #: By kind: "sources", "generated", "tests", "resources" and "classes".
    folders: dict[str, list[Path]] = field(default_factory=dict)
    #: The other modules on its class path.
    needs: list["Module"] = field(default_factory=list)


@dataclass
class Build:
    modules: list[Module] = field(default_factory=list)
    #: Those for run time, and then those that are only for compiling.
    jars: list[Path] = field(default_factory=list)
    #: The coordinates of the unwanted jars.
    left_out: list[str] = field(default_factory=list)
    build_files: list[Path] = field(default_factory=list)

    def folders(self, kind: str) -> list[Path]:
        listed = (folder for module in self.modules for folder in module.folders.get(kind, ()))
        return [*filter(Path.is_dir, dict.fromkeys(listed))]


def open_project(location: Path, unwanted: str) -> Build:
    """`unwanted` matches the "group:artifact:version:classifier" of jars not to fetch."""
    script = _build_file(location)
    asked = maven if script.suffix == ".xml" else gradle
    key = str(script), unwanted

    def describe() -> Rows:
        rows: Rows = asked.describe(script, unwanted)
        if not any(row[0] == "module" for row in rows):
            raise InvalidValueError(f"{script} builds no Java. Pass the project that does.")
        return rows

    # Not for a range, which moves when the user's own build fetches a new list of versions.
    lifetimes = {"changing": _SECONDS_IN_A_DAY}
    return _build(_remembered(key, describe, asked.VARIABLES, lifetimes))


def resolve(coordinates: Sequence[str], unwanted: str) -> Build:
    """A project with nothing but these dependencies. Maven is asked each time about snapshots."""
    key = coordinates, unwanted, read_settings().local_repository
    lifetimes = dict.fromkeys(["changing", "range", "bad_pom"], 0)
    return _build(_remembered(key, lambda: maven.resolve(coordinates, unwanted), (), lifetimes))


def _build_file(location: Path) -> Path:
    location = location.expanduser().resolve()
    if location.is_file() and location.name.endswith((".xml", ".gradle", ".gradle.kts")):
        return location
    for name in _BUILD_FILES:
        if (location / name).is_file():
            return location / name
    below = sorted(one.parent for name in _BUILD_FILES[:3] for one in location.glob(f"*/{name}"))
    trouble = "has no pom.xml or build.gradle" if location.exists() else "does not exist"
    way_out = f"Pass one that has, such as {below[0]}." if below else "Pass a project's folder."
    raise InvalidValueError(f"the project {location} {trouble}. {way_out}")


def _remembered(
    key: object, ask: Callable[[], Rows], variables: Sequence[str], lifetimes: Mapping[str, int]
) -> Rows:
    """`lifetimes` has the seconds for which an answer holds if it has a row of some kind."""

    def work() -> notes.Note:
        start, rows = time.time(), ask()
        scripts = [(row[1], row[2]) for row in rows if row[0] == "build_file"]
        files = [(row[-1], "") for row in rows if row[0] in ("read", "jar", "extra")]
        seconds = min((lifetimes.get(row[0], math.inf) for row in rows), default=math.inf)
        names = set(variables)
        for path in notes.matches(scripts):
            with contextlib.suppress(OSError), open(path, "rb") as stream:
                names.update(name.decode() for name in _VARIABLE.findall(stream.read(1 << 20)))
                if start < os.path.getmtime(path) <= time.time():  # Edited while the tool ran.
                    seconds = 0
        kept = [row for row in rows if row[0] != "read"]
        return notes.Note(kept, [*dict.fromkeys(scripts + files)], sorted(names), seconds)

    # POMs choose their profiles by the version of Java.
    rows: Rows = notes.remembered((key, find_java().major), work)
    return rows


def _build(rows: Rows) -> Build:
    build, modules = Build(), {row[1]: Module(row[2]) for row in rows if row[0] == "module"}
    needed = {row[2] for row in rows if row[0] == "needs"}
    for kind, *fields in rows:
        if kind in ("sources", "generated", "tests", "resources", "classes"):
            modules[fields[0]].folders.setdefault(kind, []).append(Path(fields[1]))
        elif kind == "needs" and fields[1] in modules:
            modules[fields[0]].needs.append(modules[fields[1]])
        elif kind == "left_out":
            build.left_out.append(fields[0])
        elif kind == "build_file" and not fields[1] and Path(fields[0]).name in _BUILD_FILES:
            build.build_files.append(Path(fields[0]))
        elif kind == "bad_pom":
            warn(
                f"the POM of {fields[0].rstrip(':')} is {fields[1]}. As in Maven, its "
                "dependencies are left out. List them too, if it has any."
            )
    # A module comes before those that it needs, and its choice of a version holds for them.
    build.modules = [modules[name] for name in sorted(modules, key=needed.__contains__)]
    first = [row for row in rows if row[0] == "jar" and row[1] not in needed]
    chosen: dict[tuple[str, ...], list[str]] = {}
    for row in first:
        if (other := chosen.setdefault(_identity(row[2]), row))[2] != row[2]:
            raise InvalidValueError(
                f"{other[1]} runs with {other[2].rstrip(':')}, and {row[1]} with "
                f"{row[2].rstrip(':')}. One JVM cannot hold both, so open one module."
            )
    for row in rows:
        if row[0] in ("jar", "extra"):
            chosen.setdefault(_identity(row[2]), row)
    build.jars = [Path(row[3]) for row in chosen.values()]
    return build


def _identity(coordinate: str) -> tuple[str, ...]:
    group, name, _, classifier = coordinate.split(":")
    return group, name, classifier
