"""Arrays in files, with no JVM."""

from nd4jops._files.reading import load
from nd4jops._files.writing import save

__all__ = ["load", "save"]
