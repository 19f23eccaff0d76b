import numpy as np
import pandas as pd
import pytest

import nd4jops
from nd4jops._errors import FileFormatError
from tests.files.samples import assert_identical

NAN, INF = np.nan, np.inf
CLEAN = "1.5,-2,3000.25\n4,0.5,6\n"
TABLE = [[1.5, -2, 3000.25], [4, 0.5, 6]]

SAME_TABLE = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "latin-1 header": ("größe,b,c\n" + CLEAN).encode("latin-1"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": "  1.5   -2 3000.25\n    4  0.5\t6 \n",
    "comma and space": CLEAN.replace(",", ", "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "decimal commas": "1,5;-2;3000,25\n4;0,5;6\n",
    "decimal commas, tabs": "1,5\t-2\t3 000,25\n4\t0,5\t6\n",
    "decimal commas, spaces": "1,5 -2 3000,25\n4 0,5 6\n",
    "decimal commas, quoted": '"1,5",-2,"3.000,25"\n4,"0,5",6\n',
    "thousands": '1.5,-2,"3,000.25"\n4,0.5,6\n',
    "thousands, tabs": "1.5\t-2\t3 000.25\n4\t0.5\t6\n",
    "swiss": "1.5;-2;3'000.25\n4;0.5;6\n",
    "other signs": "+1.5,\u22122,3.00025D+03\n4.,.5,6e0\n",
    "header": "a,b (kg),c1\n" + CLEAN,
    "header of two lines": '"a\nname",b,c\nm,kg,s\n' + CLEAN,
    "titles": "Sales; north, 2024\nExported,2024,\n\n,,\na,b,c\n" + CLEAN,
    "title alone": "2024 report\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# a b c\n" + CLEAN + "# end; 3\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n") + ",,\n",
    "trailing separator": "a,b,c,\n" + CLEAN.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("\n", ",\n", 1),
    "margin": ",a,b,c\n,1.5,-2,3000.25\n,4,0.5,6\n",
    "pandas": pd.DataFrame(TABLE, columns=list("abc")).to_csv(),
    "pandas, unnamed": pd.DataFrame(TABLE).to_csv(),
    "r": '"","a","b","c"\n"1",1.5,-2,3000.25\n"2",4,0.5,6\n',
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_as_people_save_it(content, load_bytes):
    assert_identical(load_bytes(content), TABLE)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("1,2,3\n", [[1, 2, 3]]),
        ("x\n1\n2\n", [1, 2]),
        ("id,mass\n,kg\n1,5\n2,7\n", [[1, 5], [2, 7]]),
        ('"run\nid",mass\n,kg\n8,5\n3,7\n', [[8, 5], [3, 7]]),
        ("Report,north\n\n,mass\n0,5\n1,7\n", [5, 7]),
        ("Report,,\n,a,b\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]]),
        ('Title\n""\nx\n""\n2\n', [NAN, 2]),
        ("1,5;\n2,25;\n", [1.5, 2.25]),
        ("TRUE,false\n", [[True, False]]),
        ("9007199254740993\n", [2**53 + 1]),
        ("18446744073709551615\n", np.array([2**64 - 1], np.uint64)),
        ("0.5,9007199254740994,1e23,-inf\n", [[0.5, 2.0**53 + 2, 1e23, -INF]]),
        ("1.125\t2.500\n", [[1.125, 2.5]]),
        ("1.125;0.500\n", [[1.125, 0.5]]),
        ("1.125;2,5\n", [[1125, 2.5]]),
        ("#N/A,NA,null,,nan,-1.#IND,1\n", [[NAN] * 6 + [1]]),
        ("inf,-Infinity,∞,-1.#INF\n", [[INF, -INF, INF, -INF]]),
        ("1,\n2,3\n", [[1, NAN], [2, 3]]),
        ("a,b\n1,\n2,\n", [[1, NAN], [2, NAN]]),
        ("\t1\n2\t3\n", [[NAN, 1], [2, 3]]),
    ],
)
def test_types_shapes_and_missing_values(content, expected, load_bytes):
    assert_identical(load_bytes(content), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2\n3\n", "line 2 has a width of 1, but line 1 of 2"),
        ("1,2\n\n3,x\n", "line 3, column 2: 'x' is not a number"),
        ("1,2x\n3,4\n", "line 1, column 2: '2x' .* looks like data"),
        ("x,,2\n3,4,5\n", "line 1, column 1: 'x' .* looks like data"),
        ("#DIV/0!\n3\n", "line 1, column 1: '#DIV/0!'"),
        ("value\nabout 1\n3\n", "line 2, column 1: 'about 1'"),
        ("about 1.5\n3\n", "line 1, column 1: 'about 1.5'"),
        ("name,age\nann,3\nbo,4\n", "line 2, column 1: 'ann'"),
        ("1,2\nTotal,3\n", "line 2, column 1: 'Total'"),
        ("1\n1_000\n", "line 2, column 1: '1_000'"),
        ('1\n"2\n3"\n', "line 2, column 1"),
        ("1;1,234\n", "line 1, column 2: '1,234' may have a decimal mark or a thousands"),
        ("1;1.234\n", "line 1, column 2: '1.234' may have"),
        ("1\t4\n2\t2.000\n", "line 2, column 2: '2.000' may have"),
        ("1,5;2\n3;2.5\n", "line 1, column 1: '1,5' has a decimal comma, but line 2"),
        ("value\n1,5\n2,25\n", "line 2: '1,5' may be 2 columns"),
        ("1,5\n2,05\n", "line 2: '2,05' may be 2 columns"),
        ("a,b\n1,5,2,5\n", "line 2: '1,5,2,5' may be 4 columns"),
        (",a\n7,1\n3,2\n", "line 2, column 1 has no name"),
        ("a,b\n", "line 1 is a header, and no numbers follow"),
        ("\n \n", "empty"),
    ],
)
def test_doubt_is_an_error_that_names_the_line(content, cause, load_bytes):
    with pytest.raises(FileFormatError, match=cause):
        load_bytes(content)


@pytest.mark.parametrize(
    ("content", "where", "expected"),
    [
        ("0.5,9007199254740993\n", "line 1, column 2", [[0.5, 2.0**53]]),
        ("t;v\n-9.007.199.254.740.993;0,5\n", "line 2, column 1", [[-(2.0**53), 0.5]]),
        ("NA\n9007199254740993\n", "line 2, column 1", [NAN, 2.0**53]),
        ("-1\n18446744073709551615\n", "line 2, column 1", [-1, 2.0**64]),
        ("18446744073709551617\n", "line 1, column 1", [2.0**64]),
        ("9" * 5000, "line 1, column 1", [INF]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_integer_that_loses_digits_gets_a_warning(content, where, expected, load_bytes):
    with pytest.warns(nd4jops.Nd4jOpsWarning, match=f"data, {where}: the integer .* is rounded"):
        assert_identical(load_bytes(content), expected)


def test_a_row_of_separators_is_skipped_with_a_warning(load_bytes):
    with pytest.warns(nd4jops.Nd4jOpsWarning, match="line 2 has only separators"):
        assert load_bytes("1,2\n,\n3,4\n").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_a_file_cut_off_inside_quotes_is_refused(tmp_path, end):
    path = tmp_path / "cut.csv"
    path.write_text('"1.25","2.25"\n"3.25","4.2' + end)
    with pytest.raises(ValueError, match="line 2 has a quote that never closes"):
        nd4jops.load(path)
