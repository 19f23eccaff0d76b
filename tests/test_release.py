"""Programs written against release 0.1.0 (cd34486) keep working, and what it stored still opens.

That release made all of data/0.1.0, which must never be edited to make a test pass:
PYTHONPATH=<a checkout of the release> python tests/test_release.py
"""

import inspect
import json
import pkgutil
import re
import runpy
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import typer

import nd4jops
from nd4jops._cli import app

KEPT = Path(__file__).parent / "data" / "0.1.0"
#: Changed signatures that take every old call, each of which has a test below.
HARMLESS = [
    "nd4jops.FirstIndex takes eps in fewer ways",
    "nd4jops.LastIndex takes eps in fewer ways",
    "nd4jops.jvm.connect changed the default of version",
]

TABLE = np.array([[0.1, -9.0, 1e-10], [2.5, 1 / 3, 6.02e23]])
SPECIAL = np.array([[np.nan, -0.0, np.inf], [5e-324, 1 / 3, -np.inf]])
#: Each file's array, and the ND4J that it was saved for.
SAVED = {
    **{f"any.{suffix}": (SPECIAL, None) for suffix in ("npy", "npz", "bin", "txt", "csv", "tsv")},
    **{f"bfloat16.{suffix}": (TABLE.astype(ml_dtypes.bfloat16), None) for suffix in ("npy", "bin")},
    **{f"int64.{suffix}": (np.array([2**62 + 1, -3]), None) for suffix in ("bin", "txt", "csv")},
    **{f"bool.{suffix}": (TABLE > 1, None) for suffix in ("bin", "txt", "csv")},
    **{
        f"{version}.{suffix}": (TABLE, version)
        for version in ("1.0.0-M2.1", "0.9.1", "0.7.2")
        for suffix in ("bin", "txt")
    },
}
X = np.array([[3.0, -9.5, 11.4, 9.0, 2e10], [7.5, np.nan, 8.0, -1.0, 6.0], [-4.0, -2, -7, -2, -3]])
#: Each port's arguments and arrays.
PORTED = {"HighestBucket": ({"width": 3}, [X]), "LargestGap": ({}, [X, X[::-1, ::-1]])}


def losses(name, old, new):
    """The ways in which a call that fits the `old` signature could break under the `new`."""
    places = list(new.parameters.values())
    for place, was in enumerate(old.parameters.values()):
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            same = places[place : place + 1] if was.kind is was.VAR_POSITIONAL else places[-1:]
            if [now.kind for now in same] != [was.kind]:
                yield f"{name} lost or moved {was}"
        elif (now := new.parameters.get(was.name)) is None:
            yield f"{name} lost {was.name}"
        elif now.kind not in (was.kind, now.POSITIONAL_OR_KEYWORD):
            yield f"{name} takes {was.name} in fewer ways"
        elif was.kind is not was.KEYWORD_ONLY and places.index(now) != place:
            yield f"{name} moved {was.name}"
        elif was.default not in (was.empty, now.default):
            yield f"{name} changed the default of {was.name}"
    for now in places:
        is_starred = now.kind in (now.VAR_POSITIONAL, now.VAR_KEYWORD)
        if now.name not in old.parameters and now.default is now.empty and not is_starred:
            yield f"{name} now needs {now.name}"


def parse_signature(text):
    return inspect.signature(eval(f"lambda {text}: None"))


def test_no_name_or_argument_is_lost():
    lost = []
    for line in (KEPT / "public_api.txt").read_text().splitlines():
        name, _, arguments = line.removesuffix(")").partition("(")
        try:
            value = pkgutil.resolve_name(name)
        except AttributeError:
            lost.append(f"{name} is gone")
            continue
        owner, _, member = name.rpartition(".")
        if member not in getattr(pkgutil.resolve_name(owner), "__all__", [member]):
            lost.append(f"{name} is not exported")
        if line.endswith(")"):
            if inspect.isclass(value):
                value = value.__new__ if issubclass(value, tuple) else value.__init__
            lost += losses(name, parse_signature(arguments), inspect.signature(value))
    assert lost == HARMLESS


def members():
    """What each public class offers, with what it inherits and the operators that it supports."""
    operators = ["__call__", "__enter__", "__exit__", "__and__", "__or__", "__invert__"]
    # Only names with a capital are looked up, since a free-threaded Python cannot import `port`.
    names = re.findall(r"(?m)^[\w.]+\.[A-Z]\w*(?=\(|$)", (KEPT / "public_api.txt").read_text())
    values = {name: pkgutil.resolve_name(name) for name in names}
    classes = {name: value for name, value in values.items() if inspect.isclass(value)}
    classes["a condition"] = type(nd4jops.Conditions.isNan())
    # Python's own classes bring members that differ from one version to the next.
    ours = {
        name: [base for base in value.__mro__ if base.__module__.startswith("nd4jops")]
        for name, value in classes.items()
    }
    return {
        name: " ".join(
            sorted({it for base in bases for it in vars(base) if it[0] != "_" or it in operators})
        )
        for name, bases in ours.items()
    }


