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
    "units in brackets": "a,b,c\n[m/s],(furlongs),[-]\n" + CLEAN,
    "units with no header": "[m],[s],[kg]\n" + CLEAN,
    "year as a title": "2024\na,b,c\n" + CLEAN,
    "year as a title, padded": "2024,,\na,b,c\n" + CLEAN,
    "title as wide as the table": "Sales, north, 2024 plan\n\na,b,c\n" + CLEAN,
    "merged cells above the header": "North,,South\na,b,c\n" + CLEAN,
    "padded titles": "Sales,,\nin euros,,\n" + CLEAN,
    "names that are also values": "Na,NA,inf\n" + CLEAN,
    "dates as names": "2024-01,2024-02,2024-03\n" + CLEAN,
    "a stray quote": 'pipe 5",b,c\n' + CLEAN,
    "a quote in a comment": '# a,"b\n' + CLEAN + '# c"\n',
    "padded quotes": '"1.5", "-2", "3,000.25"\n "4" , 0.5, 6\n',
    "csv module on Windows": ("a,b,c\n" + CLEAN).replace("\n", "\r\r\n"),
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
        ("Run 7\n1 5 3\n2 5 6\n", [[1, 5, 3], [2, 5, 6]]),
        ("sep=,\nx\n1\n2\n", [1, 2]),
        ("Na\n1\n2\n", [1, 2]),
        ("NA\n1\n2\n", [NAN, 1, 2]),
        ("1,2,\n3,4,\n", [[1, 2], [3, 4]]),
        (",2,3\n4,5,6\n,7,8\n9,1,2\n", [[NAN, 2, 3], [4, 5, 6], [NAN, 7, 8], [9, 1, 2]]),
        ("2020,2021\n5,9\n", [[2020, 2021], [5, 9]]),
        ("id,2020,2021\n7,5,9\n", [[7, 5, 9]]),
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
        ("a\tb\n\t1\n2\t3\n", [[NAN, 1], [2, 3]]),
    ],
)
def test_types_shapes_and_missing_values(content, expected, load_bytes):
    assert_identical(load_bytes(content), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2\n3\n", "line 2 has a width of 1, but line 1 of 2"),
        ("1,2\n\n3,x\n", "line 3, column 2: 'x' is not a number"),
        ("1,2x\n3,4\n", "line 1, column 2: '2x' is not a number.*header=True"),
        ("x,,2\n3,4,5\n", "line 1, column 1: 'x' is not a number"),
        ("#DIV/0!\n3\n", "line 1, column 1: '#DIV/0!'"),
        ("value\nabout 1\n3\n", r"line 2, column 1 \(value\): 'about 1'"),
        ("about 1.5\n3\n", "line 1, column 1: 'about 1.5'"),
        ("name,age\nann,3\nbo,4\n", "line 2, column 1 .name.: 'ann'.*Pick the columns"),
        ("1,2\nTotal,3\n", "line 2, column 1: 'Total'"),
        ("1\n1_000\n", "line 2, column 1: '1_000'"),
        ('1\n"2\n3"\n', "line 2, column 1"),
        ("conc\n<LOD\n1.5\n3\n", "line 2, column 1 .conc.: '<LOD' is not a number"),
        ("conc\nND\n1.5\n3\n", "line 2, column 1 .conc.: 'ND'"),
        ("<LOD\n1.5\n3\n", "line 1, column 1: '<LOD'"),
        ("a,b\n-,-\n1,2\n3,4\n", "line 2, column 1 .a.: '-' is not a number.*skip_lines"),
        ("a,b\n\nND,ND\n1,2\n3,4\n", "line 3, column 1 .a.: 'ND'"),
        ("a,b\nlost,gone\n1,2\n3,4\n", "line 2, column 1 .a.: 'lost'"),
        ("a,b\n[m],[s]\nlost,\n1,2\n3,4\n", "line 3, column 1 .a.: 'lost'"),
        ("a,b\nnorth\n1,2\n3,4\n", "line 3 has a width of 2, but line 2 of 1"),
        ("1,\n,lost\n3,4\n5,6\n", "line 2, column 2: 'lost'"),
        ("v\n(5)\n1\n2\n", r"line 2, column 1 .v.: '\(5\)'"),
        ("1,2,3\nSource: a survey\n", "line 2 has a width of 1, but line 1 of 3"),
        ("1;1,234\n", "line 1, column 2: '1,234' may have a decimal mark or a thousands"),
        ("1;1.234\n", "line 1, column 2: '1.234' may have"),
        ("1\t4\n2\t2.000\n", "line 2, column 2: '2.000' may have"),
        (
            "1,5;2\n3;2.5\n",
            "line 2, column 2: '2.5' has a decimal point, but line 1",
        ),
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
    ("content", "where"),
    [
        ("0.5,9007199254740993\n", "line 1, column 2"),
        ("t;v\n-9.007.199.254.740.993;0,5\n", "line 2, column 1 .t."),
        ("t\n1700000000000000001\nNA\n1700000000000000002\n", "line 2, column 1 .t."),
        ("t,v\n1700000000000000001,1\n,2\n", "line 2, column 1 .t."),
        ("-1\n18446744073709551615\n", "line 2, column 1"),
        ("18446744073709551617\n", "line 1, column 1"),
        ("9" * 5000, "line 1, column 1"),
        ('{"shape": [2],\n"data": [0.5, 9007199254740993]}', "line 2"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_integer_that_would_lose_digits_is_refused(content, where, load_bytes):
    with pytest.raises(FileFormatError, match=f"data, {where}: the integer .* would change"):
        load_bytes(content)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("1;1,234\n", [[1, 1234]], [[1, 1.234]]),
        ("1\t4\n2\t2.000\n", [[1, 4], [2, 2.0]], [[1, 4], [2, 2000]]),
        ("1,5\n2,05\n", [[1, 5], [2, 5]], [1.5, 2.05]),
        ("value\n3,5\n2,25\n", [[3, 5], [2, 25]], [3.5, 2.25]),
        ('a,b\n"1,234",2\n', [[1234, 2]], [[1.234, 2]]),
    ],
)
def test_decimal_settles_a_doubt(content, point, comma, load_bytes):
    with pytest.raises(FileFormatError, match="decimal=','"):
        load_bytes(content)
    assert_identical(load_bytes(content, decimal="."), point)
    assert_identical(load_bytes(content, decimal=","), comma)


def test_one_column_with_some_decimal_commas(load_bytes):
    with pytest.raises(FileFormatError, match=r"width of 1.*decimal=','"):
        load_bytes("v\n1,5\nNA\n2\n")
    assert_identical(load_bytes("v\n1,5\nNA\n2\n", decimal=","), [1.5, NAN, 2])


def test_a_number_that_contradicts_decimal(load_bytes):
    with pytest.raises(FileFormatError, match=r"'2\.5' has a decimal point, but .* given as ','"):
        load_bytes("1;2.5\n", decimal=",")


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize(
    "x",
    [
        [[0, 1, 2], [5, 6, 7]],
        [[2020, 2021], [5, 9]],
        [[0, 5], [1, 7], [2, 12]],
        [[1, 234], [5, 678]],
        [[1.125, 2.0], [1e16, 2.0**53 + 2]],
        [[NAN, NAN], [1, 2], [NAN, NAN]],
        [[NAN, 0], [0, 1], [1, INF]],
        [NAN, 2020, NAN],
        [-(2**63), 2**63 - 1],
        [True, False],
    ],
    ids=str,
)
def test_what_save_writes_is_all_data(x, suffix, tmp_path):
    for times in (1, 9000):
        repeated = np.concatenate([x] * times)
        nd4jops.save(tmp_path / f"x{suffix}", repeated)
        assert_identical(nd4jops.load(tmp_path / f"x{suffix}"), repeated)


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_a_file_cut_off_inside_quotes_is_refused(tmp_path, end):
    path = tmp_path / "cut.csv"
    path.write_text('"1.25","2.25"\n"3.25","4.2' + end)
    with pytest.raises(ValueError, match="line 2 has a quote that never closes"):
        nd4jops.load(path)


def test_save_refuses_a_frame_whose_integers_would_lose_digits(tmp_path):
    frame = pd.DataFrame({"t": [1700000000000000001, 1700000000000000002], "v": [0.5, 0.7]})
    with pytest.raises(ValueError, match="column 't'"):
        nd4jops.save(tmp_path / "x.csv", frame)
    assert not list(tmp_path.iterdir())
