"""Arrays in files, with no JVM."""

from nd4jops._files.reading import load
from nd4jops._files.writing import save, save_named

__all__ = ["load", "save", "save_named"]
