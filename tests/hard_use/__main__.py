"""The soak: python -m tests.hard_use [SEED]

It runs the long form of the tests marked `hard_use`, and those marked `slow` or `soak`.
"""

import os
import sys
from pathlib import Path

import pytest

os.environ["ND4JOPS_SOAK_SEED"] = sys.argv[1] if len(sys.argv) > 1 else "0"
tests = Path(__file__).parents[1]
options = "-m", "hard_use or slow or soak", "-n", "auto", "-rfEsP", "--durations=10"
sys.exit(pytest.main([str(tests), *options, "--timeout=7200"]))
