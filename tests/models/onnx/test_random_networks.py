"""Real DL4Js build random networks, and ONNX Runtime must agree with them on every layer."""

import json
import os
import subprocess
import sys

import pytest

from tests.models.onnx.random_networks.drawing import ACTIVATIONS

#: For each 100 of ND4JOPS_TEST_EXAMPLES.
COUNTS = {"0.9.1": 50, "1.0.0-beta7": 40, "1.0.0-M2.1": 110}
#: What the networks that agreed must hold between them.
HELD = {
    "0.9.1": "dense convolution subsampling gravesLSTM batchNormalization MergeVertex mask",
    "1.0.0-beta7": "Convolution1DLayer SubsamplingLayer LSTM mask last",
    "1.0.0-M2.1": " ".join(ACTIVATIONS)
    + " Bidirectional LastTimeStep MaskZeroLayer SimpleRnn Convolution1DLayer Convolution3D"
    " EmbeddingSequenceLayer NormalizerStandardize NormalizerMinMaxScaler DOUBLE mask last stream",
}


@pytest.mark.parametrize("version", COUNTS)
def test_every_layer_agrees(version, tmp_path):
    count = COUNTS[version] * int(os.environ.get("ND4JOPS_TEST_EXAMPLES", "100")) // 100
    command = [sys.executable, "-m", "tests.models.onnx.random_networks", version, "0", str(count)]
    printed = subprocess.check_output([*command, tmp_path], text=True).splitlines()
    outcomes = [json.loads(line) for line in printed if line.startswith('{"seed"')]
    assert len(outcomes) == count
    assert [outcome for outcome in outcomes if "failed" in outcome] == []
    agreed = [outcome["agreed"] for outcome in outcomes if "agreed" in outcome]
    assert len(agreed) > 0.6 * count
    if count >= COUNTS[version]:
        assert set(HELD[version].split()) - {name for names in agreed for name in names} == set()
