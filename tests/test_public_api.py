"""Every public name and argument is a promise, so a change to them must be made on purpose.

The API reference is written from the code, by python -m tests.test_public_api
"""

import importlib
import inspect
import pkgutil
from pathlib import Path

import nd4jops

REFERENCE = Path(__file__).parents[1] / "docs" / "api.md"
SUBMODULES = ["javamath", "jvm", "legacy", "testing"]
MADE_BY_THE_LIBRARY = {"Connection", "Model"}
INTRODUCTION = """# API reference

Every public name, with its signature. `help(name)` has the details, and the [README](../README.md)
leads to the page on each subject. A member is listed under the class that brings it in.
ND4J's classes stand for several Java constructors each, which [their page](nd4j-classes.md) lists.
`python -m tests.test_public_api` writes this page from the code."""


def signature(function):
    found = inspect.signature(function)
    parts = [part for part in found.parameters.values() if part.name not in ("self", "_cls")]
    bare = [part.replace(annotation=part.empty) for part in parts]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def summary(value):
    """The docstring's first sentence."""
    paragraph = " ".join((value.__doc__ or "").split("\n\n")[0].split())
    return paragraph and ": " + paragraph.partition(". ")[0].removesuffix(".") + "."


def describe_class(name, value, public):
    constructor = value.__new__ if issubclass(value, tuple) else value.__init__
    is_called = inspect.isfunction(constructor) and name not in MADE_BY_THE_LIBRARY
    yield f"- `{name}{signature(constructor) if is_called else ''}`{summary(value)}"
    bases = [base for base in value.__mro__[1:] if base in public or base.__module__ == "builtins"]
    if inspect.isfunction(call := inspect.getattr_static(value, "__call__", None)):
        yield f"  `.__call__{signature(call)}`"
    for member in dir(value):
        if not member.startswith("_") and not any(hasattr(base, member) for base in bases):
            found = getattr(value, member)
            yield f"  `.{member}{signature(found) if inspect.isfunction(found) else ''}`"


def reference():
    modules = [nd4jops, *(importlib.import_module(f"nd4jops.{name}") for name in SUBMODULES)]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    lines = [INTRODUCTION]
    for module in modules:
        lines.append(f"\n## {module.__name__}\n")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(module, name)
            if inspect.isclass(value):
                lines += describe_class(name, value, public)
            elif callable(value):
                lines.append(f"- `{name}{signature(value)}`{summary(value)}")
            else:
                lines.append(f"- `{name}`")
    return "\n".join(lines) + "\n"


def test_the_reference_has_every_name_and_signature():
    assert REFERENCE.read_text("utf-8") == reference(), "run python -m tests.test_public_api"


def test_no_other_module_is_public():
    names = [module.name for module in pkgutil.iter_modules(nd4jops.__path__)]
    assert [name for name in names if not name.startswith("_")] == SUBMODULES


def test_a_name_is_an_ordinary_attribute_after_its_first_use():
    """Or every small call would pay for the look-up again."""
    assert dir(nd4jops) == sorted([*nd4jops.__all__, *SUBMODULES])
    for name in dir(nd4jops):
        assert getattr(nd4jops, name) is vars(nd4jops)[name]


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