def test_no_class_loses_a_member():
    old, new = json.loads((KEPT / "members.json").read_text()), members()
    lost = [(name, it) for name in old for it in old[name].split() if it not in new[name].split()]
    assert lost == []


@pytest.mark.parametrize(("name", "index"), [("FirstIndex", 1), ("LastIndex", 2)])
def test_eps_is_still_the_third_argument(name, index):
    op = getattr(nd4jops, name)([0.0, 0.9, 1.1, 2.0], nd4jops.Conditions.epsEquals(1), 0.25)
    assert nd4jops.Nd4j.getExecutioner().execAndReturn(op).getFinalResult() == index


def test_the_default_nd4j_is_still_the_same():
    assert nd4jops.jvm.connect().version == "1.0.0-M2.1"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("x, *, nan=0", "x", "lost nan"),
        ("x, axis=0", "x, y=None, axis=0", "moved axis"),
        ("x, axis=0", "x, *, axis=0", "takes axis in fewer ways"),
        ("x, axis=0", "x, axis=1", "changed the default of axis"),
        ("x, axis=0", "x, axis", "changed the default of axis"),
        ("x, *axes", "x, y=None, *axes", "lost or moved *axes"),
        ("x, **options", "x", "lost or moved **options"),
        ("x", "x, *, y", "now needs y"),
    ],
)
def test_each_kind_of_loss_is_seen(old, new, words):
    assert list(losses("f", parse_signature(old), parse_signature(new))) == [f"f {words}"]


def command_line(command, path="nd4jops"):
    """Yields each command, flag and argument, with whether it must be given."""
    yield path, False
    arguments = [part for part in command.params if part.param_type_name == "argument"]
    for number, argument in enumerate(arguments, 1):
        yield f"{path} ARGUMENT{number}", argument.required
    for option in (part for part in command.params if part not in arguments):
        for flag in (*option.opts, *option.secondary_opts):
            yield f"{path} {flag}{'' if option.is_flag else ' VALUE'}", option.required
            if option.multiple:
                yield f"{path} {flag} VALUE {flag} VALUE", False
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_line(inner, f"{path} {name}")


def test_no_command_or_flag_is_lost():
    old = json.loads((KEPT / "command_line.json").read_text())
    new = dict(command_line(typer.main.get_command(app)))
    assert sorted(old.keys() - new.keys()) == []
    needed = [use for use, is_needed in new.items() if is_needed and not old.get(use)]
    of_old_commands = [use for use in needed if use.split(" -")[0].split(" ARG")[0] in old]
    assert of_old_commands == []


def described(value):
    """With every bit of every number, but for a NaN's."""
    if isinstance(value, dict):
        return {name: described(array) for name, array in value.items()}
    return f"{value.dtype.name} {value.tolist()}"


def port_results(name, backend=None):
    arguments, arrays = PORTED[name]
    op = runpy.run_path(str(KEPT / f"{name}.py"))[name](**arguments)
    calls = {
        "whole": nd4jops.index_reduce(op, *arrays, backend=backend),
        "rows": nd4jops.index_reduce(op, *arrays, axis=1, backend=backend),
        "running": nd4jops.index_scan(op, *arrays, axis=1, backend=backend),
    }
    return described({key: {"value": r.value, "index": r.index} for key, r in calls.items()})


def recorded(name):
    return json.loads((KEPT / "results.json").read_text())[name]


@pytest.mark.parametrize("name", [*SAVED, "cummax.npz"])
def test_a_saved_file_loads_alike(name):
    assert described(nd4jops.load(KEPT / name)) == recorded(name)


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("name", PORTED)
def test_a_ported_op_runs_alike(name, backend):
    assert port_results(name, backend) == recorded(name)


def record():
    assert nd4jops.__version__ == KEPT.name
    release = Path(nd4jops.__file__).parents[1]
    shutil.copy(release / "tests/data/public_api.txt", KEPT)
    for name, (array, version) in SAVED.items():
        nd4jops.save(KEPT / name, array, nd4j_version=version)
    cummax = ["run", "cummax", f"{KEPT}/any.npy", "--axis", "1", "-o", f"{KEPT}/cummax.npz"]
    app(cummax, standalone_mode=False)
    results = {name: described(nd4jops.load(KEPT / name)) for name in [*SAVED, "cummax.npz"]}
    for name in PORTED:
        (KEPT / f"{name}.py").write_text(nd4jops.port(release / f"java/examples/{name}.java"))
        results[name] = port_results(name)
    uses = dict(command_line(typer.main.get_command(app)))
    for name, content in ("results", results), ("command_line", uses), ("members", members()):
        (KEPT / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    record()
