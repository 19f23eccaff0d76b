"""Rewrites of real Java methods and networks: the right ones pass, and mistakes are caught."""

import functools
import os
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

import nd4jops
from nd4jops import crosscheck
from tests.check.functions import rewrites
from tests.check.helpers import JAVA, run_pasted

SOURCE = Path(rewrites.__file__).read_text()

_rng = np.random.default_rng(0)
TABLE = np.float32(_rng.normal([0, 1, 50, 2000], [1, 2, 10, 5], (40, 4)))
CENTRED = np.float32(_rng.normal(0, 3, (40, 4)))
VECTOR = CENTRED[:, 0]
MASK = np.float32(np.arange(4) < _rng.integers(1, 5, (40, 1)))
SAMPLES = {
    "standardize": TABLE,
    "spread": TABLE,
    "softmax": CENTRED * 20,
    "flag": CENTRED,
    "unit": CENTRED,
    "maskedMean": (TABLE, MASK),
    "loss": CENTRED * 3,
    "flatten": CENTRED,
    "round": VECTOR,
    "divide": (_rng.integers(-50, 50, 40), 7),
    "lastBest": VECTOR,
    "smooth": (VECTOR, 0.2),
    "fill": np.append(VECTOR, np.float32([np.nan, np.inf])),
    "regression": TABLE,
    "recurrent": (np.float32(_rng.normal(size=(40, 3, 4))), MASK),
    "convolutional": _rng.integers(0, 256, (20, 2, 6, 6), np.uint8),
}
NETWORKS = ("regression", "recurrent", "convolutional")

