"""A project's classes: the build's own output if that is current, or else our compilation of it."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from nd4jops._errors import InvalidValueError
from nd4jops._java import compiler, notes, repository, source_tree
from nd4jops._java.builds.project import Build, Module
from nd4jops._java.progress import progress
from nd4jops._java.runtime import find_java
from nd4jops._java.source_tree import Source, SourceTree

_OTHER_LANGUAGES = {"kotlin": ".kt", "scala": ".scala", "groovy": ".groovy"}
_NO_CLASSES = ("package-info.java", "module-info.java")


class Classes(NamedTuple):
    paths: list[Path]
    #: The compiler's words for each class that does not compile, or needs one that does not.
    broken: dict[str, str]


def classes_of(build: Build) -> Classes:
    if all(_is_current(one, build) for one in build.modules) and not _has_restored_sources(build):
        return Classes(build.folders("classes"), {})
    main = {
        path: module.encoding
        for module in build.modules
        for root in _roots(module)
        for path in _java_files(root)
    }
    tests = [path for root in build.folders("tests") for path in _java_files(root)]
    settings = {folder / "lombok.config" for path in main for folder in path.parents}

    def work() -> notes.Note:
        with progress(f"Compiling {len(main)} source files"):
            jars, broken = _compile(build, main)
        return notes.Note([jars, broken], [(jar, "") for jar in jars])

    key = notes.stamps([*main, *tests, *sorted(settings), *build.jars])
    jars, broken = notes.remembered((key, [*main.values()], find_java().major), work)
    for path in (path for module in build.modules for path in _other_files(module)):
        broken[_class_name(_read(path, ""), path)] = f"{path} is not Java."
    return Classes([*map(Path, jars)], broken)


def _latest(paths: Iterable[Path], clock: str = "st_mtime_ns") -> int:
    latest = -1
    for path in paths:
        with contextlib.suppress(OSError):
            latest = max(latest, getattr(path.stat(), clock))
    return latest


def _java_files(root: Path) -> list[Path]:
    # An editor's lock file, or macOS's record of a file, starts with a dot.
    return sorted(one for one in root.rglob("[!.]*.java") if one.name not in _NO_CLASSES)


def _other_files(module: Module) -> list[Path]:
    return [
        path
        for root in module.folders.get("sources", ())
        for language, suffix in _OTHER_LANGUAGES.items()
        for folder in (root, root.with_name(language))
        for path in folder.rglob(f"*{suffix}")
    ]


def _class_name(source: Source, path: Path) -> str:
    return f"{source.package}.{path.stem}".lstrip(".")


def _roots(module: Module) -> list[Path]:
    generated = [one for folder in module.folders.get("generated", ()) for one in folder.glob("*/")]
    return [*module.folders.get("sources", ()), *sorted(generated)]


def _is_current(module: Module, build: Build) -> bool:
    """Whether the build's output is newer than all that went into it.

    Java copies constants from class to class, so each must be newer than every source it can see.
    """
    outputs = module.folders.get("classes", [])
    made = [one for output in outputs for one in output.rglob("*") if one.is_file()]
    newest = _latest(one for one in made if one.suffix == ".class")
    if _latest(_other_files(module)) > newest:
        return False
    classes = [
        _latest(output / path.relative_to(root).with_suffix(".class") for output in outputs)
        for root in module.folders.get("sources", ())
        for path in _java_files(root)
    ]
    seen = [path for one in (module, *module.needs) for path in _sources_and_folders(one)]
    seen += filter(_can_change, build.jars)
    if classes and (min(classes) < _latest(seen) or newest < _latest(build.build_files)):
        return False
    # The copy of a resource outlives it.
    roots = module.folders.get("resources", [])
    names = {one.relative_to(root) for root in roots for one in root.rglob("*")}
    copies = {output / name for output in outputs for name in names}
    moved = _latest(folder for root in roots for folder in _folders(root))
    return all(one.suffix == ".class" or one in copies or _latest([one]) >= moved for one in made)


def _can_change(jar: Path) -> bool:
    """Only a release that Maven or Gradle downloaded is the same whenever it was fetched."""
    is_downloaded = Path(f"{jar}.sha1").exists() or "files-2.1" in jar.parts
    return "SNAPSHOT" in str(jar) or not is_downloaded


def _has_restored_sources(build: Build) -> bool:
    """A file that is copied in from a backup keeps its old date, but not its ctime."""
    sources = [path for root in build.folders("sources") for path in _java_files(root)]
    classes = [path for output in build.folders("classes") for path in output.rglob("*.class")]
    return _latest(sources, "st_ctime_ns") > _latest(classes, "st_ctime_ns")


def _sources_and_folders(module: Module) -> list[Path]:
    roots = module.folders.get("sources", ())
    found = [path for root in roots for path in (*_java_files(root), *_folders(root))]
    return [*found, *_other_files(module)]


def _folders(root: Path) -> list[Path]:
    """Their dates tell when a file was deleted or renamed."""
    return [*root.glob("**/")] or [root.parent]


def _compile(build: Build, main: Mapping[Path, str]) -> tuple[list[str], dict[str, str]]:
    """All that compiles, in one jar, so that reflection and a model's custom layers find it."""
    sources = {path: _read(path, encoding) for path, encoding in main.items()}
    roots = [root for module in build.modules for root in _roots(module)]
    tree, kept = SourceTree([*roots, *build.folders("tests")]), set(sources)
    needs: dict[Path, list[Path]] = {}
    broken: dict[Path, str] = {}
    jars = []
    while kept:
        texts = {path: sources[path].text for path in sorted(kept)}
        lombok, salt = repository.lombok_for(texts.values()), repr(notes.stamps(build.jars))
        try:
            jars = [str(compiler.compile_jar(texts, build.jars, salt=salt, lombok=lombok))]
            break
        except compiler.Failure as failure:
            if not (errors := failure.by_file):
                raise
        if not needs:
            # An IDE lets main code use a class from the tests' folder.
            for path in (waiting := [*sources]):
                needs[path] = [*tree.needs(sources[path])]
                for other in needs[path]:
                    if other not in sources:
                        sources[other] = _read(other, "")
                        waiting.append(other)
            if len(sources) > len(kept):
                kept = set(sources)
                continue
        broken |= _with_their_users(errors, needs, kept)
        kept -= broken.keys()
    return jars, {_class_name(sources[path], path): why for path, why in broken.items()}


def _with_their_users(
    errors: Mapping[Path, str], needs: Mapping[Path, list[Path]], among: Iterable[Path]
) -> dict[Path, str]:
    users: dict[Path, list[Path]] = {}
    for path in sorted(among):
        for other in needs[path]:
            users.setdefault(other, []).append(path)
    broken = dict(errors)
    for path in (waiting := [*errors]):
        for user in users.get(path, ()):
            if user not in broken:
                broken[user] = broken[path]
                waiting.append(user)
    return broken


def _read(path: Path, encoding: str) -> Source:
    try:
        with contextlib.suppress(LookupError, UnicodeError):
            if encoding:
                return Source(path.read_text(encoding).removeprefix("\ufeff"), path)
        return source_tree.read(path)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InvalidValueError(f"cannot read {path}: {cause}. Repair or remove it.") from error
