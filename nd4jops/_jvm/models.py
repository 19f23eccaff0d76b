"""Opening SameDiff and DL4J files, and checking what is fed to them."""

import difflib
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import (
    FileFormatError,
    InvalidTypeError,
    InvalidValueError,
    JvmCrashError,
    JvmError,
    warn,
)
from nd4jops._jvm import wire
from nd4jops._jvm.graph import Graph, Placeholder
from nd4jops._jvm.link import Link
from nd4jops._jvm.resident import Resident
from nd4jops._jvm.session import Session

_KINDS = "a SameDiff .fb file or a DL4J model zip"


class LoadedModel:
    def __init__(self, link: Link, path: Path) -> None:
        self._link = link
        session = link.require_modern("SameDiff or DL4J models")
        is_dl4j, absolute = _is_dl4j(path), str(path.absolute())

        def load(session: Session) -> Any:
            if is_dl4j:
                session.add_dl4j()
            loader = "nd4jops.dl4j.Network" if is_dl4j else "nd4jops.modern.SameDiffModel"
            try:
                return session.call("loadModel", loader, absolute)
            except JvmError as error:
                if isinstance(error, JvmCrashError):
                    raise
                raise FileFormatError(f"{path} is damaged, or is not {_KINDS} ({error}).") from None

        self._resident = Resident(load)
        self.graph = Graph(self._resident.reply(session)["graph"])
        if not self.graph.outputs:
            raise FileFormatError(f"{path} holds no ops. Pass {_KINDS}.")

    def run(self, feeds: Mapping[str, Any], outputs: Sequence[str]) -> dict[str, Array]:
        """The feeds are NumPy or Java arrays."""
        graph, outputs = self.graph, list(dict.fromkeys(outputs))
        _require_known(outputs, graph.names, "output", graph.outputs)
        _require_known(feeds, graph.placeholders, "input", graph.inputs)
        needed = graph.needed_for(outputs)
        if missing := [name for name in needed if name not in feeds]:
            raise InvalidValueError(
                f"computing {_listing(outputs)} needs the input {_listing(missing)}. Pass it, or "
                "ask for other outputs."
            )
        session = self._link.session()
        arrays = [_fit(session, name, feeds[name], graph.placeholders[name]) for name in needed]
        if not outputs:
            return {}
        results = session.compute("model", self._resident.handle(session), needed, arrays, outputs)
        return dict(zip(outputs, results, strict=True))


def _is_dl4j(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            if stream.read(4) != b"PK\x03\x04":
                return False
        with zipfile.ZipFile(path) as archive:
            entries = archive.namelist()
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except zipfile.BadZipFile as error:
        raise FileFormatError(f"{path} is a damaged zip ({error}). Copy it again.") from error
    if not {"configuration.json", "coefficients.bin"} <= set(entries):
        raise FileFormatError(f"{path} is a zip with no DL4J network in it. Pass {_KINDS}.")
    if "normalizer.bin" in entries:
        warn(f"{path} holds a normalizer, which, as in DL4J, is not applied. Normalize the inputs.")
    return True


def _listing(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _require_known(
    names: Collection[str], known: Collection[str], role: str, usual: Sequence[str]
) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, n=1)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            raise InvalidValueError(
                f"the model has no {role} {name!r}. {hint}Its {role}s are {_listing(usual)}."
            )


def _fit(session: Session, name: str, x: Any, placeholder: Placeholder) -> Any:
    """ND4J would take another type silently, and fail on another shape with no message."""
    if not isinstance(x, np.ndarray):
        type_name, shape = session.describe(x)
        if placeholder.type in (None, type_name):
            _require_shape(name, shape, placeholder)
            return x
        x = session.to_numpy(x)
    _require_shape(name, x.shape, placeholder)
    return wire.holdable(x if placeholder.type is None else _cast(name, x, placeholder.type))


def _require_shape(name: str, shape: tuple[int, ...], placeholder: Placeholder) -> None:
    wanted = placeholder.shape
    if wanted is not None and (
        len(shape) != len(wanted)
        or any(extent not in (None, given) for extent, given in zip(wanted, shape, strict=True))
    ):
        raise InvalidValueError(
            f"the input {name!r} has shape {shape}, but the model takes {placeholder.shape_text}."
        )


def _cast(name: str, x: Array, type_name: str) -> Array:
    dtype = wire.dtype_named(type_name)
    given, wanted = (_dtypes.kind(each).replace("u", "i") for each in (x.dtype, dtype))
    if given != wanted:
        raise InvalidTypeError(
            f"the input {name!r} is {x.dtype}, but the model takes {dtype}. If that is meant, "
            f'convert it with .astype("{dtype}").'
        )
    if x.dtype == dtype:
        return x
    cast = _dtypes.round_once(x, dtype)
    is_lost = (cast != x) if wanted == "i" else np.isinf(cast) & np.isfinite(x)
    if is_lost.any():
        raise InvalidValueError(
            f"the input {name!r} holds {x[is_lost].flat[0]}, which the model's {dtype} cannot."
        )
    return cast
