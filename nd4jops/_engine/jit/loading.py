"""The kernels of one user's op or function: from the kernel cache, or else compiled."""

import functools
import hashlib
import importlib.util
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._engine.jit.settings import SYMBOLS
from nd4jops._engine.runtime import cache
from nd4jops._engine.runtime.archive import PACKAGE, digest_of
from nd4jops._engine.runtime.bridge import INTERPRETER
from nd4jops._engine.runtime.kernels import Kernel, Recipe, compile_with, load, loading
from nd4jops._errors import CompileError, InvalidTypeError
from nd4jops._user.linking.spelling import spell
from nd4jops._user.linking.values import freeze, hollow
from nd4jops._user.recent import Recent
from nd4jops._user.rules.scan_rule import ScanRule
from nd4jops._user.rules.user_rule import UserRule

_CODE: "Recent[UserCode]" = Recent(128)


def code_of(rule: UserRule | ScanRule) -> "UserCode":
    code = _CODE.get(rule.code_key, lambda: UserCode(rule, rule.code_key))
    if slots := code.slots_to_pin:
        key = rule.code_key, freeze(tuple(rule.fields[slot] for slot in slots))
        return _CODE.get(key, lambda: UserCode(rule, key, slots))
    return code


class UserCode:
    """Its machine code is freed with it. It keeps none of the user's objects alive."""

    def __init__(self, rule: UserRule | ScanRule, key: Hashable, pin: Sequence[int] = ()) -> None:
        _declare_symbols()
        if isinstance(rule, UserRule):
            rule.refuse_truth_values()
        self._rule, self._key = rule.frozen(keep=hollow, pin=pin), key
        self._kernels: dict[tuple[Any, ...], Kernel] = {}
        self._stubs: dict[str, Any] = {}
        self.is_pinned = bool(pin)
        #: The captured fields that must be constants, as when one indexes a tuple of mixed types.
        self.slots_to_pin = self._try_unpinned(rule) if rule.program.outer_slots and not pin else []

    def address(self, template: Recipe, stub: str, is_trusted: bool) -> int:
        """Of the kernel that is made of a template and one of `stubs.py`."""
        if (kernel := self._kernels.get(request := (template, stub, is_trusted))) is None:
            path = self._path(request)
            if not (code := path and cache.read(path)):
                made, text = self._stub(stub), _template(template)
                code = compile_with("jit.linker", lambda it: it.link(text, made, is_trusted))
                if path and made.is_portable:
                    cache.write(path, code)
            kernel = self._kernels.setdefault(request, _load(code))
        return kernel.address

    def _try_unpinned(self, rule: UserRule | ScanRule) -> list[int]:
        path = self._path("slots to pin")
        if path and (stored := cache.read(path)) is not None:
            return list(map(int, stored.split()))
        try:
            slots: list[int] = compile_with("jit.stubs", lambda it: it.slots_to_pin(rule))
            if not slots:
                self._stub("main")
            if isinstance(rule, UserRule) and rule.linked.combine is not None:
                self._stub("merge")
        except (CompileError, InvalidTypeError):
            slots = rule.program.outer_slots
        if path:
            cache.write(path, " ".join(map(str, slots)).encode())
        return slots

    def _stub(self, name: str) -> Any:
        if name not in self._stubs:
            made = compile_with("jit.stubs", lambda it: it.build(self._rule, name))
            self._stubs.setdefault(name, made)
        return self._stubs[name]

    def _path(self, request: Hashable) -> Path | None:
        try:
            return _path((self._key, request))
        except LookupError:  # It uses another library, which might have changed by the next time.
            return None


def _path(key: Hashable) -> Path:
    with loading:
        return cache.path_of(hashlib.sha256(spell((_versions(), key)).encode()).hexdigest()[:40])


@functools.cache
def _versions() -> tuple[str, ...]:
    sources = [*PACKAGE.glob("_user/**/*.py"), *PACKAGE.glob("_engine/jit/*.py")]
    # Importing Numba to ask for its version would take longer than all the rest.
    if (numba := importlib.util.find_spec("numba")) and numba.origin:
        sources += Path(numba.origin).parent.glob("_version.py")
    return sys.version, np.__version__, digest_of(sources)


def _template(recipe: Recipe) -> str:
    if (text := cache.read(path := _path(recipe))) is None:
        text = compile_with("jit.linker", lambda it: it.template(recipe)).encode()
        cache.write(path, text)
    return text.decode()


def _load(code: bytes) -> Kernel:
    """The first byte says whether the object file calls Numba's run-time library."""
    if code[0]:
        compile_with("jit.linker", lambda it: it.load_numbas_library())
    return load(code[1:])


@functools.cache
def _declare_symbols() -> None:
    """Numba may load a part of the code while compiling it, and LLVM aborts on a missing name."""
    with loading:
        from llvmlite import binding as llvm

        for name, symbol in SYMBOLS.items():
            llvm.add_symbol(symbol, getattr(INTERPRETER, name))
