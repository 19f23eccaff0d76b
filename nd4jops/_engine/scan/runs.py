"""A `Run`, as compiled code sees it."""

from nd4jops._engine.scan.contract import Run
from nd4jops._engine.vectors.memory import inline, record, words

run_at = record(Run._fields)
RUN_WORDS = len(Run._fields)
RUN_BYTES = 8 * RUN_WORDS


@inline
def on_planes(address: int) -> tuple[int, int, int, int, int, int]:
    """A staged run's state, first plane, pitch, count of elements, position and params."""
    run = run_at(address)
    planes, count = words(run.operands)[0], run.count * run.lanes
    return run.state, planes, run.pitch, count, run.position, run.params
