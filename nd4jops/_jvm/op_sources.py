"""From a user's .java file or jar to class files, and the ND4J version that they are for."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from nd4jops._errors import CompileError, FileFormatError, InvalidValueError, UnsupportedError
from nd4jops._jvm import compiler, jars
from nd4jops._jvm.users_jars import UsersJars

_BUILT_IN_PACKAGE = "org.nd4j.linalg.api.ops.impl.indexaccum"
# Names that 0.7.2 lacks, and the one that tells of it: its IndexAccumulation uses that Pair.
_OF_091 = re.compile(
    r"org.nd4j.linalg.(primitives|api.memory)\b|indexaccum.(First|Last)Index\b|\bzeroHalf\b"
)
_OF_072 = re.compile(r"org.apache.commons.math3.util.Pair\b")
_COMMENTS_AND_STRINGS = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')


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
    path: Path | None, class_name: str | None, version: str | None, own: UsersJars
) -> Classes:
    """With no path, one of ND4J's own classes. `version` serves when the code does not tell."""
    if path is None:
        name = str(class_name) if "." in str(class_name) else f"{_BUILT_IN_PACKAGE}.{class_name}"
        return Classes(version or jars.FOR_JAVA_OPS[-1], (), (name,))
    try:
        if path.suffix.lower() == ".java":
            version, jar = _compile(path, version, own)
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
                version = _versions(code.decode("latin-1"), version)[0]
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


def _versions(code: str, usual: str | None) -> list[str]:
    """The old versions, the likelier first."""
    if _OF_091.search(code):
        return ["0.9.1"]
    likely = "0.7.2" if _OF_072.search(code) else usual or "0.7.2"
    return sorted(jars.FOR_JAVA_OPS, key=lambda version: version != likely)


def _compile(path: Path, usual: str | None, own: UsersJars) -> tuple[str, Path]:
    sources = with_neighbours(path)
    code = _COMMENTS_AND_STRINGS.sub(" ", "\n".join(sources.values()))
    if re.search(r"org\.nd4j\.(autodiff|common)\b", code):
        raise UnsupportedError(
            f"{path} is written for ND4J 1.0, whose index ops have no update method to run. "
            "Write it against 0.7.2 or 0.9.1."
        )
    failures = []
    for version in _versions(code, usual):
        try:
            return version, compiler.compile_jar(sources, jars.fetch(version), own=own)
        except CompileError as error:
            failures.append(f"{path} does not compile against ND4J {version}:\n{error}")
            if not re.search(r"symbol|resolved|not exist|overrid|abstract|undefined", str(error)):
                break  # The other version would not help with, say, a missing semicolon.
    raise CompileError(failures[0])


def with_neighbours(path: Path) -> dict[Path, str]:
    """The source, and those in its folder that it names, such as its parent class."""
    sources = {path: _read(path)}
    others = {other.stem: other for other in sorted(path.parent.glob("*.java")) if other != path}
    waiting = [path]
    while waiting:
        code = _COMMENTS_AND_STRINGS.sub(" ", sources[waiting.pop()])
        declared = re.findall(r"\b(?:class|interface|enum|record|import\s[\w.]+\.)\s*(\w+)", code)
        for word in sorted(set(re.findall(r"\w+", code)) - set(declared)):
            if other := others.pop(word, None):
                sources[other] = _read(other)
                waiting.append(other)
    return sources


def _read(path: Path) -> str:
    content = path.read_bytes()
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")
