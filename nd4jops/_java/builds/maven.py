"""Asking Maven: the user's own, or else a pinned one. Extension.java is our part inside it."""

import contextlib
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from nd4jops._errors import JvmError
from nd4jops._java import compiler, notes, programs
from nd4jops._java.builds import tool
from nd4jops._java.builds.tool import Rows
from nd4jops._java.fetching import pinned
from nd4jops._java.fetching.settings import maven_home, read_settings, settings_files
from nd4jops._java.runtime import OLDEST_JAVA, SHORT_RUN, common_options, find_java, spare_folder
from nd4jops._storage import cache_directory, make_folder

#: They change what Maven answers.
VARIABLES = ("MAVEN_OPTS", "MAVEN_ARGS", "MAVEN_HOME", "M2_HOME", "M2_REPO")

_INDEX = {"META-INF/sisu/javax.inject.Named": "nd4jops.maven.Extension\n"}


def describe(pom: Path, unwanted: str) -> Rows:
    """A project and its modules. Resources that Maven must process go into the cache."""
    output = notes.place(str(pom))
    output = output if _is_writable(output) else spare_folder() / output.name
    shutil.rmtree(output, ignore_errors=True)
    top = _top_of(pom)
    given = {"ASKED": str(pom), "UNWANTED": unwanted, "OUTPUT": str(output)}
    rows = _run(top, f"Opening {pom.parent} with Maven", given)
    rows.append(["read", str(output)])
    configured = [["build_file", str(folder / ".mvn"), "*"] for folder in top.parents]
    return [*rows, *configured, *(["build_file", str(path), ""] for path in settings_files())]


def resolve(coordinates: Sequence[str], unwanted: str) -> Rows:
    """A project that depends on some "group:artifact:version[:classifier]"."""
    with _project(coordinates) as pom:
        given = {"ASKED": str(pom), "UNWANTED": unwanted}
        rows = _run(pom, f"Resolving {', '.join(coordinates)} with Maven", given)
    kinds = "jar", "read", "left_out", "bad_pom", "range", "changing"
    return [row for row in rows if row[0] in kinds]


def fetch(jars: Sequence[pinned.Jar]) -> list[Path]:
    """Just these files, for the caller to verify. A mirror need have no checksums of them."""
    names = " ".join(f"{jar.extension}:{jar.coordinate}" for jar in jars)
    task = f"Fetching {jars[0].name}{f' and {len(jars) - 1} more' * (len(jars) > 1)} with Maven"
    with _project(()) as pom:
        rows = _run(pom, task, {"PINNED": names}, "--lax-checksums")
    return [Path(row[1]) for row in rows if row[0] == "pinned"]


def _run(pom: Path, task: str, given: dict[str, str], checksums: str = "-C") -> Rows:
    home, settings = maven_home() or _pinned_maven(), read_settings()
    command = [
        str(home / "bin" / ("mvn.cmd" if os.name == "nt" else "mvn")),
        *("--batch-mode", checksums, "--file", str(pom)),
        f"-Dmaven.ext.class.path={_extension(home)}",
        "-Daether.checksums.algorithms=SHA-1,SHA-256,SHA-512,MD5",
        # Otherwise a new snapshot is copied over the old, which a JVM may have open.
        "-Daether.artifactResolver.snapshotNormalization=false",
        # Maven 4 would ask each repository for an index first, and record a failure to get it.
        "-Daether.remoteRepositoryFilter.prefixes=false",
    ]
    if not _is_writable(local := settings.local_repository):
        make_folder(pinned.spare_repository())
        command += [f"-Dmaven.repo.local={pinned.spare_repository()}"]
        command += [f"-Dmaven.repo.local.tail={local}"] * os.path.isdir(local)
    elif os.environ.get("M2_REPO"):
        command += [f"-Dmaven.repo.local={local}"]
    if settings.offline:
        # A repository copied from another machine serves whichever mirror its files came from.
        command += ["--offline", "-Daether.priority.EnhancedLocalRepositoryManagerFactory=NaN"]
    ours = [*common_options(), *SHORT_RUN]
    if programs.is_spellable(Path.home()):  # Otherwise Java asks the system.
        ours.append(f"-Duser.home={Path.home()}")
    # Not MAVEN_OPTS, which cannot hold a space. These come before it, so the user's win.
    options = " ".join([*(f'"{one}"' for one in ours), os.environ.get("JDK_JAVA_OPTIONS", "")])
    variables = {f"ND4JOPS_{name}": value for name, value in given.items()}
    variables |= {"JAVA_HOME": str(find_java().home), "JDK_JAVA_OPTIONS": options}
    return tool.run([*command, "validate"], pom.parent, variables, task, _cause, settings_files())


