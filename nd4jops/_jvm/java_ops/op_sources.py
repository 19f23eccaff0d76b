"""From a user's .java file or jar to class files, and the ND4J version that they are for."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nd4jops._errors import CompileError, FileFormatError, InvalidValueError
from nd4jops._java import source_tree
from nd4jops._java.source_tree import SourceTree
from nd4jops._jvm import compiler, jars
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._nd4j.versions import FOR_JAVA_OPS, PACKAGES, likely_versions

_BUILT_IN_PACKAGE = "org.nd4j.linalg.api.ops.impl.indexaccum"


@dataclass(frozen=True)
class Classes:
    """Where to look for an op."""

    version: str
    jars: tuple[str, ...]
    #: Binary names, of which one should be the op.
    names: tuple[str, ...]
    #: The simple name to choose if several are ops.
    preferred: str = ""


def find_classes(
    path: Path | None,
    class_name: str | None,
    version: str | None,
    own: UsersJars,
    roots: Sequence[Path] = (),
) -> Classes:
    """With no path, one of ND4J's own classes. `version` serves when the code does not tell."""
    if path is None:
        name = str(class_name) if "." in str(class_name) else f"{_BUILT_IN_PACKAGE}.{class_name}"
        return Classes(version or FOR_JAVA_OPS[-1], (), (name,))
    try:
        if path.suffix.lower() == ".java":
            version, jar = _compile(path, version, own, roots)
        elif path.suffix.lower() == ".jar":
            jar = path.absolute()
        else:
            raise InvalidValueError(
                f"{path} is neither a .java file nor a .jar. Pass one of those."
            )
        with zipfile.ZipFile(jar) as archive:
            entries = {
                entry.removesuffix(".class").replace("/", "."): entry
                for entry in archive.namelist()
                if entry.endswith(".class") and not entry.startswith("META-INF/")
            }
            # A jar may bundle ND4J itself, whose classes are neither candidates nor evidence.
            mine = [name for name in entries if not name.startswith(("org.nd4j.", "org.apache."))]
            names = _named(list(entries), class_name, path) if class_name else mine or list(entries)
            if path.suffix.lower() == ".jar":
                code = b" ".join(archive.read(entries[name]) for name in {*mine, *names})
                version = likely_versions(code.decode("latin-1"), version)[0]
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except zipfile.BadZipFile as error:
        raise FileFormatError(f"{path} is not a sound jar ({error}). Build it again.") from error
    return Classes(str(version), tuple(map(str, [jar, *own.paths])), tuple(names), path.stem)


def _named(names: list[str], wanted: str, path: Path) -> list[str]:
    wanted = "." + wanted.replace("$", ".")
    dotted = {name: "." + name.replace("$", ".") for name in names}
    found = [name for name in names if dotted[name] == wanted]
    found = found or [name for name in names if dotted[name].endswith(wanted)]
    if not found:
        raise InvalidValueError(
            f"{path} has no class {wanted[1:]}. It has {', '.join(names[:10]) or 'none'}"
            + (", ..." if len(names) > 10 else ".")
        )
    return found


def _compile(
    path: Path, usual: str | None, own: UsersJars, roots: Sequence[Path]
) -> tuple[str, Path]:
    start = source_tree.read(path)
    sources = SourceTree.around(start, [*roots, *own.source_roots], PACKAGES).closure(
        start, own.classes
    )
    texts = {source.path: source.text for source in sources if source.path}
    failures = []
    for version in likely_versions("\n".join(source.code for source in sources), usual):
        try:
            return version, compiler.compile_jar(texts, jars.fetch(version), own=own)
        except CompileError as error:
            report = str(error)
        if re.search(r"package (?!org\.nd4j)\S+ does not exist|import \S+ cannot be res", report):
            report += "\nIf that is yours, pass its sources as sourcepath, or its jar as classpath."
        failures.append(f"{path} does not compile against ND4J {version}:\n{report}")
        of_the_api = r"symbol|resolved|not exist|overrid|abstract|undefined|construc|incompatible"
        if not re.search(of_the_api, report):
            break  # Another version would not help with, say, a missing semicolon.
    raise CompileError(failures[0])
