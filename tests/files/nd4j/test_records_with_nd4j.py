"""Each real ND4J writes normalizers and DataSets, and `load` gives what their getters do."""

import numpy as np
import pytest

import nd4jops
from nd4jops._errors import FileFormatError
from tests.files.samples import CURRENT, assert_identical, java_file

RNG = np.random.default_rng(0)
X, X2, Y = (RNG.normal(size=(5, width)) for width in (4, 3, 2))
SERIES, MASK = RNG.normal(size=(2, 3, 4)), np.float64([[1, 1, 0, 0], [1, 1, 1, 1]])


def new(nd4j, name, *arguments):
    return nd4j.java_class(f"org.nd4j.linalg.dataset.{name}")(*arguments)


def normalizer(nd4j, name, *arguments):
    return new(nd4j, f"api.preprocessor.{name}", *arguments)


def dataset(nd4j, *arrays):
    return new(nd4j, "DataSet", *(None if x is None else nd4j.to_java(x) for x in arrays))


def multi_dataset(nd4j, *groups):
    reflection = nd4j.java_class("java.lang.reflect.Array")
    interfaces = nd4j.to_java(X).getClass().getSuperclass().getInterfaces()
    (indarray,) = (each for each in interfaces if each.getSimpleName() == "INDArray")

    def java_array(group):
        array = reflection.newInstance(indarray, len(group))
        for index, x in enumerate(group):
            if x is not None:
                array[index] = nd4j.to_java(x)
        return array

    return new(nd4j, "MultiDataSet", *map(java_array, groups))


@pytest.fixture
def written(nd4j, tmp_path):
    """Have Java save a normalizer or a DataSet, and load the file."""

    def save_and_load(saved, is_dataset=False):
        file = java_file(nd4j, tmp_path / "saved")
        package = "org.nd4j.linalg.dataset.api.preprocessor.serializer"
        if is_dataset:
            saved.save(file)
        elif nd4j.version == "0.7.2":
            kind = saved.getClass().getSimpleName()
            nd4j.java_class(f"{package}.{kind}Serializer").write(saved, file)
        else:
            nd4j.java_class(f"{package}.NormalizerSerializer").getDefault().write(saved, file)
        return nd4jops.load(tmp_path / "saved")

    return save_and_load


def assert_same(nd4j, loaded, expected):
    assert sorted(loaded) == sorted(expected)
    for name, value in expected.items():
        assert_identical(loaded[name], value if isinstance(value, float) else nd4j.to_numpy(value))


@pytest.mark.parametrize("fits_labels", [False, True])
@pytest.mark.parametrize("names", [("mean", "std"), ("min", "max")], ids="-".join)
def test_a_normalizer(nd4j, written, names, fits_labels):
    if "min" in names:
        fitted = normalizer(nd4j, "NormalizerMinMaxScaler", -2.0, 3.0)
        expected = {"target_min": -2.0, "target_max": 3.0}
    else:
        fitted, expected = normalizer(nd4j, "NormalizerStandardize"), {}
    fitted.fitLabel(fits_labels)
    fitted.fit(dataset(nd4j, X, Y))
    for name in names:
        expected[name] = getattr(fitted, f"get{name.title()}")()
        if fits_labels:
            expected[f"label_{name}"] = getattr(fitted, f"getLabel{name.title()}")()
    assert_same(nd4j, written(fitted), expected)


@pytest.mark.parametrize("fits_labels", [False, True])
@pytest.mark.parametrize("names", [("mean", "std"), ("min", "max")], ids="-".join)
def test_a_normalizer_of_several_inputs(nd4j, written, names, fits_labels):
    if "min" in names:
        fitted, getter = normalizer(nd4j, "MultiNormalizerMinMaxScaler", -2.0, 3.0), "get"
        expected = {"target_min": -2.0, "target_max": 3.0}
    else:
        fitted, getter, expected = normalizer(nd4j, "MultiNormalizerStandardize"), "getFeature", {}
    fitted.fitLabel(fits_labels)
    fitted.fit(multi_dataset(nd4j, [X, X2], [Y]))
    for name in names:
        expected |= {f"{name}_{i}": getattr(fitted, getter + name.title())(i) for i in (0, 1)}
        if fits_labels:
            expected[f"label_{name}_0"] = getattr(fitted, f"getLabel{name.title()}")(0)
    assert_same(nd4j, written(fitted), expected)


