"""Users' code by group. Each slice runs in the plain loop's order, so nothing is guessed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array
from nd4jops._engine.by_group import new_result
from nd4jops._engine.jit.families import ChunkStop
from nd4jops._engine.jit.index_ops import Folder, flip_indices
from nd4jops._engine.jit.scans import Scanner
from nd4jops._engine.jit.settings import Settings
from nd4jops._engine.runtime.operands import parts, whole
from nd4jops._engine.scan.tables import GroupScan
from nd4jops._slices import Split, slice_length
from nd4jops._user.linking.values import as_seen
from nd4jops._user.plain.exactness import require_exact
from nd4jops._user.recent import Recent
from nd4jops._user.rules.scan_rule import ScanRule
from nd4jops._user.rules.splitting import setting_of
from nd4jops._user.rules.user_rule import UserRule

# Each entry holds the object whose address is in its key.
_KERNELS: Recent[tuple[Any, object]] = Recent(128)


def index_op(
    scan: GroupScan, rule: UserRule, x: Array, y: Array | None, is_scan: bool, out: Any = None
) -> tuple[Array, Array]:
    """A reduction's results have the groups along their last axis."""
    require_exact(rule.name, x, y, scan.where)
    folder = Folder(rule, scan.axes, scan.split)
    inputs, k = [as_seen(one) for one in (x, y) if one is not None], 1 + (y is not None)
    outs = out or [new_result(scan, x, kind) for kind in (rule.value_dtype, INT64) if is_scan]

    def operands() -> Any:
        elements = [part for n, one in enumerate(inputs) for part in parts(n, one, rule.is_complex)]
        return elements, [*parts(k, outs[0]), whole(k + 1, outs[1])] if is_scan else []

    states = _run(scan, folder, [*inputs, *outs], operands, rule.value_dtype.itemsize // 8 + 1)
    if is_scan and scan.reverse:
        flip_indices(outs[1], scan.groups.length or slice_length(x.shape, scan.axes))
    return (outs[0], outs[1]) if is_scan else folder.result_of(states)


def function(scan: GroupScan, rule: ScanRule, leaves: Sequence[Array]) -> tuple[Array, ...]:
    scanner = Scanner(rule, scan.axes, scan.exclusive, scan.reverse, scan.split)
    leaves = list(map(as_seen, leaves))
    outs = [new_result(scan, leaf, _dtypes.native(leaf.dtype)) for leaf in leaves]

    def operands() -> Any:
        return scanner.operands(0, leaves), scanner.operands(len(leaves), outs)

    _run(scan, scanner, [*leaves, *outs], operands, None)
    return tuple(out.astype(kind, copy=False) for out, kind in zip(outs, rule.dtypes, strict=True))


def _kernels_of(loop: Folder | Scanner, is_frozen: bool) -> Any:
    """Linking the code takes longer than a short call does. A chunk's rule is linked already."""
    rule = loop.rule
    setting_of(rule)  # A bad `splittable` is an error even where it has no effect.
    if is_frozen:
        return loop.plain_kernels()
    key = id(rule.key), getattr(rule, "form", None)
    kernels, _ = _KERNELS.get(key, lambda: (loop.plain_kernels(), rule.key))
    return loop.plain_kernels() if kernels.code.is_pinned else kernels


def _run(
    scan: GroupScan, loop: Folder | Scanner, arrays: list[Array], operands: Any, width: int | None
) -> Array:
    kernels, stop = _kernels_of(loop, scan.groups.length is not None), ChunkStop.of_this_task()
    settings = Settings(stop.address if scan.groups.length else 0, start=scan.groups.start)
    if (states := scan.run(kernels, loop.params(settings), arrays, operands, width)) is not None:
        return states
    if settings.stop:
        stop.raise_if_set()
    # Threads may fail in any order, so one more run finds the first failure and its arguments.
    failure = np.zeros(2 * kernels.state_size, INT64)
    params = loop.params(settings._replace(failure=failure.ctypes.data))
    scan._replace(split=Split(1)).run(kernels, params, arrays, operands, width)
    loop.raise_failure(failure)
