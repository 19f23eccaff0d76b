"""Recordings: what they hold, that a replay judges alike, and that none is ever lost."""

import io
import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import nd4jops
from nd4jops import Nd4jOpsError, crosscheck
from nd4jops._check.functions.recording import file
from nd4jops._cli import app
from tests.check.helpers import run_pasted

FLOWERS = Path(__file__).parents[3] / "examples" / "team" / "flowers.zip"
X = np.float32(np.random.default_rng(0).normal(size=(30, 4)))
FILE = Path("answers.npz")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nd4jops._check.drawing.likeness._INPUTS", 20)


def zero(*_):
    return 0


def record(*cases, side=zero):
    return crosscheck(side, cases=cases, against=side, record=FILE)


def replayed():
    calls = []
    assert crosscheck(lambda *x: calls.append(x) or 0, against=FILE)
    return calls


def test_arguments_come_back_as_they_were():
    dtypes = ">f4", "bfloat16", "c8", "?", "u8", "M8[s]", "U3", "T", object
    cases = [
        (None, True, 2**70, -0.0, np.inf, np.nan, 1j, "naïve \ud800", b"\0", np.float32(0.1)),
        ([1, [2.5, "a"]], ((), (1,)), {(1, 2): {"W": X[0]}}, {3, 1}, np.str_("a"), np.array(2)),
        (*(np.arange(6).reshape(3, 2).T.astype(one) for one in dtypes), X[:0], np.array([], "U1")),
        (),
    ]
    record(*cases)
    assert repr(replayed()) == repr(cases)
    with np.load(FILE, allow_pickle=False) as plain:
        assert plain["nd4jops_recording"] == 1 and plain["data"].dtype == np.uint8
        assert json.loads(plain["index"].tobytes(), parse_constant=pytest.fail)["calls"]


def test_frames_come_back_as_they_were():
    columns = {"city": ["Bern", None], "n": [2**62 + 1, None], "x": [0.5, 1.5]}
    frame = pd.DataFrame(columns | {"n": pd.array(columns["n"], "Int64")}, index=["b", "b"])
    frame["size"] = pd.Categorical(["S", None], ["S", "L"], ordered=True)
    frame["mixed"] = np.array(["a", 1], object)
    frame[7] = pd.to_datetime(["2024-01-01 12:00", None]).tz_localize("Europe/Zurich")
    record((frame, frame["city"], frame[:0], pl.DataFrame(columns), pa.table(columns)))
    ((whole, series, empty, polars, arrow),) = replayed()
    pd.testing.assert_frame_equal(whole, frame)
    pd.testing.assert_frame_equal(empty, frame[:0])
    pd.testing.assert_series_equal(series, frame["city"])
    assert polars.equals(pl.DataFrame(columns)) and arrow.equals(pa.table(columns))


@pytest.mark.parametrize(
    "value",
    [object(), np.ma.masked_less(X, 0), pd.DataFrame({"a": [1], "b": [2]}).set_index(["a", "b"])],
)
def test_what_would_not_come_back_is_refused(value):
    with pytest.raises(TypeError, match="a recording cannot hold this"):
        record(value)
    assert not [*Path().iterdir()]


def test_files_are_found_from_the_recording_and_must_not_change():
    Path("old/scans").mkdir(parents=True)
    Path("old/scans/a.txt").write_text("abc")
    cases = [Path("old/scans/a.txt").absolute(), Path("old/scans"), Path("old/absent")]
    crosscheck(Path.is_file, cases=cases, against=Path.is_file, record="old/answers.npz")
    shutil.move("old", "new")
    assert "3 agree" in str(crosscheck(Path.is_file, against="new/answers.npz"))
    for name, change, message in [
        ("absent", Path.touch, "absent has appeared"),
        ("scans/b.txt", Path.touch, "scans has changed"),
        ("scans/a.txt", lambda path: path.write_text("abd"), "a.txt has changed"),
        ("scans/a.txt", Path.unlink, "a.txt is missing"),
    ]:
        change(Path("new", name))
        with pytest.raises(ValueError, match=message):
            crosscheck(Path.is_file, against="new/answers.npz")


