"""What a user adds to the class path, and which ND4J it was built with."""

import contextlib
import filecmp
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nd4jops._errors import CompileError, FileFormatError, InvalidTypeError, InvalidValueError
from nd4jops._java import notes

# Maven writes a record into each jar, and a jar that bundles its dependencies keeps theirs.
_MODULES = "org.nd4j/nd4j-api", "org.nd4j/nd4j-native", "org.deeplearning4j/deeplearning4j-nn"
_VERSION_RECORDS = [f"META-INF/maven/{module}/pom.properties" for module in _MODULES]
_ND4J_CLASS = "org/nd4j/linalg/factory/Nd4j.class"
_MANIFEST = "META-INF/MANIFEST.MF"


@dataclass
class UsersJars:
    """Jars and folders of classes, in the order of look-up."""

    paths: list[Path] = field(default_factory=list)
    #: Each ND4J version among them, and where it is.
    versions: dict[str, Path] = field(default_factory=dict)
    #: The checksum of each class file.
    classes: dict[str, int] = field(default_factory=dict)
    #: The arguments of `connect` that give these again.
    arguments: dict[str, Any] = field(default_factory=dict)
    #: The CUDA back end among the dependencies, which the CPU's replaces.
    cuda: str | None = None
    #: Those of a project, and why each of its classes that is missing did not compile.
    source_roots: list[Path] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)

    def add_libraries(self, paths: Sequence[Path]) -> None:
        """Their lists of classes are remembered, since a project has hundreds of jars to read."""

        def read() -> notes.Note:
            found = UsersJars()
            for path in paths:
                found.add(path)
            versions = {version: str(path) for version, path in found.versions.items()}
            answer = [*map(str, found.paths)], versions, found.classes
            return notes.Note(answer, [(str(path), "") for path in found.paths])

        listed, versions, classes = notes.remembered(("jars", [*map(str, paths)]), read)
        self.paths = [*dict.fromkeys([*self.paths, *map(Path, listed)])]
        self.versions = {version: Path(path) for version, path in versions.items()} | self.versions
        self.classes = classes | self.classes

    def require_compiled(self, name: str) -> None:
        for broken, why in self.broken.items():
            if f"{name}.".replace("$", ".").startswith(f"{broken}."):
                raise CompileError(
                    f"{broken} does not compile:\n{why}\nCorrect that. If it needs generated code "
                    "or another language, run a clean build first."
                )

    def add(self, path: Path) -> None:
        if path in self.paths:
            return
        try:
            checksums, named = (
                (self._read_folder(path), []) if path.is_dir() else self._read_jar(path)
            )
        except OSError as error:
            raise InvalidValueError(
                f"cannot read {path}, on the class path: {error.strerror}. Check the path."
            ) from error
        except (zipfile.BadZipFile, zlib.error) as error:
            raise FileFormatError(
                f"{path}, on the class path, is not a sound jar ({error}). Pass jars, or the "
                "folder at the top of your compiled classes."
            ) from error
        self.paths.append(path)
        for name, checksum in checksums:
            if name.endswith(".class") and "-" not in name:  # As in META-INF and module-info.
                self.classes.setdefault(name, checksum)
        for other in filter(Path.exists, named):  # Java passes over those that are missing.
            self._add_named(other.resolve(), path)

    def _add_named(self, path: Path, jar: Path) -> None:
        """An entry of a jar's manifest. Java passes over one that it cannot use."""
        # JavaCPP's jars name ".", which may be a home folder: too much to search.
        if not jar.resolve().is_relative_to(path):
            with contextlib.suppress(FileFormatError, InvalidValueError):
                self.add(path)

    def _read_jar(self, path: Path) -> tuple[list[tuple[str, int]], list[Path]]:
        """Its entries' checksums, and the paths that its manifest adds to the class path."""
        with zipfile.ZipFile(path) as jar:
            entries = jar.NameToInfo
            if any(name.startswith("BOOT-INF/") for name in entries):
                raise InvalidValueError(
                    f"{path} is a Spring Boot jar, whose classes Java cannot see from outside. "
                    'Unzip it, and pass its "BOOT-INF/classes" and "BOOT-INF/lib/*".'
                )
            for record in filter(entries.__contains__, _VERSION_RECORDS):
                for version in re.findall(rb"(?m)^version=(\S+)", jar.read(record)):
                    self.versions.setdefault(version.decode("latin-1"), path)
            manifest = re.sub(rb"\r?\n ", b"", jar.read(_MANIFEST)) if _MANIFEST in entries else b""
            named = b" ".join(re.findall(rb"(?mi)^Class-Path: (.*)", manifest)).split()
            others = [path.parent / unquote(name).removeprefix("file:") for name in named]
            return [(name, entry.CRC) for name, entry in entries.items()], others

    def _read_folder(self, path: Path) -> list[tuple[str, int]]:
        files = list(path.rglob("*.class"))
        return [(one.relative_to(path).as_posix(), zlib.crc32(one.read_bytes())) for one in files]

    def hidden_by(self, earlier: "UsersJars") -> str | None:
        """A class, or a resource in a folder, that Java would find there with other content."""
        for name, checksum in self.classes.items():
            if earlier.classes.get(name, checksum) != checksum:
                return name
        others = [path for path in earlier.paths if path not in self.paths and path.is_dir()]
        for folder in filter(Path.is_dir, self.paths if others else ()):
            for file in filter(Path.is_file, folder.rglob("[!.]*")):
                name = file.relative_to(folder).as_posix()
                first = next(filter(Path.is_file, (one / name for one in earlier.paths)), None)
                is_foreign = first and any(first == one / name for one in others)
                if first and is_foreign and not filecmp.cmp(first, file, shallow=False):
                    return name
        return None

    @property
    def fingerprint(self) -> str:
        """For the cache of compiled sources, into which Java copies other classes' constants."""
        return repr(sorted(self.classes.items()))

    def choose_version(self, asked: str | None) -> str | None:
        if len(self.versions) > 1:
            places = " and ".join(f"{version} ({jar})" for version, jar in self.versions.items())
            raise InvalidValueError(f"the class path has ND4J {places}. Leave all but one out.")
        for version, jar in self.versions.items():
            if asked not in (None, version):
                raise InvalidValueError(
                    f"{jar} is for ND4J {version}, but {asked} was asked for. Leave out the "
                    "version, or that jar."
                )
            return version
        if asked is None and _ND4J_CLASS in self.classes:
            raise InvalidValueError(
                "the class path has an ND4J of no stated version. Pass version=."
            )
        return asked


