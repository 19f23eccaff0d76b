"""No row or column is dropped or added silently, as pandas, Polars, R and Calc write them."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nd4jops
from nd4jops import Nd4jOpsWarning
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
    "title and units": "Prices,,\n\nday,a,b\n,kg,m\nMo,,\nTu,1.5,-2\nWe,,3000.25\nTh,4,6\n",
}


@pytest.mark.parametrize("content", COMPLETE.values(), ids=COMPLETE)
def test_the_header_and_the_row_numbers_are_no_data(content, load_bytes):
    assert_identical(load_bytes(content), GAPS)


@pytest.mark.parametrize(("content", "line"), WITH_AN_EMPTY_ROW.values(), ids=WITH_AN_EMPTY_ROW)
def test_an_empty_row_is_kept_or_named(content, line, load_bytes):
    assert_identical(load_bytes(content, keep_empty_rows=True), GAPS)
    with pytest.warns(Nd4jOpsWarning, match=f"line {line} has only sep.*keep_empty_rows=True"):
        assert_identical(load_bytes(content), GAPS[1:])


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        (lambda frame: frame.rolling(3).mean(), "lines 2 and 3 have"),
        (lambda frame: frame.rolling(8).mean(), "lines 2, 3, 4, 5, 6 and 2 more have"),
        (lambda frame: frame.shift(-1), "line 11 has"),
    ],
)
def test_rows_that_pandas_emptied(change, lines, load_bytes):
    frame = change(pd.DataFrame({"a": range(10), "b": range(10, 0, -1)}))
    with pytest.warns(Nd4jOpsWarning, match=lines):
        assert_identical(load_bytes(frame.to_csv(index=False)), frame.dropna().to_numpy())
    assert_identical(load_bytes(frame.to_csv(index=False), keep_empty_rows=True), frame.to_numpy())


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


def test_pandas_default_names_above_mixed_columns_get_a_warning(load_bytes):
    with pytest.warns(Nd4jOpsWarning, match="line 1 may be a header"):
        load_bytes(pd.DataFrame({0: [5.5, 7.5], 1: [6, 1]}).to_csv(index=False))


def test_one_column_with_empty_cells(load_bytes):
    content = pl.DataFrame({"a": [1.5, None, None, 3]}).write_csv()
    assert content == "a\n1.5\n\n\n3.0\n"
    with pytest.warns(Nd4jOpsWarning, match="lines 3 and 4 have no value"):
        assert_identical(load_bytes(content), [1.5, 3])
    assert_identical(load_bytes(content, keep_empty_rows=True), [1.5, NAN, NAN, 3])


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ("a\n1\n2\n\n", [1, 2, NAN]),
        ("a,b\n1,2\n\n3,4\n\n", [[1, 2], [NAN, NAN], [3, 4]]),
        ("Title\n\na\n1\n# note\n2\n", [1, 2]),
    ],
)
def test_blank_lines_that_shift_nothing_need_no_warning(content, kept, load_bytes):
    assert_identical(load_bytes(content, keep_empty_rows=True), kept)
    assert not np.isnan(load_bytes(content)).any()


@pytest.mark.parametrize(
    ("content", "doubt", "names"),
    [
        (YEARS[1:].to_csv(index=False), "line 1 may be a header", ["2020", "2021"]),
        (pd.DataFrame(GAPS[1:]).to_csv(index=False), "line 1 may be a header", ["0", "1"]),
        (YEARS[1:].set_axis([3, 7, 8]).to_csv(), "line 1 may be a header", ["2020", "2021"]),
        ('"2020","2021"\n1.5,-2\nNA,3000.25\n4,6\n', "line 1 may be a header", ["2020", "2021"]),
        ("a\tb\n1\t1.5\t-2\n2\tNA\t3000.25\n3\t4\t6\n", "it may number the rows", ["a", "b"]),
        ('"1" 1.5 -2\n"2" NA 3000.25\n"3" 4 6\n', "it may number the rows", [1, 2]),
    ],
)
def test_what_may_be_no_data_gets_a_warning_whose_advice_works(content, doubt, names, load_bytes):
    with pytest.warns(Nd4jOpsWarning, match=doubt):
        assert load_bytes(content).size > GAPS[1:].size
    assert_identical(load_bytes(content, columns=names), GAPS[1:])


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
        ("Mo,,\nTu,1,2\nWe,3,4\n", [2], [NAN, 2, 4]),
        ("id,x\n9007199254740993,0.5\n", ["id"], [2**53 + 1]),
        ("code,x\nA1,1\n12,2\n13,3\n", ["x"], [1, 2, 3]),
        ("DAY,Price\nMo,1\n", "price", [1]),
        ("t,T\n1,2\n", "T", [2]),
        ("n\tx\n1.234\t0,5\n", "n", [1234]),
        ("version;x\n1.2;0,5\n", "x", [0.5]),
        ('""\n1.5\n', 0, [NAN, 1.5]),
        (",mass,mass\n,2020,2021\n0,5,6\n1,7,8\n", 2, [6, 8]),
        ("ann;1,5\nbo;2,5\n", 1, [1.5, 2.5]),
        ("x, y \n1,true\n2,false\n", "y", [True, False]),
    ],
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
        ("day,a\nMo,1\n", "day", "line 2, column 1: 'Mo' is not a number"),
        ("day,a\nMo,lost\nTu,1\nWe,2\n", "a", "line 2, column 2: 'lost' is not a number"),
        ("day,a\nMo,1\nTu, 2nd,3\nWe,4\n", 1, "line 3 has a width of 3"),
        ("Mo,1\nTu,2,3\nWe,4,5\n", 1, "line 2 has a width of 3"),
        ("day,a\nMo,1,5\nTu,2,5\n", "a", "2 names for 3 columns"),
        ("day,2020,sum\nMo,1,2\nTu,3,4\n", 1, "line 1, column 3: 'sum' .* by name"),
        ("a,b\nx,y\n", "a", "No column holds mostly numbers"),
        ('{"shape": [1], "data": [1]}', 0, "is not a table but ND4J text"),
        ("1\n", [], "columns is empty"),
    ],
)
def test_columns_that_cannot_be_read(content, columns, cause, load_bytes):
    with pytest.raises(ValueError, match=cause):
        load_bytes(content, columns=columns)


def test_a_row_of_totals_gets_a_warning(load_bytes):
    with pytest.warns(Nd4jOpsWarning, match="line 4 is labelled 'Total'"):
        assert_identical(load_bytes("day,a\nMo,1\nTu,2\nTotal,3\n\n", columns="a"), [1, 2, 3])


@pytest.mark.parametrize("above", [1, 9000])
def test_a_label_that_looks_like_a_comment_gets_a_warning(load_bytes, above):
    table = "name,a\n" + "x,1\n" * above + "{},2\n# a note, in words\nz,3\n"
    with pytest.warns(Nd4jOpsWarning, match="'# of items,2' and any lines like it are skipped"):
        assert_identical(load_bytes(table.format("# of items"), columns="a"), [1] * above + [3])
    assert_identical(load_bytes(table.format('"# of items"'), columns="a"), [1] * above + [2, 3])
    assert_identical(load_bytes("1,2\n# 3,4\n5,6\n"), [[1, 2], [5, 6]])


@pytest.mark.parametrize("columns", [1.0, [True, False], {"a", "b"}, b"a", slice(2), [["a"]]])
def test_columns_of_the_wrong_type(columns, tmp_path):
    with pytest.raises(TypeError, match="list of names, or of positions"):
        nd4jops.load(tmp_path / "unopened.csv", columns=columns)