def test_no_recording_is_written_that_could_not_be_replayed():
    Path("log.txt").touch()
    with pytest.raises(ValueError, match=r"log\.txt changed during the check"):
        record(Path("log.txt"), side=lambda path: path.write_text("done"))
    assert not FILE.exists()
    record(Path())
    assert replayed() == [(Path(),)]


def centred(x):
    return x - x.sum(axis=0) / len(x)


def standard(x):
    return centred(x) / (x.std(axis=0) + np.float32(1e-8))


def picky(x):
    if len(x) == 1:
        raise ValueError("one row")
    return standard(x)


@pytest.mark.parametrize("inputs", [{"like": X + 100}, {"x": X + 1e4}, {"cases": [X + 1e4, X[:1]]}])
def test_a_replay_gives_the_live_verdict_on_rewrites_that_it_never_met(inputs):
    crosscheck(zero, against=standard, record=FILE, **inputs)
    rewrites = [
        lambda x: standard(x[::-1].copy())[::-1],
        lambda x: standard(np.float64(x)),
        lambda x: standard(x) * 1.5,
        picky,
    ]
    live = [crosscheck(one, against=standard, **inputs) for one in rewrites]
    assert [one.ok for one in live] == [True, True, False, "x" in inputs]
    again = [crosscheck(one, against=FILE) for one in rewrites]
    assert [one.ok for one in again] == [one.ok for one in live]
    assert "like" in inputs or "rounding alone" in str(again[1])


def test_a_replay_shows_the_smallest_input_that_it_holds():
    (live,) = crosscheck(np.abs, like=X, against=np.positive, record=FILE).mismatches
    (again,) = crosscheck(np.abs, against=FILE).mismatches
    assert live.x.shape == again.x.shape == (1, 4)
    assert live.test == again.test and 'against="answers.npz")' in live.test
    with pytest.raises(AssertionError, match=r"absolute differs from answers\.npz"):
        run_pasted(live)


def test_exceptions_are_replayed():
    assert "Nothing was recorded" in str(crosscheck(len, cases=["x"], against=int, record=FILE))
    assert not FILE.exists()
    record("1", "1.5", side=int)
    assert crosscheck(int, against=FILE)
    (mismatch,) = crosscheck(float, against=FILE).mismatches
    assert mismatch.side == "answers.npz" and "invalid literal" in str(mismatch)
    with pytest.raises(ValueError, match="neither side gave an answer"):
        crosscheck(int, cases=["1.5"], against=FILE)


def test_a_side_with_a_state_is_replayed_in_order():
    def counter():
        calls = itertools.count()
        return lambda x: x * next(calls)

    assert crosscheck(counter(), cases=[X] * 3, against=counter(), record=FILE)
    assert crosscheck(counter(), against=FILE) and not crosscheck(lambda x: 0 * x, against=FILE)


def test_a_replay_names_a_layer_that_the_recorded_rewrite_did_not_give():
    model = nd4jops.load_model(FLOWERS)
    assert crosscheck(lambda x: model(x), like=X, against=model, record=FILE)

    def faulty(x):
        layers = model.run({"input": x}, ["output", "hidden", "input"])
        return layers | {"hidden": -layers["hidden"], "output": 1 - layers["output"]}

    for against in (model, FILE):
        (mismatch,) = crosscheck(faulty, X, against=against).mismatches
        assert mismatch.output == "hidden"
        assert list(mismatch.details["errors"]) == ["input", "hidden", "output"]
    assert "  hidden  0" in str(crosscheck(model, against=FILE))
    assert "return a dict with any of the keys input," in str(crosscheck(np.abs, against=FILE))
    with pytest.raises(ValueError, match="no layer 'hiden'"):
        crosscheck(lambda x: {"hiden": x}, against=FILE)


