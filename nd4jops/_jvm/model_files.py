"""Telling what kind of model a file holds, and loading it into a JVM."""

import textwrap
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nd4jops._errors import (
    FileFormatError,
    InvalidValueError,
    JvmCrashError,
    JvmError,
    UnsupportedError,
)
from nd4jops._jvm.compiler import is_sound_zip
from nd4jops._jvm.session import Session

KINDS = "a SameDiff .fb file or a DL4J model zip"
_NORMALIZER_ENTRY = "normalizer.bin"
_LONGEST_CAUSE = 500
_KERAS = "a Keras model. Import it with DL4J's KerasModelImport, and save it with ModelSerializer"
_OTHER_KINDS = {
    ".onnx": "an ONNX model, which ND4J's importer gets wrong. Run it with ONNX Runtime",
    ".pb": "a TensorFlow graph. Import it into SameDiff, and save that as a .fb file",
    ".h5": _KERAS,
    ".hdf5": _KERAS,
    ".keras": _KERAS,
}


@dataclass(frozen=True)
class NormalizerFile:
    path: Path
    #: If it lies in a zip.
    entry: str = ""

    def __str__(self) -> str:
        return f"{self.entry} in {self.path}" if self.entry else str(self.path)


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.path, self._absolute = path, str(path.absolute())
        entries = _entries(path)
        self.is_dl4j = entries is not None
        if entries is not None and not {"configuration.json", "coefficients.bin"} <= set(entries):
            raise self._refusal(f"is a zip with no DL4J network in it. Pass {KINDS}.")
        has_one = _NORMALIZER_ENTRY in (entries or ())
        self.normalizer = NormalizerFile(path.absolute(), _NORMALIZER_ENTRY) if has_one else None

    def load(self, session: Session) -> Any:
        if self.is_dl4j:
            session.add_dl4j()
        loader = "nd4jops.dl4j.Network" if self.is_dl4j else "nd4jops.modern.SameDiffModel"
        try:
            return session.call("loadModel", loader, self._absolute)
        except JvmCrashError:
            raise
        except JvmError as error:
            cause = textwrap.shorten(str(error), _LONGEST_CAUSE)
            if self.is_dl4j and is_sound_zip(self.path):
                raise UnsupportedError(
                    f"{self.path} is a whole zip, but DL4J {session.version} cannot load it "
                    f"({cause}). Connect to the version that saved it."
                ) from None
            raise self._refusal(f"is damaged, or is not {KINDS} ({cause}).") from None

    def _refusal(self, reason: str) -> FileFormatError:
        other = _OTHER_KINDS.get(self.path.suffix.lower())
        return FileFormatError(f"{self.path} " + (f"is {other}." if other else reason))


def normalizer_at(path: Path) -> NormalizerFile:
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
            return archive.namelist()
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except zipfile.BadZipFile as error:
        raise FileFormatError(f"{path} is a damaged zip ({error}). Copy it again.") from error
