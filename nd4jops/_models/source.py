"""Telling what kind of model a file holds, and which normalizer goes with it."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError
from nd4jops._models import network
from nd4jops._models.normalizer import Normalizer, NormalizerFile

PathLike: TypeAlias = str | os.PathLike[str]
#: A file, the zip's own, or none.
NormalizerChoice: TypeAlias = PathLike | Literal[False] | None

KINDS = "a SameDiff .fb file or a DL4J model zip"
_NORMALIZER_ENTRY = "normalizer.bin"
_KERAS = "a Keras model. Import it with DL4J's KerasModelImport, and save it with ModelSerializer"
_OTHER_KINDS = {
    ".onnx": "an ONNX model, which ND4J's importer gets wrong. Run it with ONNX Runtime",
    ".pb": "a TensorFlow graph. Import it into SameDiff, and save that as a .fb file",
    ".h5": _KERAS,
    ".hdf5": _KERAS,
    ".keras": _KERAS,
}


@dataclass(frozen=True)
class Source:
    """A model's files, as they were when it was loaded."""

    path: Path
    #: None if the file is no zip, and so may be a SameDiff graph.
    network: network.Network | None
    normalizer: Normalizer | None
    saved_by: str | None
    #: The keywords of `load_model` that were given.
    options: dict[str, str | bool]


def read(path: PathLike, normalizer: NormalizerChoice, saved_by: str | None) -> Source:
    if not isinstance(path, str | os.PathLike):
        raise InvalidTypeError(f"path is {path!r}. Pass the path of a model file.")
    if not (normalizer is False or isinstance(normalizer, str | os.PathLike | None)):
        raise InvalidTypeError(f"normalizer is {normalizer!r}. Pass its file's path, or False.")
    if not isinstance(saved_by, str | None):
        raise InvalidTypeError(f'saved_by is {saved_by!r}. Pass a version, as in "1.0.0-beta7".')
    path = Path(path)
    entries = _entries(path)
    if entries is not None and not {"configuration.json", "coefficients.bin"} <= set(entries):
        raise refusal(path, f"is a zip with no DL4J network in it. Pass {KINDS}.")
    options: dict[str, str | bool] = {} if saved_by is None else {"saved_by": saved_by}
    file = None
    if normalizer is False:
        options["normalizer"] = False
    elif normalizer is not None:
        options["normalizer"], file = os.fspath(normalizer), _normalizer_at(Path(normalizer))
    elif _NORMALIZER_ENTRY in (entries or ()):
        file = NormalizerFile(path.absolute(), _NORMALIZER_ENTRY)
    described = None if entries is None else network.read(path)
    scaling = Normalizer(file) if file else None
    if scaling and described:
        scaling.settle_constants(lambda: described.divides_constants_by_one(saved_by))
    return Source(path, described, scaling, saved_by, options)


def refusal(path: Path, reason: str) -> FileFormatError:
    other = _OTHER_KINDS.get(path.suffix.lower())
    return FileFormatError(f"{path} " + (f"is {other}." if other else reason))


def _normalizer_at(path: Path) -> NormalizerFile:
    """A file of NormalizerSerializer's, or a model zip that holds one."""
    entries = _entries(path)
    if entries is not None and _NORMALIZER_ENTRY not in entries:
        raise FileFormatError(
            f"{path} is a zip with no {_NORMALIZER_ENTRY}. Pass the file that DL4J's "
            "NormalizerSerializer wrote."
        )
    return NormalizerFile(path.absolute(), "" if entries is None else _NORMALIZER_ENTRY)


def _entries(path: Path) -> list[str] | None:
    """None if it is no zip."""
    try:
        with path.open("rb") as stream:
            if stream.read(4) != b"PK\x03\x04":
                return None
        with zipfile.ZipFile(path) as archive:
            # A spoilt name, or a length that swallows the next entry, would hide the normalizer.
            for entry in archive.infolist():
                archive.open(entry).close()  # It compares the two copies of the name.
                if b"PK\x01\x02" in entry.comment:
                    raise zipfile.BadZipFile("its directory is garbled")
            return archive.namelist()
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise FileFormatError(f"{path} is a damaged zip ({error}). Copy it again.") from error
