"""Compiling against ND4J: the bridge, and users' sources."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from nd4jops._errors import CompileError, JvmError
from nd4jops._java import compiler, repository
from nd4jops._java.runtime import OLDEST_JAVA, find_java
from nd4jops._jvm import jars
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._nd4j.versions import release


def bridge_jar(version: str) -> Path:
    """The bridge, built for one ND4J version."""
    built = release(version)
    # These would not compile against a version that does not run them.
    lacks = ["modern/nd4jops/modern/SameDiffModel.java"] * (not built.has_models)
    lacks += ["legacy/nd4jops/runner"] * (not built.runs_java_ops)
    return _own_jar(("common", built.bridge), [version], without=lacks)


def dl4j_jars(version: str) -> list[Path]:
    """A version's own DL4J, and the part of the bridge that needs it if that runs its models."""
    if (dl4j := jars.dl4j_bundle(version)) is None:
        return []
    if not release(version).has_models:
        return jars.fetch(dl4j)
    return [_own_jar(("dl4j",), [version, dl4j], bridge_jar(version)), *jars.fetch(dl4j)]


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
        return compiler.compile_jar(sources, [*others, *jars.fetch(*bundles)], OLDEST_JAVA)
    except CompileError as error:
        raise JvmError(
            f"the Java at {find_java().home} cannot compile nd4jops's Java side. Point JAVA_HOME "
            f"at another.\n{error}"
        ) from error


def compile_jar(
    sources: Mapping[Path, str], libraries: Sequence[Path], own: UsersJars | None = None
) -> Path:
    """A jar of a user's sources, which see the user's own jars before the libraries."""
    own, lombok = own or UsersJars(), repository.lombok_for(sources.values())
    class_path = [*own.paths, *libraries]
    return compiler.compile_jar(sources, class_path, salt=own.fingerprint, lombok=lombok)
