"""DL4J's releases."""

from nd4jops._errors import InvalidValueError

_OLDER = (
    *("0.4.0", "0.5.0", "0.6.0", "0.7.0", "0.7.1", "0.7.2", "0.8.0", "0.9.0", "0.9.1"),
    *("1.0.0-alpha", "1.0.0-beta", *(f"1.0.0-beta{n}" for n in range(2, 8))),
)
_NEWER = "1.0.0-M1", "1.0.0-M1.1", "1.0.0-M2", "1.0.0-M2.1"


def is_older(version: object) -> bool:
    """Whether it came before 1.0.0-M1, which gave some saved bytes another meaning."""
    if version not in _OLDER + _NEWER:
        raise InvalidValueError(
            f"saved_by is {version!r}, which is no DL4J release that is known. Choose from "
            f"{', '.join(_OLDER + _NEWER)}."
        )
    return version in _OLDER
