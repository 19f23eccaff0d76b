"""No row or column is dropped or added silently, as pandas, Polars, R and Calc write them."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nd4jops
from nd4jops._errors import FileFormatError
from tests.files.samples import assert_identical

NAN = np.nan
GAPS = np.array([[NAN, NAN], [1.5, -2], [NAN, 3000.25], [4, 6]])
FRAME = pd.DataFrame(GAPS, columns=["a", "b"])
YEARS = pd.DataFrame(GAPS, columns=[2020, 2021])
NULLS = pl.DataFrame(GAPS, schema=["a", "b"], orient="row").fill_nan(None)
DAYS = pd.date_range("2024-01-01 10:00", periods=4, name="day")
CITIES = ["Zürich", "a, b; c", 'say "x"', "two\nlines"]

# Those of R 4.6 and LibreOffice Calc 7.4 are their output, byte for byte.
COMPLETE = {
    "pandas": FRAME.to_csv(),
    "pandas, years": YEARS.to_csv(),
    "pandas, quantiles": FRAME.set_axis([0.25, 0.5], axis=1).to_csv(sep="\t"),
    "pandas, German": YEARS.to_csv(sep=";", decimal=","),
    "pandas, all quoted": FRAME.to_csv(quoting=csv.QUOTE_ALL),
    "polars, NA": NULLS.write_csv(null_value="NA"),
    "write.csv": '"","2020","2021"\n"1",NA,NA\n"2",1.5,-2\n"3",NA,3000.25\n"4",4,6\n',
    "write.csv2": '"";"a";"b"\n"1";NA;NA\n"2";1,5;-2\n"3";NA;3000,25\n"4";4;6\n',
    "write.table": '"a" "b"\n"1" NA NA\n"2" 1.5 -2\n"3" NA 3000.25\n"4" 4 6\n',
    "write.table, no quotes": "a b\n1 NA NA\n2 1.5 -2\n3 NA 3000.25\n4 4 6\n",
    "write.table, years": "2020\t2021\n1\tNA\tNA\n2\t1.5\t-2\n3\tNA\t3000.25\n4\t4\t6\n",
    "write.table, no header": '"1" NA NA\n"2" 1.5 -2\n"3" NA 3000.25\n"4" 4 6\n',
    "pandas, two levels": pd.concat({"mass": FRAME}, axis=1).to_csv(),
    "pandas, a total": pd.concat([FRAME, FRAME.sum().to_frame("Total").T]).to_csv(),
}
WITH_AN_EMPTY_ROW = {
    "pandas": (FRAME.to_csv(index=False), 2),
    "pandas, no header": (FRAME.to_csv(index=False, header=False), 1),
    "pandas, all quoted": (FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL), 2),
    "polars": (NULLS.write_csv(separator="\t"), 2),
    "write.csv": ('"a","b"\n,\n1.5,-2\n,3000.25\n4,6\n', 2),
    "calc": (b"Gr\xf6\xdfen, 2024;;\n;;\n;a;b\n;;\n;1,5;-2\n;#N/A;3000,25\n;4;6\n", 4),
    "calc, commas": ('"Größen, 2024",,\n,,\n,a,b\n,,\n,"1,5",-2\n,#N/A,"3000,25"\n,4,6\n', 4),
}
LABELLED = {
    "pandas, dates": FRAME.set_index(DAYS).to_csv(),
    "pandas, no corner": FRAME.set_index(DAYS.rename(None)).to_csv(sep="\t"),
    "pandas, German": FRAME.set_index(DAYS).to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "pandas, text": FRAME.set_axis(CITIES).to_csv(),
    "pandas, filtered": FRAME.set_axis([3, 7, 8, 20]).to_csv(),
    "polars": pl.DataFrame({"city": CITIES}).hstack(NULLS).write_csv(include_bom=True),
    "write.table": '"a" "b"\n"w" NA NA\n"x" 1.5 -2\n"y" NA 3000.25\n"z" 4 6\n',
    "write.table, no quotes": "a b\nw NA NA\nx 1.5 -2\ny NA 3000.25\nz 4 6\n",
    "title and units": "Prices,,\n\nday,a,b\n,kg,m\nMo,,\nTu,1.5,-2\nWe,,3000.25\nTh,4,6\n",
}


@pytest.mark.parametrize("content", COMPLETE.values(), ids=COMPLETE)
def test_the_header_and_the_row_numbers_are_no_data(content, load_bytes):
    assert_identical(load_bytes(content), GAPS)


@pytest.mark.parametrize(("content", "line"), WITH_AN_EMPTY_ROW.values(), ids=WITH_AN_EMPTY_ROW)
def test_an_empty_row_is_kept_or_named(content, line, load_bytes):
    assert_identical(load_bytes(content, keep_empty_rows=True), GAPS)
    assert_identical(load_bytes(content, keep_empty_rows=False), GAPS[1:])
    with pytest.raises(FileFormatError, match=f"line {line} has no value.*keep_empty_rows=True"):
        load_bytes(content)


@pytest.mark.parametrize("heading", ["a,b\n", "a,b\n,kg\n"])
@pytest.mark.parametrize(
    "values", [[[NAN, 0], [7, 5], [2, 6]], [[NAN, 4.5], [1, 5], [2, 6]], [[NAN, 0], [NAN, 1]]]
)
def test_a_first_row_that_starts_with_a_gap_is_no_second_header(heading, values, load_bytes):
    content = heading + pd.DataFrame(values).convert_dtypes().to_csv(index=False, header=False)
    assert_identical(load_bytes(content), values)
    assert_identical(load_bytes(content, columns=["a", "b"]), values)


def test_nor_is_one_beside_an_empty_margin(load_bytes):
    assert_identical(load_bytes(";a;b\n;0;1\n;5;6\n"), [[0, 1], [5, 6]])


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        (pl.DataFrame({"a": [1.5, None, None, 3]}).write_csv(), [1.5, NAN, NAN, 3]),
        (pl.DataFrame({"a": [None, 1.5]}).write_csv(), [NAN, 1.5]),
        ("a,b\n1.5,2\n,\n3,9\n", [[1.5, 2], [NAN, NAN], [3, 9]]),
    ],
)
def test_a_gap_between_rows_needs_the_callers_word(content, kept, load_bytes):
    with pytest.raises(FileFormatError, match="has no value"):
        load_bytes(content)
    assert_identical(load_bytes(content, keep_empty_rows=True), kept)
    assert_identical(
        load_bytes(content, keep_empty_rows=False),
        pd.DataFrame(kept).dropna().squeeze(axis=1).to_numpy(),
    )


@pytest.mark.parametrize(
    ("content", "skipped", "kept"),
    [
        ("a\n1\n2\n\n", [1, 2], [1, 2, NAN]),
        ("a,b\n1,2\n,\n", [[1, 2]], [[1, 2], [NAN, NAN]]),
        ("a,b\n1,2\n\n3,4\n\n", [[1, 2], [3, 4]], [[1, 2], [3, 4]]),
        ("Title\n\na\n1\n# note\n2\n", [1, 2], [1, 2]),
    ],
)
def test_empty_lines_that_shift_nothing(content, skipped, kept, load_bytes):
    assert_identical(load_bytes(content), skipped)
    assert_identical(load_bytes(content, keep_empty_rows=True), kept)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (YEARS[1:].to_csv(index=False), None),
        (pd.DataFrame(GAPS[1:]).to_csv(index=False), None),
        ('"10","5"\n1.5,-2\nNA,3000.25\n4,6\n', None),
        ("dose,10,20\nx,1.5,-2\ny,,3000.25\nz,4,6\n", [1, 2]),
        ("name,0,1\nx,1.5,-2\ny,,3000.25\nz,4,6\n", [1, 2]),
        ("p,0.5,0.25\nx,1.5,-2\ny,,3000.25\nz,4,6\n", [1, 2]),
        ("20,10,dose\n1.5,-2,x\n,3000.25,y\n4,6,z\n", [0, 1]),
        ("t,20,10\n5,1.5,-2\n7,,3000.25\n9,4,6\n", [1, 2]),
        ("Under 18,20,10\n18-24,1.5,-2\n25-34,,3000.25\n35-44,4,6\n", [1, 2]),
        (",0.5,0.25\n0.1,1.5,-2\n0.2,,3000.25\n0.3,4,6\n", [1, 2]),
        (",20,10\nx,1.5,-2\n,,3000.25\nz,4,6\n", [1, 2]),
    ],
)
def test_a_first_row_that_may_be_a_header_needs_the_callers_word(content, columns, load_bytes):
    with pytest.raises(FileFormatError, match=r"line 1 may be a header.*header=True"):
        load_bytes(content, columns=columns)
    assert_identical(load_bytes(content, columns=columns, header=True), GAPS[1:])
    assert_identical(load_bytes(content, columns=columns, header=False)[1:], GAPS[1:])


def test_a_lone_word_above_numbered_rows(load_bytes):
    content = "mass\n1 5.5\n2 7.5\n"
    with pytest.raises(FileFormatError, match="line 1 may be a title, or a header"):
        load_bytes(content)
    assert_identical(load_bytes(content, header=True), [5.5, 7.5])
    assert_identical(load_bytes(content, header=False), [[1, 5.5], [2, 7.5]])
    assert_identical(load_bytes(content, columns="mass"), [5.5, 7.5])


def test_a_pivot_table_with_named_levels(load_bytes):
    content = ",mass,mass\nyear,2020,2021\nland,,\nChad,1,2\nPeru,3,4\n"
    with pytest.raises(FileFormatError, match="line 2 may belong to a header"):
        load_bytes(content, columns=[1, 2])
    assert_identical(load_bytes(content, columns=[1, 2], skip_lines=[1, 3]), [[1, 2], [3, 4]])


@pytest.mark.parametrize("content", LABELLED.values(), ids=LABELLED)
def test_columns_beside_dates_and_labels(content, load_bytes):
    with pytest.raises(FileFormatError, match=r"(?i)pick the columns"):
        load_bytes(content)
    for columns in (["a", "b"], (1, 2), np.array([-2, -1]), FRAME.columns):
        assert_identical(load_bytes(content, columns=columns), GAPS)
    assert_identical(load_bytes(content, columns=["b", 1, "b"]), GAPS[:, [1, 0, 1]])
    assert_identical(load_bytes(content, columns="a"), GAPS[:, 0])


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("land,2020,2021\nChad,1,2\nPeru,3,4\n", "2021", [2, 4]),
        (",2020,2021\nChad,1,2\nPeru,3,4\n", [2], [2, 4]),
        ("region,2020,2021\nn,5,9\ns,8,1\n", [1, 2], [[5, 9], [8, 1]]),
        ("day,0.25,0.5\n2024-01-01,5,9\n2024-01-02,8,1\n", [1, 2], [[5, 9], [8, 1]]),
        ("2020,2021,region\n5,9,n\n8,1,s\n", [0, 1], [[5, 9], [8, 1]]),
        ("x,1,2\ny,4,3\nx,6,5\n", [1, 2], [[1, 2], [4, 3], [6, 5]]),
        ("2,?,5\n1,3,6\n1,4,7\n", 2, [5, 6, 7]),
        ("s1,1,2\ns12,3,4\n", [1, 2], [[1, 2], [3, 4]]),
        ("2024-01-01,2020\n2024-01-02,5\n", 1, [2020, 5]),
        ("ann,F,5\nbo,M,7\ncy,F,9\n", 2, [5, 7, 9]),
        ("ann,NA\nbo,5\n", 1, [NAN, 5]),
        ("element,v\nK,\nFe,5\n", "v", [NAN, 5]),
        (YEARS[1:].set_axis([3, 7, 8]).to_csv(), [1, 2], GAPS[1:]),
        (YEARS[1:].to_csv(index=False), ["2020", "2021"], GAPS[1:]),
        ("Sales,north\nitem,n\na,5\n", "n", [5]),
        ("1,2,\n" * 2000 + "3,4,5\n", -1, [NAN] * 2000 + [5]),
        ("Mo,,\nTu,1,2\nWe,3,4\n", [2], [NAN, 2, 4]),
        ("id,x\n9007199254740993,0.5\n", ["id"], [2**53 + 1]),
        ("code,x\nA1,1\n12,2\n13,3\n", ["x"], [1, 2, 3]),
        ("DAY,Price\nMo,1\n", "price", [1]),
        ("t,T\n1,2\n", "T", [2]),
        ("n\tx\n1.234\t0,5\n", "n", [1234]),
        ("version;x\n1.2;0,5\n", "x", [0.5]),
        ('""\n1.5\n', 0, [NAN, 1.5]),
        (",mass,mass\n,2020,2021\n0,5,6\n1,7,8\n", 2, [6, 8]),
        ("a1;1,5\na2;2,5\n", 1, [1.5, 2.5]),
        ("x, y \n1,true\n2,false\n", "y", [True, False]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_the_chosen_columns_count(content, columns, expected, load_bytes):
    assert_identical(load_bytes(content, columns=columns), expected)


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("day,a\nMo,1\n", "b", "no column 'b'.* 0 to 1, and its names are 'day', 'a'"),
        ("1,2\n3,4\n", "3", "no column '3'.* no header"),
        ("1,2\n3,4\n", 2, "no column 2"),
        ("a,a\n1,2\n", "a", "at 0 and 1 are both named 'a'"),
        ("day,a\nMo,1\n", "day", "line 2, column 1 .day.: 'Mo' is not a number"),
        ("day,a\nMo,lost\nTu,1\nWe,2\n", "a", "line 2, column 2 .a.: 'lost' is not a number"),
        ("day,a\nMo,1\nTu, 2nd,3\nWe,4\n", 1, "line 3 has a width of 3"),
        ("Mo,1\nTu,2,3\nWe,4,5\n", 1, "line 2 has a width of 3"),
        ("day,a\nMo,1,5\nTu,2,5\n", "a", "'Mo,1,5' may be 3 columns"),
        ("a,b\n1.5,2,3\n", "a", "2 names for 3 columns"),
        ("day,2020,sum\nMo,1,2\nTu,3,4\n", 1, "line 1 may be a header"),
        ("name,v\n\nx,ND\n\ny,1\n\nz,2\n", 1, "line 3, column 2 .v.: 'ND'"),
        ("name,v\nx,m\ny,1\nz,2\n", 1, "line 2, column 2 .v.: 'm'"),
        ("gene,0\nx,5\ny,1\n", 1, "line 1 may be a header"),
        ("store,101\nx,7\ny,8\n", 1, "line 1 may be a header"),
        ("ann,1990,1995\nbo,1985,NA\n", [1, 2], "line 1 may be a header"),
        (",10,20\n100,5,9\n200,8,1\n", None, "line 1 may be a header"),
        ("2024-01-01,lost\n2024-01-02,5\n", 1, "line 1, column 2: 'lost'"),
        ("x,lost\ny,5\nx,7\n", 1, "line 1, column 2: 'lost'"),
        ("$5\n6\n7\n", None, "line 1, column 1: '.5'"),
        ("(5)\n6\n7\n", None, "line 1, column 1: '.5.'"),
        ("n.d.\n6\n7\n", None, "line 1, column 1: 'n.d.'"),
        ("a,b\n($5),($3)\n1,2\n", None, "line 2, column 1"),
        ("a,b\n(NA),[<LOD]\n1,2\n", None, "line 2, column 1"),
        ("item,n\na,1\n# of x,<LOD\nb,2\n", "n", "line 3, column 2"),
        ("x,y\nx,z\nx,y\n", 0, "line 2, column 1 .x.: 'x' is not a number"),
        ("Mo,<LOD\nTu,1\nWe,2\n", 1, "line 1, column 2: '<LOD'"),
        ("a,b\nx,y\n", "a", "line 2, column 1 .a.: 'x' is not a number"),
        ('{"shape": [1], "data": [1]}', 0, "is not a table but ND4J text"),
        ("1\n", [], "columns is empty"),
    ],
)
def test_columns_that_cannot_be_read(content, columns, cause, load_bytes):
    with pytest.raises(ValueError, match=cause):
        load_bytes(content, columns=columns)


@pytest.mark.parametrize("label", ["Total", "All", "Summe", "GRAND TOTAL:", "Total (net)", ""])
@pytest.mark.parametrize("gap", ["", ",,\n"])
def test_a_row_of_totals_is_dropped(label, gap, load_bytes):
    content = f"item,n,price\na,5,2\nb,9,3\n{gap}{label},14,\n\n"
    assert_identical(load_bytes(content, columns="n"), [5, 9])
    assert_identical(load_bytes(content, columns=["n", "price"]), [[5, 2], [9, 3]])


@pytest.mark.parametrize(
    ("last", "cause"),
    [("Total,7", "is labelled 'Total', but is not the sum"), ("d,6", "is the sum"), (",6.001", "")],
)
def test_a_doubtful_total_needs_the_callers_word(last, cause, load_bytes):
    content = f"item,n\na,1\nb,2\nc,3\n{last}\n\n"
    with pytest.raises(FileFormatError, match=rf"line 5 {cause}.*skip_lines=\[-1\]"):
        load_bytes(content, columns="n")
    for lines in ([-1], [5]):
        assert_identical(load_bytes(content, columns="n", skip_lines=lines), [1, 2, 3])
    assert len(load_bytes(content, columns="n", skip_lines=[])) == 4


def test_a_total_above_notes_needs_the_callers_word(load_bytes):
    content = "item,n\na,5\nb,9\nTotal,14\n\nSource: a survey,\nProvisional,\n"
    with pytest.raises(FileFormatError, match=r"line 4 is labelled 'Total'.*=\[4, 6, 7\]"):
        load_bytes(content, columns="n")
    assert_identical(load_bytes(content, columns="n", skip_lines=[4, 6, 7]), [5, 9])
    assert_identical(load_bytes("item,n\nAll,5\nb,9\nc,\n", columns="n"), [5, 9, NAN])


@pytest.mark.parametrize(
    "rows",
    ["a,1 b,2 c,3", "a,0 b,0 c,5 d,5", "a,0 b,0 c,0 ,0", "1,1 2,2 3,3 4,6", "Allen,1 Sumy,2"],
)
def test_a_last_row_that_is_no_total(rows, load_bytes):
    values = [int(row[-1]) for row in rows.split()]
    assert_identical(load_bytes("item,n\n" + rows.replace(" ", "\n"), columns="n"), values)


@pytest.mark.parametrize("above", [0, 1, 40_000])
def test_a_line_like_a_comment_is_data_if_it_fits(load_bytes, above):
    table = "item,n\n" + "apples,5\n" * above + "# of pears,12\n# a note, in words\nplums,20\n"
    assert_identical(load_bytes(table, columns="n"), [5] * above + [12, 20])
    assert_identical(load_bytes("1,2\n# 3,4\n5,6\n", columns=1), [2, 6])


def test_skipped_lines_may_hold_anything_and_keep_the_numbering(load_bytes):
    content = 'a;"b\nx,y\n1,2\n-,-\n3,4\nSource; a "survey\n\n'
    assert_identical(load_bytes(content, skip_lines=(1, 4, -1)), [[1, 2], [3, 4]])
    with pytest.raises(FileFormatError, match="line 4, column 1"):
        load_bytes(content, skip_lines=[1, 6])


@pytest.mark.parametrize(
    ("option", "error", "cause"),
    [
        ({"skip_lines": 2}, TypeError, "a list of line numbers"),
        ({"skip_lines": ["1"]}, TypeError, "a list of line numbers"),
        ({"skip_lines": [0]}, ValueError, "no line 0 to skip. Its lines are 1 to 2"),
        ({"skip_lines": [3]}, ValueError, "no line 3"),
        ({"skip_lines": [-3]}, ValueError, "no line -3"),
        ({"decimal": ";"}, ValueError, "decimal is ';'"),
        ({"header": "infer"}, TypeError, "Pass True or False"),
        ({"header": 0}, TypeError, "Pass True or False"),
    ],
)
def test_bad_options(option, error, cause, load_bytes):
    with pytest.raises(error, match=cause):
        load_bytes("1\n2\n", **option)


@pytest.mark.parametrize("columns", [1.0, [True, False], {"a", "b"}, b"a", slice(2), [["a"]]])
def test_columns_of_the_wrong_type(columns, tmp_path):
    with pytest.raises(TypeError, match="list of names, or of positions"):
        nd4jops.load(tmp_path / "unopened.csv", columns=columns)
