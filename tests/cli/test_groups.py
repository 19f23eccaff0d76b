import json
from pathlib import Path

import numpy as np
import pytest

import nd4jops

SALES = 'city,year,amount\nOslo,10,4\n"Lima, ""PE""",9,7\nOslo,9,9\n,10,20\nOslo,10,1\n'
LIMA = '"Lima, ""PE"""'


@pytest.fixture
def run(shell):
    Path("s.csv").write_text(SALES)
    return lambda line, *more: shell(f"run {line} --backend reference", *more)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("argmax s.csv:amount --groups city", f"group,index {LIMA},1 Oslo,2"),
        ("argmax s.csv:amount --groups s.csv:0", f"group,index {LIMA},1 Oslo,2"),
        ("argmax s.csv --groups city", f"group,index_year,index_amount {LIMA},1,1 Oslo,0,2"),
        ("argminmax s.csv:amount --groups year", "group,argmin,argmax 9,1,2 10,4,3"),
        ("argmin s.csv:year --groups year", "group,index 9,1 10,0"),
        ("cumsum s.csv:amount --groups city", "4 7 13 0 14"),
        ("argmax s.csv:amount --groups g.npy", "group,index 3,2 70,0"),
        ("argmax s.csv:amount --groups g.csv:kind", "group,index new,3 old,2"),
        ("argmax m.npy --axis -1 --groups g3.csv", "group,index_0,index_1 1,1,1 5,2,0"),
    ],
)
def test_printed(run, line, expected):
    nd4jops.save("g.npy", [70, 3, 3, -1, np.nan])
    Path("g.csv").write_text("kind\nnew\nold\nold\nnew\nnew\n")
    Path("g3.csv").write_text("5\n1\n5\n")
    assert " ".join(run(line).splitlines()) == expected


def test_a_pipe_with_a_total_and_another_table_in_another_order(run):
    table = "shop,city,n\na,Oslo,1\nb,Lima,2\nc,Oslo,4\nTotal,,7\n"
    assert run("argmax - --columns n --groups city", 0, table) == "group,index\nLima,1\nOslo,2\n"
    Path("cities.csv").write_text("shop,city\nc,Rome\na,Bern\nb,Bern\n")
    found = run("argmax - --columns n --groups cities.csv:city", 0, table)
    assert found == "group,index\nBern,1\nRome,2\n"


def test_both_spellings_of_an_accent_are_one_group(run):
    table = "city,n\nS\u00e3o,1\nSa\u0303o,2\n".encode()
    assert run("argmax - --groups city", 0, table) == "group,index\nS\u00e3o,1\n"


def test_a_name_is_not_printed_as_a_formula(run):
    table = "name,n\n=1+1,1\n-5,2\n@a,3\n"
    assert run("argmax - --groups name", 0, table) == "group,index\n-5,1\n'=1+1,0\n'@a,2\n"


def test_two_spellings_of_a_number(run):
    assert run("argmax - --groups id", 0, "id,n\n10,1\n10.0,2\n") == "group,index\n10.0,1\n"
    for first, second in ("007", "7"), ("3.1", "3.10"):
        table = f"id,n\n{first},1\n{second},2\n"
        assert f"both {first} and {second}" in run("argmax - --groups id", 2, table)


def test_json_and_files_keep_the_names(run):
    line, names = "argmax s.csv:amount --groups city", ['Lima, "PE"', "Oslo"]
    assert json.loads(run(f"{line} --json")) == {"shape": [2], "groups": names, "index": [1, 2]}
    run(f"{line} -o out.npz")
    with np.load("out.npz") as saved:
        assert (saved["groups"].tolist(), saved["index"].tolist()) == (names, [1, 2])
    assert "Use .npz" in run(f"{line} -o out.npy", 2)
    run("cumsum s.csv:amount --groups city -o out.npy")
    assert np.load("out.npy").tolist() == [4, 7, 13, 0, 14]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("argmax s.csv:amount --groups town", "no column 'town'"),
        ("argmax m.npy --groups town", "there is no file town"),
        ("argmax v.csv --groups value", "no column of values"),
        ("argmax v.csv --groups s.csv", "several columns"),
        ("argmax v.csv --groups s.csv:city", "groups has shape (5,)"),
        ("argmax v.csv --groups half.npy", "not whole"),
        ("cumsum s.csv --groups city --axis 1", "a group for each row"),
        ("top_k v.csv --k 1 --groups value", "takes no --groups"),
    ],
)
def test_refused(run, line, words):
    nd4jops.save("half.npy", [0.5, 1, 1, 1])
    assert words in " ".join(run(line, 2).split())
