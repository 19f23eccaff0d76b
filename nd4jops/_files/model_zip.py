"""Everything in a zip that DL4J's `ModelSerializer` wrote."""

import os
import zipfile
from pathlib import Path

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files.contents import Contents, Entry
from nd4jops._files.zips import archive
from nd4jops._files.zips.archive import Archive

#: Parsed JSON takes many times its size in memory. A layer takes about 2 KB.
MAX_CONFIGURATION_BYTES = 1 << 25
CONFIGURATION, THE_CONFIGURATION = "configuration.json", "the configuration"
_ARRAYS = {archive.WEIGHTS: "the weights", archive.UPDATER_STATE: "the updater's state"}
_NEVER_READ = {
    "preprocessor.bin": "a DataSetPreProcessor, as a Java object",
    "updater.bin": "the updater, as a Java object",
    archive.NO_WEIGHTS: "a mark that the network has no weights",
}


def read(zipped: Archive) -> Contents:
    """Damaged weights are an error. Any other entry that cannot be read is listed with why."""
    holds = {zipped.beside_weights(name): words for name, words in _NEVER_READ.items()}
    arrays: dict[str, Array] = {}
    for name, entry in zipped.members.items():
        try:
            contents = zipped.read_entry(entry)
        except FileFormatError as error:
            if name == archive.WEIGHTS and not zipped.beside_weights(archive.NO_WEIGHTS):
                raise
            holds[entry] = _not_read(entry, error)
        else:
            holds[entry] = _ARRAYS.get(name, contents.format)
            arrays |= archive.qualified(name, contents)
    text = None
    if configuration := zipped.beside_weights(CONFIGURATION):
        try:
            text = _read_configuration(zipped, configuration)
            holds[configuration] = THE_CONFIGURATION
        except FileFormatError as error:
            holds[configuration] = _not_read(configuration, error)
    entries = tuple(
        Entry(entry.filename, entry.file_size, holds.get(entry) or _other(entry))
        for entry in zipped.entries
        if not entry.filename.endswith("/")
    )
    return Contents(zipped.title, arrays, entries=entries, configuration=text)


def read_network(path: Path) -> tuple[str, Array, bool]:
    """Its configuration, its weights, and whether it holds a normalizer."""
    with path.open("rb") as stream, archive.opened(stream, stream.seek(0, os.SEEK_END)) as zipped:
        entry = zipped.beside_weights(CONFIGURATION) if zipped.is_model else None
        if entry is None:
            raise FileFormatError("the zip holds no DL4J network.")
        try:
            configuration = _read_configuration(zipped, entry)
        except FileFormatError as error:
            raise FileFormatError(f"in {CONFIGURATION}, {error}") from error
        if zipped.beside_weights(archive.NO_WEIGHTS):
            weights: Array | None = np.empty(0, np.float32)
        else:
            weights = zipped.read_entry(zipped.members[archive.WEIGHTS]).arrays.get("")
        if weights is None:
            raise FileFormatError(f"{archive.WEIGHTS} holds no weights, so it is damaged.")
        return configuration, weights, archive.NORMALIZER in zipped.members


def _read_configuration(zipped: Archive, entry: zipfile.ZipInfo) -> str:
    if entry.file_size > MAX_CONFIGURATION_BYTES:
        raise FileFormatError(f"it is over the limit of {MAX_CONFIGURATION_BYTES:,} bytes.")
    with zipped.open(entry) as stream:
        content = stream.read(entry.file_size)
    # DL4J writes in the platform's encoding, which shows only in names.
    return content.decode("utf-8-sig", "replace")


def _not_read(entry: zipfile.ZipInfo, error: FileFormatError) -> str:
    return "not read: " + str(error).removeprefix(f"in {entry.filename}, ")


def _other(entry: zipfile.ZipInfo) -> str:
    is_object = "objects" in entry.filename.split("/")[:-1]
    return "a Java object, from addObjectToFile" if is_object else "no part of the model"
