"""Compiling Java sources into cached jars: with javac, or with ECJ where Java has no compiler."""

import contextlib
import hashlib
import io
import os
import re
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from nd4jops._errors import CompileError, JvmError
from nd4jops._java import programs
from nd4jops._java.fetching import pinned
from nd4jops._java.runtime import SHORT_RUN, common_options, find_java, spare_folder
from nd4jops._java.secrecy import without_options
from nd4jops._storage import cache_directory, write_cached

_LONGEST_REPORT = 40


class Failure(CompileError):
    #: The first error in each file that has one.
    by_file: dict[Path, str]


def compile_jar(
    sources: Mapping[Path, str],
    class_path: Sequence[Path],
    release: int | None = None,
    *,
    salt: str = "",
    lombok: Path | None = None,
    resources: Mapping[str, str] | None = None,
) -> Path:
    """A jar of these sources, and of `resources` by entry. The sources' files need not exist.

    The cache knows a class path by its names. `salt` stands for whatever those leave unsaid.
    """
    texts = [(path.name, text, lombok and _lombok_config(path)) for path, text in sources.items()]
    key = texts, [path.name for path in class_path], release or find_java().major, salt, resources
    name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32] + ".jar"
    cached = cache_directory().absolute() / "java" / name
    if is_sound_zip(cached):
        return cached
    if spare_folder.cache_info().currsize and is_sound_zip(spare_folder() / name):
        return spare_folder() / name
    try:
        content = _compile(sources, class_path, release, lombok, resources or {})
        with contextlib.suppress(OSError):
            return _store(content, cached)
        return _store(content, spare_folder() / name)
    except OSError as error:
        raise JvmError(
            f"cannot compile Java ({error}). Check that the temporary folder has space, and run "
            "`nd4jops doctor`."
        ) from error


def is_sound_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except Exception:  # zipfile has no one error for damage
        return False


def _store(content: bytes, path: Path) -> Path:
    write_cached(path, content)
    return path


def _lombok_config(source: Path) -> str:
    """The settings of the folders above it, where the nearest has the last word."""
    found = ""
    for folder in source.absolute().parents:
        with contextlib.suppress(OSError):
            found = f"{(folder / 'lombok.config').read_text('utf-8', 'replace')}\n{found}"
        if re.search(r"(?mi)^\s*config\.stopBubbling\s*=\s*true", found):
            break
    return f"{found}config.stopBubbling = true\n"


def _compile(
    sources: Mapping[Path, str],
    class_path: Sequence[Path],
    release: int | None,
    lombok: Path | None,
    resources: Mapping[str, str],
) -> bytes:
    with tempfile.TemporaryDirectory(prefix="nd4jops-") as folder:
        classes = Path(folder, "classes")
        classes.mkdir()
        # Copies, so that what is compiled is the text that was hashed, whatever its encoding was.
        copies = {Path(folder, str(i), path.name): path for i, path in enumerate(sources)}
        for copy, path in copies.items():
            copy.parent.mkdir()
            copy.write_text(sources[path], "utf-8", newline="")
            if lombok:
                copy.with_name("lombok.config").write_text(_lombok_config(path), "utf-8")
        arguments = [
            *("-g", "-parameters", "-nowarn", "-encoding", "UTF-8", "-d", str(classes)),
            *("-cp", os.pathsep.join(map(str, filter(None, [lombok, *class_path]))) or folder),
            *map(str, copies),
        ]
        programs.require_spellable(arguments)
        # In a file, since a project's would not fit a command line. It is read in Java's default.
        encoding = "utf-8" if find_java().major >= 18 else programs.system_encoding()
        Path(folder, "arguments").write_text(programs.argument_text(arguments), encoding)
        command = [*_compiler(lombok, release), f"@{Path(folder, 'arguments')}"]
        status, output = programs.run(command)
        if status != 0:
            raise _failure(without_options(output), copies)
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for path in sorted(classes.rglob("*.class")):
                # With no date, so that two processes that compile at once write the same bytes.
                entry = zipfile.ZipInfo(path.relative_to(classes).as_posix())
                archive.writestr(entry, path.read_bytes())
            for name, text in resources.items():
                archive.writestr(zipfile.ZipInfo(name), text)
        return content.getvalue()


def _compiler(lombok: Path | None, release: int | None) -> list[str]:
    java, options = find_java(), [*common_options(), *SHORT_RUN]
    if java.javac:
        processing = ["-processorpath", str(lombok)] if lombok else ["-proc:none"]
        # Not --release, which needs a file that some distributions leave out of their JDK.
        level = ["-source", str(release), "-target", str(release)] if release else []
        most = "-Xmaxerrs", "100000"
        return [java.javac, *(f"-J{option}" for option in options), *processing, *level, *most]
    agent = [f"-javaagent:{lombok}=ECJ"] if lombok else []
    # Never through Maven, in which our own part has to be compiled first.
    ecj = ["-jar", str(pinned.provide([pinned.ECJ])[0]), "-proc:none", "-Xemacs"]
    return [java.executable, *options, *agent, *ecj, f"-{release or min(java.major, 17)}"]


def _failure(output: str, copies: Mapping[Path, Path]) -> Failure:
    originals = {str(copy): path for copy, path in copies.items()}
    lines: list[str] = []
    by_file: dict[Path, str] = {}
    for block in re.split(r"(?m)^(?=\S.*\.java:\d+: )", output):
        copy, is_error = re.findall(r"^(.*\.java):\d+: (error)?|", block)[0]
        if path := originals.get(copy):
            block = block.replace(copy, str(path))
        lines += (told := [line for line in block.splitlines() if line.strip()])
        if path and is_error:
            by_file.setdefault(path, "\n".join(told[:5]))
    failure = Failure("\n".join(lines[:_LONGEST_REPORT] + ["..."] * (len(lines) > _LONGEST_REPORT)))
    failure.by_file = by_file
    return failure