# The function, the right text, the wrong text, and the first output that it spoils.
MISTAKES = {
    "n for n - 1": ("spread", "ddof=1", "ddof=0", None),
    "n - 1 for n": ("standardize", "x.std(axis=0) +", "x.std(axis=0, ddof=1) +", None),
    "the mean of everything": ("standardize", "x - x.mean(axis=0)", "x - x.mean()", None),
    "no guard for a constant column": ("standardize", " + 1e-8", "", None),
    "a variance that cancels": (
        "spread",
        "x.std(axis=0, ddof=1)",
        "np.sqrt(abs((x * x).sum(0) - len(x) * x.mean(0) ** 2) / (len(x) - 1))",
        None,
    ),
    "softmax on the wrong axis": ("softmax", "powers.sum(axis=1", "powers.sum(axis=0", None),
    "softmax that overflows": ("softmax", "x - x.max(axis=1, keepdims=True)", "x", None),
    ">= for >": ("flag", "x > LIMIT", "x >= LIMIT", None),
    "no guard for a row of zeros": ("unit", "keepdims=True), 1e-6)", "keepdims=True), 0)", None),
    "a lost keepdims": ("unit", "norm(x, axis=1, keepdims=True)", "norm(x, axis=1)", None),
    "a mean over the padding": ("maskedMean", "/ mask.sum(axis=1)\n", "/ x.shape[1]\n", None),
    "another epsilon": ("loss", "1e-7", "1e-8", None),
    "C order for Fortran's": ("flatten", 'order="F"', "", None),
    "halves to even": ("round", "np.floor(x.astype(float) + 0.5)", "np.round(x)", None),
    "floor division": ("divide", "np.trunc(x / by)", "(x // by)", "quotient"),
    "Python's remainder": ("divide", "np.fmod(x, by)", "x % by", "remainder"),
    "the first of a tie": ("lastBest", "len(x) - 1 - x[::-1].argmax()", "x.argmax()", None),
    "a start from zero": ("smooth", "smoothed = x.copy()", "smoothed = alpha * x", None),
    "infinities filled too": ("fill", "np.where(np.isnan(x), 0, x)", "np.nan_to_num(x)", None),
    "a missed normalizer": ("regression", '(x - w["mean"]) / w["std"]', "x", "input"),
    "a lost bias": ("regression", ' + w["first"]["b"]', "", "first"),
    "a transposed weight": ("regression", 'w["square"]["W"]', 'w["square"]["W"].T', "square"),
    "Keras's leak": ("regression", "0.01 * sums", "0.3 * sums", "square"),
    "labels left normalized": ("regression", ' * w["label_std"]', "", "output"),
    "gates in PyTorch's order": ("recurrent", "g, f, o, i =", "i, f, g, o =", "pooled"),
    "an ignored mask": ("recurrent", "steps = []", "steps, mask = [], mask * 0 + 1", "pooled"),
    "256 for 255": ("convolutional", "float32(255)", "float32(256)", "convolved"),
    "a flipped kernel": ("convolutional", '"]["W"])', '"]["W"][..., ::-1, ::-1])', "convolved"),
    "PyTorch's epsilon": ("convolutional", "variance + 1e-3", "variance + 1e-5", "normed"),
    "mean pooling for max": ("convolutional", ".max(axis=(3, 5))", ".mean(axis=(3, 5))", "pooled"),
    "channels last": (
        "convolutional",
        "pooled.reshape",
        "np.moveaxis(pooled, 1, 3).reshape",
        "output",
    ),
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """By name, the Java and the arguments that its rewrite takes first."""
    nd4j, folder = nd4jops.jvm.connect(), tmp_path_factory.mktemp("networks")
    found = {}
    for name in SAMPLES:
        if name not in NETWORKS:
            found[name] = nd4j.function(JAVA / "Production.java", name), ()
            continue
        path, data = folder / f"{name}.zip", []
        if name == "regression":
            data = [TABLE, CENTRED[:, :2] * np.float32([1e4, 0.01]) + np.float32([1e5, 0])]
        nd4j.function(JAVA / "Networks.java", name)(path, *data)
        model = nd4j.load_model(path)
        statistics = {}
        if data:
            (folder / "normalizer.bin").write_bytes(zipfile.ZipFile(path).read("normalizer.bin"))
            statistics = nd4jops.load(folder / "normalizer.bin")
        found[name] = model, [model.weights | statistics]
    return found


def rewrite(originals, name, right="", wrong=""):
    assert not right or SOURCE.count(right) == 1
    names = {"__name__": "planted"}
    exec(SOURCE.replace(right, wrong, 1), names)
    weights = originals[name][1]
    return functools.partial(names[name], *weights) if weights else names[name]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_caught_on_a_row_or_two(originals, mistake):
    name, right, wrong, output = MISTAKES[mistake]
    op = rewrite(originals, name, right, wrong)
    report = crosscheck(op, like=SAMPLES[name], against=originals[name][0])
    (mismatch,) = report.mismatches
    rows = len(mismatch.x[0] if isinstance(mismatch.x, tuple) else mismatch.x)
    assert rows <= (5 if mistake == "a variance that cancels" else 2), str(report)
    assert mismatch.output == output


@pytest.mark.parametrize("name", SAMPLES)
def test_the_right_rewrite_passes_on_20_seeds(originals, name, monkeypatch):
    if "ND4JOPS_TEST_EXAMPLES" not in os.environ:
        monkeypatch.setattr(
            "nd4jops._check.drawing.likeness._INPUTS", 7 if name in NETWORKS else 15
        )
    op, java = rewrite(originals, name), originals[name][0]
    for seed in range(20):
        report = crosscheck(op, like=SAMPLES[name], against=java, seed=seed)
        assert report.ok, str(report)


@pytest.mark.parametrize("value", [0.1, 2010.01, -77.7])
@pytest.mark.parametrize("rows", [3, 7, 200])
def test_the_noise_of_a_constant_column_is_no_mismatch(originals, value, rows):
    x = np.resize(TABLE, (rows, 4))
    x[:, 1] = value
    report = crosscheck(rewrites.standardize, x, against=originals["standardize"][0])
    assert report.ok, str(report)


def test_shows_each_layers_error_in_the_models_order(originals):
    model = originals["regression"][0]
    faulty = rewrite(originals, *MISTAKES["a transposed weight"][:3])
    (mismatch,) = crosscheck(faulty, TABLE, against=model).mismatches
    lines = str(mismatch).split("Largest error of each layer:\n")[1].split("\n\n")[0].splitlines()
    errors = {line.split()[0]: float(line.split()[1]) for line in lines}
    assert list(errors) == ["input", "first", "square", "last", "output"]
    assert errors["first"] < 1e-5 < 1e-2 < errors["square"]
    assert ["the first that differs" in line for line in lines] == [
        False,
        False,
        True,
        False,
        False,
    ]
    assert crosscheck(model, TABLE, against=faulty).mismatches[0].output == "square"
    assert crosscheck(lambda x: {"first": faulty(x)["first"][0]}, TABLE[0], against=model).ok


def test_a_sample_of_one_time_step_does_not_hide_a_lost_recurrence(originals):
    model, (x, mask) = originals["recurrent"][0], SAMPLES["recurrent"]
    sample = x[:, :, :1], mask[:, :1]
    forgetful = rewrite(originals, "recurrent", ' + h @ lstm["RW"]', "")
    assert crosscheck(forgetful, sample, against=model).ok
    (mismatch,) = crosscheck(forgetful, like=sample, against=model).mismatches
    assert mismatch.output == "pooled" and mismatch.x[0].shape[2] == mismatch.x[1].shape[1] > 1
    report = crosscheck(rewrite(originals, "recurrent"), like=sample, against=model)
    assert report.ok and "100 agree" in str(report)


def test_says_what_it_did_not_compare(originals):
    model, right = originals["regression"][0], rewrite(originals, "regression")
    report = crosscheck(lambda x: {"first": right(x)["first"]}, TABLE, against=model)
    assert report.ok and "the dict has no output" in str(report)
    assert "return a dict with any of the keys input, first," in str(
        crosscheck(lambda x: right(x)["last"], TABLE, against=model)
    )
    with pytest.raises(ValueError, match=r"no layer 'frist'\. Use its names: input, first,"):
        crosscheck(lambda x: {"frist": x}, TABLE, against=model)
    with pytest.raises(ValueError, match=r"the model takes \(any, 4\)"):
        crosscheck(np.tanh, TABLE[:, :3], against=model)


def test_a_graph_with_two_inputs_a_mask_and_a_normalizer_of_its_own(tmp_path):
    nd4j, path = nd4jops.jvm.connect(), tmp_path / "graph.zip"
    series = np.float32(np.random.default_rng(1).normal(3, 2, (40, 4, 4)))
    zoo = JAVA.parents[1] / "models" / "Zoo.java"
    nd4j.function(zoo, "graph")(path, TABLE, series, MASK, "standardize")
    model, x = nd4j.load_model(path), (TABLE, series, None, MASK)
    report = crosscheck(nd4j.load_model(path), x, against=model)
    assert report.ok and "  both  " in str(report)

    def unscaled(table, series, _, mask):
        return {"series": series, "table": (table - TABLE.mean(0)) / TABLE.std(0)}

    def in_order(table, series, _, mask):
        return tuple(model(table, series, mask={"series": mask}).values())

    assert crosscheck(unscaled, x, against=model).mismatches[0].output == "series"
    assert crosscheck(in_order, x, against=model).ok


def test_the_pasted_test_loads_the_model(originals):
    faulty, model = rewrite(originals, *MISTAKES["an ignored mask"][:3]), originals["recurrent"][0]

    def forward(x, mask):
        return faulty(x, mask)

    (mismatch,) = crosscheck(forward, SAMPLES["recurrent"], against=model).mismatches
    with pytest.raises(AssertionError):
        run_pasted(mismatch, forward=forward)
    run_pasted(mismatch, forward=rewrite(originals, "recurrent"))


def test_the_example_finds_its_mistake(tmp_path, monkeypatch, capsys):
    examples = Path(__file__).parents[3] / "examples"
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(examples)
    runpy.run_path(str(examples / "team_rewrite.py"))
    printed = capsys.readouterr().out
    assert printed.startswith("prepare: no unexplained mismatch")
    assert "draft differs from flowers.zip, first at output" in printed
    assert printed.endswith("150 of 150 labels equal Java's\n")


@pytest.mark.parametrize("bounds", [(-5, None), (None, 5)])
def test_a_clip_that_only_an_outlier_meets(bounds):
    def clipped(x):
        return np.clip(rewrites.standardize(x), *bounds)

    assert not crosscheck(clipped, like=TABLE, against=rewrites.standardize).ok
