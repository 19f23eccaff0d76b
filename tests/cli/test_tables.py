"""Standard input, and the options for tables."""

import os
import sys
from pathlib import Path

import pytest

import nd4jops
from nd4jops._cli.models import read_batch
from nd4jops._files.tables import Options

PRICES = 'day,open,"close, $",new\nMo,1,5,1\n,,,\nWe,3,2,0\nTh,2,9,1\n'


@pytest.fixture(autouse=True)
def prices(shell):
    Path("p.csv").write_text(PRICES.replace(",,,\n", ""))


def test_a_dash_is_standard_input(shell):
    assert shell("run argmax -", stdin="1\n5\n2\n") == "1\n"
    assert shell("run argmin -", stdin=Path("m.npy").read_bytes()) == "1\n"
    assert "shape: (2, 2)" in shell("info -", stdin="1;2\r\n3;4".encode("utf-16"))
    assert "standard input, line 2, column 1: 'x'" in shell("run argmax -", 2, stdin="1\nx\n")
    assert "standard input: the file is empty" in shell("convert - out.npy", 2)
    assert "for one file only" in shell("run cumsum - --resets -", 2, stdin="1\n0\n")


def test_columns_and_empty_rows(shell):
    line = "run argmax - --columns open --nan skip --keep-empty-rows"
    assert shell(line, stdin=PRICES) == "2\n"
    shell(
        """convert - out.npy --columns '"close, $",1' --columns -1 --keep-empty-rows""",
        stdin=PRICES,
    )
    assert nd4jops.load("out.npy")[[0, 2]].tolist() == [[5, 1, 1], [2, 3, 0]]
    assert "numbers with --columns." in shell("run argmax p.csv", 2)
    assert "m.npy is not a table" in shell("run argmax m.npy --columns 0", 2)


def test_one_table_may_feed_several_arguments(shell):
    assert shell("run cumsum p.csv --columns open --resets p.csv:new") == "1\n4\n2\n"


@pytest.mark.parametrize(
    ("content", "columns", "printed"),
    [
        ("land,2020,2021\nChad,1,2\n", "2021", "2\n"),
        (",0,1\n0,5,6\n1,7,8\n", "1", "6\n14\n"),
        ("2,1,7\n3,4,5\n", "1", "1\n5\n"),
    ],
)
def test_a_number_is_a_name_if_the_header_has_it(content, columns, printed, shell):
    assert shell(f"run cumsum - --columns {columns}", stdin=content) == printed


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the process's maps from /proc.")
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("run cumsum m.npy -o out.npy", 0),
        ("run cumsum m.npy -o m.npy", 0),
        ("run linear_recurrence m.npy --a m.npy -o m.npy --backend reference", 0),
        ("run argmax m.npy -o m.npy", 0),
        ("run cumsum m.npy --axis 0 --resets three.csv -o out.npy", 2),
    ],
)
def test_no_file_is_mapped_when_it_is_renamed_or_removed(line, status, shell, monkeypatch):
    """Windows refuses both."""
    Path("three.csv").write_text("1,0,1,1\n")
    mapped = []

    def watch(name):
        real = getattr(os, name)

        def watched(*paths, **options):
            if str(paths[0]).startswith(os.getcwd()):
                maps = Path("/proc/self/maps").read_text()
                mapped.append(any(str(path) in maps for path in paths))
            real(*paths, **options)

        monkeypatch.setattr(os, name, watched)

    watch("replace")
    watch("unlink")
    shell(line, status)
    assert mapped == [False]


@pytest.mark.parametrize(
    ("content", "advice", "flags", "printed"),
    [
        ("0\n1.5\n", "--header or --no-header", "--header", "1.5\n"),
        ("0\n1.5\n", "--header or --no-header", "--no-header", "0.0\n1.5\n"),
        ("1;1,234\n", "--decimal '.' or --decimal ','", "--decimal .", "1\n1235\n"),
        ("1\n\n2\n", "or --no-keep-empty-rows", "--no-keep-empty-rows", "1\n3\n"),
        ("n\n-\n2\nend\n", "out with --skip-lines.", "--skip-lines 2,-1", "2\n"),
        (",n\n0,2\nTotal,3\n", "--skip-lines -1 to leave", "--skip-lines -1", "2\n"),
    ],
)
def test_the_advice_is_in_flags_that_work(content, advice, flags, printed, shell):
    assert advice in shell("run cumsum -", 2, stdin=content)
    assert shell(f"run cumsum - {flags}", stdin=content) == printed


def test_no_line_to_skip_keeps_a_total(shell):
    content = "item,n\na,2\nTotal,2\n"
    assert shell("run cumsum - --columns n", stdin=content) == "2\n"
    assert shell("run cumsum - --columns n --skip-lines none", stdin=content) == "2\n4\n"
    assert "Pass line numbers" in shell("run cumsum - --skip-lines last", 2, stdin=content)


@pytest.mark.parametrize("command", ["run", "convert", "info", "check", "pipeline"])
def test_every_command_that_reads_a_table_has_the_flags(command, shell):
    flags = {"--columns", "--no-header", "--decimal", "--no-keep-empty-rows", "--skip-lines"}
    assert flags <= set(shell(f"{command} --help").split())


