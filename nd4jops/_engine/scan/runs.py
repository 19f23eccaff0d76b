"""A `Run`, as compiled code sees it."""

from nd4jops._engine.scan.contract import Run
from nd4jops._engine.vectors.memory import record

run_at = record(Run._fields)
RUN_WORDS = len(Run._fields)
RUN_BYTES = 8 * RUN_WORDS
