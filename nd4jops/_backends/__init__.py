"""The table of back ends, and the choice among them."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any, cast

from nd4jops._backends.base import Backend
from nd4jops._backends.grouping import Grouping
from nd4jops._errors import InvalidTypeError, InvalidValueError

# Each module has `backend(detail)`. The detail is what follows the colon in a name such as
# "jvm:0.9.1", a connection, or the library that an array belongs to. For a device's, it also says
# whether the native kernels may run.
_BY_NAME = {"native": "native", "reference": "reference", "jvm": "jvm"}
_BY_LIBRARY = {"dask": "dask", "torch": "device", "jax": "device", "cupy": "device"}
_LIBRARY_ALIASES = {"jaxlib": "jax"}


def choose(backend: Any, *inputs: Any) -> Backend:
    """The back end that the caller named, or else the one that the inputs belong to."""
    is_portable = isinstance(backend, str) and backend == "device"
    if backend is None or is_portable:
        libraries = {library_of(type(data)) for data in inputs} - {None}
        if is_portable and not libraries - {"dask"}:
            raise InvalidTypeError(
                'backend="device" runs the operations of PyTorch, JAX or CuPy, and no input is '
                "an array of theirs. Pass one, or leave backend=None."
            )
        if not libraries:
            return _load("native", None)
        if len(libraries) > 1:
            raise InvalidTypeError(
                f"the inputs mix arrays of {' and '.join(sorted(map(str, libraries)))}. "
                "Convert them to one library, or name a back end."
            )
        library = str(libraries.pop())
        module = _BY_LIBRARY[library]
        return _load(module, (library, not is_portable) if module == "device" else library)
    if type(backend) is Grouping:
        chosen = choose(backend.backend, *inputs, backend.codes.values)
        return cast(Backend, Grouping(chosen, backend.codes, backend.count, backend.order))
    if isinstance(backend, Backend):
        return backend
    if isinstance(backend, str):
        name, colon, detail = backend.partition(":")
        if name in _BY_NAME and (name == "jvm" or not colon):
            return _load(_BY_NAME[name], detail if colon else None)
    elif hasattr(type(backend), "exec_op"):
        return _load.__wrapped__("jvm", backend)
    error = InvalidValueError if isinstance(backend, str) else InvalidTypeError
    raise error(
        f'backend={backend!r} is unknown. Pass "native", "reference", "device", "jvm", a version '
        'such as "jvm:0.9.1", or a connection from nd4jops.jvm.connect().'
    )


def is_compiling() -> bool:
    """Whether `torch.compile` is reading the caller. It cannot follow calls into NumPy or JAX."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


@functools.lru_cache(maxsize=256)
def _library_of_type(array_type: type) -> str | None:
    """The library whose own back end runs arrays of this type, told without importing it."""
    for ancestor in array_type.__mro__:
        package = ancestor.__module__.partition(".")[0]
        package = _LIBRARY_ALIASES.get(package, package)
        if package in _BY_LIBRARY:
            return package
    return None


library_of: Callable[[type], str | None] = _library_of_type


@functools.cache
def _load(module: str, detail: Any) -> Backend:
    backend: Backend = importlib.import_module(f"{__name__}.{module}").backend(detail)
    return backend
