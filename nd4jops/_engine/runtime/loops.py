"""Find groups and positions in the table that `Plan.encode` writes."""

from nd4jops._engine.vectors.memory import inline, routine, stay_small, words

# The table's header, after which comes a row for each loop: its extent, and each operand's stride.
# Every group has `_LANES` lanes, and the first `_LONGER` have one more.
_OPERANDS, _GROUP_LOOPS, _POSITION_LOOPS, _LANE_ROW, _LANES, _LONGER, _ROWS = range(7)


@inline
def _row(plan: int, row: int) -> int:
    return plan + 8 * (_ROWS + row * (words(plan)[_OPERANDS] + 1))


@inline
def strides(plan: int) -> tuple[int, int]:
    """The addresses of the operands' strides between lanes, and between positions in a run."""
    header = words(plan)
    innermost = header[_GROUP_LOOPS] + header[_POSITION_LOOPS] - 1
    return _row(plan, header[_LANE_ROW]) + 8, _row(plan, innermost) + 8


@routine
def find_group(plan: int, group: int, origins: int, found: int) -> int:
    """Set `found` to each operand's address at the group's first lane. Returns the lane count."""
    stay_small()
    header, addresses, lanes = words(plan), words(found), 0
    for k in range(header[_OPERANDS]):
        addresses[k] = words(origins)[k]
    for row in range(header[_GROUP_LOOPS] - 1, -1, -1):
        loop = words(_row(plan, row))
        index = group
        if row > 0:  # Division is slow, and most plans have one row.
            index, group = group % loop[0], group // loop[0]
        if row == header[_LANE_ROW]:
            size, longer = header[_LANES], header[_LONGER]
            lanes = size + (index < longer)
            index = index * size + min(index, longer)
        for k in range(header[_OPERANDS]):
            addresses[k] += index * loop[1 + k]
    return lanes


@routine
def find_position(plan: int, position: int, origins: int, found: int) -> int:
    """Set `found` to each operand's address at a position. Returns what is left of its run."""
    stay_small()
    header, addresses, run = words(plan), words(found), 0
    for k in range(header[_OPERANDS]):
        addresses[k] = words(origins)[k]
    for level in range(header[_POSITION_LOOPS] - 1, -1, -1):
        loop = words(_row(plan, header[_GROUP_LOOPS] + level))
        index = position
        if level > 0:
            index, position = position % loop[0], position // loop[0]
        if run == 0:
            run = loop[0] - index
        for k in range(header[_OPERANDS]):
            addresses[k] += index * loop[1 + k]
    return run
