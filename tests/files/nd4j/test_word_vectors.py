"""Word vectors. Three real DL4Js trained a Word2Vec, and their WordVectorSerializer wrote it.

`table` and `word2vec.txt` are `writeWordVectors` of the lookup table and of the model,
`word2vec.zip` is `writeWord2VecModel`, and `binary.zip` is `writeWord2Vec`. `full` is
`writeFullModel`, less the 2 MB of its second line. `truth` is what `getWordVector` gave.
"""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from typer.testing import CliRunner

import nd4jops
from nd4jops._cli import app
from nd4jops._errors import FileFormatError
from tests.files.samples import write_zip
from tests.recordings import DATA

FOLDER = DATA / "word_vectors"
WRITTEN = sorted(path for path in FOLDER.iterdir() if path.suffix != ".tsv")
WIDE = np.random.default_rng(0).normal(size=(3, 30)).round(5)


def by_word(loaded):
    assert list(loaded) == ["words", "vectors"]
    return dict(zip(loaded["words"].tolist(), loaded["vectors"].tolist(), strict=True))


def lines(words, vectors):
    rows = zip(words, np.asarray(vectors).tolist(), strict=True)
    return "".join(f"{word} {' '.join(map(repr, row))}\n" for word, row in rows)


@pytest.mark.parametrize("path", WRITTEN, ids=lambda path: path.name)
def test_what_dl4j_wrote(path):
    truth = path.with_name(f"{path.name.partition('_')[0]}_truth.tsv").read_text("utf-8")
    expected = {word: json.loads(row) for word, row in (r.split("\t") for r in truth.splitlines())}
    assert {"New York", "日本語", "2020", '"', "NaN", "route 66"} < set(expected)
    assert by_word(nd4jops.load(path)) == expected


@pytest.mark.parametrize("sizes", ["", "3 30\n", "3 30 7\n"])
@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), (" \r\n", "utf-8-sig")])
def test_as_glove_and_fasttext_write_them(sizes, end, encoding):
    words = ["thé", ". . .", "web 2.0"]
    content = (sizes + lines(words, WIDE)).replace("\n", end).encode(encoding)
    assert by_word(nd4jops.load(content)) == dict(zip(words, WIDE.tolist(), strict=True))


def test_sizes_that_could_head_a_table_count_if_they_are_right():
    assert by_word(nd4jops.load(b"2 2\nox.n.01 1 2\nox.n.02 3 4\n"))["ox.n.02"] == [3, 4]


def test_numbers_as_words_and_many_blocks():
    vectors = np.random.default_rng(0).normal(size=(5000, 5))
    vectors[-1] = np.nan, np.inf, -np.inf, 1e-320, 0
    text = "5000 5\n" + lines(range(5000), vectors).replace("inf", "Infinity")
    loaded = nd4jops.load(text.encode())
    assert loaded["words"].tolist() == [*map(str, range(5000))]
    np.testing.assert_array_equal(loaded["vectors"], vectors)
    with pytest.raises(FileFormatError, match="line 5001: '1f-320' is not a number"):
        nd4jops.load(text.replace("1e-320", "1f-320").encode())


@settings(max_examples=30)
@given(st.lists(st.lists(st.floats(), min_size=4, max_size=4), min_size=1, max_size=3))
def test_each_number_is_the_one_that_python_reads(rows):
    text = f"{len(rows)} 4\n" + lines("abc"[: len(rows)], rows)
    assert repr(nd4jops.load(text.encode())["vectors"].tolist()) == repr(rows)