def test_a_recording_only_grows():
    record("1", "2", side=int)
    before = file.stamp(FILE)
    assert "2, of which 0 are new" in str(record("2", side=int))
    for side in (len, Path.is_file, nd4jops.load_model(FLOWERS)):
        with pytest.raises(ValueError, match=r"holds answers that .* does not give"):
            record("3", side=side)
    assert file.stamp(FILE) == before
    assert "3, of which 1 are new" in str(record("3", "1", side=int))
    assert "3 agree" in str(crosscheck(int, against=FILE))
    with pytest.raises(ValueError, match="no answer for case 2"):
        crosscheck(int, cases=["3", "4"], against=FILE)


def test_nothing_else_is_overwritten():
    def rival(text):
        np.savez(FILE, weights=X)
        return 0

    with pytest.raises(ValueError, match="something else wrote"):
        record("1", side=rival)
    with pytest.raises(ValueError, match="record= did not write it"):
        record("1")
    assert np.array_equal(nd4jops.load(FILE), X) and [*Path().iterdir()] == [FILE]


def test_a_failed_write_leaves_the_old_recording(monkeypatch):
    def full(stream, **_):
        stream.write(b"PK")
        raise OSError(28, "No space left on device")

    record("1")
    monkeypatch.setattr(np, "savez_compressed", full)
    with pytest.raises(ValueError, match="No space left"):
        record("2")
    assert replayed() == [("1",)] and [*Path().iterdir()] == [FILE]


def test_a_damaged_recording_is_an_error_or_reads_alike():
    record("1", X[0])
    whole, calls = FILE.read_bytes(), repr(replayed())
    for at in range(0, len(whole), 5):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            FILE.write_bytes(content)
            try:
                assert repr(replayed()) == calls
            except Nd4jOpsError as error:
                assert "recording answers.npz" in str(error)


def call_of(argument, answer=None):
    call = {"is_case": True, "arguments": [argument], "answer": answer, "spread": None}
    return {"against": "f", "network": None, "calls": [call]}


@pytest.mark.parametrize(
    ("version", "index", "message"),
    [
        (2, [], "format 2, and this nd4jops reads format 1. Upgrade"),
        (1, [], "damaged"),
        (1, call_of(0) | {"calls": []}, "holds no call"),
        (1, call_of({"array": ["O", [1], 0]}), "damaged"),
        (1, call_of({"array": ["<f8", [2**40], 0]}), "damaged"),
        (1, call_of({"pickle": "os.system"}), "damaged"),
        (1, call_of(0, [1]), "not made of arrays"),
    ],
)
def test_another_format_is_refused(version, index, message):
    text = np.frombuffer(json.dumps(index).encode(), np.uint8)
    np.savez(FILE, nd4jops_recording=version, index=text, data=np.zeros(8, np.uint8))
    with pytest.raises(ValueError, match=message):
        crosscheck(zero, against=FILE)


def test_a_huge_recording_is_neither_written_nor_read(monkeypatch):
    record(np.zeros(1000))
    monkeypatch.setattr(file, "_MOST_BYTES", 4000)
    with pytest.raises(ValueError, match="and the limit is 4,000"):
        crosscheck(zero, against=FILE)
    with pytest.raises(ValueError, match="Record fewer or smaller inputs"):
        crosscheck(zero, np.zeros(1000), against=zero, record="other.npz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "absent.npz"}, "cannot read absent.npz"),
        ({"against": FILE, "x": None, "like": X}, "Leave out the sample"),
        ({"against": FILE, "record": "b.npz"}, "of one method"),
        ({"against": [zero, zero], "record": FILE}, "of one method"),
        ({"against": [zero, FILE], "x": None}, "needs an input"),
        ({"record": True}, "Pass a path"),
        ({"record": "answers.json"}, "is an .npz"),
        ({"record": "absent/answers.npz"}, "no folder absent"),
    ],
)
def test_bad_usage(options, message):
    with pytest.raises(Nd4jOpsError, match=message):
        crosscheck(zero, **{"x": X, "against": zero} | options)


