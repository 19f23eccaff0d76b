"""Whether a user's rule may be split: the quick law check, its memory and its one warning."""

import dataclasses
import functools
import math
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, warn
from nd4jops._user import index_laws, scan_laws
from nd4jops._user.guards import COURTESY_CHECKS
from nd4jops._user.recent import Recent
from nd4jops._user.report import Report
from nd4jops._user.scan_rule import ScanRule
from nd4jops._user.user_rule import UserRule
from nd4jops._user.values import freeze

# The sample is this many runs of this many neighbours.
_RUNS, _RUN_LENGTH = 6, 4

_REPORTS: Recent[Report] = Recent(1024)
_SEEN: Recent[set[Hashable]] = Recent(256)
_WARNED: weakref.WeakSet[Any] = weakref.WeakSet()


def may_split(rule: UserRule | ScanRule, *data: Any, is_needed: bool = True) -> bool:
    """Check the rule on probes and on a sample of `data`, its inputs; warn once if it fails.

    Where the answer `is_needed`, it depends on the rule and the data alone, never on past calls.
    """
    setting = rule.splittable
    if setting is not None:
        if not isinstance(setting, bool | np.bool_):
            raise InvalidTypeError(f"{rule.name}.splittable is {setting!r}. Set True or False.")
        return bool(setting) and is_needed
    data = tuple(array for array in data if array is not None)
    laws: Any = index_laws if isinstance(rule, UserRule) else scan_laws
    fields = freeze((*rule.program.fields, rule.start)) if isinstance(rule, UserRule) else None
    seen = _SEEN.get(rule.code_key, set)
    is_courtesy = fields not in seen and len(seen) < COURTESY_CHECKS
    if not (is_needed or is_courtesy or fields in seen):
        return False
    report = _REPORTS.get((rule.code_key, fields), lambda: laws.check_probes(rule))
    if is_courtesy:
        seen.add(fields)
    if report.ok and (is_needed or is_courtesy) and data and data[0].size:
        report = laws.check_sample(rule, _sample(rule, data))
    if not report.ok:
        # A subclass that adds nothing shares its parent's report.
        _warn_once(rule, dataclasses.replace(report, name=rule.name))
    return report.ok and is_needed


def _sample(rule: UserRule | ScanRule, data: Sequence[Array]) -> list[Array]:
    core = rule.core_shapes[0] if isinstance(rule, ScanRule) else ()
    shape = data[0].shape[: data[0].ndim - len(core)]
    if not shape:
        return [array[None, None] for array in data]
    places = _places(shape)
    return [array[places] for array in data]


@functools.lru_cache(maxsize=64)
def _places(shape: tuple[int, ...]) -> tuple[Array, ...]:
    size = math.prod(shape)
    length = min(_RUN_LENGTH, size)
    starts = np.arange(_RUNS) * (size - length) // (_RUNS - 1)
    return np.unravel_index(starts[:, None] + np.arange(length), shape)


def _warn_once(rule: UserRule | ScanRule, report: Report) -> None:
    try:
        if rule.author in _WARNED:
            return
        _WARNED.add(rule.author)
    except TypeError:  # It cannot be remembered, as with a ufunc; Python's own filter still can.
        pass
    owner = "class" if isinstance(rule.author, type) else "function"
    warn(
        f"{report}. Each slice therefore runs in one compiled loop, which gives the right answer "
        f"on one core. Set splittable = False on the {owner} to accept that."
    )
