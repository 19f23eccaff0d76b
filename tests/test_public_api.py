"""Every public name and argument is a promise, so a change to them must be made on purpose.

After adding to the API: python -m tests.test_public_api
"""

import importlib
import inspect
import pkgutil
from pathlib import Path

import nd4jops

PINNED = Path(__file__).parent / "data" / "public_api.txt"
SUBMODULES = ["javamath", "jvm", "legacy", "testing"]
MADE_BY_THE_LIBRARY = {"nd4jops.jvm.Connection", "nd4jops.jvm.Model"}


def signature(function):
    found = inspect.signature(function)
    bare = [part.replace(annotation=part.empty) for part in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def describe(name, value, public):
    if not callable(value):
        yield name
    elif not inspect.isclass(value):
        yield f"{name}{signature(value)}"
    else:
        constructor = value.__new__ if issubclass(value, tuple) else value.__init__
        is_pinned = inspect.isfunction(constructor) and name not in MADE_BY_THE_LIBRARY
        yield f"{name}{signature(constructor) if is_pinned else ''}"
        # A member is listed once, under the public class that brings it in.
        bases = [
            base for base in value.__mro__[1:] if base in public or base.__module__ == "builtins"
        ]
        for member in dir(value):
            if not member.startswith("_") and not any(hasattr(base, member) for base in bases):
                found = getattr(value, member)
                yield f"{name}.{member}{signature(found) if inspect.isfunction(found) else ''}"


def public_api():
    modules = [nd4jops, *(importlib.import_module(f"nd4jops.{name}") for name in SUBMODULES)]
    values = {
        f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in sorted(m.__all__)
    }
    public = list(values.values())
    return [line for name, value in values.items() for line in describe(name, value, public)]


def test_names_and_signatures_are_pinned():
    assert public_api() == PINNED.read_text().splitlines()


def test_no_other_module_is_public():
    names = [module.name for module in pkgutil.iter_modules(nd4jops.__path__)]
    assert [name for name in names if not name.startswith("_")] == SUBMODULES


def test_a_name_is_an_ordinary_attribute_after_its_first_use():
    """Or every small call would pay for the look-up again."""
    assert dir(nd4jops) == sorted([*nd4jops.__all__, *SUBMODULES])
    for name in dir(nd4jops):
        assert getattr(nd4jops, name) is vars(nd4jops)[name]


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_api()) + "\n")
