"""The one way from bytes to text."""

import codecs
import io

import pytest
from hypothesis import given, settings, strategies as st

from nd4jops import _text


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r\x1a\ufeff\0")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    assert _text.decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("∞".encode(), "∞"),
        ("# coding: latin-1\né".encode(), "# coding: latin-1\né"),
        ("“5 €” ±½°".encode("cp1252"), "“5 €” ±½°"),
        (b"\x81\xe9", "\x81é"),
        (codecs.BOM_UTF16_BE + "é\r\n".encode("utf-16-be"), "é\n"),
        (b"a\rb\r\nc\n\x1a", "a\nb\nc\n"),
    ],
)
def test_as_editors_save_it(content, text):
    assert _text.decode(content) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_long_stream_comes_in_whole_lines(encoding, shift):
    text = " " * shift + ("😀" * 50 + "1\n") * 6000
    stream = io.BytesIO(text.encode(encoding))
    blocks = list(_text.blocks(stream))
    assert len(blocks) > 1 and all(block.endswith("\n") for block in blocks)
    assert "".join(blocks) == text and not stream.closed
