"""Everything in a zip that DL4J's `ModelSerializer` wrote."""

import zipfile

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files import network
from nd4jops._files.contents import Contents, Entry
from nd4jops._files.zips import archive
from nd4jops._files.zips.archive import Archive

#: Parsed JSON takes many times its size in memory. A layer takes about 2 KB.
MAX_CONFIGURATION_BYTES = 1 << 25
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
    described = None
    if configuration := zipped.beside_weights("configuration.json"):
        try:
            described = _read_configuration(zipped, configuration)
            holds[configuration] = f"the configuration of a {described.kind}"
        except FileFormatError as error:
            holds[configuration] = _not_read(configuration, error)
    entries = tuple(
        Entry(entry.filename, entry.file_size, holds.get(entry) or _other(entry))
        for entry in zipped.entries
        if not entry.filename.endswith("/")
    )
    return Contents(zipped.title, arrays, entries=entries, network=described)


def _read_configuration(zipped: Archive, entry: zipfile.ZipInfo) -> network.Network:
    if entry.file_size > MAX_CONFIGURATION_BYTES:
        raise FileFormatError(f"it is over the limit of {MAX_CONFIGURATION_BYTES:,} bytes.")
    with zipped.open(entry) as stream:
        content = stream.read(entry.file_size)
    # DL4J writes in the platform's encoding, which shows only in names.
    return network.parse(content.decode("utf-8-sig", "replace"))


def _not_read(entry: zipfile.ZipInfo, error: FileFormatError) -> str:
    return "not read: " + str(error).removeprefix(f"in {entry.filename}, ")


def _other(entry: zipfile.ZipInfo) -> str:
    is_object = "objects" in entry.filename.split("/")[:-1]
    return "a Java object, from addObjectToFile" if is_object else "no part of the model"