def test_the_shell_records_and_replays():
    def check(*words):
        return CliRunner().invoke(app, ["check", *words])

    Path("old.py").write_text("def size(path, unit):\n    return len(path.read_bytes()) * unit")
    Path("new.py").write_text(
        "def size(path, unit):\n    return len(path.read_text('utf8')) * unit"
    )
    for name, text in {"a.txt": "a", "b.txt": "é", "[c].dat": "c"}.items():
        Path(name).write_text(text, "utf8")
    cases = "--case", "*.txt", "--case", "[c].dat", "--arg", "8"
    result = check("new.py", "--against", "old.py", *cases, "--record", "answers.npz")
    assert result.exit_code == 1 and "Cases that differ: 1 of 3 (2)" in result.stdout
    assert check("old.py", "--against", "answers.npz").exit_code == 0
    assert (
        check("new.py", "--against", "answers.npz", "--case", "a.txt", "--arg", "8").exit_code == 0
    )
    result = check("new.py", "--against", "answers.npz", "--json")
    (found,) = json.loads(result.stdout)["checks"][0]["mismatches"]
    assert (found["case"], found["x"], found["answers"]["answers.npz"]) == (2, ["b.txt", 8], 16)
    for words, message in [
        ("--against old.py --case *.png", "matches no file"),
        ("--against answers.npz --nd4j 0.9.1", "is a recording"),
        ("--against answers.npz --arg 8", "Drop --arg"),
        ("--record answers.npz", "go with --against"),
    ]:
        result = check("new.py", *words.split())
        assert result.exit_code == 2 and message in result.stderr


def test_no_side_sees_what_the_other_did_to_an_object():
    def clipped(batch):
        return np.clip(batch.x, 0, 1, out=batch.x).sum()

    batches = [SimpleNamespace(x=np.array([5.0, -1]))]
    report = crosscheck(clipped, cases=batches, against=lambda batch: batch.x.sum())
    assert report.mismatches[0].answers == {"original": 4, "clipped": 1}
    assert crosscheck(next, cases=[io.StringIO("a\nb"), iter([1, 2])], against=next)
    with pytest.raises(TypeError, match="own copy of a generator"):
        crosscheck(sum, cases=[(n for n in (1, 2))], against=sum)


def test_the_labels_of_answers_count_where_both_sides_have_them():
    def frame(columns, index=None):
        return lambda x: pd.DataFrame(x, index, list(columns))

    x = np.array([[1.0, 2.0], [3.0, 4.0]])
    assert crosscheck(frame("ab"), cases=[x], against=frame("ab"), record=FILE)
    for against in frame("ab"), FILE:
        given = {"cases": [x], "against": against}
        assert crosscheck(lambda x: x, **given)
        assert crosscheck(lambda x: pl.DataFrame(x, ["a", "b"], orient="row"), **given)
        assert "first at <columns>" in str(crosscheck(frame("ba"), **given))
        assert "first at <index>" in str(crosscheck(frame("ab", [1, 0]), **given))
        assert not crosscheck(lambda x: pl.DataFrame(x, ["b", "a"], orient="row"), **given)
        assert not crosscheck(np.transpose, **given)
    assert crosscheck(frame("ab"), cases=[x], against=np.array)
    assert crosscheck(lambda x: [*map(pd.Series, x)], cases=[x], against=np.array)
    assert not crosscheck(
        lambda x: pd.Series(x[0], [1, 0]), cases=[x], against=lambda x: pd.Series(x[0])
    )
    model = nd4jops.load_model(FLOWERS)
    assert crosscheck(lambda x: pd.DataFrame(model(x)), cases=[X], against=model)


def test_text_keeps_its_final_zeros():
    assert crosscheck(str, cases=["a\0"], against=str, record=FILE)
    assert not crosscheck(lambda text: text[0], against=FILE)


def test_bytes_are_compared_as_javas_are():
    assert crosscheck(bytes, cases=[[97, 255]], against=lambda x: np.int8([97, -1]), record=FILE)
    assert not crosscheck(bytes, cases=[[97]], against=lambda x: b"a\0")


def test_an_input_that_a_model_cannot_be_given_is_an_error_and_no_mismatch():
    model = nd4jops.load_model(FLOWERS)
    for options in ({}, {"record": FILE}):
        with pytest.raises(Nd4jOpsError, match="got 3 arguments"):
            crosscheck(lambda x, *more: model(x), cases=[X, (X, 1, 2)], against=model, **options)
    assert not FILE.exists()
