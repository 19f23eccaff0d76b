"""What a user has said about splitting, and the one warning for code that would not split."""

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._errors import InvalidTypeError, warn
from nd4jops._user.recent import Recent
from nd4jops._user.report import Report
from nd4jops._user.scan_rule import ScanRule
from nd4jops._user.user_rule import UserRule
from nd4jops._user.values import freeze

#: A shorter slice loses nothing by running on one core.
SHORTEST_COSTLY = 1 << 15

_REPORTS: Recent[Report] = Recent(256)
_WARNED: weakref.WeakSet[Any] = weakref.WeakSet()


def setting_of(rule: UserRule | ScanRule) -> bool | None:
    """True to split on trust, False never to split, and None to split and verify."""
    if (setting := rule.splittable) is None:
        return None
    if not isinstance(setting, bool | np.bool_):
        raise InvalidTypeError(f"{rule.name}.splittable is {setting!r}. Set True or False.")
    return bool(setting)


def warn_of_misses(
    rule: UserRule | ScanRule, were_costly: bool, say: Callable[[str], None] = warn
) -> None:
    """After a run in which merges were wrong. If they cost little, they must have a plain cause."""
    from nd4jops._user import index_laws, scan_laws

    if rule.splittable is not None or rule.author in _WARNED:
        return
    laws: Any = index_laws if isinstance(rule, UserRule) else scan_laws
    report = _REPORTS.get(
        (rule.code_key, freeze(tuple(rule.fields))), lambda: laws.check_probes(rule)
    )
    if report.ok and not were_costly:
        return
    if type(rule.author).__weakrefoffset__:
        _WARNED.add(rule.author)  # For a ufunc, or on a worker, Python's filter remembers.
    # A subclass that adds nothing shares its parent's report.
    reason = report.reason or "depends on the split for this data"
    say(
        f"{dataclasses.replace(report, name=rule.name, reason=reason)}. Each slice therefore runs "
        "in one compiled loop, which gives the right answer on one core. Set splittable = False "
        "on its class or function to accept that."
    )
