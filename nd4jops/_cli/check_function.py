"""The two sides of `nd4jops check rewrite.py:name --against ...`, as they are named at a shell."""

import contextlib
import glob
import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nd4jops._cli import ops
from nd4jops._cli.console import fail

if TYPE_CHECKING:
    from nd4jops._jvm.users_jars import UsersJars

_FORMS = "com.acme.Scoring.score, Scoring.java:score, a model's file, other.py:name, or answers.npz"


def split(spec: str) -> tuple[Path, str]:
    """A source file and the name after its colon, which may be empty. Or else all is the path."""
    before, _, after = spec.rpartition(":")  # A Windows path has a colon of its own.
    return (Path(before), after) if before.endswith((".py", ".java")) else (Path(spec), "")


def load_python(spec: str) -> Any:
    """A file with only one public function needs no name."""
    path, name = split(spec)
    if path.suffix != ".py":
        fail(f"--against checks a Python function, and {spec} is none. Pass rewrite.py:name.")
    path.stat()
    earlier = dict(sys.modules)
    module = ops.run_module(path)
    if module.__name__ in earlier:
        # The other side's file has this name too, and a report's test must still find it.
        sys.modules[f"{module.__name__} before"] = earlier[module.__name__]
    defined = [
        key
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and key[0] != "_"
    ]
    function = getattr(module, name or (defined[0] if len(defined) == 1 else ""), None)
    if isinstance(function, type):
        fail(f"{spec} is a class. Make an object of it in {path}, and name that.")
    if not callable(function):
        choices = " or ".join(f"{path}:{one}" for one in defined) or f"{path}:NAME"
        cause = f"has no function {name!r}" if name else f"defines {len(defined)} functions"
        fail(f"{path} {cause}. Pass {choices}.")
    return function


def files_of(specs: Sequence[str]) -> list[Path]:
    """Those of --case. Patterns are expanded here, as a shell would not repeat the option."""
    paths: list[Path] = []
    for spec in specs:
        found = [spec] if os.path.exists(spec) else sorted(glob.glob(spec, recursive=True))
        if not found:
            fail(f"--case {spec} matches no file. Check the path.")
        paths += map(Path, found)
    return paths


@contextlib.contextmanager
def opened(
    spec: str, version: str | None, own: "UsersJars | None", loading: dict[str, Any]
) -> Iterator[Any]:
    """What --against names. Java runs in a child JVM, so that a crash is only a finding."""
    from nd4jops._check.functions.recording import names_a_recording

    if names_a_recording(spec):
        if version or own or any(option is not None for option in loading.values()):
            fail(f"{spec} is a recording, so no Java or model is opened. Drop their options.")
        yield spec
        return
    from nd4jops import jvm
    from nd4jops._jvm.bridge.link import Link
    from nd4jops._nd4j.versions import MODERN

    path, name = split(spec)
    owner, _, method = spec.rpartition(".")
    is_model = path.suffix not in (".py", ".java") and (
        os.path.exists(spec)
        or method.lower() in ("zip", "fb")
        or not all(word.isidentifier() for word in spec.replace("$", "_").split("."))
    )
    if any(option is not None for option in loading.values()) and not is_model:
        fail("--normalizer, like --saved-by, goes with a model, as in --against model.zip.")
    if path.suffix == ".py":
        if version or own:
            fail(
                f"{path} is Python, so no Java is started. Drop --nd4j, --classpath, --maven "
                "and --project."
            )
        yield load_python(spec)
        return
    if path.suffix == ".java":
        owner, method = str(path), name
    if is_model:
        path.stat()
    elif not (owner and method):
        fail(f"--against {spec} names no method. Pass {_FORMS}.")
    version = (own.choose_version(version) if own else version) or MODERN
    with jvm.Connection(Link(version, "py4j", own=own)) as nd4j:
        if is_model:
            yield nd4j.load_model(path, **loading)
        else:
            yield nd4j.function(owner, method)
