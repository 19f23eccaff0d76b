"""The zips that DL4J's `WordVectorSerializer` writes. The rest of one serves only training."""

import json

from nd4jops import _text
from nd4jops._errors import FileFormatError
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import word_vectors
from nd4jops._files.zips.archive import VECTORS_AS_ARRAY, VECTORS_AS_TEXT, VOCABULARY, Archive


def read(zipped: Archive) -> Contents:
    if VECTORS_AS_TEXT in zipped.members:
        with zipped.open(zipped.members[VECTORS_AS_TEXT]) as stream:
            try:
                return word_vectors.read(_text.blocks(stream))._replace(format=zipped.title)
            except FileFormatError as error:
                raise FileFormatError(f"in {VECTORS_AS_TEXT}, {error}") from error
    try:
        vectors = zipped.read_entry(zipped.members[VECTORS_AS_ARRAY]).arrays[""]
        with zipped.open(zipped.members[VOCABULARY]) as stream:
            listed = json.loads(_text.decode(stream.read()))["VocabList"]
        items = [json.loads(entry["VocabItem"]) for entry in listed]
        by_row = {item["index"]: item["word"] for item in items}
        words = [by_row[row] for row in range(vectors.shape[0])]
    except (LookupError, TypeError, RecursionError, json.JSONDecodeError):
        raise FileFormatError(
            f"{VOCABULARY} does not give a word for each vector in {VECTORS_AS_ARRAY}. In Java, "
            "save them with WordVectorSerializer.writeWord2VecModel."
        ) from None
    return word_vectors.contents(zipped.title, words, vectors)
