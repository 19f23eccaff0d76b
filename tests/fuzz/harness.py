"""Any bytes give an array or a FileFormatError, and never a large allocation.

To fuzz with atheris: `python -m tests.fuzz.harness CORPUS_FOLDER -max_total_time=120`.
"""

import io
import json
import sys
import warnings
import zipfile
from pathlib import Path


def seeds():
    from tests.files.nd4j.test_records import SOUND
    from tests.files.samples import FOLDER, OLD_GRAPH, STANDARDIZER, oldest_file, write_zip
    from tests.files.tables.test_spellings import SAME_TABLE
    from tests.recordings import DATA

    paths = [p for name in ("files", "streams", "word_vectors") for p in (DATA / name).glob("*_*")]
    found = [p.read_bytes() for p in sorted(paths) if not p.name.endswith(("offset.npy", ".tsv"))]
    found += [text.encode() if isinstance(text, str) else text for text in SAME_TABLE.values()]
    oldest = oldest_file((2, 3), (3, 1), range(6))
    npy = (FOLDER / "1.0.0-M2.1_int_matrix_c.npy").read_bytes()
    model = {
        "configuration.json": json.dumps(OLD_GRAPH),
        "coefficients.bin": oldest,
        "normalizer.bin": STANDARDIZER,
    }
    for members in (model, {"a.npy": npy, "b.npy": npy}):
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            found.append(write_zip(io.BytesIO(), members, method).getvalue())
    return [*found, oldest, *SOUND.values()]


def check(content, **options):
    """Whether the bytes were read as arrays."""
    from nd4jops._errors import FileFormatError
    from nd4jops._files import reading

    with warnings.catch_warnings(action="ignore"):
        try:
            arrays = reading.read_stream(io.BytesIO(content), "input", whole=True, **options).arrays
        except FileFormatError:
            return False
    for array in arrays.values():
        assert array.copy().nbytes <= 1032 * len(content)
    return True


def main():
    import atheris

    with atheris.instrument_imports(include=["nd4jops"]):
        import nd4jops._files  # noqa: F401

    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)

    def one_input(content):
        check(content)

    atheris.Setup([*sys.argv, "-timeout=5", "-malloc_limit_mb=200"], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