def test_two_tables_are_lined_up_by_name(shell):
    Path("x.csv").write_text("p,q\n1,10\n2,20\n")
    Path("a.csv").write_text("Q,P\n0,1\n0,1\n")
    Path("other.csv").write_text("p,r\n0,1\n0,1\n")
    assert shell("run linear_recurrence x.csv --a a.csv") == "1,10\n3,20\n"
    assert shell("run cumsum x.csv --axis 0 --resets a.csv") == "1,10\n2,30\n"
    assert shell("run argmax x.csv --where a.csv") == "2\n"
    refusal = shell("run argmax x.csv --where other.csv", 2)
    assert "p, r, which cannot be lined up by name with p, q" in refusal
    assert shell("run argmax x.csv --where other.csv:0,1") == "3\n"


def test_the_second_file_of_an_op_is_lined_up_too(shell):
    Path("x.csv").write_text("p,q\n1,10\n2,20\n")
    Path("y.csv").write_text("q,p\n10,1\n20,5\n")
    op = Path(__file__).parents[1] / "data" / "0.1.0" / "LargestGap.py"
    assert shell(f"run '{op}' x.csv y.csv --backend reference") == "2\n"


def test_a_column_beside_a_square_table_picks_rows(shell):
    Path("t.csv").write_text("p,q,ok\n1,10,0\n2,20,1\n")
    assert shell("run cumsum t.csv:p,q --axis 0 --resets t.csv:ok") == "1,10\n2,20\n"
    assert shell("run argmin t.csv:p,q --axis 0 --where t.csv:ok") == "1\n1\n"
    assert shell("run argmin t.csv:p,q --axis 0 --where t.csv:2") == "1\n1\n"


@pytest.mark.parametrize(
    ("x", "resets"),
    [
        ("day,v Mo,1 Tu,5 We,9", "name,r We,1 Tu,0 Mo,0"),
        (",v 0,1 1,5 2,9", ",r 2,1 0,0 1,0"),
        (",v 0,1 1,5 2,9", ",r 1,0 2,0 3,1"),
        ("day,shop,v Mo,a,1 Mo,b,5 Tu,a,9", "r,day,shop 1,Tu,a 0,Mo,b 0,Mo,a"),
        ("day,v Mo,1 Mo,5 Tu,9", "day,r Mo,0 Mo,0 Tu,1"),
        ("day,v,note Mo,1,a Tu,5,b We,9,c", "day,r,note Mo,0,x Tu,0,y We,1,z"),
        ("day,v Mo,1 Tu,5 We,9", "r 0 0 1"),
        ("u,v 4,1 5,5 6,9", "u,r 9,0 8,0 7,1"),
    ],
)
def test_rows_are_lined_up_by_their_labels(x, resets, shell):
    Path("x.csv").write_text(x.replace(" ", "\n"))
    Path("r.csv").write_text(resets.replace(" ", "\n"))
    assert shell("run cumsum x.csv:v --resets r.csv:r") == "1\n6\n9\n"


@pytest.mark.parametrize(
    ("x", "resets", "cause"),
    [
        ("day,v Mo,1 Tu,5", "day,r Tu,0 We,1", "do not both have a row 'Mo'"),
        ("day,v Mo,1 Mo,5 Tu,9", "day,r Tu,1 Mo,0 Mo,0", "some share a label"),
        ("year,v 2020,1 2021,5", "year,r 2021,1 2020,0", "'year' in another order"),
    ],
)
def test_rows_that_cannot_be_lined_up(x, resets, cause, shell):
    Path("x.csv").write_text(x.replace(" ", "\n"))
    Path("r.csv").write_text(resets.replace(" ", "\n"))
    assert cause in shell("run cumsum x.csv:v --resets r.csv:r", 2)


def test_first_values_are_lined_up_with_the_other_axis(shell):
    Path("x.csv").write_text("day,p,q\nMo,1,10\nTu,2,20\n")
    Path("by_column.csv").write_text("name,h\nq,200\np,100\n")
    Path("by_row.csv").write_text("day,h\nTu,200\nMo,100\n")
    line = "run linear_recurrence x.csv:p,q --a 1 --initial"
    assert shell(f"{line} by_column.csv:h") == "101,210\n103,230\n"
    assert shell(f"{line} by_row.csv:h --axis 1") == "101,111\n202,222\n"


def test_the_inputs_of_a_model_are_lined_up(shell):
    Path("a.csv").write_text("who,v\nann,1\nbo,2\n")
    Path("b.csv").write_text("who,v\nbo,20\nann,10\n")
    Path("m.csv").write_text("who,ok\nbo,0\nann,1\n")
    wanted = Options().picking(["v"])
    feeds, masks = read_batch(["a=a.csv", "b=b.csv"], ["a=m.csv:ok"], ["a", "b"], wanted)
    assert {name: each.tolist() for name, each in feeds.items()} == {"a": [1, 2], "b": [10, 20]}
    assert masks["a"].tolist() == [1, 0]
