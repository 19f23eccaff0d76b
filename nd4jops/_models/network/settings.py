"""One object of a configuration.json, read alike in every dialect from DL4J 0.4 on."""

import math
import re
import reprlib
from collections.abc import Mapping
from typing import Any

from nd4jops._errors import FileFormatError, UnsupportedError

#: Java's arrays end here.
LONGEST = 2**31 - 1
_OWN_CLASS = re.compile(
    r"org\.(deeplearning4j\.(nn\.conf|nn\.modelimport|preprocessors)|nd4j\.linalg\.activations)\."
)
#: What steers only training or the choice of a GPU kernel, in any version.
_IDLE = re.compile(
    "@class|layername|pretrain|constraints|dist|decay|minibatch|rho|rmsdecay|epsilon|l[12](bias)?"
    "|biasl[12]|.*init(fn)?(recurrent)?|distrecurrent|.*updater|.*learningrate(schedule)?|adam.*"
    "|momentum.*|gradientnormalization.*|regularization.*|i?dropout|weightnoise|cudnn.*"
    "|helperallowfallback|lossfn|(custom)?lossfunction|legacybatchscaledl2|defaultvalueoverridd?en"
    "|timedistributedformat|pretrainiterations"
)


class Settings:
    """An object's type and fields. It notes what is read, so that no option is passed over."""

    def __init__(self, value: Any, around: Mapping[str, Any] | None = None) -> None:
        if isinstance(value, dict) and isinstance(name := value.get("@class"), str):
            # A class of the user's own keeps its package.
            self.type = name.rpartition(".")[2] if _OWN_CLASS.match(name) else name
        elif isinstance(value, dict) and len(value) == 1:
            # Before 1.0 the type was the one key of an object around the fields.
            ((self.type, value),) = value.items()
        else:
            value = None
        if not isinstance(value, dict):
            raise FileFormatError("it has an object with no type")
        # Jackson's spelling of nIn and its like has changed.
        self._fields = {key.lower(): field for key, field in value.items()}
        self._unread = {key.lower(): key for key, field in value.items() if field is not None}
        #: The fields of the NeuralNetConfiguration that holds the layer.
        self.around = around or {}

    def has(self, key: str) -> bool:
        return self._fields.get(key.lower()) is not None

    def raw(self, key: str, default: Any = None) -> Any:
        self._unread.pop(key.lower(), None)
        value = self._fields.get(key.lower())
        return default if value is None else value

    def ignore(self, *keys: str) -> None:
        """Fields that DL4J stores, but does not use for this object's output."""
        for key in keys:
            self.raw(key)

    def require_all_read(self) -> None:
        for key, spelled in self._unread.items():
            if not _IDLE.fullmatch(key):
                raise UnsupportedError(f"the option {reprlib.repr(spelled)} is not known")

    def child(self, key: str) -> "Settings":
        if not self.has(key):
            raise self.wrong(key, "an object")
        return Settings(self.raw(key), self.around)

    def children(self, key: str) -> list["Settings"]:
        if not isinstance(values := self.raw(key), list):
            raise self.wrong(key, "a list")
        return [Settings(value) for value in values]

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.raw(key, default), bool):
            raise self.wrong(key, "true or false")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = self.raw(key, default)
        if type(value) not in (int, float) or not abs(value) < 1e308 or math.isnan(value):
            raise self.wrong(key, "a number")
        return float(value)

    def size(
        self, key: str, default: int | None = None, least: int = 1, most: int = LONGEST
    ) -> int:
        value = self.raw(key, default)
        if type(value) is not int or not least <= value <= most:
            raise self.wrong(key, f"a whole number from {least} to {most:,}")
        return value

    def sizes(
        self, key: str, count: int | None = None, default: int | None = None, least: int = 1,
        most: int = LONGEST,
    ) -> tuple[int, ...]:  # fmt: skip
        """The first `count` of a list. One number stands for all of them."""
        values = self.raw(key, default)
        if count and not isinstance(values, list):
            values = [values] * count
        if not (
            isinstance(values, list)
            and (count or 1) <= len(values) <= 32
            and all(type(value) is int and least <= value <= most for value in values[:count])
        ):
            raise self.wrong(key, f"{count or 'some'} whole numbers from {least} to {most:,}")
        return tuple(values[:count])

    def text(self, key: str) -> str | None:
        if not isinstance(value := self.raw(key), str | None):
            raise self.wrong(key, "text")
        return value

    def choice(self, key: str, *known: str) -> str:
        """The first is the default."""
        value = self.text(key) or known[0]
        if value not in known:
            raise UnsupportedError(f"the {key} {reprlib.repr(value)} is not known")
        return value

    def wrong(self, key: str, wanted: str) -> FileFormatError:
        value = self._fields.get(key.lower())
        found = "is missing" if value is None else f"is {reprlib.repr(value)}"
        return FileFormatError(f"{key} {found}, where DL4J writes {wanted}")
