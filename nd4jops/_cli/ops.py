"""Ops as they are named at a shell: a built-in, `my_op.py:Name` or `MyOp.java`, with --arg."""

import contextlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli.console import fail
from nd4jops._cli.values import parse_value

if TYPE_CHECKING:
    from nd4jops._jvm.users_jars import UsersJars
    from nd4jops._ops.builtins import Builtin

ArgOption = Annotated[
    list[str] | None,
    typer.Option(
        "--arg",
        metavar="VALUE",
        help="An argument of the op's constructor. Repeat it for several, in order.",
    ),
]


def parse_values(texts: Sequence[str] | None) -> list[Any]:
    """A constructor's arguments, which may also be conditions such as `greaterThan(0.5)`."""
    return [_parse_argument(text) for text in texts or ()]


def _parse_argument(text: str) -> Any:
    if called := re.match(r"[~(\s]*(?:Conditions\.)?(\w+)\(", text):
        from nd4jops._cli.conditions import parse_condition
        from nd4jops._ops.conditions import FACTORIES

        if called[1] in FACTORIES:
            return parse_condition(text)
    return parse_value(text)


def find_builtin(name: str) -> "Builtin | None":
    """The built-in with this function name or ND4J class name, in any letter case."""
    from nd4jops._ops.builtins import BUILTINS

    for builtin in BUILTINS.values():
        if name.lower().replace("-", "_") in map(str.lower, (builtin.name, *builtin.classes)):
            return builtin
    return None


@dataclass(frozen=True)
class OpFile:
    """A user's op: its file, and the name after the colon if there was one."""

    path: Path
    name: str | None

    @property
    def is_java(self) -> bool:
        return self.path.suffix != ".py"


def locate(spec: str) -> "Builtin | OpFile":
    """What OP on the command line refers to. Nothing is run or compiled yet."""
    if builtin := find_builtin(spec):
        return builtin
    # From the right, since a Windows path has a colon of its own.
    before, _, after = spec.rpartition(":")
    for path, name in ((Path(spec), None), (Path(before), after or None)):
        if path.suffix in (".py", ".java", ".jar"):
            path.stat()
            return OpFile(path, name)
    import difflib

    from nd4jops._ops.builtins import BUILTINS

    close = difflib.get_close_matches(spec.lower(), BUILTINS, n=1)
    fail(
        f"there is no op {spec!r}.{f' Did you mean {close[0]}?' if close else ''} Name a built-in "
        f"({', '.join(BUILTINS)}), my_op.py:Name or MyOp.java."
    )


def load_op(
    source: OpFile,
    values: Sequence[Any],
    version: str | None,
    own: "UsersJars | None",
    sourcepath: Sequence[str] | None = None,
) -> Any:
    """A user's op, built with these constructor arguments."""
    if not source.is_java:
        return construct(load_definition(source), values)
    from nd4jops._backends import jvm

    return jvm.load_op(
        source.path,
        *values,
        class_name=source.name,
        version=version,
        own=own,
        sourcepath=sourcepath,
    )


def load_definition(source: OpFile) -> Any:
    """The class or op that a Python file defines. A file with only one needs no name."""
    from nd4jops import IndexAccumulation

    module = run_module(source.path)
    defined = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, IndexAccumulation)
        or (
            isinstance(value, type)
            and issubclass(value, IndexAccumulation)
            and value.__module__ == module.__name__
        )
    }
    if source.name is None and len(defined) == 1:
        return defined.popitem()[1]
    if source.name is not None and hasattr(module, source.name):
        return getattr(module, source.name)
    if not defined:
        fail(f"{source.path} defines no op. Subclass BaseIndexAccumulation, or use @index_op.")
    cause = "defines several ops" if source.name is None else f"has no {source.name!r}"
    choices = " or ".join(f"{source.path}:{name}" for name in defined)
    fail(f"{source.path} {cause}. Pass {choices}.")


def constructor_parameters(definition: Any) -> list[inspect.Parameter]:
    """The parameters that --arg fills, in order: all but the arrays that ND4J's ops bind."""
    if not isinstance(definition, type):
        return []
    return [
        parameter
        for parameter in inspect.signature(definition).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
        or (
            parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            and not (parameter.name in ("x", "y", "z", "n") and parameter.default is None)
        )
    ]


def construct(definition: Any, values: Sequence[Any]) -> Any:
    """An op from its class and the values of --arg. An op that is built already takes none."""
    parameters = constructor_parameters(definition)
    label = getattr(definition, "__name__", "this op")
    if len(values) > len(parameters):
        names = ", ".join(parameter.name for parameter in parameters)
        takes = f"only {names}" if names else "no arguments"
        fail(f"{label} takes {takes}, but there are {len(values)} of --arg.")
    if missing := [p.name for p in parameters[len(values) :] if p.default is p.empty]:
        fail(f"{label} needs {', '.join(missing)}. Pass --arg VALUE for each, in that order.")
    if not isinstance(definition, type):
        return definition
    module = sys.modules.get(definition.__module__)
    with blame(getattr(module, "__file__", None) or label):
        return definition(**{p.name: value for p, value in zip(parameters, values, strict=False)})


@contextlib.contextmanager
def blame(path: str | Path) -> Iterator[None]:
    """Report an exception that passed through the user's file by its line there."""
    try:
        yield
    except SyntaxError as error:
        fail(f"{error.filename or path}, line {error.lineno}: {error.msg}")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).resolve() == Path(path).resolve()]
        if not own:
            raise
        fail(f"{path}, line {own[-1].lineno}: {type(error).__name__}: {error}")


def run_module(path: Path) -> ModuleType:
    # Under a name of its own, so that a user's statistics.py does not replace the real one.
    name = f"_nd4jops_user_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    assert spec is not None, "locate() passes only .py files"
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    with blame(path):
        # Not the loader's exec_module: its .pyc misses an edit made within the same second.
        exec(compile(path.read_bytes(), path.resolve(), "exec"), vars(module))
    return module
