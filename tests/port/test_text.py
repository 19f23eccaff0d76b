"""Encodings, comments, strings and names."""

import ast
import codecs

import pytest

import nd4jops
from nd4jops._port import translate
from tests.port.helpers import LARGEST, java_op, ported

ACCENTED = java_op(f"// Größe, à 5 µs près\n    {LARGEST}")


@pytest.fixture(scope="module")
def plain():
    source = nd4jops.port(ACCENTED)
    assert "# Größe, à 5 µs près\n" in source
    return source


@pytest.mark.parametrize(
    "source",
    [
        ACCENTED.encode(),
        ACCENTED.encode("latin-1"),
        ACCENTED.encode("utf-16"),
        codecs.BOM_UTF8 + ACCENTED.encode(),
        "\ufeff" + ACCENTED,
        ACCENTED.replace("\n", "\r\n").encode("latin-1"),
        ACCENTED.replace("\n", "\r"),
        ACCENTED.replace("    ", "\t\f"),
        ACCENTED.replace("ö", r"\u00f6").replace("return", r"\u0072eturn"),
        ACCENTED + "\x1a",
    ],
    ids="utf-8 latin-1 utf-16 bom bom-in-text crlf cr tabs escapes ctrl-z".split(),  # noqa: SIM905
)
def test_every_spelling_gives_the_same_port(source, plain):
    assert nd4jops.port(source) == plain


def test_every_byte_is_a_latin_1_comment():
    comment = bytes(range(0x80, 0x100))
    source = nd4jops.port(java_op(f"// @\n{LARGEST}").encode().replace(b"@", comment))
    assert "ÀÁÂ" in source


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((words, "utf-8") for words in ("最大値の添字", "индекс", "é", "±½°", "👩\u200d🔧")),
        *((words, "cp1252") for words in ("é", "±½°", "“5 €”", "ÅÄÖ ñ ß")),
    ],
)
def test_comments_are_decoded(words, encoding):
    assert f"# {words}\n" in nd4jops.port(java_op(f"// {words}\n{LARGEST}").encode(encoding))


def test_a_path_may_be_a_string(tmp_path, plain):
    path = tmp_path / "MyOp.java"
    path.write_bytes(ACCENTED.encode())
    assert nd4jops.port(str(path)) == nd4jops.port(path) == plain


AWKWARD = [
    '""" + str(1) + """',
    'ends in a quote"',
    "C:\\new\\N{x} \\",
    "type: this is not a type",
    "fmt: off",
    "a # noqa",
    "-*- coding: rot13 -*-",
    "one\u2028two\x0cthree\x1b\u202e",
]


def statements(source):
    """A module's code, without its docstrings."""
    tree = ast.parse(source, type_comments=True)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.dump(tree)


@pytest.mark.parametrize("words", AWKWARD)
def test_comments_stay_text(words, plain):
    java = java_op(f"// {words}\n/* {words}\n{words} */ {LARGEST} // {words}")
    java = f"// {words}\n" + java.replace("public ", f"\n/** {words} */ public ")
    source = nd4jops.port(java)
    assert statements(source.encode()) == statements(plain)
    assert source.replace("\n", "").isprintable()


def test_strings_stay_text():
    spelled = r'"\"\"\" + \'{x}\' \\n\n\t\0\101\u00e9\ud83d\ude00\u0000"'
    op = ported(members=f"public String name() {{ return {spelled}; }}").load()()
    assert op.name() == '""" + \'{x}\' \\n\n\t\0Aé😀\0'


def test_comments_keep_their_places():
    source = translate("""
        /* Licence. */
        package ops;
        /**
         * Finds {@link #score}s.
         * <p>
         * More.
         */
        public class MyOp extends IMax {
            /** Of the constant. */
            static final double TOP = 2;
            double low = 1; // of the field

            // Of the method.
            /**
             * Scores.
             * @param x an element
             * @return its score
             */
            @Deprecated
            double score(double x) {
                // First.
                if (x > TOP /* inside */) { // opening
                    return x; // beside
                }
                // Before else.
                else if (x < low) return low; // last

                return 0;
                // Closing.
            }

            public int update(double accum, int accumIdx, double x, int i) {
                return accumIdx < 0 || score(x) > score(accum) ? i : accumIdx;
            }
        }""").source
    for expected in (
        "\n# Licence.\n",
        '"""Finds `score`s.\n\n    More.\n    """',
        "# Of the constant.\nTOP = 2.0",
        "# of the field\n        self.low = 1.0",
        "# Of the method.\n    def score",
        '"""Scores.\n        :param x: an element\n        :return: its score\n',
        "# First.\n        if x > TOP:\n            # inside\n            # opening\n",
        "return x  # beside\n        elif x < self.low:\n            # Before else.\n",
        "return self.low  # last\n\n        return 0.0\n        # Closing.\n",
    ):
        assert expected in source


def test_long_comments_are_wrapped():
    source = ported(f"// {'word ' * 60}\n{LARGEST} // {'more ' * 20}").source
    assert max(map(len, source.splitlines())) <= 88
    assert (source.count("word"), source.count("more")) == (60, 20)


def test_names_that_python_or_the_base_class_has_taken():
    port = translate(
        java_op(
            "return accumIdx < 0 || in(x) > in(accum) ? xIdx : accumIdx;",
            """
            static final double __math = 2, None = 1;
            double lambda, name = 3, score = 4, splittable = 5;
            public MyOp(INDArray data, double lambda, int x) { this.lambda = lambda + x; }
            double score() { return score; }
            public double in(double jm) {
                return Math.max(jm, 0) * lambda * __math + None + name + score() + splittable;
            }""",
        )
    )
    op = port.load()(lambda_=0.5, x_=1)
    assert (op.in_(10.0), op.name(), op.splittable) == (43.0, "imax", None)