@pytest.mark.parametrize("nd4j", [CURRENT, "0.9.1"], indirect=True)  # 0.7.2 has none.
def test_a_hybrid_normalizer(nd4j, written):
    fitted = normalizer(nd4j, "MultiNormalizerHybrid").minMaxScaleAllInputs(-2.0, 3.0)
    fitted.standardizeInput(1).minMaxScaleInput(2, 4.0, 5.0).minMaxScaleOutput(1, 6.0, 7.0)
    fitted.fit(multi_dataset(nd4j, [X, X2, Y], [X2, X]))
    expected = {
        "mean_1": fitted.getInputStats(1).getMean(),
        "std_1": fitted.getInputStats(1).getStd(),
    }
    for key, stats, target in [
        ("{}_0", fitted.getInputStats(0), (-2.0, 3.0)),
        ("{}_2", fitted.getInputStats(2), (4.0, 5.0)),
        ("label_{}_1", fitted.getOutputStats(1), (6.0, 7.0)),
    ]:
        keys = map(key.format, ("min", "max", "target_min", "target_max"))
        expected.update(zip(keys, (stats.getLower(), stats.getUpper(), *target), strict=True))
    assert_same(nd4j, written(fitted), expected)


@pytest.mark.parametrize("nd4j", [CURRENT], indirect=True)  # The old versions cannot write one.
def test_an_image_scaler(nd4j, written):
    loaded = written(normalizer(nd4j, "ImagePreProcessingScaler", -1.0, 2.0, 16))
    assert_same(nd4j, loaded, {"target_min": -1.0, "target_max": 2.0, "max_pixel": 65535.0})


@pytest.mark.parametrize(
    "arrays",
    [
        (X, Y, None, None),
        (X, None, None, None),
        (SERIES, -SERIES, MASK, 1 - MASK),
        (np.asfortranarray(SERIES), -SERIES, None, MASK),
    ],
    ids=["plain", "only features", "both masks", "one mask"],
)
def test_a_dataset(nd4j, written, arrays):
    saved = dataset(nd4j, *arrays)
    expected = {
        "features": saved.getFeatures(),
        "labels": saved.getLabels(),
        "features_mask": saved.getFeaturesMaskArray(),
        "labels_mask": saved.getLabelsMaskArray(),
    }
    expected = {name: array for name, array in expected.items() if array is not None}
    assert_same(nd4j, written(saved, is_dataset=True), expected)


def test_labels_that_are_the_features(nd4j, written):
    x, mask = nd4j.to_java(SERIES), nd4j.to_java(MASK)
    loaded = written(new(nd4j, "DataSet", x, x, mask, None), is_dataset=True)
    assert_same(nd4j, loaded, {"features": x, "labels": x, "features_mask": mask})
    assert not np.shares_memory(loaded["features"], loaded["labels"])


def test_a_multi_dataset(nd4j, written):
    saved = multi_dataset(nd4j, [SERIES, 2 * SERIES], [-SERIES], [None, MASK], [1 - MASK])
    expected = {
        "features_0": saved.getFeatures(0),
        "features_1": saved.getFeatures(1),
        "labels_0": saved.getLabels(0),
        "features_mask_1": saved.getFeaturesMaskArray(1),
        "labels_mask_0": saved.getLabelsMaskArray(0),
    }
    assert_same(nd4j, written(saved, is_dataset=True), expected)


def test_java_objects_after_the_arrays_are_passed_over(current, tmp_path):
    words = current.java_class("java.util.ArrayList")()
    words.add("cat")
    words.add("dog")
    single, multiple = dataset(current, X, Y), multi_dataset(current, [X], [Y])
    single.setLabelNames(words)
    for saved, key in ((single, "labels"), (multiple, "labels_0")):
        saved.setExampleMetaData(words)
        saved.save(java_file(current, tmp_path / "saved"))
        assert_identical(nd4jops.load(tmp_path / "saved")[key], Y)


def test_a_samediff_graph_is_named(current, tmp_path):
    graph = current.java_class("org.nd4j.autodiff.samediff.SameDiff").create()
    graph.var("w", current.to_java(X))
    graph.save(java_file(current, tmp_path / "saved"), False)
    with pytest.raises(FileFormatError, match="looks like a SameDiff graph"):
        nd4jops.load(tmp_path / "saved")
