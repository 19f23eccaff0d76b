"""What a user has said about splitting."""

import numpy as np

from nd4jops._errors import InvalidTypeError
from nd4jops._user.rules.scan_rule import ScanRule
from nd4jops._user.rules.user_rule import UserRule


def setting_of(rule: UserRule | ScanRule) -> bool | None:
    """True to split on trust, False never to split, and None to split and verify."""
    if (setting := rule.splittable) is None:
        return None
    if not isinstance(setting, bool | np.bool_):
        raise InvalidTypeError(f"{rule.name}.splittable is {setting!r}. Set True or False.")
    return bool(setting)
