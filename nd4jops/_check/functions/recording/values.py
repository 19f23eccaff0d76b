"""Arguments and answers as JSON, with the elements of their arrays in one run of bytes.

Reading builds only the types that are named here, so a recording cannot run code.
"""

import hashlib
import io
import math
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError

_ALIGNMENT = 16
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Encoder:
    """Equal values get equal JSON, since an array that comes again is stored once."""

    def __init__(self, recording: Path) -> None:
        self._recording = recording
        self.data = bytearray()
        self._offsets: dict[bytes, int] = {}
        self._checksums: dict[Path, str | None] = {}

    def changed_path(self) -> Path | None:
        """One that is not as it was when it was first encoded."""
        known = self._checksums.items()
        return next((path for path, was in known if _checksum(path, self._recording) != was), None)

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is complex:
            return {"complex": repr(value)}
        if kind is list:
            return [self.encode(one) for one in value]
        if kind in _COLLECTIONS.values():
            items = value if kind is tuple else sorted(value, key=repr)
            return {kind.__name__: self.encode(list(items))}
        if kind is dict:
            return {"dict": [self.encode(list(item)) for item in value.items()]}
        if kind is bytes:
            return {"bytes": self._array(np.frombuffer(value, np.uint8))}
        if kind in (np.ndarray, np.memmap) and value.dtype.kind in "OT":
            items = self.encode(value.reshape(-1).tolist())
            return {"objects": [value.dtype.kind, value.shape, items]}
        if kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            return {"scalar" if isinstance(value, np.generic) else "array": self._array(value)}
        if isinstance(value, os.PathLike):
            if (path := Path(value)) not in self._checksums:
                self._checksums[path] = _checksum(path, self._recording)
            return {"path": [self._relative(path), self._checksums[path]]}
        return self._table(value)

    def _array(self, value: Any) -> list[Any]:
        array = np.asarray(value, order="C")
        if _dtypes.kind(array.dtype) not in "biufcmMSU":
            raise _refusal(f"array of {array.dtype}")
        content = array.reshape(-1).view(np.uint8).data
        digest = hashlib.sha256(content).digest()
        if digest not in self._offsets:
            self.data += bytes(-len(self.data) % _ALIGNMENT)
            self._offsets[digest] = len(self.data)
            self.data += content
        dtype = "bfloat16" if _dtypes.is_bfloat16(array.dtype) else array.dtype.str
        return [dtype, array.shape, self._offsets[digest]]

    def _relative(self, path: os.PathLike[str]) -> str:
        try:
            return Path(os.path.relpath(path, self._recording.parent)).as_posix()
        except ValueError:
            raise InvalidValueError(
                f"{path} is on another drive than {self._recording}. Record to that drive."
            ) from None

    def _table(self, value: Any) -> Any:
        library, name = type(value).__module__.partition(".")[0], type(value).__name__
        if (library, name) == ("polars", "DataFrame"):
            return {"polars": self.encode(value.write_ipc_stream(None).getvalue())}
        if (library, name) == ("pyarrow", "Table"):
            with sys.modules["pyarrow"].ipc.new_stream(sink := io.BytesIO(), value.schema) as file:
                file.write_table(value)
            return {"pyarrow": self.encode(sink.getvalue())}
        if library != "pandas" or name not in ("DataFrame", "Series"):
            raise _refusal(name)
        encoded: dict[str, Any]
        if name == "Series":
            encoded = {"series": [self._column(value.index), self._column(value)]}
        else:
            columns = [self._column(column) for _, column in value.items()]
            encoded = {"frame": [self._column(value.index), self._column(value.columns), columns]}
        try:
            again = Decoder(self._recording, self.data).decode(encoded)
            is_whole = value.equals(again) and value.index.nlevels == again.index.nlevels
        except (TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise _refusal(f"{name} with such columns")
        return encoded

    def _column(self, column: Any) -> dict[str, Any]:
        """A pandas Series or Index."""
        encoded = {"name": self.encode(column.name)}
        if isinstance(column.dtype, np.dtype):
            return encoded | {"values": self.encode(column.to_numpy())}
        if str(column.dtype) == "category":
            values = column.array
            return encoded | {
                "values": self.encode(values.codes),
                "categories": self._column(values.categories),
                "ordered": values.ordered,
            }
        present = zip(column.tolist(), column.isna().tolist(), strict=True)
        items = [
            None if no else v if type(v) in (bool, int, float) else str(v) for v, no in present
        ]
        return encoded | {"values": self.encode(items), "dtype": str(column.dtype)}


class Decoder:
    """Its arrays are views of `data`."""

    def __init__(self, recording: Path, data: Any) -> None:
        self._recording, self._data = recording, data
        self._checksums: dict[Path, str | None] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(one) for one in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "float":
                return float(content)
            case "complex":
                return complex(content)
            case "dict":
                return dict(self.decode(content))
            case "array":
                return self._array(*content)
            case "scalar":
                return self._array(*content)[()]
            case "bytes":
                return self._array(*content).tobytes()
            case "objects":
                dtype, shape, items = content
                array = np.fromiter(self.decode(items), object, len(items)).reshape(shape)
                return array.astype("T") if dtype == "T" else array
            case "path":
                return self._path(*content)
            case "frame" | "series" | "polars" | "pyarrow":
                return self._table(kind, content)
        return _COLLECTIONS[kind](self.decode(content))

    def _array(self, name: str, shape: list[int], offset: int) -> Array:
        dtype = _dtypes.bfloat16() if name == "bfloat16" else np.dtype(name)
        if _dtypes.kind(dtype) not in "biufcmMSU" or min(shape, default=0) < 0:
            raise ValueError(f"an array is of {dtype} and shape {shape}")
        return np.frombuffer(self._data, dtype, math.prod(shape), offset).reshape(shape)

    def _path(self, relative: str, checksum: str | None) -> Path:
        path = Path(os.path.normpath(self._recording.parent / relative))
        if path not in self._checksums:
            self._checksums[path] = _checksum(path, self._recording)
        if (found := self._checksums[path]) != checksum:
            what = "is missing" if found is None else "has changed" if checksum else "has appeared"
            raise InvalidValueError(
                f"{path} {what} since {self._recording} was recorded, so the answers may not hold "
                "for it. Restore it, byte for byte. Paths start from the recording's folder."
            )
        return path

    def _table(self, kind: str, content: Any) -> Any:
        library = "pandas" if kind in ("frame", "series") else kind
        try:
            module = __import__(library)
        except ImportError:
            raise InvalidValueError(
                f"{self._recording} holds a table of {library}'s. Install {library}."
            ) from None
        if kind == "polars":
            return module.read_ipc_stream(io.BytesIO(self.decode(content)))
        if kind == "pyarrow":
            table = module.ipc.open_stream(self.decode(content)).read_all()
            table.validate(full=True)
            return table
        index = module.Index(self._column(module, content[0]))
        if kind == "series":
            return self._column(module, content[1]).set_axis(index)
        columns = dict(enumerate(self._column(module, one) for one in content[2]))
        frame = module.DataFrame(columns, index=range(len(index))).set_axis(index)
        return frame.set_axis(module.Index(self._column(module, content[1])), axis=1)

    def _column(self, pandas: Any, column: dict[str, Any]) -> Any:
        values = self.decode(column["values"])
        if "categories" in column:
            categories = self._column(pandas, column["categories"])
            values = pandas.Categorical.from_codes(values, categories, column["ordered"])
        dtype = column.get("dtype") or values.dtype
        return pandas.Series(values, dtype=dtype, name=self.decode(column["name"]), copy=True)


def _checksum(path: Path, recording: Path) -> str | None:
    """SHA-256 of a file, or of a list of a folder's files with theirs. None if it is neither."""
    try:
        if path.is_dir():
            itself = recording.resolve()
            others = (one for one in path.rglob("*") if one.is_file() and one.resolve() != itself)
            files = {one.relative_to(path).as_posix(): one for one in others}
            lines = [f"{_checksum(files[name], recording)}  {name}\n" for name in sorted(files)]
            return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error


def _refusal(what: str) -> InvalidTypeError:
    return InvalidTypeError(
        f"a recording cannot hold this {what}. Pass arrays, frames, paths, text, numbers or lists "
        "of them, and have each side make its own objects from those."
    )
