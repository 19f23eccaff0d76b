"""A long table is read in blocks, by Arrow. That must change nothing but time and memory."""

import csv
import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import nd4jops
from benchmarks import tables as benchmark
from nd4jops import _text
from nd4jops._errors import FileFormatError
from nd4jops._files import numerals, tables
from nd4jops._files.tables import bulk, grid, sample
from tests.files.samples import assert_identical


def outcome(content, wanted, in_blocks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bulk, "_SHORTEST_FOR_ARROW", 1 if in_blocks else 10**9)
        if in_blocks:
            patch.setattr(sample, "_MOST_LINES", 7)
            patch.setattr(_text, "_BLOCK_LENGTH", 20)
        try:
            x = tables.read(io.BytesIO(content.encode()), wanted).arrays[""]
        except FileFormatError as error:
            return str(error)
    return x.dtype, x.shape, str(x.tolist())


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text('a1,,""\n\n', max_size=30), st.integers(1, 9), st.integers(0, 130))
def test_cells_are_those_of_the_csv_module(text, block_lines, shift):
    lines = (f'"{"," * shift}",{text}\n').splitlines(keepends=True)
    blocks = ["".join(lines[n : n + block_lines]) for n in range(0, len(lines), block_lines)]
    try:
        expected = [row or [""] for row in csv.reader(lines, strict=True)]
    except csv.Error:
        return
    found = [each.cells(n) for each in grid.split(blocks, ",") for n in range(len(each.counts))]
    assert found == [[cell.strip() for cell in row] for row in expected]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(
            st.sampled_from([*"-+,.' e01", ",234", ".234", "'000", "12", "NA", "9" * 16]),
            min_size=1,
            max_size=5,
        ).map("".join),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(".,"),
)
def test_arrow_reads_a_number_as_the_grammar_does(cells, mark):
    case = (
        "n;\n" + "".join(f"{cell};\n" for cell in ["1"] * 6 + cells),
        tables.Options(decimal=mark),
    )
    assert outcome(*case, in_blocks=True) == outcome(*case, in_blocks=False)


@st.composite
def tables_and_options(draw):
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
    return content, tables.Options(columns, keep_empty_rows=draw(st.booleans()))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(tables_and_options())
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
    case = start + "".join(map(row.format, range(100))) + end, tables.Options()
    assert outcome(*case, in_blocks=True) == outcome(*case, in_blocks=False)


@pytest.mark.parametrize("kind", benchmark.KINDS)
def test_few_cells_of_a_long_table_become_python_objects(kind, tmp_path, monkeypatch):
    expected, parse, counts = benchmark.write(tmp_path / "t", kind, 1), numerals.Notation.parse, [0]

    def counted(self, cells, place):
        counts.append(len(cells))
        return parse(self, cells, place)

    monkeypatch.setattr(bulk, "_SHORTEST_FOR_ARROW", 1)  # The last block is short.
    monkeypatch.setattr(numerals.Notation, "parse", counted)
    assert_identical(benchmark.ours(tmp_path / "t", kind).reshape(expected.shape), expected)
    assert sum(counts) < 0.05 * expected.size


def test_the_text_is_never_in_memory_whole(tmp_path):
    path = tmp_path / "t.csv"
    rows = f"{'😀' * 20},0.1234567890123456,\nx,-12345.678901234567,1\n"
    path.write_text("\ufeffname,€,b\n" + rows * 200_000, "utf-8")
    tracemalloc.start()
    try:
        x = nd4jops.load(path, columns=["€", "b"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_identical(x[-2:], [[0.1234567890123456, np.nan], [-12345.678901234567, 1]])
    assert x.flags.writeable and peak < x.nbytes + 0.5 * path.stat().st_size
