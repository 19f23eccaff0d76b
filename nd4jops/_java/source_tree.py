"""A user's Java sources, and which file a class name in one of them stands for."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from nd4jops import _text
from nd4jops._errors import InvalidTypeError, InvalidValueError

SourcePath = Iterable[str | os.PathLike[str]] | os.PathLike[str]
#: The text of a .java file, its bytes or its path.
JavaSource = str | bytes | os.PathLike[str]

# One that is never closed runs to the end, so that no text is searched twice.
_COMMENTS_AND_STRINGS = re.compile(
    r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|"{3}[\s\S]*?(?:"{3}|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'"""
)
_NAME = r"[\w$]+(?:\s*\.\s*[\w$*]+)*"


def source_roots(sourcepath: SourcePath | None) -> tuple[Path, ...]:
    """The folders of a source path, which may be joined as Java's tools take them."""
    is_several = isinstance(sourcepath, Iterable) and not isinstance(sourcepath, str)
    entries: list[object] = [*sourcepath] if is_several else [sourcepath]  # type: ignore[misc]
    roots = []
    for entry in (entry for entry in entries if entry is not None):
        if not isinstance(entry, str | os.PathLike):
            raise InvalidTypeError(f"sourcepath is {sourcepath!r}. Pass a list of folders.")
        roots += [Path(part).expanduser() for part in os.fspath(entry).split(os.pathsep) if part]
    for root in roots:
        if not root.is_dir():
            raise InvalidValueError(
                f"{root}, on the source path, is not a folder. Pass the one that holds your "
                "packages, such as src/main/java."
            )
    return tuple(roots)


class Source:
    """One file's text, with its package and imports. Text that is in no file has no path."""

    def __init__(self, text: str, path: Path | None = None) -> None:
        self.text, self.path = text, path
        #: Without comments and strings.
        self.code = code = _COMMENTS_AND_STRINGS.sub(" ", text)
        package = re.search(rf"\bpackage\s+({_NAME})", code)
        self.package = "".join(package[1].split()) if package else ""
        #: Full names by simple name: of classes, and of the classes that static members are in.
        self.imports: dict[str, str] = {}
        self.static_imports: dict[str, list[str]] = {}
        #: The packages and classes all of whose classes are imported.
        self.wildcards: list[str] = []
        for static, name in re.findall(rf"\bimport\s+(static\s+)?({_NAME})", code):
            owner, _, last = "".join(name.split()).rpartition(".")
            if static:
                self.static_imports.setdefault(last, []).append(owner)
            elif last == "*":
                self.wildcards.append(owner)
            else:
                self.imports[last] = f"{owner}.{last}"


def read(path: Path) -> Source:
    return Source(_text.decode(path.read_bytes()), path)


class SourceTree:
    """Looks beside a file, and then under each root. `libraries` are prefixes left to jars."""

    def __init__(self, roots: Sequence[Path] = (), libraries: Sequence[str] = ()) -> None:
        self.roots, self._libraries = roots, ("java.", *libraries)
        self._listings: dict[Path, set[str]] = {}

    @classmethod
    def around(
        cls, source: Source, roots: Sequence[Path], libraries: Sequence[str]
    ) -> "SourceTree":
        """With the root that the file's `package` line implies, if its folders bear that out."""
        if source.path is None:
            return cls(roots, libraries)
        words = source.package.split(".") if source.package else []
        for folder in (source.path.parent, source.path.resolve().parent):
            kept = len(folder.parts) - len(words)
            if list(folder.parts[kept:]) == words:
                return cls([Path(*folder.parts[:kept]), *roots], libraries)
        return cls(roots, libraries)

    def find(self, name: str, source: Source) -> tuple[Path, list[str]] | None:
        """The file that a name in `source` leads to, and the name's words from that class on.

        For `com.acme.Limits.Inner.TOP`, they are `Limits`, `Inner` and `TOP`.
        """
        first, *rest = words = name.split(".")
        if first in source.imports:
            return self._find_full([*source.imports[first].split("."), *rest], source)
        if source.path and (beside := self._file(source.path.parent, first)):
            return beside, words
        for package in (source.package, *source.wildcards):
            prefix = package.split(".") if package else []
            found = self._find_full([*prefix, *words], source)
            if found and found[1] == words:
                return found
        return self._find_full(words, source) if rest else None

    def _find_full(self, words: list[str], source: Source) -> tuple[Path, list[str]] | None:
        if ".".join(words).startswith(self._libraries):
            return None
        for folder in self.roots:
            for position, word in enumerate(words):
                # A class of the unnamed package cannot be seen from any other.
                if (position or not source.package) and (file := self._file(folder, word)):
                    return file, words[position:]
                if word not in self._listing(folder):
                    break
                folder /= word
        # Files that were copied into one folder keep their packages.
        for position, word in enumerate(words[1:] if source.path else (), 1):
            file = self._file(source.path.parent, word)  # type: ignore[union-attr]
            if file and read(file).package == ".".join(words[:position]):
                return file, words[position:]
        return None

    def _file(self, folder: Path, name: str) -> Path | None:
        return folder / f"{name}.java" if f"{name}.java" in self._listing(folder) else None

    def _listing(self, folder: Path) -> set[str]:
        """Names are compared here, since some file systems would take `limits` for `Limits`."""
        if folder not in self._listings:
            self._listings[folder] = set(os.listdir(folder)) if folder.is_dir() else set()
        return self._listings[folder]

    def needs(self, source: Source) -> Iterator[Path]:
        """The files that the names in a source lead to."""
        declared = set(re.findall(r"\b(?:class|interface|enum|record)\s+(\w+)", source.code))
        for name in sorted({"".join(one.split()) for one in re.findall(_NAME, source.code)}):
            if name.partition(".")[0] not in declared and (found := self.find(name, source)):
                yield found[0]

    def closure(self, start: Source, compiled: Container[str] = ()) -> list[Source]:
        """A file and all that it needs, but for those of other folders that are `compiled`."""
        assert start.path is not None
        sources, seen = [start], {start.path.resolve()}
        for source in sources:
            for path in self.needs(source):
                if path.resolve() in seen:
                    continue
                seen.add(path.resolve())
                other = read(path)
                entry = "/".join([*other.package.split("."), f"{path.stem}.class"]).lstrip("/")
                if entry not in compiled or path.parent == start.path.parent:
                    sources.append(other)
        return sources
