"""Delimited text. A sample shows the layout, and one parser reads every row, a block at a time."""

from nd4jops._files.tables.options import Options
from nd4jops._files.tables.reader import read
from nd4jops._files.tables.writer import write

__all__ = ["Options", "read", "write"]
