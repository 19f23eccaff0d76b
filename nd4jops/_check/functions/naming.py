"""The source that names a Python function in a report's test."""

import functools
import inspect
import sys
from collections.abc import Iterator
from typing import Any

from nd4jops._check.trial.cases import expression, import_of

#: What the test has already assigned when it imports a function.
_TAKEN = ("op", "np", "nd4jops")


def assigned(variable: str, function: Any) -> list[str]:
    """Statements that assign it. A comment says what is left for the reader to fill in."""
    imports, source, remark = _spelled(function)
    return [*imports, f"{variable} = {source}{f'  # {remark}' * bool(remark)}"]


def _spelled(function: Any) -> tuple[list[str], str, str]:
    for module, path in _places(function):
        name, dot, rest = path.partition(".")
        alias = f"{name}_" if name in _TAKEN else None
        return import_of(module, name, alias), f"{alias or name}{dot}{rest}", ""
    if isinstance(function, functools.partial):
        imports, inner, remark = _spelled(function.func)
        bound = [inner, *map(expression, function.args)]
        bound += [f"{name}={expression(one)}" for name, one in function.keywords.items()]
        return ["import functools", *imports], f"functools.partial({', '.join(bound)})", remark
    name = function.__name__ if inspect.isfunction(function) else ""
    if name.isidentifier() and name not in (*_TAKEN, "against", "x"):
        return [], name, f"import {name} first"
    return [], "...", f"your {type(function).__name__}"


def _places(function: Any) -> Iterator[tuple[str, str]]:
    """Modules, and names in them, that hold this very object.

    Its own name may not: decorators and factories give it that of another function.
    """
    home, path = (getattr(function, name, None) or "" for name in ("__module__", "__qualname__"))
    found = sys.modules.get(home)
    for name in path.split("."):
        found = getattr(found, name, None)
    if found is function and _can_import(home):
        yield home, path
    # A public name before a private one, and a package before its modules.
    for module in sorted(sys.modules, key=lambda name: (name != home, "._" in name, len(name))):
        if _can_import(module) and module != "builtins":  # where a prompt keeps its last result
            names = list(getattr(sys.modules.get(module), "__dict__", {}).items())
            yield from ((module, k) for k, one in names if one is function and k.isidentifier())


def _can_import(module: str) -> bool:
    """Not a script's module, such as `__main__` or `<run_path>`."""
    return not module.startswith(("__", "<"))