def _cause(output: str) -> list[str]:
    errors = "\n".join(
        re.findall(r"(?m)^(?:\[INFO\] \[stdout\] )?\[(?:ERROR|FATAL)\] +(.*)", output)
    )
    told = re.split("To see the full stack trace|The build could not read", errors)[0]
    return [*dict.fromkeys(re.sub(r" *-> \[Help \d+\]|\[ERROR\] ", "", told).splitlines())]


def _top_of(pom: Path) -> Path:
    """The outermost build that has this module, since it may need its siblings."""
    for folder in pom.parent.parents:
        with contextlib.suppress(OSError, ValueError, LookupError, ElementTree.ParseError):
            outer = ElementTree.fromstring((folder / "pom.xml").read_bytes().lstrip())
            for module in outer.iterfind("{*}modules/*"):
                if (folder / (module.text or "").strip()).resolve() in (pom, pom.parent):
                    return _top_of(folder / "pom.xml")
    return pom


@contextlib.contextmanager
def _project(coordinates: Sequence[str]) -> Iterator[Path]:
    def tags(coordinate: str) -> str:
        names = "groupId", "artifactId", "version", "classifier"
        parts = zip(names, coordinate.split(":"), strict=False)
        return "".join(f"<{name}>{part}</{name}>" for name, part in parts)

    needed = "".join(f"<dependency>{tags(one)}</dependency>" for one in coordinates)
    with tempfile.TemporaryDirectory(prefix="nd4jops-") as folder:
        # Without one here, Maven would obey a .mvn that anyone had left in the temporary folder.
        Path(folder, ".mvn").mkdir()
        (pom := Path(folder, "pom.xml").resolve()).write_text(
            f"<project><modelVersion>4.0.0</modelVersion>{tags('nd4jops:your-artifacts:0')}"
            f"<dependencies>{needed}</dependencies></project>"
        )
        yield pom


def _extension(home: Path) -> Path:
    source = Path(__file__).with_name("Extension.java")
    libraries = sorted((home / "lib").glob("*.jar"))
    texts = {source: source.read_text("utf-8")}
    return compiler.compile_jar(texts, libraries, OLDEST_JAVA, salt=str(home), resources=_INDEX)


def _pinned_maven() -> Path:
    name = pinned.MAVEN.name.removesuffix("-bin.zip")
    folder = cache_directory().absolute() / "java"
    if (folder / name).is_dir():
        return folder / name
    (archive,) = pinned.provide([pinned.MAVEN])
    folder = folder if _is_writable(folder) else spare_folder()
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch, zipfile.ZipFile(archive) as files:
            files.extractall(scratch)
            Path(scratch, name, "bin", "mvn").chmod(0o700)
            Path(scratch, name).rename(folder / name)
    except OSError as error:
        if not (folder / name).is_dir():  # Another process may have been quicker.
            raise JvmError(
                f"cannot unpack Maven in {folder} ({error}). Free some space."
            ) from error
    return folder / name


def _is_writable(folder: Path) -> bool:
    try:
        make_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