@pytest.mark.parametrize(
    "table",
    [
        lines(["apples", "pears"], [[1.5, -2.5, 3.5], [0.25, 1.0, 2.0]]),
        lines(["cat", "dog", "cat"], WIDE),
        lines(["2020-01-01", "2020-01-02", "2020-01-03"], WIDE),
        lines(["north", "south", "west"], abs(WIDE)),
        lines(["s1", "s2", "s3"], WIDE),
        lines(["gene"], [range(30)]) + lines("abc", WIDE),
        "2020 2021\n" + lines("ab", [[1.5, -2.5], [0.25, 1.0]]),
        "1 2\n" + lines("ab", [[1.5, -2.5], [0.25, 1.0]]),
    ],
    ids=["narrow", "classes", "dates", "amounts", "samples", "header", "years", "positions"],
)
def test_a_table_with_labels_is_not_taken_for_them(table):
    try:
        assert isinstance(nd4jops.load(table.encode()), np.ndarray)
    except FileFormatError as error:
        assert "word vectors, but" not in str(error) and "the word has" not in str(error)


@pytest.mark.parametrize("first", [0.5, "NA"])
def test_nor_is_a_table_of_numbers(first):
    assert nd4jops.load(lines([first, 1.5, 2.5], WIDE).encode()).shape == (3, 31)
    assert nd4jops.load(b"2 2 1\n1 0.5 0.7\n2 0.1 0.2\n").size >= 6


def test_columns_ask_for_a_table():
    loaded = nd4jops.load(lines(["the", "of", "and"], WIDE).encode(), columns=[1, 2], header=False)
    assert loaded.tolist() == WIDE[:, :2].tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3 4\na 1 2 3 4\nb 1 2 3 4\n", "promises 3 word vectors, but there are 2"),
        ("2 4\na 1 2 3 4\n\nb 1 2\n", "line 4: the word has 2 numbers"),
        ("2 4\na 1 2 3 4\nb 0.125 1 2 3 4\n", "line 3: the word has 5 numbers"),
        ("2 4\na 1 2 3 4\nb 1 2  4\n", "line 3: '' is not a number"),
        ('2 4\na 1 2 3 4\nb 1 2 "" 4\n', "line 3: '\"\"' is not a number"),
        ("B64:YQ== 1 2\nB64:Y 1 2\n", "line 2: 'B64:Y' is not a word in Base64"),
        ('{"layersSize":2}\n\n\n{"word":"a","syn0":[1]}', "line 4 is not as writeFullModel"),
        ("the 0.5 -0.25\nof 0.1 0.3\n", "If these are word vectors, put a line above"),
    ],
)
def test_damage_is_named(text, cause):
    with pytest.raises(FileFormatError, match=cause):
        nd4jops.load(text.encode())


def test_damage_in_a_zip_is_named(tmp_path):
    with pytest.raises(FileFormatError, match=r"in syn0\.txt, line 1 is not a word"):
        nd4jops.load(write_zip(tmp_path / "x", {"syn0.txt": ""}))
    with zipfile.ZipFile(FOLDER / "1.0.0-M2.1_binary.zip") as whole:
        members = {"syn0.bin": whole.read("syn0.bin"), "vocabulary.json": '{"VocabList": []}'}
    with pytest.raises(FileFormatError, match="does not give a word for each vector"):
        nd4jops.load(write_zip(tmp_path / "x", members))


@pytest.mark.parametrize("name", ["0.9.1_word2vec.zip", "0.7.2_word2vec.txt"])
def test_at_the_shell(name, tmp_path):
    def shell(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments)])

    path = FOLDER / name
    loaded = nd4jops.load(path)
    words, vectors = json.loads(shell("info", path, "--json").output)["arrays"]
    assert (words["dtype"], words["first"][:2]) == ("text", ["the", "New York"])
    assert vectors["shape"] == [10, 4]
    found = shell("run", "argmax", path, "--axis", 0).output.split()
    assert found == [*map(str, loaded["vectors"].argmax(0))]
    shell("convert", path, tmp_path / "both.npz")
    assert by_word(nd4jops.load(tmp_path / "both.npz")) == by_word(loaded)
    with np.load(tmp_path / "both.npz") as stored:
        assert by_word(stored) == by_word(loaded)
    shell("convert", f"{path}:vectors", tmp_path / "x.bin")
    assert nd4jops.load(tmp_path / "x.bin").tolist() == loaded["vectors"].tolist()
    assert "is text, not numbers" in shell("run", "argmax", f"{path}:words").output
