import os

import pytest


@pytest.fixture
def short_crosschecks(monkeypatch):
    """Fewer drawn arrays. The table of hard values, in calls and in runs, stays whole."""
    if "ND4JOPS_TEST_EXAMPLES" not in os.environ:
        monkeypatch.setattr("nd4jops._check.drawing.samples._SHORT_INPUTS", 6)
        monkeypatch.setattr("nd4jops._check.drawing.samples._ARRAY_INPUTS", 6)


@pytest.fixture
def translation_alone(monkeypatch):
    """Without the search for faults, which has a limit of its own, and without formatting."""
    monkeypatch.setattr("nd4jops._port.hazards.examine", lambda module: None)
    monkeypatch.setattr("nd4jops._port.translation.tidy", lambda source: source)
