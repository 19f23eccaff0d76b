"""Compiling Java sources into cached jars: with javac, or with ECJ where Java has no compiler."""

import contextlib
import hashlib
import io
import os
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nd4jops._errors import CompileError, JvmError
from nd4jops._jvm import jars
from nd4jops._jvm.runtime import OLDEST_JAVA, common_options, find_java, spare_folder
from nd4jops._jvm.secrecy import without_options
from nd4jops._storage import cache_directory, write_cached

if TYPE_CHECKING:
    from nd4jops._jvm.users_jars import UsersJars

# A compiler lives for a second or two, which is too short for the optimiser to pay.
_SHORT_RUN = ("-XX:TieredStopAtLevel=1", "-Duser.language=en")
_LONGEST_REPORT = 40


def bridge_jar(version: str) -> Path:
    """The bridge, built for one ND4J version."""
    release = jars.release(version)
    # These would not compile against a version that does not run them.
    lacks = ["modern/nd4jops/modern/SameDiffModel.java"] * (not release.has_models)
    lacks += ["legacy/nd4jops/runner"] * (not release.runs_java_ops)
    return _own_jar(("common", release.bridge), [version], without=lacks)


def dl4j_jars(version: str) -> list[Path]:
    """A version's own DL4J, and the part of the bridge that needs it if that runs its models."""
    if (dl4j := jars.dl4j_bundle(version)) is None:
        return []
    if not jars.release(version).has_models:
        return jars.fetch(dl4j)
    return [_own_jar(("dl4j",), [version, dl4j], bridge_jar(version)), *jars.fetch(dl4j)]


def resolver_jars() -> list[Path]:
    """Maven's resolver, and the program that drives it."""
    return [_own_jar(("resolver",), ["resolver"]), *jars.fetch("resolver")]


def _own_jar(
    folders: Sequence[str], bundles: Sequence[str], *others: Path, without: Sequence[str] = ()
) -> Path:
    here = Path(__file__).resolve().parent
    # A wheel has the sources beside this file; a checkout has them at its top.
    root = here / "java" if (here / "java").is_dir() else here.parents[1] / "java" / "src"
    paths = sorted(path for folder in folders for path in (root / folder).rglob("*.java"))
    sources = {
        path: path.read_text("utf-8")
        for path in paths
        if not any(path.is_relative_to(root / left_out) for left_out in without)
    }
    try:
        # For the oldest Java, since a user's gateway may run another than the one found here.
        return compile_jar(sources, [*others, *jars.fetch(*bundles)], release=OLDEST_JAVA)
    except CompileError as error:
        raise JvmError(
            f"the Java at {find_java().home} cannot compile nd4jops's Java side. Point JAVA_HOME "
            f"at another.\n{error}"
        ) from error


def compile_jar(
    sources: Mapping[Path, str],
    class_path: Sequence[Path],
    release: int | None = None,
    own: "UsersJars | None" = None,
) -> Path:
    """A jar of these sources. The paths are for error messages; the files need not exist."""
    java = find_java()
    texts = [(path.name, text) for path, text in sources.items()]
    key = repr((texts, [path.name for path in class_path], release or java.major))
    if own is not None:
        key, class_path = key + own.fingerprint, [*own.paths, *class_path]
    name = hashlib.sha256(key.encode()).hexdigest()[:32] + ".jar"
    cached = cache_directory().absolute() / "java" / name
    if is_sound_zip(cached):
        return cached
    if spare_folder.cache_info().currsize and is_sound_zip(spare_folder() / name):
        return spare_folder() / name
    try:
        content = _compile(sources, class_path, release)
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


def _compile(sources: Mapping[Path, str], class_path: Sequence[Path], release: int | None) -> bytes:
    uses_lombok = any(re.search(r"\blombok\.", text) for text in sources.values())
    lombok = jars.fetch("lombok") if uses_lombok else []
    with tempfile.TemporaryDirectory(prefix="nd4jops-") as folder:
        classes = Path(folder, "classes")
        classes.mkdir()
        # Copies, so that what is compiled is the text that was hashed, whatever its encoding was.
        copies = {Path(folder, str(i), path.name): path for i, path in enumerate(sources)}
        for copy, path in copies.items():
            copy.parent.mkdir()
            copy.write_text(sources[path], "utf-8", newline="")
        command = [
            *_compiler(lombok, release),
            *("-g", "-parameters", "-nowarn", "-encoding", "UTF-8", "-d", str(classes)),
            *("-cp", os.pathsep.join(map(str, [*lombok, *class_path]))),
            *map(str, copies),
        ]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        if done.returncode != 0:
            raise CompileError(_report(without_options(done.stdout), copies))
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for path in sorted(classes.rglob("*.class")):
                # With no date, so that two processes that compile at once write the same bytes.
                entry = zipfile.ZipInfo(path.relative_to(classes).as_posix())
                archive.writestr(entry, path.read_bytes())
        return content.getvalue()


def _compiler(lombok: Sequence[Path], release: int | None) -> list[str]:
    java, options = find_java(), [*common_options(), *_SHORT_RUN]
    if java.javac:
        processing = ["-processorpath", str(lombok[0])] if lombok else ["-proc:none"]
        # Not --release, which needs a file that some distributions leave out of their JDK.
        level = ["-source", str(release), "-target", str(release)] if release else []
        return [java.javac, *(f"-J{option}" for option in options), *processing, *level]
    agent = [f"-javaagent:{lombok[0]}=ECJ"] if lombok else []
    ecj = ["-jar", str(jars.fetch("ecj")[0]), "-proc:none", "-Xemacs"]
    return [java.executable, *options, *agent, *ecj, f"-{release or min(java.major, 17)}"]


def _report(output: str, copies: Mapping[Path, Path]) -> str:
    for copy, path in copies.items():
        output = output.replace(str(copy), str(path))
    lines = [line for line in output.splitlines() if line.strip()]
    return "\n".join(lines[:_LONGEST_REPORT] + ["..."] * (len(lines) > _LONGEST_REPORT))
