"""Whether a normalizer fits a model. ND4J would stretch one column's statistics over many."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from nd4jops._dtypes import Array, kind, nd4j_name
from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._files import reading
from nd4jops._models.signature import Input, Shape, Signature

_BARE = "pass normalizer=False (--no-normalizer) and scale the data yourself"
_CUSTOM = b"\0\x0aNORMALIZER\0\0\0\1\0\6CUSTOM"
#: Statistics for every pixel of a large image take a few megabytes.
_MOST_BYTES = 1 << 28
#: ND4J's floor under a deviation or a range.
LEAST_SPREAD = 1e-5


@dataclass(frozen=True)
class NormalizerFile:
    path: Path
    #: If it lies in a zip.
    entry: str = ""

    def __str__(self) -> str:
        return f"{self.entry} in {self.path}" if self.entry else str(self.path)


class Normalizer:
    def __init__(self, file: NormalizerFile) -> None:
        self.file = file
        self._arrays: dict[str, Array] = {}
        try:
            self.content = _content(file)
            self._is_custom, self._format = self.content.startswith(_CUSTOM), ""
            if not self._is_custom:
                contents = reading.read_stream(io.BytesIO(self.content), "it")
                self._arrays, self._format = contents.arrays, contents.format
                if "normalizer" not in contents.format:
                    raise FileFormatError(f"it is {contents.format}")
        except (FileFormatError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
            raise FileFormatError(
                f"cannot read a normalizer from {file} ({str(error).rstrip('.')}). Pass the file "
                "that DL4J's NormalizerSerializer wrote, or normalizer=False for the bare network."
            ) from None
        self._is_multiple = "Multi" in self._format
        #: A custom one may.
        self.scales_labels = self._is_custom or any(k.startswith("label_") for k in self._arrays)

    def settle_constants(self, divides_by_one: Callable[[], bool]) -> None:
        """Rewrites each deviation at the floor, so that every ND4J reads it as its own did."""
        deviations = (values for name, values in self._arrays.items() if "std" in name)
        if not any((std <= LEAST_SPREAD).any() for std in deviations):
            return
        end = 0
        for name, values in self._arrays.items():
            if not values.ndim:
                continue
            # The arrays are in the file's order, and there each follows the name of its type.
            stored, type_name = values.dtype.newbyteorder(">"), str(nd4j_name(values.dtype))
            elements = type_name.encode() + values.astype(stored).tobytes("A")
            end = self.content.index(elements, end) + len(elements)
            least = values.dtype.type(LEAST_SPREAD)
            if "std" in name and (is_constant := values <= least).any():
                self._arrays[name] = std = values.copy("A")
                std[is_constant] = 1 if divides_by_one() else np.nextafter(least, 2 * least)
                before, after = self.content[: end - std.nbytes], self.content[end:]
                self.content = before + std.astype(stored).tobytes("A") + after

    @property
    def arrays(self) -> dict[str, Array]:
        """As `load` gives them."""
        if self._is_custom:
            raise UnsupportedError(
                f"{self.file} is a custom normalizer, which only its Java class can apply. Use "
                f"jvm.connect(classpath=...).load_model, or {_BARE}."
            )
        return self._arrays

    def statistics(self, position: int, side: str = "") -> tuple[Array, Array] | None:
        """The middle and the spread of each feature of an input, or with "label_" of an output."""
        end = f"_{position}" * self._is_multiple
        if f"{side}mean{end}" in self._arrays:
            mean, std = (self._arrays[f"{side}{name}{end}"].ravel() for name in ("mean", "std"))
            return mean, std
        if f"{side}min{end}" in self._arrays:
            low, high = (self._arrays[f"{side}{name}{end}"].ravel() for name in ("min", "max"))
            return (low + high) / 2, (high - low) / 2
        return None

    @property
    def brightest_pixel(self) -> float | None:
        """If it is an image scaler."""
        return float(self._arrays["max_pixel"]) if "max_pixel" in self._arrays else None

    def require_suited(self, signature: Signature, shapes: Mapping[str, Shape]) -> None:
        if self._is_custom:
            return
        self._require_count(signature.inputs, "inputs", "")
        if self.scales_labels:
            self._require_count(signature.outputs, "outputs", "label_")
        for position, name in enumerate(signature.inputs):
            wanted, statistics = signature.placeholders[name], self.statistics(position)
            is_scaled = statistics is not None or not self._is_multiple
            if is_scaled and (wanted.table is not None or kind(wanted.dtype) != "f"):
                raise InvalidTypeError(
                    f"a normalizer cannot work on {name!r}, which takes integers. Pass "
                    "normalizer=False (--no-normalizer)."
                )
            if statistics is not None:
                _require_width(
                    "input" + f" {name!r}" * self._is_multiple,
                    shapes[name],
                    len(statistics[0]),
                    wanted,
                )

    def require_suited_to_outputs(self, signature: Signature, results: Mapping[str, Array]) -> None:
        for position, name in enumerate(signature.outputs):
            if name in results and (statistics := self.statistics(position, "label_")):
                _require_width(
                    "output" + f" {name!r}" * self._is_multiple,
                    results[name].shape,
                    len(statistics[0]),
                    None,
                )

    def _require_count(self, names: Sequence[str], role: str, side: str) -> None:
        if self._is_multiple:
            is_whole = "Hybrid" in self._format or self.statistics(len(names) - 1, side) is not None
            if not is_whole or self.statistics(len(names), side) is not None:
                raise InvalidValueError(
                    f"the model has {len(names)} {role}, but {self.file} is for another number. "
                    "Pass the normalizer that goes with this model."
                )
        elif len(names) != 1:
            raise InvalidValueError(
                f"the model has {len(names)} {role}, but {self.file} is for one. Pass a "
                "MultiNormalizer's file."
            )


def _content(file: NormalizerFile) -> bytes:
    with contextlib.ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(file.path.open("rb"))
        if file.entry:
            stream = stack.enter_context(zipfile.ZipFile(stream).open(file.entry))
        content = stream.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise FileFormatError(f"it is over the limit of {_MOST_BYTES:,} bytes")
    return content


def _require_width(what: str, shape: Shape, width: int, wanted: Input | None) -> None:
    if wanted is not None and len(shape) > 2 and shape[-1] == width:
        usual = wanted.shapes[0] if wanted.shapes else ()
        is_channels_last = len(usual) > 3 and usual[-1] == width != usual[1]
        if wanted.time_axis == 1 or is_channels_last:
            layout = "channels last (NHWC)" if is_channels_last else "time first (NWC)"
            raise InvalidValueError(
                f"the {what} is {layout}, with its {width} features on the last axis, but ND4J's "
                f"normalizers scale along axis 1. To run this model, {_BARE}."
            )
    if len(shape) > 1 and shape[1] not in (None, width):
        raise InvalidValueError(
            f"the normalizer was fitted on {width} features, but the {what} has {shape[1]}. Pass "
            "the normalizer that goes with this model."
        )