def gather(classpath: Any, maven: Any, project: Any = None) -> UsersJars:
    found = UsersJars()
    given = [
        path
        for entry in _listed(classpath, "classpath", "paths")
        for part in filter(None, entry.split(os.pathsep))
        for path in _expanded(Path(part).expanduser().absolute())
    ]
    for path in given:
        found.add(path)
    for folder in filter(Path.is_dir, given):
        inside = set(folder.glob("*.jar"))
        if inside and inside.isdisjoint(found.paths) and not any(folder.rglob("*.class")):
            raise InvalidValueError(
                f'{folder} holds jars, and Java looks only for classes there. Pass "{folder}/*".'
            )
    coordinates = _listed(maven, "maven", '"group:artifact:version"')
    arguments = {"classpath": [*map(str, given)], "maven": coordinates}
    found.arguments = {name: value for name, value in arguments.items() if value}
    if project is not None:
        _add_project(found, project)
    if coordinates:
        from nd4jops._jvm import dependencies

        build = dependencies.resolve(coordinates)
        found.add_libraries(build.jars)
        found.cuda = found.cuda or dependencies.cuda_back_end(build)
    return found


def _add_project(found: UsersJars, project: Any) -> None:
    from nd4jops._java.builds.classes import classes_of
    from nd4jops._jvm import dependencies

    if not isinstance(project, str | os.PathLike):
        raise InvalidTypeError(f"project is {project!r}. Pass the folder of one project.")
    build = dependencies.open_project(location := Path(project).expanduser().absolute())
    classes = classes_of(build)
    # Resources first, since the build's output may hold older copies of them.
    for path in [*build.folders("resources"), *classes.paths]:
        found.add(path)
    found.add_libraries(build.jars)
    found.arguments["project"] = str(location)
    found.cuda, found.broken = dependencies.cuda_back_end(build), classes.broken
    found.source_roots = build.folders("sources")


def _listed(given: Any, name: str, what: str) -> list[str]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    items = list(given) if is_several else [] if given is None else [given]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise InvalidTypeError(f"{name} is {given!r}. Pass a list of {what}.")
    return list(map(os.fspath, items))


def _expanded(path: Path) -> Iterator[Path]:
    """As in Java, `lib/*` stands for the jars in lib. So does a shell's pattern."""
    if "*" not in path.name:
        yield path
    elif jars := [one for one in path.parent.glob(path.name) if one.suffix.lower() == ".jar"]:
        yield from sorted(jars)
    else:
        raise InvalidValueError(f"{path}, on the class path, matches no jar. Check the path.")
