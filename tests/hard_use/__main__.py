"""The soak: python -m tests.hard_use [SEED]

It runs the long form of the tests marked `hard_use`, and those marked `soak`, which only it runs.
"""

import os
import sys
from pathlib import Path

import pytest

os.environ["ND4JOPS_SOAK_SEED"] = sys.argv[1] if len(sys.argv) > 1 else "0"
tests = Path(__file__).parents[1]
options = "-m", "hard_use or soak", "-rP", "--durations=10", "--timeout=3600"
sys.exit(pytest.main([str(tests), *options]))
