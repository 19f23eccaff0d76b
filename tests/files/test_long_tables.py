"""Beyond its sample, a table is read in blocks. That must change nothing but time and memory."""

import io
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from benchmarks import tables
from nd4jops import _text
from nd4jops._errors import FileFormatError
from nd4jops._files import reading, rows, table
from nd4jops._files.selection import Selection
from tests.files.samples import assert_identical


def outcome(content, wanted, in_blocks):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if in_blocks:
            patch.setattr(table, "_SAMPLE_LENGTH", 20)
            patch.setattr(_text, "_BLOCK_LENGTH", 20)
        try:
            x = reading.read_stream(io.BytesIO(content.encode()), "t", wanted=wanted).arrays[""]
        except FileFormatError as error:
            return str(error)
    return x.dtype, str(x.tolist()), [str(warning.message) for warning in caught]


@st.composite
def tables_and_selections(draw):
    separator, mark = draw(st.sampled_from([",.", ";,", "\t.", "\t,", (" | ", ".")]))
    integers = st.integers(-99, 99).map(str)
    usual = draw(
        st.sampled_from(
            [
                integers,
                st.floats(-99, 99).map(lambda x: f"{x:.2f}".replace(".", mark)),
                st.sampled_from(["True", "false"]),
            ]
        )
    )
    rare = ["", "", '""', "NA", "null", "-inf", "1e3", '"7"', " 7", "\u22121", f"0{mark}5", "true"]
    rare += [str(2**53 + 1), str(2**63 + 1)]
    cell = st.one_of(usual, usual, usual, integers, st.sampled_from(rare))
    width, label = draw(st.integers(1, 3)), draw(st.sampled_from([None, "{}", "1.{}. x", '"a\nb"']))
    lines = [[""] * bool(label) + list("abc"[:width])]
    for row in range(draw(st.integers(6, 16))):
        cells = draw(st.lists(usual if row < 5 else cell, min_size=width, max_size=width))
        lines.append([label.format(row), *cells] if label else cells)
        if row > 4:
            lines += draw(st.sampled_from([[]] * 5 + [[[""]], [[""] * len(lines[0])], [["# 1"]]]))
    columns = None if label in (None, "{}") else tuple(lines[0][:0:-1])
    content = "".join(separator.join(line) + "\n" for line in lines)
    return content, Selection(columns, draw(st.booleans()))


@settings(max_examples=80, derandomize=True, deadline=None)
@given(tables_and_selections())
def test_blocks_give_what_reading_each_cell_gives(case):
    assert outcome(*case, in_blocks=True) == outcome(*case, in_blocks=False)


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [
        ("", "1.125\t2.375\n", "3\t2,5\n"),  # The points turn out to group thousands.
        ("", "1,125;2,375\n", "3;2,5\n"),
        ("", "1;2\n", "3;1.234\n"),
        ("", "1\t2\n", "3\t1,234\n"),
        ("", "0.5\t2\n", "3\t0,5\n"),
        ("", "1.5,2,\n", "3,4,5\n"),  # What seemed a trailing separator is a column.
        ("", ",1.5,2\n", "nan,4,5\n"),
        ("", "1.5,2\n", "3,4,5\n"),
        ("", "1.5,2\n", "3\n"),
        ("", "1.5,2\n", "3,4NA\n"),
        ("", "1.5,2\n", "3,4\0\n"),
        ("", "1.5,2\n", '3,"4\n'),
        ("", "1,2\n", f"3,{2**63}\n"),
        ("", "1,-2\n", f"3,{2**63 + 1}\n"),
        (",a\n", "{},5\n", "7,5\n"),  # The row numbers stop counting.
        (",2020,2021\n", "{},5,6\n", "7,5,6\n"),
    ],
)
def test_a_late_row_that_belies_the_sample(start, row, end):
    case = start + "".join(map(row.format, range(100))) + end, Selection()
    assert outcome(*case, in_blocks=True) == outcome(*case, in_blocks=False)


@pytest.mark.parametrize("kind", tables.KINDS)
def test_arrow_reads_all_but_the_sample_of_what_pandas_writes(kind, tmp_path, monkeypatch):
    expected, split, blocks = tables.write(tmp_path / "t", kind, 1, True), rows.split, []
    monkeypatch.setattr(rows, "split", lambda *given: blocks.append(given[1]) or split(*given))
    assert_identical(tables.ours(tmp_path / "t", kind).reshape(expected.shape), expected)
    assert set(blocks) == {1}


def test_the_text_is_never_in_memory_whole(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "\ufeff€,😀\n" + "0.1234567890123456,\n-12345.678901234567,1\n" * 200_000, "utf-8"
    )
    tracemalloc.start()
    try:
        x = nd4jops.load(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_identical(x[-2:], [[0.1234567890123456, np.nan], [-12345.678901234567, 1]])
    assert x.flags.writeable and peak < x.nbytes + 0.6 * path.stat().st_size
