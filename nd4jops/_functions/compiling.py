"""Calls inside `torch.compile`.

Its first stage, Dynamo, reads Python's bytecode, and cannot follow our checks and NumPy types. So a
call enters Dynamo's graph whole. The next stage runs it on tensors that record their operations,
and those are compiled and differentiated like any others.

Dynamo does read this module. What enters its graph may hold only tensors, numbers, strings and
plain containers, so other arguments are taken apart and put together again.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch

from nd4jops._backends import choose
from nd4jops._backends.batched.structure import flatten
from nd4jops._functions.arguments import normalise_axes
from nd4jops._functions.result import IndexResult, result_maker
from nd4jops._ops.conditions import Combination, Comparison
from nd4jops._ops.records import Extremum, Match
from nd4jops._user.rules.index_rule import IndexRule
from nd4jops._user.rules.resolve import builtin_of, resolve

_TORCH = choose("device", torch.empty(0))
_RECORDS = {kind.__name__: kind for kind in (Comparison, Combination, Extremum, Match)}
_FIELDS = {
    "Comparison": ("test", "value", "eps"),
    "Combination": ("logic", "parts"),
    "Extremum": ("largest", "magnitude", "skip_nan", "last"),
    "Match": ("condition", "last"),
}


def traced(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """What a public function returns."""
    home = function.__module__, function.__name__
    if arguments.get("backend") not in (None, "device") or arguments.get("groups") is not None:
        return _between_graphs(*home, arguments)
    if function.__name__ == "scan_associative" and _has_tensor(flatten(arguments["elems"])[0]):
        # Dynamo must read the user's function, to find the tensors that it closes over.
        return function(**{**arguments, "backend": _TORCH})
    if "fn" in arguments or _is_users(arguments.get("op")) or not _has_tensor(arguments):
        return _between_graphs(*home, arguments)
    parts = {name: _taken_apart(value) for name, value in arguments.items()}
    result = _call(*home, parts)
    if not isinstance(result, IndexResult):
        return result
    shape = arguments["x"].shape  # The graph passes on the pair, but not what `coords` needs.
    return result_maker(shape, normalise_axes(arguments["axis"], len(shape)))(result)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _between_graphs(module: str, name: str, arguments: dict[str, Any]) -> Any:
    """Work that PyTorch does not do breaks the graph, and runs as it would outside."""
    return getattr(sys.modules[module], name)(**arguments)


def _is_users(op: Any) -> bool:
    return isinstance(op, IndexRule) and builtin_of(op) is None


def _has_tensor(values: dict[Any, Any]) -> bool:
    return any(isinstance(value, torch.Tensor) for value in values.values())


def _taken_apart(value: Any) -> tuple[str, Any]:
    if isinstance(value, IndexRule):
        value = resolve(value, False, False)
    kind = type(value).__name__
    if kind in _FIELDS:
        return kind, [_taken_apart(getattr(value, field)) for field in _FIELDS[kind]]
    if isinstance(value, tuple | list | range):
        return "tuple", [_taken_apart(item) for item in value]
    return "plain", value


def _put_together(kind: str, value: Any) -> Any:
    if kind == "plain":
        # A number that varies between calls comes as a symbol. Reading it compiles for this value.
        readers = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
        return readers[type(value)](value) if type(value) in readers else value
    items = [_put_together(*item) for item in value]
    return tuple(items) if kind == "tuple" else _RECORDS[kind](*items)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call(module: str, name: str, parts: dict[str, Any]) -> Any:
    function = getattr(sys.modules[module], name)
    return function(**{name: _put_together(*part) for name, part in parts.items()})
