"""Nested containers of arrays, as leaves with paths."""

import dataclasses
import numbers
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import optree

from nd4jops._backends import is_compiling

Path: TypeAlias = tuple[Any, ...]
#: Builds the same containers round new leaves.
Rebuild: TypeAlias = Callable[[Iterator[Any]], Any]

#: Classes registered with optree under this name are containers.
_NAMESPACE = "nd4jops"


class _Field(str):
    """A step in a path that is an attribute rather than a key."""


def flatten(tree: Any) -> tuple[dict[Path, Any], Rebuild]:
    """The leaves by path. Tuples, lists and named tuples give the same paths, as in TFP and JAX."""
    paths, items, spec = optree.tree_flatten_with_path(tree, namespace=_NAMESPACE)
    leaves: dict[Path, Any] = {}
    rebuilds = []
    for path, item in zip(paths, items, strict=True):
        inner, rebuild = _flatten_foreign(item)
        leaves |= {(*path, *rest): leaf for rest, leaf in inner.items()}
        rebuilds.append(rebuild)
    return leaves, lambda new: spec.unflatten([rebuild(new) for rebuild in rebuilds])


def _flatten_foreign(item: Any) -> tuple[dict[Path, Any], Rebuild]:
    """Open what optree takes for a leaf: a class registered with JAX, or any dataclass."""
    leaves: dict[Path, Any]
    jax = None if is_compiling() else sys.modules.get("jax")
    if jax is not None and not jax.tree_util.all_leaves([item]):
        keyed, spec = jax.tree_util.tree_flatten_with_path(item)
        leaves = {
            (_Field(jax.tree_util.keystr(keys).removeprefix(".")),): leaf for keys, leaf in keyed
        }
        return leaves, lambda new: spec.unflatten([next(new) for _ in keyed])
    if not dataclasses.is_dataclass(item) or isinstance(item, type):
        return {(): item}, next
    leaves, rebuilds = {}, {}
    for field in dataclasses.fields(item):
        if not field.init or not field.metadata.get("pytree_node", True):
            continue
        inner, rebuild = flatten(getattr(item, field.name))
        if any(getattr(leaf, "ndim", 0) for leaf in inner.values()):  # Other fields are constants.
            leaves |= {(_Field(field.name), *rest): leaf for rest, leaf in inner.items()}
            rebuilds[field.name] = rebuild
    return leaves, lambda new: dataclasses.replace(
        item, **{name: rebuild(new) for name, rebuild in rebuilds.items()}
    )


def is_list_of_numbers(elems: Any) -> bool:
    """Such a list can only be meant as one array, since a number has no axis to scan."""
    is_sequence = type(elems) in (list, tuple) and len(elems) > 0
    return is_sequence and all(isinstance(item, numbers.Number | np.bool_) for item in elems)


def leaf_name(path: Path, root: str = "elems") -> str:
    return root + "".join(f".{step}" if type(step) is _Field else f"[{step!r}]" for step in path)
